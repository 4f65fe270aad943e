"""Scoring texts for one query, with SQLite's FTS5."""

import re
import sqlite3
import weakref
from collections.abc import Iterable
from typing import Generic, TypeVar

from kimisearch._document.inline import IDENTIFIER
from kimisearch._passages.terms import Query, occurrences, query_words, words
from kimisearch._text import normalized

Key = TypeVar("Key")

# People ask with these. Manuals seldom have them, so they would weigh a lot.
_CHATTER = re.compile("i|me|my|we|our|want|need|using|should|would|could|way|please")
_MOST_IDENTIFIERS = 8
_SEARCH = "SELECT rowid, bm25(texts, 1, 0.5) FROM texts(?) ORDER BY 2, 1"  # A name counts double.


class FullText(Generic[Key]):
    """Each row is a key, a name and a text. The methods block, so they belong in a thread."""

    def __init__(self, query: str, rows: Iterable[tuple[Key, str, str]] = ()) -> None:
        asked = query_words(query)
        asked = [word for word in asked if not _CHATTER.fullmatch(word)] or asked
        self._terms = Query(" ".join(asked)).terms
        # A word counts for its stem and again for its very form, and an identifier twice more as a phrase.
        stems = [f'"{normalized("NFKC", term)}"{"" if term.endswith(" ") else "*"}' for term in self._terms]
        phrases = [*asked, *2 * IDENTIFIER.findall(query)[:_MOST_IDENTIFIERS]]
        self._match = " OR ".join([*stems, *(f'"{phrase}"' for phrase in phrases)]) or '""'
        self._keys: list[Key] = []
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)  # The thread of a cancelled call may still be at work.
        self._database.execute("CREATE VIRTUAL TABLE texts USING fts5(name, text, content='')")
        self.add(rows)

    def add(self, rows: Iterable[tuple[Key, str, str]]) -> None:
        for key, *texts in rows:
            spaced = [text if text.isascii() else " ".join(words(text)) for text in texts]
            self._database.execute("INSERT INTO texts VALUES (?, ?)", spaced)
            self._keys.append(key)

    def scores(self) -> dict[Key, float]:
        """Best first, each key that matches, with the score of its best row as a share of the best."""
        found = self._database.execute(_SEARCH, [self._match]).fetchall()
        scores: dict[Key, float] = {}
        for number, score in found:
            scores.setdefault(self._keys[number - 1], score / found[0][1])
        return scores

    def share_in(self, text: str) -> float:
        """The share of the query's terms that a text has."""
        return sum(map(bool, occurrences(self._terms, [text]))) / len(self._terms)
