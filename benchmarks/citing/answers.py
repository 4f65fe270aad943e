"""How often `check_citations` flags real answers that people have judged.

    python -m benchmarks.citing.answers FILE [--every 1] [--first 0]

FILE is gzipped JSON lines. Each has a `question`, an `answer`, its `sources`, and `unsupported`, which lists
what people marked and is empty for a clean answer.
"""

import argparse
from pathlib import Path

from benchmarks.support.data import read
from kimisearch.tools import check_citations


def is_flagged(case: dict) -> bool:
    sources = [*case["sources"], {"url": "", "text": case["question"]}]
    return any(citation.problem for citation in check_citations(case["answer"], sources))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--every", type=int, default=1, help="Take one in this many.")
    parser.add_argument("--first", type=int, default=0, help="Start from this one.")
    options = parser.parse_args()
    cases = read(options.file)[options.first :: options.every]
    print("| Answers | Tried | Flagged |\n|---|---|---|")
    for kind, is_faulty in (("Clean", False), ("Faulty", True)):
        flags = [is_flagged(case) for case in cases if bool(case["unsupported"]) is is_faulty]
        print(f"| {kind} | {len(flags):,} | {sum(flags)} ({sum(flags) / len(flags):.2%}) |")


if __name__ == "__main__":
    main()
