"""The speed of passage selection beside two BM25 libraries, and how it grows with the input.

    python -m benchmarks.rendering [DATA_DIR] [--sets GLOB]

It uses the Python reference and the pages of DATA_DIR, or else of Python's manual. Times are CPU time.
"""

import itertools
import re
import time
from functools import partial

import bm25s
from rank_bm25 import BM25Okapi

from benchmarks.support.data import case_parser, data_sets, parse
from benchmarks.support.internals import passages_of, reference_text
from benchmarks.support.timing import race
from kimisearch import Page, SearchResponse, SearchResult

REFERENCE = reference_text()
QUERIES = 5  # Of each set.
TURNS = itertools.count()
QUESTIONS = [
    "when is __exit__ called in a with statement",
    "how do slices of a sequence work",
    "walrus operator",
]
WORD = re.compile(r"\w+")
SHAPES = {
    "prose": REFERENCE,
    "one line": " ".join(REFERENCE.split()),
    "one repeated word": "statement ",
    "no spaces": "字",
    "table rows": "| statement | 1 |\n",
    "headings": "# statement\n",
    "fences": "```\n",
    "links": "[statement](/a) ",
    "menus": "* [statement](/a)\n" * 99 + "* [a](/a) b\n",
    "open brackets": "[![(",
    "blank lines": "\n",
    "labels": "statement\n\n",
    "nested lists": "".join(f"{'  ' * depth}- statement\n" for depth in range(60)),
    "combining marks": "\u0301\u0316",
}


def response(query: str, pages: list[str]) -> SearchResponse:
    rows = [
        {"url": f"https://example.org/{i}", "snippet": p[:160], "content": p} for i, p in enumerate(pages)
    ]
    return SearchResponse(query=query, results=[SearchResult(**row) for row in rows])


def cut(text: str, count: int, size: int) -> list[str]:
    data = (text * (count * size // len(text) + 1)).encode()
    return [data[i * size : (i + 1) * size].decode(errors="ignore") for i in range(count)]


def compare(name: str, pages: list[str], queries: list[str]) -> None:
    """The libraries are given our passages for free, and the cheapest tokenizer that suits the script."""
    passages = [passage for page in pages for passage in passages_of(page)]
    han = len(pages[0].encode()) > 2 * len(pages[0])

    def split(text: str) -> list[str]:
        return [text[i : i + 2] for i in range(len(text) - 1)] if han else WORD.findall(text.lower())

    def with_rank_bm25(query: str) -> None:
        BM25Okapi(list(map(split, passages))).get_scores(split(query))

    def with_bm25s(query: str) -> None:
        (index := bm25s.BM25()).index(list(map(split, passages)), show_progress=False)
        index.get_scores(split(query))

    total = {"ours": 0.0, "rank-bm25": 0.0, "bm25s": 0.0}
    for query in queries:
        runners = (
            response(query, pages).to_markdown,
            partial(with_rank_bm25, query),
            partial(with_bm25s, query),
        )
        times = race(dict(zip(total, runners, strict=True)), rounds=5, clock=time.process_time)
        for runner, taken in times.items():
            total[runner] += taken / len(queries)
    ours = total.pop("ours")
    print(f"| {name} | {ours:.0f} ms | {' | '.join(f'{taken / ours:.1f}x' for taken in total.values())} |")


def first_part(page: Page) -> str:
    """Each turn has a text of its own, so that its parts are not cached."""
    return page.model_copy(update={"markdown": f"{page.markdown}{next(TURNS)}"}).to_markdown()


def grow(name: str, text: str) -> None:
    pages = [cut(text, 1, 190_000)[0] * times + "." for times in (1, 10)]
    searches = [response(QUESTIONS[0], [page]).to_markdown for page in pages]
    fetches = [partial(first_part, Page(url="https://example.org", markdown=page)) for page in pages]
    cells = []
    for small, large in (searches, fetches):
        runners = {"small": lambda small=small: [small() for _ in range(10)], "large": large}
        taken = race(runners, rounds=2, clock=time.process_time)
        cells.append(f"{taken['large']:.0f} ms | {10 * taken['large'] / taken['small']:.1f}x")
    print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    sets = data_sets(parse(case_parser(__doc__), sets="docs-python"))
    print("| 20 pages of 50 KB | Ours | rank-bm25 takes | bm25s takes |\n|---|---|---|---|")
    compare("Python reference", cut(REFERENCE, 20, 50_000), QUESTIONS)
    for name, cases in sets.items():
        pages = dict.fromkeys(result.content for case in cases for result in case.response.results)
        queries = [case.response.query for case in cases[:: max(len(cases) // QUERIES, 1)]]
        compare(name, cut("\n\n".join(pages), 20, 50_000), queries)
        if len(manuals := [page for page in pages if 250_000 < len(page) < 450_000][:5]) == 5:
            compare(f"{name}, five manuals of about 300 KB", manuals, queries)
    print(
        "\n| One page of 1.9 MB | Passages | Against a tenth | Parts | Against a tenth |\n" + "|---" * 5 + "|"
    )
    for name, text in SHAPES.items():
        grow(name, text)


if __name__ == "__main__":
    main()
