"""How well, how fast and in how much memory PDF and Office files are read.

    python -m benchmarks.files DATA_DIR [--show]

The folder has the files and `cases.jsonl`, in which each line labels one `file`: phrases in reading order
(`with`), table `rows` ("" is an empty cell), `headings`, and running headers (`without`). Spaces, emphasis
and kinds of quote or dash do not count. Time is this process's CPU time, the least of five rounds.
"""

import argparse
import json
import re
import resource
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from kimisearch._extract.convert import convert
from kimisearch._extract.formats import Extraction, format_of

ALIKE = str.maketrans("‘’“”–—−‐", "''\"\"----")
IGNORED = re.compile(r"</?(?:su[bp]|u|br)>|[\s*\\^\u0640\u064b-\u065f]")
ROUNDS = 5


def read(path: Path) -> Extraction:
    body = path.read_bytes()
    return convert(body, format_of("", path.name, body), "", "")


def bare(text: str) -> str:
    return IGNORED.sub("", text.translate(ALIKE))


def checks(case: dict, markdown: str) -> Iterator[tuple[str, object, bool]]:
    text, lines = bare(markdown), [bare(line) for line in markdown.splitlines()]
    at = 0
    for phrase in case["with"]:
        found = text.find(bare(phrase), at)
        at = max(at, found)
        yield "phrases", phrase, found >= 0
    for row in case["rows"]:
        yield "exact rows", row, f"|{'|'.join(map(bare, row))}|" in "\n".join(lines)
    headings = {line.lstrip("#") for line in lines if line.startswith("#")}
    for heading in case["headings"]:
        yield "headings", heading, bare(heading) in headings
    for header in case["without"]:
        yield "running headers removed", header, bare(header) not in text


def seconds_for(paths: list[Path]) -> float:
    start = time.process_time()
    for path in paths:
        read(path)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print each label that is not met")
    options = parser.parse_args()
    met, total, pages = Counter(), Counter(), 0
    pdfs, others = [], []
    for case in map(json.loads, (options.folder / "cases.jsonl").read_text("utf-8").splitlines()):
        extraction = read(path := options.folder / case["file"])
        pages += len(extraction.anchors)
        (pdfs if path.suffix == ".pdf" else others).append(path)
        for kind, label, holds in checks(case, extraction.markdown):
            total[kind] += 1
            met[kind] += holds
            if options.show and not holds:
                print(f"{path.name}, {kind}: {label}")
    for kind in total:
        print(f"{kind}: {met[kind]} of {total[kind]}")
    for name, paths, count in ("PDF pages", pdfs, pages), ("Office files", others, len(others)):
        if paths:
            least = min(seconds_for(paths) for _ in range(ROUNDS))
            print(f"{count} {name}: {1000 * least / count:.1f} ms each")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"peak memory: {peak >> (20 if sys.platform == 'darwin' else 10)} MB")


if __name__ == "__main__":
    main()
