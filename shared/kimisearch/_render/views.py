"""Showing whole sections of a page under what governs them, and an overview of a page's headings."""

from collections.abc import Sequence

from kimisearch._document.blocks import Kind
from kimisearch._document.document import Document
from kimisearch._document.fences import escape_fences
from kimisearch._document.names import first_line
from kimisearch._document.sections import OPENERS, above, section_starts
from kimisearch._render.escaping import escape
from kimisearch._render.parts import Parts
from kimisearch._render.writer import most_for_marks, write
from kimisearch._text import shortened, size

_OPENING = 400  # Bytes of a page's first sentences in its overview.
_OVERVIEW = 2400  # Bytes.
_LONGEST_HEADING = 100  # Bytes.
_DEEPEST = 6  # Levels of headings.


def read_sections(spans: Sequence[tuple[int, int]], parts: Parts, room: int) -> tuple[str, int]:
    """The text from each passage to an offset, as far as the room goes, and the offset at which it stops.

    Only the first span is ever cut, and only if it does not fit alone.
    """
    page, picked, stop = parts.page, dict[int, str](), 0
    for i, end in spans:
        is_a_row = page.passages[i].kind is Kind.ROW and page.passages[i].first < i
        first = i if is_a_row else page.passages[i].first
        if (start := page.line_of(first)) < stop:
            continue
        lead = {j: escape(page.passages[j].text) for j in above(page, first) if j not in picked}
        if 2 * sum(map(size, lead.values())) > room:
            lead = {}
        gap = "\n" if is_a_row else "\n\n"
        room -= size(write(page, lead | {first: gap})) + most_for_marks(page, first)
        if picked and end - start > room:
            return write(page, picked), start
        body, reached = parts.read(start, end, room)
        if reached < end:  # It may end in a list, whose mark is longer.
            last = min(page.passage_at(reached), len(page.passages) - 1)
            body, reached = parts.read(start, end, max(room - 2 * most_for_marks(page, last), room // 2))
        if picked and reached < end:
            return write(page, picked), start
        picked |= (
            lead | dict.fromkeys(range(first, page.passage_at(reached)), "") | {first: gap + body.rstrip()}
        )
        room, stop = room - size(body), reached
        if reached < end:
            break
    return write(page, picked), stop


def overview(parts: Parts, room: int) -> str:
    """The first sentences, and then as many levels of headings as fit, each with the part that it is in."""
    page = parts.page
    room = min(room, _OVERVIEW) - size(parts.ending)
    opening = _opening(page, min(_OPENING, room // 3))
    room -= size(opening) + len("\n\n")
    headings = [i for i, one in enumerate(page.passages) if one.kind is Kind.HEADING]
    if len(headings) < len(parts.texts):
        headings = [i for i in section_starts(page) if page.passages[i].kind in OPENERS]
    lines = []
    for i in headings:
        depth = min(len(above(page, i)), _DEEPEST)
        name = shortened(" ".join(first_line(page.passages[i]).split()), _LONGEST_HEADING)
        where = f" (page={parts.number_at(page.line_of(i))})" if parts.texts[1:] else ""
        lines.append((depth, f"{'  ' * depth}- {name}{where}\n"))
    for deepest in range(_DEEPEST, -1, -1):
        kept = [line for depth, line in lines if depth <= deepest]
        if sum(map(size, kept)) <= room:
            break
    if sum(map(size, kept)) > room:  # Some from all over the page are worth more than all from its start.
        kept = kept[:: sum(map(size, kept)) // room + 1]
    while size(outline := escape(escape_fences("".join(kept)))) > room:
        kept.pop()
    return f"{opening}\n\n{outline}".strip() + parts.ending


def _opening(page: Document, room: int) -> str:
    picked: dict[int, str] = {}
    for i in range(page.title_at or 0, len(page.passages)):  # Menus stand before the title.
        if page.passages[i].kind is not Kind.PROSE:
            continue
        more = {j: page.passages[j].text for j in (*above(page, i), i)}
        if size(escape(write(page, picked | more))) > room:
            break
        picked |= more
    return escape(write(page, picked)) if picked else ""
