"""A quick first pass over long pages, so that only their promising stretches are parsed and ranked."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from kimisearch._document.document import Document
from kimisearch._document.stretches import Stretches
from kimisearch._passages.terms import Query, occurrences

_LEAST_READ, _READ_A_BYTE_SHOWN = 180_000, 6  # Characters to parse, at least and for each byte of room.
_LEAST_STRETCHES = 25  # A huge table or list counts as this small a part of that.
_FOLLOWER_DIVISOR = 3  # A term counts this much less for the stretch after the one that holds it.
_TITLE_BONUS, _OPENING_BONUS = 1.0, 0.5  # Beside 1 for a stretch that holds every term.


class Skimmed(NamedTuple):
    page: Document
    counts: list[int]
    """How often the whole page holds each term."""


def skim(query: Query, pages: Sequence[Document], room: int) -> list[Skimmed]:
    """The pages without what stands no chance of being shown in `room` bytes."""
    divided = [Stretches(page) for page in pages]
    hits = [
        occurrences(query.terms, [*one.texts(), page.title]) for one, page in zip(divided, pages, strict=True)
    ]
    left = to_read = max(_LEAST_READ, _READ_A_BYTE_SHOWN * room)
    if sum(len(page.text) for page in pages) > to_read:
        wanted: list[set[int]] = [{0} for _ in pages]
        for p, i in _best_first(query, divided, hits):
            wanted[p].add(i)
            start, end = divided[p].spans[i]
            left -= min(end - start, to_read // _LEAST_STRETCHES)
            if left < 0:
                break
        pages = list(map(Stretches.only, divided, wanted))
    return [Skimmed(page, list(map(len, found))) for page, found in zip(pages, hits, strict=True)]


def _best_first(query: Query, pages: list[Stretches], hits: list[list[list[int]]]) -> list[tuple[int, int]]:
    """The page and the index of each stretch. Within a page, the earlier wins a tie."""
    holders = [[set(places) for places in found] for found in hits]
    total = sum(len(page.spans) + 1 for page in pages)
    counts = [sum(map(len, term)) for term in zip(*holders, strict=True)]
    rarity = [w * math.log(1 + total / n) if n else 0 for w, n in zip(query.weights, counts, strict=True)]
    whole = sum(rarity) or 1
    shares = [weight / whole for weight in rarity]
    scored = [
        (score, p, -i)
        for p, (page, found) in enumerate(zip(pages, holders, strict=True))
        for i, score in enumerate(_scores(len(page.spans), found, shares))
    ]
    return [(p, -negated) for _, p, negated in sorted(scored, reverse=True)]


def _scores(count: int, holders: list[set[int]], shares: list[float]) -> list[float]:
    """The score of each of a page's `count` stretches. In `holders`, its title comes after them."""
    scores = [0.0] * (count + 1)
    for places, share in zip(holders, shares, strict=True):
        for i in places:
            scores[i] += share
            if i + 1 < count and i + 1 not in places:  # What follows may stand under it.
                scores[i + 1] += share / _FOLLOWER_DIVISOR
    title = _TITLE_BONUS * scores.pop()
    return [score + title + _OPENING_BONUS / (1 + i) for i, score in enumerate(scores)]
