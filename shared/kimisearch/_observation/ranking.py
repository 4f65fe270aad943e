"""Which passages are likeliest to answer a query.

A set of terms is an integer with one bit for each, so that joining a passage's terms with those of its
neighbours is one operation.
"""

import heapq
import math
import re
from collections.abc import Sequence
from functools import reduce
from operator import mul, or_

from kimisearch._observation import weights
from kimisearch._observation.outline import Kind, Outline
from kimisearch._observation.skim import Skimmed
from kimisearch._observation.terms import Query, occurrences, word_count
from kimisearch._observation.weights import Features

Place = tuple[int, int]
"""The index of a page, and of a passage in it."""

_PASSAGE = 100  # Characters in an ordinary passage.
_LONG_PAGE = 20_000  # Characters in which one use of a term says little about the subject.
_SHORT_PAGE = 1000  # Characters. Being shorter than this is no further merit.
_LONGEST_NAME = 200  # Characters.
_PARAGRAPH_REACH = 6  # Passages on either side.
_LEAST_CANDIDATES, _ROOM_A_CANDIDATE = 250, 60

_WANTS_NUMBER = re.compile(
    r"(?i)\b(?:when|how (?:many|much|long|old)|year|date|percent\w*)\b"
    r"|何[时時年]|哪一?[年天]|多少|[几幾]|[时時]候"
)
_DIGIT = re.compile(r"\d")
_OPTION = re.compile(r"\s*+[*`]*+-|.*\w\(")  # --all, os.chdir(path)
_NEVER_ALONE = (Kind.GAP, Kind.FENCE)


class _Shares(dict[int, float]):
    """What each set of terms is worth, as a share of them all."""

    def __init__(self, worth: list[float]) -> None:
        super().__init__({0: 0.0})
        whole = sum(worth) or 1
        self._worth = [one / whole for one in worth]

    def __missing__(self, terms: int) -> float:
        """The share of the lowest bit's term, and of the rest."""
        self[terms] = share = self[terms & (terms - 1)] + self._worth[(terms & -terms).bit_length() - 1]
        return share


class _Matches:
    """The terms in and around each passage of one page."""

    def __init__(self, query: Query, page: Outline) -> None:
        self.own = own = [0] * (len(page.passages) + 1)
        for bit, places in enumerate(occurrences(query.terms, [*page.passages, page.title])):
            for i in places:
                own[i] |= 1 << bit
        self.title = own.pop()
        contexts = [block.context for block in page.blocks]
        above = {context: reduce(or_, map(own.__getitem__, context), 0) for context in set(contexts)}
        self.governed = list(map(or_, own, map(above.__getitem__, contexts)))
        around = zip(self.governed, [0, 0, *own], [0, *own], [*own[1:], 0], strict=False)
        self.nearby = [here | earlier | before | after for here, earlier, before, after in around]


class Ranking:
    def __init__(
        self, query: Query, pages: Sequence[Outline], skimmed: Sequence[Skimmed], *, with_menus: bool
    ) -> None:
        """Without `with_menus`, a line of links counts only for a term that its page has nowhere else."""
        self._query, self._pages, self._skimmed, self._with_menus = query, pages, skimmed, with_menus
        self._matches = [_Matches(query, page) for page in pages]
        counts = [sum(term) for term in zip(*(page.counts for page in skimmed), strict=True)]
        passages = sum(page.length / _PASSAGE + 1 for page in skimmed)
        rarity = [
            weight * math.log(1 + passages / count) if count else 0
            for weight, count in zip(query.weights, counts, strict=True)
        ]
        self._share, self._plain_share = _Shares(rarity), _Shares(query.weights)
        uses = [
            sum(
                r * n / (n + 0.5 + page.length / _LONG_PAGE) for r, n in zip(rarity, page.counts, strict=True)
            )
            for page in skimmed
        ]
        self.subject = [use / (max(uses) or 1) for use in uses]
        """How much each page is about the query, from 0 to 1."""
        self._length = [math.log(1 + page.length / _SHORT_PAGE) for page in skimmed]
        self._title = [
            _named(found.title, page.title) for found, page in zip(self._matches, pages, strict=True)
        ]

    def has_a_word(self) -> bool:
        """Whether any passage holds a word of the query, and not just a Han character of one."""
        words = sum(1 << bit for bit, weight in enumerate(self._query.weights) if weight == 1)
        return any(terms & words for found in self._matches for terms in set(found.own))

    def has_term(self, place: Place) -> bool:
        return bool(self._matches[place[0]].own[place[1]])

    def is_near_a_term(self, place: Place) -> bool:
        return bool(self._matches[place[0]].nearby[place[1]])

    def scores(self, room: int) -> dict[Place, float]:
        """The score of more than enough passages for `room` bytes."""
        return {place: sum(map(mul, one, weights.WEIGHTS)) for place, one in self.features(room).items()}

    def features(self, room: int) -> dict[Place, Features]:
        places = self._candidates(max(_LEAST_CANDIDATES, room // _ROOM_A_CANDIDATE))
        share, matches = self._share, self._matches
        best = max((share[matches[p].governed[i] | matches[p].title] for p, i in places), default=0) or 1
        on_the_page = [_Shares(self._rarity_on(page)) for page in self._skimmed]
        unmatched = [
            1 - max(map(self._plain_share.__getitem__, set(found.governed)), default=0) for found in matches
        ]
        wants_number = bool(_WANTS_NUMBER.search(self._query.text))
        exact = self._query.exact_shares([self._pages[p].passages[i] for p, i in places])
        features = {}
        for (p, i), exact_share in zip(places, exact, strict=True):
            page, found = self._pages[p], matches[p]
            text, block = page.passages[i], page.blocks[i]
            governed, nearest = found.governed[i] | found.title, block.context[-1:]
            features[p, i] = Features(
                match=share[governed] / best,
                nearby=share[found.nearby[i] | found.title] / best,
                paragraph=share[governed | _in_paragraph(page, found, i)] / best,
                distinct=on_the_page[p][found.governed[i]],
                exact=exact_share,
                name=sum(_named(found.own[j], page.passages[j]) for j in nearest),
                definition=block.first == i and ":" in block.opening,
                option=unmatched[p] if _follows_an_option(page, i) else 0,
                number=wants_number and bool(_DIGIT.search(text)),
                position=math.log(1 + i),
                title=self._title[p],
                page_length=self._length[p],
                place=math.log(1 + p),
            )
        return features

    def _candidates(self, count: int) -> list[Place]:
        """The passages that stand a chance, by those features that cost little to work out."""
        share, weight = self._share, weights.WEIGHTS
        rough: list[tuple[float, int, int]] = []
        # The costly features go along with these two.
        for_match = weight.match + weight.distinct + weight.exact + weight.name
        for_nearby = weight.nearby + weight.paragraph
        for p, (page, found) in enumerate(zip(self._pages, self._matches, strict=True)):
            title, of_the_page = (
                found.title,
                weight.title * self._title[p] + weight.page_length * self._length[p],
            )
            of_the_page *= any(self.subject)
            scores = [
                of_the_page + for_match * share[governed | title] + for_nearby * share[nearby | title]
                for governed, nearby in zip(found.governed, found.nearby, strict=True)
            ]
            in_text = 0 if self._with_menus else _terms_outside_menus(page, found)
            for i, block in enumerate(page.blocks):
                if block.kind is Kind.NAME and i + 1 < len(scores):
                    scores[i + 1] += weight.definition
                elif block.kind in _NEVER_ALONE or (block.kind is Kind.MENU and not found.own[i] & ~in_text):
                    scores[i] = -math.inf
            if page.title_at is not None:
                scores[page.title_at] = -math.inf
            # Among equals, every page's opening comes first.
            rough += zip(scores, range(0, -len(scores), -1), [-p] * len(scores), strict=True)
        return [(-p, -i) for score, i, p in heapq.nlargest(count, rough) if score > -math.inf]

    def _rarity_on(self, page: Skimmed) -> list[float]:
        return [
            weight * math.log(1 + page.length / _PASSAGE / (count + 0.5)) ** 2
            for weight, count in zip(self._query.weights, page.counts, strict=True)
        ]


def _named(terms: int, text: str) -> float:
    """The part of a short text that the query names, given the terms in it."""
    return min(terms.bit_count() / (word_count(text) or 1), 1) if terms and len(text) <= _LONGEST_NAME else 0


def _terms_outside_menus(page: Outline, found: _Matches) -> int:
    return reduce(
        or_,
        {
            terms
            for terms, block in zip(found.own, page.blocks, strict=True)
            if terms and block.kind is not Kind.MENU
        },
        0,
    )


def _in_paragraph(page: Outline, found: _Matches, i: int) -> int:
    first = page.blocks[i].first
    near = range(max(first, i - _PARAGRAPH_REACH), min(i + _PARAGRAPH_REACH + 1, len(page.blocks)))
    return reduce(or_, [found.own[j] for j in near if page.blocks[j].first == first])


def _follows_an_option(page: Outline, i: int) -> bool:
    follows_a_name = i - 1 in page.blocks[i].context and page.blocks[i - 1].kind is Kind.NAME
    return follows_a_name and bool(_OPTION.match(page.passages[i - 1]))
