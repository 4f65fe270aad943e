"""Filling a budget with the best passages of some pages, in page order and with the cuts marked."""

from collections.abc import Iterator, Sequence
from itertools import chain

from kimisearch._observation.outline import Outline
from kimisearch._observation.ranking import rank
from kimisearch._observation.sealing import seal
from kimisearch._text import clip, size

CUT = "[…]"
_CUT_SIZE = size(CUT) + 1  # With the space or line feed before it.
# After this many passages that do not fit, the room that is left is not worth the search.
_MAX_MISSES = 50
_SHORT_PASSAGE = 30  # Bytes. Text this short repeats by chance.


def excerpts(
    query: str, texts: Sequence[str], room: int, *, titles: Sequence[str], shown: str = ""
) -> list[str]:
    """An excerpt of each text, `room` bytes in all. The reader already has the sentences in `shown`."""
    pages = [Outline(text) for text in texts]
    best = rank(query, titles, pages, room)
    reserve = 0
    while reserve < room:
        picks = _pick(pages, best, room - reserve, shown)
        found = [seal(_join(page, picked)) for page, picked in zip(pages, picks, strict=True)]
        if (over := sum(map(size, found)) - room) <= 0:
            return found
        reserve = 2 * reserve + over  # Sealing took more, as it does on unusual pages.
    return [""] * len(texts)


def excerpt(query: str, text: str, room: int, *, title: str = "") -> str:
    """The text if it fits in `room` bytes, else its best passages."""
    if len(text) <= room and size(whole := seal(text)) <= room:
        return whole
    return excerpts(query, [text], room, titles=[title])[0]


def shares(sizes: Sequence[int], room: int) -> list[int]:
    """Divide the room evenly, except that what a small item does not need goes to the larger ones."""
    given = [0] * len(sizes)
    for done, i in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        given[i] = min(sizes[i], room // (len(sizes) - done))
        room -= given[i]
    return given


def _pick(pages: list[Outline], best: list[tuple[int, int]], room: int, shown: str) -> list[dict[int, str]]:
    """For each page, the text of its chosen passages by index."""
    picks: list[dict[int, str]] = [{} for _ in pages]
    room -= _CUT_SIZE * sum(bool(page.passages) for page in pages)
    seen: set[str] = set()
    misses = 0
    for turn, (p, i) in enumerate(chain(best, _openings(pages))):
        page, picked = pages[p], picks[p]
        text = page.passages[i].strip()
        # What another page has said already waits until there is nothing better to show.
        is_sentence = page.blocks[i].prose and size(text) > _SHORT_PASSAGE
        if i in picked or (is_sentence and (text in shown or (text in seen and turn < len(best)))):
            continue
        new = {j: _compact(page.passages[j]) for j in (i, *page.blocks[i].needs) if j not in picked}
        if not seen and _cost(new, picked, len(page.passages)) > room:
            # Some of the best passage is worth more than the whole of a short, poor one.
            start = clip(text, room - 2 * _CUT_SIZE).rstrip()
            new = {i: " " * bool(i) + (text if start == text else f"{start}…")} if start else new
        if (cost := _cost(new, picked, len(page.passages))) <= room:
            room -= cost
            picked.update(new)
            seen.add(text)
        elif (misses := misses + 1) == _MAX_MISSES:
            break
    return picks


def _openings(pages: list[Outline]) -> Iterator[tuple[int, int]]:
    """Every page from the top, taking turns."""
    for i in range(max(len(page.passages) for page in pages)):
        for p, page in enumerate(pages):
            if i < len(page.passages) and i not in page.menus:
                yield p, i


def _cost(new: dict[int, str], picked: dict[int, str], count: int) -> int:
    """The bytes that the new passages add. One that stands alone splits a cut in two; one can also end it."""
    marks = 0
    for i in new:
        marks += 1 - (i == 0 or i - 1 in picked or i - 1 in new) - (i == count - 1 or i + 1 in picked)
    return marks * _CUT_SIZE + sum(map(size, new.values()))


def _space_before(passage: str) -> str:
    return passage[: len(passage) - len(passage.lstrip())]


def _compact(passage: str) -> str:
    """The passage with at most one blank line before it."""
    lines = _space_before(passage).split("\n")
    return "\n" * min(len(lines) - 1, 2) + lines[-1] + passage.lstrip()


def _join(page: Outline, picked: dict[int, str]) -> str:
    pieces, following = [], 0
    for i in (*sorted(picked), len(page.passages)):
        if i > following:  # A mark after a whole line gets its own, to keep rows and fences intact.
            pieces.append(("\n" if "\n" in _space_before(page.passages[following]) else " ") + CUT)
        pieces.append(picked.get(i, ""))
        following = i + 1
    return "".join(pieces).lstrip("\n")
