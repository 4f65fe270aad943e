"""Scoring the texts of pages for one query, with SQLite's FTS5."""

import re
import sqlite3
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, islice, pairwise
from statistics import fmean

from kimisearch._document.inline import IDENTIFIER
from kimisearch._passages.terms import ENDING, Query, query_words, words
from kimisearch._text import normalized

# People ask with these. Links and headings seldom have them, so they would weigh a lot. Words that manuals
# often define, such as "while", "having" and "all", are not among them.
_CHATTER = re.compile(
    "i|me|my|we|our|us|you|your|they|them|their|wants?|needs?|use|used|using|should|would|could|will|might"
    "|cannot|t|don|doesn|isn|way|please|about|again|also|am|been|being|but|even|ever|every|everything|getting"
    "|here|instead|just|one|other|own|rather|really|several|so|some|something|still|such|than|there|these"
    "|those|too|very|via|whether|without"
)
# A word counts for its stem and again for its very form. These count on top of that, as phrases.
_FOR_AN_IDENTIFIER, _FOR_A_PAIR = 4, 0.4
_MOST_IDENTIFIERS, _MOST_PAIRS = 8, 32
_POWER = 6  # A page's rows add up as this norm, so that many weak ones do not outweigh a good one.
_FOR_ROWS, _FOR_RARE_WORDS = 0.6, 0.4
_FOR_A_NAME = 1.5  # A row counts for so much more to its page if all of its name is in the query.
_ARGUMENTS = re.compile(r"[(=<].*")
_FIND = "SELECT rowid - 1 FROM texts(?)"
_SEARCH = "SELECT rowid - 1, -bm25(texts, 1, 0.5) FROM texts(?)"  # A name counts double.


class FullText:
    """Each row is a page, a name and a text. The methods block, so they belong in a thread."""

    def __init__(self, query: str, rows: Iterable[tuple[str, str, str]] = ()) -> None:
        asked = query_words(query)
        asked = [word for word in asked if not _CHATTER.fullmatch(word)] or asked
        self._query = Query(" ".join(asked))
        self._words = [f'"{ENDING.sub("", word)}"*' for word in asked]
        self._stems = [
            f'"{normalized("NFKC", term)}"{"" if term.endswith(" ") else "*"}' for term in self._query.terms
        ]
        pairs = (pair for pair in islice(pairwise(words(query)), _MOST_PAIRS) if set(pair) & set(asked))
        self._searches = [
            (1, [*self._stems, *(f'"{word}"' for word in asked)]),
            (_FOR_A_PAIR, [f'"{first} {second}"' for first, second in pairs]),
            (_FOR_AN_IDENTIFIER, [f'"{name}"' for name in IDENTIFIER.findall(query)[:_MOST_IDENTIFIERS]]),
        ]
        self._every_word = set(words(query))
        self._pages: list[str] = []
        self._boosts: list[float] = []
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)  # The thread of a cancelled call may still be at work.
        self._database.execute("CREATE VIRTUAL TABLE texts USING fts5(name, text, content='')")
        self.add(rows)

    def add(self, rows: Iterable[tuple[str, str, str]]) -> None:
        for page, name, text in rows:
            spaced = [one if one.isascii() else " ".join(words(one)) for one in (name, text)]
            self._database.execute("INSERT INTO texts VALUES (?, ?)", spaced)
            self._pages.append(page)
            own = {word for word in words(_ARGUMENTS.sub("", name)) if not word.isdigit()}
            self._boosts.append(1 + _FOR_A_NAME * (len(own & self._every_word) / max(len(own), 1)) ** 2)

    def rows(self) -> dict[int, float]:
        """Best first, the number of each row that matches, with its score as a share of the best."""
        scores = defaultdict[int, float](float)
        for weight, phrases in self._searches:
            for number, score in self._database.execute(_SEARCH, [" OR ".join(phrases) or '""']):
                scores[number] += weight * score
        best_first = sorted(scores, key=lambda number: (-scores[number], number))
        return {number: scores[number] / scores[best_first[0]] for number in best_first}

    def pages(self) -> dict[str, float]:
        """Each page that matches, with a score of at most 1.

        BM25 favours a short page with one word of the query, so the rare words that a page has count too.
        """
        sums, rarities = defaultdict[str, float](float), defaultdict[str, float](float)
        for number, score in self.rows().items():
            sums[self._pages[number]] += (score * self._boosts[number]) ** _POWER
        found = [{self._pages[number] for number in rows} for rows in self._rows_by_stem()]
        for pages, rarity in zip(found, self._query.rarity(map(len, found), len(sums)), strict=True):
            for page in pages:
                rarities[page] += rarity
        best, rarest = max(sums.values(), default=0), max(rarities.values(), default=1)
        return {
            page: _FOR_ROWS * (total / best) ** (1 / _POWER) + _FOR_RARE_WORDS * rarities[page] / rarest
            for page, total in sums.items()
        }

    def coverage(self) -> defaultdict[int, float]:
        """For each row, the share of the query's words that it has."""
        counts = Counter(chain.from_iterable(self._rows_by_stem()))
        return defaultdict(float, {number: count / len(self._stems) for number, count in counts.items()})

    def share_found(self) -> float:
        """The share of the query's words that some row has in full, less an ending. A stem is shorter."""
        return fmean(bool(self._database.execute(_FIND, [word]).fetchone()) for word in self._words)

    def _rows_by_stem(self) -> list[list[int]]:
        return [[number for (number,) in self._database.execute(_FIND, [stem])] for stem in self._stems]
