"""How often an observation keeps the answer and the tokens that it really takes, beside Kimi CLI's method.

    python -m benchmarks.retention [DATA_DIR] [--every 1] [--shipped] [--chart docs/retention.png]

Each case of a data folder is measured with weights that were fitted without its source, unless --shipped is
given. The questions that are made from the manuals are measured with the shipped weights.
"""

from pathlib import Path
from statistics import mean

from benchmarks.fit import examples, fit_without_each_family
from benchmarks.support.data import Case, case_parser, data_sets
from benchmarks.support.internals import Features, use_weights

BUDGETS = (1000, 2000, 4000)
KIMI_CLI = "Kimi CLI"


def measure(case: Case, fitted: dict[str, Features]) -> dict[str | int, tuple[bool, float]]:
    """For each method, whether it kept the answer and the tokens that it took."""
    if case.family in fitted:
        use_weights(fitted[case.family])
    texts = {budget: case.response.to_markdown(budget) for budget in BUDGETS}
    texts[KIMI_CLI] = "---\n\n".join(
        f"Title: {r.title}\nDate: {r.date}\nURL: {r.url}\nSummary: {r.snippet}\n\n{r.content}\n\n"
        for r in case.response.results
    )[:50_000]
    return {method: (case.is_answered_by(text), len(text.encode()) / 4) for method, text in texts.items()}


def mean_of(rows: list[dict]) -> dict[str | int, tuple[float, float]]:
    """For each method, the share of answers kept and the mean tokens."""
    return {m: (mean(row[m][0] for row in rows), mean(row[m][1] for row in rows)) for m in rows[0]}


def print_row(name: str, cases: int, summary: dict) -> None:
    cells = " | ".join(f"{kept:.1%}, {tokens:,.0f}" for kept, tokens in summary.values())
    print(f"| {name} | {cases} | {cells} |", flush=True)


def draw(summaries: dict[str, dict], path: Path) -> None:
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(7, 3.4), layout="constrained")
    for name, summary in summaries.items():
        kept, tokens = zip(*(summary[budget] for budget in BUDGETS), strict=True)
        (line,) = axes.plot(tokens, kept, "o-", label=name)
        axes.plot(*reversed(summary[KIMI_CLI]), "X", ms=9, color=line.get_color())
    axes.set_title(
        "Lines: kimisearch at max_tokens 1000, 2000 and 4000. Crosses: Kimi CLI's method.", fontsize=10
    )
    axes.set(xlabel="Mean tokens in the observation", ylabel="Answers kept", ylim=(0, 1.05), xlim=(0, None))
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = case_parser(__doc__)
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--shipped", action="store_true")
    options = parser.parse_args()
    sets = data_sets(options)
    every = [case for cases in sets.values() for case in cases]
    fitted = {}
    if options.data_dir and not options.shipped:
        if len({case.family for case in every}) < 2:
            parser.error("no source can be left out of a fit on one source: give --shipped")
        fitted = fit_without_each_family(examples(every))
    print("Answers kept, and the mean tokens spent, at each `max_tokens`.\n")
    print(f"| Set | Cases | {' | '.join(map(str, BUDGETS))} | {KIMI_CLI} |\n{'|---' * 6}|")
    summaries = {}
    for name, cases in sets.items():
        rows = [(case.source, measure(case, fitted)) for case in cases]
        summaries[name] = mean_of([row for _, row in rows])
        print_row(f"**{name}**", len(rows), summaries[name])
        for source in sorted({source for source, _ in rows}):
            chosen = [row for origin, row in rows if origin == source]
            print_row(source, len(chosen), mean_of(chosen))
    print_row("**Mean of the sets**", len(every), mean_of(list(summaries.values())))
    if options.chart:
        draw(summaries, options.chart)


if __name__ == "__main__":
    main()
