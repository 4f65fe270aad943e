"""The retention sets, whose format docs/performance.md gives."""

import gzip
import json
from pathlib import Path
from typing import NamedTuple

from kimisearch import SearchResponse, SearchResult

_MARKUP = str.maketrans("", "", "*`\\")


class Case(NamedTuple):
    source: str
    answers: list[str]
    response: SearchResponse

    @property
    def family(self) -> str:
        """The data set that it is from: tldr-de and tldr-ja ask about the same commands."""
        return self.source.partition("-")[0]

    def is_answered_by(self, text: str) -> bool:
        return any(map(plain(text).__contains__, self.answers))


def plain(text: str) -> str:
    return " ".join(text.casefold().translate(_MARKUP).split())


def read(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def data_sets(folder: Path, pattern: str = "*") -> dict[str, list[Case]]:
    found = {}
    for path in sorted(folder.glob(f"{pattern}.pages.jsonl.gz")):
        name = path.name.removesuffix(".pages.jsonl.gz")
        pages = {page["id"]: SearchResult(**page) for page in read(path)}
        found[name] = [
            Case(
                case["source"],
                [plain(answer) for answer in case["answers"]],
                SearchResponse(query=case["query"], results=[pages[page] for page in case["results"]]),
            )
            for case in read(folder / f"{name}.jsonl.gz")
        ]
    if not found:
        raise SystemExit(f"There is no {pattern}.pages.jsonl.gz in {folder}.")
    return found
