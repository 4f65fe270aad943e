"""Reading a long page: in numbered parts, by whole sections, or as an overview of its headings."""

from bisect import bisect
from collections.abc import Sequence

from kimisearch._document.blocks import Block, Kind
from kimisearch._document.document import Document
from kimisearch._document.fences import escape_fences, mend_fences, starts_with_code
from kimisearch._document.sections import OPENERS, above, first_line, section_starts
from kimisearch._render.escaping import escape
from kimisearch._render.writer import most_for_marks, write
from kimisearch._text import clip, shortened, size

_BREAKS = ("\n\n", "\n", ". ", "。", " ")  # Best first.
_CLOSER_SIZE = 4  # Bytes for a closing fence.

_OPENING = 400  # Bytes of a page's first sentences in its overview.
_OVERVIEW = 2400  # Bytes.
_LONGEST_HEADING = 100  # Bytes.
_DEEPEST = 6  # Levels of headings.


class Parts:
    """The whole text in order. A code block that spans parts is closed in one and reopened in the next."""

    def __init__(self, text: str, title: str, room: int, ending: str = "") -> None:
        """`ending` follows the last part."""
        self.ending, room = ending, room - size(ending)
        self.lines = mend_fences("\n" + text) or "\n"  # An empty block is dropped.
        """The text that offsets count in, which starts with a line feed."""
        self.page = Document(self.lines[1:], title, unflatten=True, keeps_offsets=True)
        self._starts: list[int] = []
        self.texts: list[str] = []
        start = 1
        while start < len(self.lines) or not self.texts:
            self._starts.append(start)
            text, start = self.read(start, len(self.lines), room)
            self.texts.append(text)
        self.texts[-1] += ending

    def number_at(self, offset: int) -> int:
        """The number of the part that holds this offset."""
        return max(bisect(self._starts, offset), 1)

    def end_of(self, number: int) -> int:
        return self._starts[number] if number < len(self._starts) else len(self.lines)

    def read(self, start: int, end: int, room: int) -> tuple[str, int]:
        """As much of the text between two offsets as fits in the room, and the offset at which it stops."""
        opening = self._opening(start, room)
        take = max(room - size(opening) - _CLOSER_SIZE, 0)
        while True:
            stop = self._stop(start, end, take)
            text = escape(opening + self.lines[start:stop])
            if size(text) <= room:
                return text, stop
            take = max(take - (size(text) - room), take // 2)

    def _fenced_at(self, offset: int) -> Block | None:
        block = self.page.code_at(offset)
        return block if block and block.kind is Kind.FENCED_CODE else None

    def _opening(self, start: int, room: int) -> str:
        """What must stand before text that starts in the middle of a code block or of a line."""
        opening = indent = ""
        if block := self._fenced_at(start):
            indent, choices = block.margin.indent, (block.head, f"{block.tail[1:]}\n")
            opening = next((line for line in choices if size(line) < room // 3), "")
        if self.lines[start - 1] == "\n":
            return opening
        if opening:
            opening += indent
        if starts_with_code(self.lines[start : start + room]):
            opening += "…"
        return opening

    def _stop(self, start: int, end: int, room: int) -> int:
        """The best break in the last quarter of the text that fits."""
        piece = clip(self.lines[start : min(start + room, end)], room)
        stop = start + len(piece)
        if stop == end:
            return stop
        for gap in _BREAKS:
            if (found := piece.rfind(gap, len(piece) * 3 // 4)) >= 0:
                stop = start + found + len(gap)
                break
        block = self._fenced_at(stop)
        if block and block.start > start + 1:
            is_short = block.end - block.start < room // 4
            if is_short or not block.body[0] < stop <= block.body[1]:
                return block.start
        return stop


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
        room = max(room - size(write(page, lead | {first: gap})) - most_for_marks(page, first), 0)
        if picked and end - start > room:
            return write(page, picked), start
        body, reached = parts.read(start, end, room)
        if reached < end:  # It may end in a list, whose mark is longer.
            last = min(page.passage_at(reached), len(page.passages) - 1)
            body, reached = parts.read(start, end, max(room - 2 * most_for_marks(page, last), room // 2))
        if picked and reached < end:
            return write(page, picked), start
        inside = dict.fromkeys(range(first, page.passage_at(reached)), "")  # The body has their text.
        picked |= lead | inside | {first: gap + body.rstrip()}
        room, stop = room - size(body), reached
        if reached < end:
            break
    return write(page, picked), stop


def overview(parts: Parts, room: int) -> str:
    """The first sentences, and then as many levels of headings as fit, each with the part that it is in."""
    page = parts.page
    room = min(room, _OVERVIEW) - size(parts.ending)
    start = page.title_at or 0  # Menus stand before the title.
    has_an_opening = page.passages and room > 2 * _OPENING
    opening = read_sections([(start, len(parts.lines))], parts, _OPENING)[0] if has_an_opening else ""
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
    while size(outline := escape(escape_fences("".join(line for _, line in lines)))) > max(room, 0):
        # Of one level, some from all over the page are worth more than all from its start.
        deepest = max(depth for depth, _ in lines)
        lines = [line for line in lines if line[0] < deepest] or lines[1::2]
    return f"{opening}\n\n{outline}".strip() + parts.ending
