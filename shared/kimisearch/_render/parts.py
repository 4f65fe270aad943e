"""A long page in numbered parts, each of which is well formed on its own."""

from bisect import bisect

from kimisearch._document.blocks import Block, Kind
from kimisearch._document.document import Document
from kimisearch._document.fences import has_fences, mend_fences, starts_with_code
from kimisearch._render.escaping import escape
from kimisearch._text import clip, size

_BREAKS = ("\n\n", "\n", ". ", "。", " ")  # Best first.
_CLOSER_SIZE = 4  # Bytes for a closing fence.


class Parts:
    """The whole text in order. A code block that spans parts is closed in one and reopened in the next."""

    def __init__(self, text: str, title: str, room: int, ending: str = "") -> None:
        """`ending` follows the last part."""
        self.ending, room = ending, room - size(ending)
        self.lines = mend_fences("\n" + text) or "\n"  # An empty block is dropped.
        """The text that offsets count in, which starts with a line feed."""
        self._has_fences = has_fences(self.lines)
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
        take = room - size(opening) - _CLOSER_SIZE
        while True:
            stop = self._stop(start, end, take)
            text = escape(opening + self.lines[start:stop])
            if size(text) <= room:
                return text, stop
            take = max(take - (size(text) - room), take // 2)

    def _fenced_at(self, offset: int) -> Block | None:
        block = self.page.code_at(offset) if self._has_fences else None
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
