"""A quick first pass over long pages, so that only their promising stretches are parsed and ranked."""

from collections.abc import Sequence

from kimisearch._document.document import Document, Span
from kimisearch._document.stretches import STRETCH, Stretches
from kimisearch._passages.terms import Query, occurrences

_LEAST_READ, _READ_A_BYTE_SHOWN = 48_000, 3  # Characters to parse, at least and for each byte of room.
_DEEP_READ = 180_000
_LONGEST_ARTICLE = 60_000
_LONGEST_COUNTED = 7200  # Characters. A huge table or list counts as no more than this.
_LENGTH_POWER = 0.25  # A long stretch holds more terms by chance, and costs more to parse.
_FOLLOWER_DIVISOR = 2  # A term counts this much less for the stretch after the one that holds it.


def skim(query: Query, pages: Sequence[Document], room: int) -> tuple[list[Document], list[int]]:
    """The pages without what stands no chance in `room` bytes, and each term's count in the whole pages."""
    divided = [Stretches(page) for page in pages]
    hits = [
        occurrences(query.terms, [*one.texts(), page.title]) for one, page in zip(divided, pages, strict=True)
    ]
    counts = [sum(map(len, term)) for term in zip(*hits, strict=True)]
    left = to_read = max(_enough_for(pages, counts), _READ_A_BYTE_SHOWN * room)
    if sum(len(page.text) for page in pages) > to_read:
        wanted: list[set[int]] = [set() for _ in pages]
        for p, i in _best_first(query, divided, hits):
            wanted[p] |= {0, i}
            start, end = divided[p].spans[i]
            left -= min(end - start, _LONGEST_COUNTED)
            if left < 0:
                break
        pages = list(map(Stretches.only, divided, wanted))
    return list(pages), counts


def _enough_for(pages: Sequence[Document], counts: list[int]) -> int:
    """More is read of long manuals, which have many near matches, and for a query in another language."""
    least = _LEAST_READ if sum(map(bool, counts)) > len(counts) / 2 else 2 * _LEAST_READ
    excess = sum(max(len(page.text) - _LONGEST_ARTICLE, 0) for page in pages)
    return min(least + excess // 2, _DEEP_READ)


def _best_first(query: Query, pages: list[Stretches], hits: list[list[list[int]]]) -> list[tuple[int, int]]:
    """The page and the index of each stretch. Among equals, the earlier ones of all pages come first."""
    holders = [[set(places) for places in found] for found in hits]
    counts = [sum(map(len, term)) for term in zip(*holders, strict=True)]
    rarity = query.rarity(counts, sum(len(page.spans) + 1 for page in pages))
    scored = [
        (-score, i, p)
        for p, (page, found) in enumerate(zip(pages, holders, strict=True))
        for i, score in enumerate(_scores(page.spans, found, rarity))
    ]
    return [(p, i) for _, i, p in sorted(scored)]


def _scores(spans: list[Span], holders: list[set[int]], rarity: list[float]) -> list[float]:
    """The score of each of a page's stretches. In `holders`, its title comes after them."""
    count = len(spans)
    scores = [0.0] * (count + 1)
    for places, weight in zip(holders, rarity, strict=True):
        for i in places:
            scores[i] += weight
            if i + 1 < count and i + 1 not in places:  # What follows may stand under it.
                scores[i + 1] += weight / _FOLLOWER_DIVISOR
    title = scores.pop()
    lengths = (max((end - start) / STRETCH, 1) for start, end in spans)
    return [score / length**_LENGTH_POWER + title for score, length in zip(scores, lengths, strict=True)]
