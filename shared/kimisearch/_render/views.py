"""Showing whole sections of a page under what governs them, and an overview of a page's headings."""

import re
from collections.abc import Sequence

from kimisearch._document.fences import escape_fences
from kimisearch._document.outline import Kind
from kimisearch._document.sections import Opener, Sections
from kimisearch._render.escaping import escape
from kimisearch._render.joining import CUT, CUT_SIZE, join
from kimisearch._render.parts import Parts
from kimisearch._text import shortened, size

_LAST_MARK = re.compile(rf"(?:\n++[ >:]*+| ){re.escape(CUT)}\Z")
_OPENING = 400  # Bytes of a page's first sentences in its overview.
_OVERVIEW = 2400  # Bytes.
_LONGEST_HEADING = 100  # Bytes.
_DEEPEST = 6  # Levels of headings.


def read_sections(
    spans: Sequence[tuple[int, int]], sections: Sections, parts: Parts, room: int
) -> tuple[str, int]:
    """The text from each passage to an offset, as far as the room goes, and the offset at which it stops.

    Only the first span is ever cut, and only if it does not fit alone.
    """
    text, stop, shown = "", 0, set[int]()
    for passage, end in spans:
        if (start := sections.offset(passage)) < stop:
            continue
        above = [i for i in sections.above(passage) if i not in shown and sections.offset(i) >= stop]
        lead = _lead(above, passage, sections, is_next=not parts.lines[stop:start].strip())
        if 2 * size(lead) > room:
            lead = f"{CUT}\n\n"
        left = room - size(text) - size(lead) - CUT_SIZE - len("\n\n")
        if text and end - start > left:
            return f"{text}\n{CUT}", start
        body, reached = parts.read(start, end, left)
        if text and reached < end:
            return f"{text}\n{CUT}", start
        if text:
            text += "\n" if lead.startswith(CUT) or body.startswith("|") else "\n\n"
        text, stop = text + lead + body.rstrip(), reached
        shown.update(above)
        if reached < end:
            break
    return (f"{text}\n{CUT}" if parts.lines[stop:].strip() else text), stop


def _lead(above: list[int], passage: int, sections: Sections, *, is_next: bool) -> str:
    """The headings, terms and table header above a passage, and a mark for what is left out before it."""
    if is_next:
        return ""
    page = sections.outline
    gap = "\n" if page.blocks[passage].kind is Kind.ROW else "\n\n"
    if not above:
        return CUT + gap
    lead = escape(join(page, {i: page.passages[i] for i in above}))
    if above[-1] == passage - 1:  # Nothing is left out between them.
        lead = _LAST_MARK.sub("", lead)
    return lead + gap


def overview(sections: Sections, parts: Parts, room: int) -> str:
    """The first sentences, and then as many levels of headings as fit, each with the part that it is in."""
    room = min(room, _OVERVIEW) - size(parts.ending)
    opening = _opening(sections, min(_OPENING, room // 3))
    room -= size(opening) + len("\n\n")
    headings = [one for one in sections.all if one.opener is Opener.HEADING]
    if len(headings) < len(parts.texts):
        headings = [one for one in sections.all if one.opener is not Opener.RUN_IN]
    lines = []
    for heading in headings:
        depth = min(len(sections.above(heading.passage)), _DEEPEST)
        name = shortened(" ".join(heading.line.split()), _LONGEST_HEADING)
        where = f" (page={parts.number_at(sections.offset(heading.passage))})" if parts.texts[1:] else ""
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


def _opening(sections: Sections, room: int) -> str:
    page = sections.outline
    picked: dict[int, str] = {}
    for i in range(page.title_at or 0, len(page.passages)):  # Menus stand before the title.
        if page.blocks[i].kind is not Kind.PROSE:
            continue
        more = {j: page.passages[j] for j in (*sections.above(i), i)}
        if size(escape(join(page, picked | more))) > room:
            break
        picked |= more
    return escape(join(page, picked)) if picked else ""
