"""Cases of a question with its search results: from a data folder, or else made from Debian's manuals.

docs/performance.md gives the folder's format. A manual's set is called docs-NAME.
"""

import argparse
import gzip
import json
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from rank_bm25 import BM25Okapi

from benchmarks.support.labels import LabelledPage, sample_pages
from benchmarks.support.manuals import MANUALS, Site, read_sites
from benchmarks.support.questions import WORD, questions_for
from benchmarks.support.served_sites import served
from kimisearch import KimiSearchClient, LocalFetcher, Page, SearchResponse, SearchResult

MANUAL_SETS = "*docs-*"
CASES = 60  # For each manual.
ORIGIN = "https://manual.example/"
"""It is as long as a loopback origin with a port of five digits, so the offsets of anchors stay right."""
RESULTS = 5
SNIPPET = 160  # Characters.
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


def read_sets(folder: Path, pattern: str) -> dict[str, list[Case]]:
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


def local_client(url: str, cache_ttl: float = 0) -> KimiSearchClient:
    """A client that may visit the server of this URL."""
    return KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[urlsplit(url).netloc]), cache_ttl=cache_ttl)


def fetched(site: Site, pages: list[LabelledPage]) -> list[Page]:
    """The pages as the local fetcher reads them, under a host that is the same in every run."""
    found = []
    with served(site) as (start, _), local_client(start) as client:
        origin = urljoin(start, "/")
        for page in pages:
            one = client.fetch(origin + quote(page.path))
            moved = {field: getattr(one, field).replace(origin, ORIGIN) for field in ("url", "markdown")}
            found.append(one.model_copy(update=moved))
    return found


def cases_from(name: str, site: Site) -> list[Case]:
    """The results are the page that answers and the four others that BM25 likes best, in BM25's order."""
    pages = sample_pages(site)
    results = {
        page.path: SearchResult(
            url=one.url, title=one.title, snippet=page.sentences[0].text[:SNIPPET], content=one.markdown
        )
        for page, one in zip(pages, fetched(site, pages), strict=True)
    }
    index = BM25Okapi([WORD.findall(page.text.lower()) for page in pages])
    cases = []
    for question in questions_for(pages, CASES):
        ranked = index.get_top_n(WORD.findall(question.query.lower()), list(results), len(results))
        others = [path for path in ranked if path != question.page][: RESULTS - 1]
        chosen = [results[path] for path in ranked if path == question.page or path in others]
        response = SearchResponse(query=question.query, results=chosen)
        cases.append(Case(f"{name}-{question.kind}", [plain(question.answer)], response))
    return cases


def manual_sets(pattern: str) -> dict[str, Site]:
    """The manuals whose sets' names match."""
    if names := [name for name in MANUALS if fnmatch(f"docs-{name}", pattern)]:
        return read_sites(names)
    raise SystemExit(f"No set is called {pattern}. There are docs-{', docs-'.join(MANUALS)}.")


def data_sets(options: argparse.Namespace) -> dict[str, list[Case]]:
    """The cases that a command line of `case_parser` asks for."""
    if options.data_dir is None:
        sets = {f"docs-{name}": cases_from(name, site) for name, site in manual_sets(options.sets).items()}
    else:
        sets = read_sets(options.data_dir, options.sets)
    return {name: cases[options.first :: options.every] for name, cases in sets.items()}


def case_parser(description: str, sets: str = "*", every: int = 1) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_dir", type=Path, nargs="?", help="Without one, Debian's manuals are used.")
    parser.add_argument("--sets", default=sets, metavar="GLOB", help="Take the sets whose names match.")
    parser.add_argument("--every", type=int, default=every, help="Take one in this many.")
    parser.add_argument("--first", type=int, default=0, help="Start from this one.")
    return parser


def parse(parser: argparse.ArgumentParser, **for_the_manuals: object) -> argparse.Namespace:
    """The options of a `case_parser`, with other defaults when no data folder is given."""
    if parser.parse_args().data_dir is None:
        parser.set_defaults(**for_the_manuals)
    return parser.parse_args()
