"""Which passages are likeliest to answer a query.

A set of terms is an integer with one bit for each, so that joining a passage's terms with those of its
neighbours is one operation.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import compress
from operator import or_

from kimisearch._document.blocks import NAMES, Kind
from kimisearch._document.document import Document
from kimisearch._document.sections import NUMBERING
from kimisearch._passages import weights
from kimisearch._passages.terms import Query, occurrences, query_words, word_count
from kimisearch._passages.weights import Features
from kimisearch._text import size

Place = tuple[int, int]
"""The index of a page, and of a passage in it."""

_PASSAGE = 100  # Characters in an ordinary passage.
_SHORT_PAGE = 1000  # Characters. Being shorter than this is no further merit.
_LONGEST_REPORT = 16_000  # Bytes of a page that is short, as news and answers are.
_PARAGRAPH_REACH = 6  # Passages on either side.
_LEAST_CANDIDATES, _ROOM_A_CANDIDATE = 250, 60
_ECHOED_WORDS = 8  # The most words that are taken from the snippets.
_LEAST_ECHOED = 4  # Letters. A shorter word is found inside others.
_OPTIONS_IN_A_MANUAL = 3
_MOST_OF_A_QUERY = 0.65

_WANTS_NUMBER = re.compile(
    r"(?i)\b(?:when|how (?:many|much|long|old)|year|date|percent\w*)\b"
    r"|何[时時年]|哪一?[年天]|多少|[几幾]|[时時]候"
)
_DIGIT = re.compile(r"\d")
_OPTION = re.compile(r"\s*+[*`]*+-|.*\w\(")  # --all, os.chdir(path)
_OPTION_LINE = re.compile(r"\n[*`]*+--?[a-zA-Z]")
_NEVER_ALONE = (Kind.GAP, Kind.FENCE)


class _Shares(dict[int, float]):
    """What each set of terms is worth, as a share of them all."""

    def __init__(self, worth: list[float]) -> None:
        super().__init__({0: 0.0})
        whole = sum(worth) or 1
        self._worth = [one / whole for one in worth]

    def __missing__(self, terms: int) -> float:
        highest = terms.bit_length() - 1
        self[terms] = share = self._worth[highest] + self[terms ^ (1 << highest)]
        return share


class _Matches:
    """The terms in and around each passage of one page."""

    def __init__(self, query: Query, page: Document) -> None:
        own = [0] * (len(page.passages) + 1)
        texts = [*(one.text for one in page.passages), page.title]
        for bit, places in enumerate(occurrences(query.terms, texts)):
            for i in places:
                own[i] |= 1 << bit
        self.title = own.pop()
        self.named = min(self.title.bit_count() / (word_count(page.title) or 1), 1) if self.title else 0
        """The part of the title that the query names."""
        self.own = own
        """The terms in each passage."""

        contexts = [one.context for one in page.passages]
        above = {context: reduce(or_, map(own.__getitem__, context), 0) for context in set(contexts)}
        self.governed = [terms | above[context] for terms, context in zip(own, contexts, strict=True)]
        """With the terms of what governs the passage."""

        neighbours = zip(self.governed, [0, 0, *own], [0, *own], [*own[1:], 0], strict=False)
        self.nearby = [terms | second | before | after for terms, second, before, after in neighbours]
        """With those of the two passages before it and the one after, too."""


class Ranking:
    def __init__(
        self, query: Query, pages: list[Document], counts: list[int], snippets: list[str], with_menus: bool
    ) -> None:
        """Without `with_menus`, a line of links counts only for a term that its page has nowhere else.

        `counts` are those of `skim`, and `snippets` those that a search engine chose for this query.
        """
        self._query, self._pages, self._with_menus = query, pages, with_menus
        self._snippets, self._weights = snippets, weights.WEIGHTS
        self.matches = [_Matches(query, page) for page in pages]
        rarity = query.rarity(counts, sum(len(page.text) / _PASSAGE + 1 for page in pages))
        self._share, self._plain_share = _Shares(rarity), _Shares(query.weights)
        self.has_a_term = any(rarity)
        with_text = sum(1 for page in pages if page.passages) or 1
        self._short_pages = sum(_is_short_prose(page.text) for page in pages) / with_text
        self._length = [math.log(1 + len(page.text) / _SHORT_PAGE) for page in pages]

    def has_a_word(self) -> bool:
        """Whether any passage holds a word of the query, and not just a Han character of one."""
        words = sum(1 << bit for bit, weight in enumerate(self._query.weights) if weight == 1)
        return any(terms & words for found in self.matches for terms in set(found.own))

    def asked_section(self) -> Place | None:
        """The heading whose words are all the query's and, with those above it, most of the query."""
        best, place, terms = _MOST_OF_A_QUERY, None, set(self._query.terms)
        for p, (page, found) in enumerate(zip(self._pages, self.matches, strict=True)):
            for i in compress(range(len(found.own)), found.own):
                heading = page.passages[i]
                if heading.kind is Kind.HEADING and i != page.title_at:
                    share = self._plain_share[found.governed[i] | found.title]
                    if share > best and terms.issuperset(Query(NUMBERING.sub("", heading.block.name)).terms):
                        best, place = share, (p, i)
        return place

    def features(self, room: int) -> dict[Place, Features]:
        places = self._candidates(max(_LEAST_CANDIDATES, room // _ROOM_A_CANDIDATE))
        share, matches = self._share, self.matches
        best = max((share[matches[p].governed[i] | matches[p].title] for p, i in places), default=0) or 1
        unmatched = [
            1 - max(map(self._plain_share.__getitem__, set(found.governed)), default=0) for found in matches
        ]
        wants_number = bool(_WANTS_NUMBER.search(self._query.text))
        texts = [self._pages[p].passages[i].text for p, i in places]
        exact, echo = self._query.exact_shares(texts), self._echoes(texts)
        features = {}
        for n, (p, i) in enumerate(places):
            page, found = self._pages[p], matches[p]
            passage, governed = page.passages[i], found.governed[i] | found.title
            match = share[governed] / best
            features[p, i] = Features(
                match=match,
                match_among_short=match * self._short_pages,
                nearby=share[found.nearby[i] | found.title] / best,
                previous=share[found.own[i - 1]] if i else 0,
                paragraph=share[governed | _in_paragraph(page, found, i)] / best,
                exact=exact[n],
                echo=echo[n],
                definition=passage.first == i and passage.block.margin.is_definition,
                option=unmatched[p] if passage.context and _follows_an_option(page, i) else 0,
                number=wants_number and bool(_DIGIT.search(texts[n])),
                position=math.log(1 + i),
                title=found.named,
                page_length=self._length[p],
                place=math.log(1 + p),
            )
        return features

    def _echoes(self, texts: list[str]) -> list[float]:
        """For each text, its share of the words that several snippets have and the query has not."""
        asked = self._query.text.casefold()
        counts = Counter(word for snippet in self._snippets for word in query_words(snippet))
        shared = [word for word, count in counts.most_common() if count > 1 and word not in asked]
        shared = [word for word in shared if len(word) >= _LEAST_ECHOED or not word.isascii()][:_ECHOED_WORDS]
        return [sum(word in text for word in shared) / (len(shared) or 1) for text in map(str.lower, texts)]

    def _candidates(self, count: int) -> list[Place]:
        """The passages that stand a chance. Among equals, every page's opening comes first."""
        scored = [(-score, i, p) for p in range(len(self._pages)) for i, score in self._rough_scores(p)]
        return [(p, i) for _, i, p in sorted(scored)[:count]]

    def _rough_scores(self, p: int) -> Iterator[tuple[int, float]]:
        """Each passage of a page that can stand alone, scored by the features that cost little."""
        page, found, share, weight = self._pages[p], self.matches[p], self._share, self._weights
        # The costly features go along with these two.
        for_match = weight.match + weight.exact
        for_nearby = weight.nearby + weight.paragraph
        title, for_page = found.title, 0.0
        if self.has_a_term:
            for_page = weight.title * found.named + weight.page_length * self._length[p]
        kinds, title_at = [one.kind for one in page.passages], page.title_at
        outside_menus = compress(found.own, (kind is not Kind.MENU for kind in kinds))
        in_text = 0 if self._with_menus else reduce(or_, outside_menus, 0)
        for i, kind in enumerate(kinds):
            if i == title_at or kind in _NEVER_ALONE or (not found.own[i] & ~in_text and kind is Kind.MENU):
                continue
            score = for_page + for_match * share[found.governed[i] | title]
            score += for_nearby * share[found.nearby[i] | title]
            yield i, score + (weight.definition if i and kinds[i - 1] in NAMES else 0)


def _is_short_prose(text: str) -> bool:
    is_short = len(text) <= _LONGEST_REPORT and size(text) <= _LONGEST_REPORT
    return is_short and len(_OPTION_LINE.findall(text)) < _OPTIONS_IN_A_MANUAL


def _in_paragraph(page: Document, found: _Matches, i: int) -> int:
    """The terms of the passages around this one, within its paragraph."""
    first = page.passages[i].first
    around = range(max(first, i - _PARAGRAPH_REACH), min(i + _PARAGRAPH_REACH + 1, len(page.passages)))
    return reduce(or_, (found.own[j] for j in around if page.passages[j].first == first))


def _follows_an_option(page: Document, i: int) -> bool:
    follows_a_name = i - 1 in page.passages[i].context and page.passages[i - 1].kind in NAMES
    return follows_a_name and bool(_OPTION.match(page.passages[i - 1].text))
