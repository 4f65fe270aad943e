"""The prompt tokens that SkipRepeatsMiddleware saves, on runs of questions that share pages.

    python benchmarks/repeats.py DATA_DIR

A run starts from one question, and goes on with those that share most pages with the run so far. The model
is called after each search, with every observation up to then.
"""

import sys
import time
from itertools import accumulate
from pathlib import Path

from data import Case, data_sets

from kimisearch.tools import skip_repeats

SEARCHES = 15


def urls(case: Case) -> set[str]:
    return {result.url for result in case.response.results}


def runs(cases: list[Case]) -> list[list[Case]]:
    found, left = [], list(cases)
    while len(left) >= SEARCHES:
        run = [left.pop(0)]
        while len(run) < SEARCHES:
            seen = set().union(*map(urls, run))
            run.append(left.pop(max(range(len(left)), key=lambda i, seen=seen: len(urls(left[i]) & seen))))
        found.append(run)
    return found


def prompt_tokens(observations: list[str]) -> int:
    return sum(accumulate(len(text.encode()) // 4 for text in observations))


def main() -> None:
    print("| Set | Runs | Prompt tokens a run | With the middleware | Saved | Answers lost | A search adds |")
    print("|---" * 7 + "|")
    for name, cases in data_sets(Path(sys.argv[1]), "dev-docs-*").items():
        before = after = lost = seconds = 0
        for run in (every := runs(cases)):
            whole = [case.response.to_markdown() for case in run]
            start = time.perf_counter()
            short = [skip_repeats(whole[: i + 1]) for i in range(SEARCHES)][-1]
            seconds += time.perf_counter() - start
            before, after = before + prompt_tokens(whole), after + prompt_tokens(short)
            for i, case in enumerate(run):
                lost += case.is_answered_by(whole[i]) and not case.is_answered_by("\n".join(short[: i + 1]))
        count, saved = len(every), 1 - after / before
        each = f"{1000 * seconds / count / SEARCHES:.0f} ms"
        print(
            f"| {name} | {count} | {before // count:,} | {after // count:,} | {saved:.0%} | {lost} | {each} |"
        )


if __name__ == "__main__":
    main()
