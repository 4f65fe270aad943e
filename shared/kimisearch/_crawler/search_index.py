"""A site's own search index: finding it, and reading it without running it."""

import html
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from kimisearch._crawler.listings import IndexEntry, Listing
from kimisearch._crawler.scope import Scope, address_of
from kimisearch._crawler.visitor import Visitor, is_absent
from kimisearch._crawler.visits import Site
from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.metadata.links import absolute
from kimisearch._fetcher.body import Wanted
from kimisearch._fetcher.worker import Outcome
from kimisearch._text import clean, one_line

MAX_INDEX = 12 * 2**20
"""Bytes. The Rust book's has 4 MB. A longer one is cut, and so is not understood."""
_INDEX = Wanted("application/json, text/javascript, */*;q=0.5", MAX_INDEX, truncate=True)
_MOST_ENTRIES, _MOST_POSTINGS = 100_000, 2_000_000
_LONGEST_HEADING, _LONGEST_TERM, _LONGEST_LOCATION = 200, 16, 500  # Characters.
_LONGEST_TEXT = 250_000

_PATH = r"""([^"'\s<>]{0,200}?)"""
# A sign of the generator in the start's HTML, which holds the way to the site's top, and the file there.
_SIGNS = [
    (re.compile(sign), file)
    for sign, file in (
        (rf"""src=["']{_PATH}_static/(?:documentation_options|doctools)\.js""", "searchindex.js"),  # Sphinx
        (rf'(?s)\A(?=.*?content="zensical).*?"base": ?"{_PATH}"', "search.json"),  # Zensical
        (rf'"base": ?"{_PATH}"', "search/search_index.json"),  # Material for MkDocs
        (rf"""src=["']{_PATH}search/main\.js""", "search/search_index.json"),  # MkDocs
        (rf'path_to_searchindex_js = "{_PATH}"', ""),  # mdBook, with a hash in the file's name
        (rf'path_to_root = "{_PATH}"', "searchindex.js"),  # mdBook
        (rf'documenterBaseURL ?= ?"{_PATH}"', "search_index.js"),  # Documenter
        (rf'src="{_PATH}assets/js/just-the-docs\.js', "assets/js/search-data.json"),  # Just the Docs
        (rf'name="quarto:offset" content="{_PATH}"', "search.json"),  # Quarto
        (rf'data-search-index="{_PATH}search\.json"', "search.json"),  # pkgdown
    )
]
_JSON_START = re.compile(r"[{\[]")
_IN_A_STRING = "JSON.parse('"
_STRING_ESCAPE = re.compile(r"\\([\\'])")
_STRING_OR_BARE_KEY = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(?<=[{,])(\w++)(?=:)')
_TAG = re.compile(r"</?[a-zA-Z][^<>]{0,500}+>")
_PAGES_ARE_FOLDERS = re.compile(r"""href=["']?(?:\.\.?/)*+(?:search|genindex)/["' >]""")  # In Sphinx.
_INDEX_DOCUMENT = re.compile(r"(?:^|(?<=/))index/\Z")


async def read_search_index(visitor: Visitor, site: Site) -> Listing:
    """It makes a request only if the start shows a known generator, and raises if that request fails."""
    start = site.start_html.decode(errors="replace")
    for sign, file in _SIGNS:
        if found := sign.search(start):
            path = found[1]
            if file and path and not path.endswith("/"):
                path += "/"
            url = absolute(path + file, site.start.address.url)
            has_folders = bool(_PAGES_ARE_FOLDERS.search(start))
            read = partial(_parse, top=url.removesuffix(file), scope=site.scope, has_folders=has_folders)
            try:
                index = await visitor.download(site, url, _INDEX, read)
            except InvalidRequestError as error:
                if is_absent(error):
                    break
                raise
            return Listing(**index)
    return Listing()


def _parse(body: bytes, top: str, scope: Scope, has_folders: bool) -> Outcome:
    """The fields of a `Listing`, which a worker reads."""
    try:
        data = _json_in(body.decode(errors="replace"))
        if "docnames" in data:
            found = _sphinx_entries(data, has_folders)
        elif "doc_urls" in data:
            found = _mdbook_entries(data)
        else:
            found = _listed_entries(data)
        entries, titles = [], dict[str, str]()
        for number, (location, heading, text) in enumerate(found):
            if number == _MOST_ENTRIES:
                return {}  # A part of it would pass for a list of all the pages.
            if len(location) > _LONGEST_LOCATION:
                continue
            address = address_of(absolute(location or "./", top))
            if address and scope.holds(address):
                title = one_line(_plain(heading).strip(), _LONGEST_HEADING)
                entries.append((address.url, title, _plain(text[:_LONGEST_TEXT])))
                titles.setdefault(address.url, title)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return {}  # It has some other shape, and the crawl goes by links.
    return {"links": titles, "entries": entries}


def _plain(text: str) -> str:
    return clean(html.unescape(_TAG.sub(" ", text)))


def _json_in(script: str) -> Any:
    """The first object or array in a script."""
    if (start := _JSON_START.search(script)) is None:
        raise ValueError("The script has no data.")
    text = script[start.start() :]
    if script.endswith(_IN_A_STRING, 0, start.start()):
        text = _STRING_ESCAPE.sub(r"\1", text)
    elif text[1:2].isalpha():  # Sphinx before 5 leaves most keys unquoted.
        text = _STRING_OR_BARE_KEY.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)
    return json.JSONDecoder(strict=False).raw_decode(text)[0]


def _sphinx_entries(data: Any, has_folders: bool) -> Iterator[IndexEntry]:
    """Sphinx keeps no text, so a page's text is the stems that it has, each once."""
    names = data["docnames"][:_MOST_ENTRIES]
    locations = [_INDEX_DOCUMENT.sub("", f"{name}/") if has_folders else f"{name}.html" for name in names]
    stems: list[list[str]] = [[] for _ in locations]
    postings = (
        (term[:_LONGEST_TERM], number)
        for kind in ("titleterms", "terms")
        for term, numbers in data[kind].items()
        for number in (numbers if isinstance(numbers, list) else [numbers])
    )
    for term, number in islice(postings, _MOST_POSTINGS):
        stems[number].append(term)
    yield from zip(locations, data["titles"], map(" ".join, stems), strict=False)
    for kind in ("alltitles", "indexentries"):
        for heading, places in data.get(kind, {}).items():
            yield from ((locations[place[0]], heading[:_LONGEST_HEADING], "") for place in places)


def _mdbook_entries(data: Any) -> Iterator[IndexEntry]:
    sections = data["index"]["documentStore"]["docs"]
    for number, location in enumerate(data["doc_urls"]):
        section = sections[str(number)]
        yield location, section["title"], section["body"]


def _listed_entries(data: Any) -> Iterator[IndexEntry]:
    """The other generators list records, and differ in what they call the fields."""
    records = (data.get("docs") or data.get("items") or data.values()) if isinstance(data, dict) else data
    for record in records:
        yield (
            _field(record, "location", "url", "href", "path"),
            _field(record, "section", "title", "page"),
            _field(record, "text", "content"),
        )


def _field(record: Any, *names: str) -> str:
    return next((value for name in names if isinstance(value := record.get(name), str) and value), "")
