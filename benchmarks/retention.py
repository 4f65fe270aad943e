"""How often an observation keeps the answer, beside Kimi CLI's method.

    python benchmarks/retention.py DATA_DIR [--chart docs/retention.png]

DATA_DIR holds pairs of files, whose format docs/performance.md gives.
"""

import argparse
import gzip
import json
from pathlib import Path
from statistics import mean

from kimisearch import SearchResponse, SearchResult

BUDGETS = (1000, 2000, 4000)
KIMI_CLI = "Kimi CLI"


def read(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def data_sets(folder: Path) -> dict[str, list[tuple[dict, SearchResponse]]]:
    found = {}
    for path in sorted(folder.glob("*.pages.jsonl.gz")):
        name = path.name.removesuffix(".pages.jsonl.gz")
        pages = {page["id"]: SearchResult(**page) for page in read(path)}
        found[name] = [
            (case, SearchResponse(query=case["query"], results=[pages[page] for page in case["results"]]))
            for case in read(folder / f"{name}.jsonl.gz")
        ]
    if not found:
        raise SystemExit(f"There is no NAME.pages.jsonl.gz in {folder}.")
    return found


def measure(case: dict, response: SearchResponse) -> dict[str | int, tuple[bool, float]]:
    """For each method, whether it kept the answer and the tokens that it took."""
    texts = {budget: response.to_markdown(budget) for budget in BUDGETS}
    texts[KIMI_CLI] = response.to_markdown(None)[:50_000]
    answers = [plain(answer) for answer in case["answers"]]
    return {
        method: (any(map(plain(text).__contains__, answers)), len(text.encode()) / 4)
        for method, text in texts.items()
    }


def plain(text: str) -> str:
    return " ".join(text.casefold().split())


def summarise(rows: list[dict]) -> dict[str | int, tuple[float, float]]:
    return {m: (100 * mean(row[m][0] for row in rows), mean(row[m][1] for row in rows)) for m in rows[0]}


def draw(summaries: dict[str, dict], path: Path) -> None:
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(7, 3.4), layout="constrained")
    for name, summary in summaries.items():
        kept, tokens = zip(*(summary[budget] for budget in BUDGETS), strict=True)
        (line,) = axes.plot(tokens, kept, "o-", label=f"kimisearch, {name}")
        axes.plot(
            *reversed(summary[KIMI_CLI]), "X", ms=9, color=line.get_color(), label=f"{KIMI_CLI}, {name}"
        )
    axes.set(xlabel="Tokens in the observation", ylabel="Answer kept, %", ylim=(0, 105), xlim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    print(f"| Set | Cases | {' | '.join(map(str, BUDGETS))} | {KIMI_CLI} | Its tokens |\n{'|---' * 7}|")
    summaries = {}
    for name, cases in data_sets(options.data_dir).items():
        rows = [(case["source"], measure(case, response)) for case, response in cases]
        summaries[name] = summarise([row for _, row in rows])
        for source in ("", *sorted({source for source, _ in rows})):
            summary = summarise(chosen := [row for origin, row in rows if source in ("", origin)])
            cells = " | ".join(f"{kept:.1f}%" for kept, _ in summary.values())
            print(f"| {source or f'**{name}**'} | {len(chosen)} | {cells} | {summary[KIMI_CLI][1]:,.0f} |")
    if options.chart:
        draw(summaries, options.chart)


if __name__ == "__main__":
    main()
