"""The sandbox's web: some pages, ranked by SQLite's full-text search."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pydoc_data.topics import topics
from urllib.parse import urlsplit

from kimisearch._exceptions import ConfigurationError
from kimisearch._passages.terms import query_words, words
from kimisearch._search.result import SearchResult
from kimisearch._text import shortened

_SNIPPET_SIZE = 300
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")


class Index:
    def __init__(self, pages: Iterable[Mapping[str, str]]) -> None:
        self._pages = [SearchResult.model_validate({"url": "", **page}) for page in pages]
        if not all(page.url for page in self._pages):
            raise ConfigurationError(
                "Each page of a Sandbox needs a url, and should have a title and content."
            )
        self.by_url = {page.url: page for page in reversed(self._pages)}  # The first page of a URL wins.
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("CREATE VIRTUAL TABLE pages USING fts5(title, text, tokenize='porter ascii')")
        self._db.executemany(
            "INSERT INTO pages(rowid, title, text) VALUES (?, ?, ?)",
            ((i, _words(p.title), _words(f"{p.snippet} {p.content}")) for i, p in enumerate(self._pages)),
        )

    def search(self, query: str) -> list[SearchResult]:
        """Every page that has a word of the query, best first."""
        match = " OR ".join(f'"{word}"{"" if word.isascii() else "*"}' for word in query_words(query))
        with self._lock:
            ranking = "SELECT rowid FROM pages WHERE pages MATCH ? ORDER BY bm25(pages, 5, 1)"
            return [self._pages[i] for (i,) in self._db.execute(ranking, [match or '""'])]

    def close(self) -> None:
        with self._lock:
            self._db.close()


def as_row(page: SearchResult, query: str, **more: object) -> dict[str, object]:
    """The page as a search engine lists it, with a snippet that fits the query unless it has its own."""
    paragraph = "".join(best_paragraphs(page, query, 1))
    snippet = page.snippet or shortened(" ".join(paragraph.split()), _SNIPPET_SIZE)
    site_name = page.site_name or urlsplit(page.url).netloc
    return page.model_dump(exclude={"content"}) | {"snippet": snippet, "site_name": site_name, **more}


def best_paragraphs(page: SearchResult, query: str, count: int) -> list[str]:
    """The paragraphs with most of the query's words. The product's own ranking plays no part in this."""
    wanted = set(query_words(query))
    paragraphs = filter(str.strip, _PARAGRAPH_BREAK.split(page.content))
    headings_last = sorted(paragraphs, key=lambda text: text.startswith("#"))
    return sorted(headings_last, key=lambda text: -len(wanted.intersection(_words(text).split())))[:count]


@lru_cache(maxsize=4096)
def _words(text: str) -> str:
    return " ".join(words(text))


@cache
def python_reference() -> list[dict[str, str]]:
    """The language reference that ships with Python, at addresses that cannot pass for real ones."""
    pages: dict[str, dict[str, str]] = {}
    for name, text in topics.items():
        title = text.partition("\n")[0]
        for underline, hashes in ("*", "#"), ("=", "##"), ("-", "###"), ("~", "####"):
            text = re.sub(rf"^(\S.*)\n[{underline}]{{3,}}$", rf"{hashes} \1", text, flags=re.MULTILINE)
        url = f"https://docs.python.example/{name}"
        pages.setdefault(title, {"title": title, "url": url, "content": text})
    return list(pages.values())
