"""Which passages are likeliest to answer a query.

A passage that holds every term of the query scores about 1. The weights are round numbers,
checked with benchmarks/retention.py.
"""

import math
import re
from collections.abc import Sequence
from itertools import chain, compress

from kimisearch._observation.outline import Outline
from kimisearch._observation.terms import occurrences, terms
from kimisearch._text import size

# What a term is worth to the passages around it, by distance, weakest first. Answers tend to follow.
_NEARBY = ((4, 0.2), (3, 0.2), (-2, 0.2), (2, 0.4), (-1, 0.4), (1, 0.6))
_UNDER_HEADING = 0.7
# A term in the title is true of the whole page, so it says less about one passage.
_IN_TITLE = 0.8
# Pages put what matters first, short and top-ranked ones most of all.
_OPENING, _OPENING_SENTENCES, _SHORT_PAGE = 0.4, 40, 60
# A news report answers in its lead, often in other words than the query's. So the first two results,
# if they are no longer than such a report, have these shares of the room for their leads.
_LEAD_SHARES, _REPORT_SIZE, _CERTAIN = {0: 0.2, 1: 0.1}, 16_000, 10
_NUMBER_BONUS = 1.3
_WANTS_NUMBER = re.compile(
    r"(?i)\b(?:when|how (?:many|much|long|old)|what (?:year|date))\b"
    "|何[时時年]|哪一?[年天]|多少|[几幾]|[时時]候"
)
_DIGIT = re.compile(r"\d")


def rank(query: str, titles: Sequence[str], pages: Sequence[Outline], room: int) -> list[tuple[int, int]]:
    """Pairs of page and passage index, best first, more than enough for `room` bytes.

    There are none if no page has a term of the query.
    """
    most = 50 + room // 30
    wanted = terms(query)
    # The title is searched as one more passage, at the end.
    hits = [occurrences(wanted, [*page.passages, title]) for page, title in zip(pages, titles, strict=True)]
    total = sum(len(page.passages) + 1 for page in pages)
    counts = [sum(map(len, found)) for found in zip(*hits, strict=True)]
    rarity = [math.log((total + 1) / (count + 0.5)) if count else 0.0 for count in counts]
    if not any(rarity):
        return []
    aboutness = [_aboutness(page, found, rarity) for page, found in zip(pages, hits, strict=True)]
    weights = [(1 + about / max(aboutness)) / (1 + 0.03 * p) for p, about in enumerate(aboutness)]
    matches = [_matches(page, found, rarity) for page, found in zip(pages, hits, strict=True)]
    # Only the passages that stand a chance get a closer look.
    cutoff = min(sorted(filter(None, chain(*matches)), reverse=True)[: 2 * most], default=1.0)

    scores: dict[tuple[int, int], float] = {}
    wants_number = _WANTS_NUMBER.search(query)
    for p, page in enumerate(pages):
        found = _opening(page, p, room)
        for i in compress(range(len(page.passages)), map(cutoff.__le__, matches[p])):
            found.setdefault(i, 0)
        for i, bonus in found.items():
            if score := matches[p][i]:
                score *= min(1.2, (150 / size(page.passages[i])) ** 0.25)  # A long passage costs more.
                if wants_number and _DIGIT.search(page.passages[i]):
                    score *= _NUMBER_BONUS
            scores[p, i] = (score + bonus) * weights[p]
    return sorted(scores, key=scores.__getitem__, reverse=True)[:most]


def _aboutness(page: Outline, hits: list[list[int]], rarity: list[float]) -> float:
    """How well the page as a whole matches."""
    return sum(
        weight * (len(found) / (len(found) + 2) + 0.5 * (len(page.passages) in found[-1:]))
        for found, weight in zip(hits, rarity, strict=True)
    )


def _matches(page: Outline, hits: list[list[int]], rarity: list[float]) -> list[float]:
    """For each passage, how much of the query is in it, near it or in the headings above it."""
    count, whole = len(page.passages), sum(rarity)
    scores = [0.0] * (count + 6)  # What spills over either end lands in the spare slots.
    for found, rare in zip(hits, rarity, strict=True):
        weight = (rare + math.log((count + 30) / (len(found) + 0.5))) / 2 / whole
        if count in found[-1:]:
            weight, found = weight * _IN_TITLE, found[:-1]
        # A menu is of use only for a term that the page has nowhere else.
        in_text = [i for i in found if i not in page.menus]
        shares = {i + distance: share for distance, share in _NEARBY for i in in_text}
        for i in page.governs.keys() & in_text:
            shares.update(dict.fromkeys(page.governs[i], _UNDER_HEADING))
        for i in page.menus.intersection(shares):
            del shares[i]
        shares.update(dict.fromkeys(in_text or found, 1.0))
        for i, share in shares.items():
            scores[i] += weight * share
    return scores[:count]


def _opening(page: Outline, place: int, room: int) -> dict[int, float]:
    """A bonus for the first passages, fading sentence by sentence. Labels and rows get half."""
    first = _OPENING * (1 + min(1, _SHORT_PAGE / (len(page.passages) or 1))) / (2 + place)
    bonus: dict[int, float] = {}
    sentences, most = 0, 2 * _OPENING_SENTENCES // (2 + place)
    lead = room * _LEAD_SHARES.get(place, 0)
    if lead and size("".join(page.passages)) > _REPORT_SIZE:
        lead = 0
    for i, passage in enumerate(page.passages):
        if sentences == most or len(bonus) == 5 * most:
            break
        if i not in page.menus:
            is_sentence = page.blocks[i].prose and size(passage) > 60
            bonus[i] = first / (1 + sentences / 8) * (1 if is_sentence else 0.5)
            sentences += is_sentence
            if is_sentence and lead > 0:
                bonus[i] += _CERTAIN
                lead -= size(passage)
    return bonus
