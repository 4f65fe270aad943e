"""Cutting the text under one heading into chunks that fit a room and can each be read alone."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple
from zlib import crc32

from kimisearch._document.blocks import CODE, CODE_INDENT, HEADING_OR_FENCE, Block, Kind
from kimisearch._document.inline import UNBROKEN
from kimisearch._text import clip, shortened, size

_FIRST_WORDS = 48  # Characters that identify a place in the text.
_TITLES_SHARE = 3  # Repeated titles take up to a third of the room,
_OPENING_SHARE = 2  # and a repeated fence or header up to half of the rest.
_BARS_SHARE = 16
_LONGEST_ROW = 20_000  # Characters in which the cells before a cut are counted.
_MOST_INDENTED = 4  # A block of up to this many times the room may fit once it has lost its indentation.
_LINE_BREAK = re.compile(r"(?P<gap>\n)")
_SENTENCE_BREAK = re.compile(rf"{UNBROKEN}|(?P<gap>[.!?][ \n]|[。！？])")
_WORD_BREAK = re.compile(rf"{UNBROKEN}|(?P<gap>[ \n，；、])")
_ANY_SPACE = re.compile(r"(?P<gap>\s)")
_BLANK_LINES = re.compile(r"(?:[ \t]*+\n)*+")


class Chunk(NamedTuple):
    text: str
    start: int
    titles: list[Block]
    """Those that its first words stand under."""
    name: str
    """Its headings and, unless it is the first under them, its first words."""


class Cutter:
    def __init__(self, lines: str, blocks: list[Block], room: int, mark: str) -> None:
        """The `mark` stands on either side of each cut, and takes none of the room."""
        self._lines, self._blocks, self._room, self._mark = lines, blocks, room, mark
        self._last_text = max((i for i, block in enumerate(blocks) if not block.leads), default=0)

    def chunks(self) -> Iterator[Chunk]:
        start, i = self._blocks[0].start, 0
        while i < len(self._blocks):
            stop = self._stop(start, i)
            if self._lines[start:stop].strip():
                yield self._chunk(start, stop, i)
            i = bisect_right(self._blocks, stop, key=attrgetter("end"))
            if i < len(self._blocks):
                start = max(stop, self._blocks[i].start)

    def _chunk(self, start: int, stop: int, i: int) -> Chunk:
        last = self._block_at(stop - 1)
        titles = next((block for block in self._blocks[i:last] if not block.leads), self._blocks[last]).titles
        is_first = start == self._blocks[0].start
        name = "\n".join(title.title_line[: self._room] for title in titles if title.kind is Kind.HEADING)
        name += "" if is_first else f"\n{self._first_words(start)}"
        before, after = "" if is_first else self._mark, self._mark if stop < self._blocks[-1].end else ""
        text = "\n\n".join(filter(None, [before, self._body(start, stop, i), after]))
        return Chunk(self._titles(self._blocks[i]) + text, start, titles, name)

    def _body(self, start: int, stop: int, i: int) -> str:
        first, last = self._blocks[i], self._blocks[self._block_at(stop - 1)]
        text = self._lines[start:stop].rstrip()
        if blank := _BLANK_LINES.match(text):
            text = text[blank.end() :]
        if self._lines[start - 1] != "\n" and first.kind is not Kind.FENCED_CODE:
            text = text.lstrip()
            if HEADING_OR_FENCE.match(text) and size(text) < self._room:
                text = f"\\{text}"
        text = self._opening(start, first) + text + (self._closing(last) if stop < last.end else "")
        kept = CODE_INDENT if first.kind is Kind.INDENTED_CODE else 0
        return _dedented(text, kept)

    def _titles(self, block: Block) -> str:
        """The titles above a block. Where they are too long, the nearest are kept."""
        text, room = "", self._room // _TITLES_SHARE
        for title in reversed(block.titles):
            if title.start < block.start and title.name:
                line = title.title_line
                if not text:
                    line = shortened(line[: room + 1], room - len("\n\n"))
                if not line.strip("#… ") or size(f"{line}\n\n{text}") > room:
                    break
                text = f"{line}\n\n{text}"
        return text

    def _can_repeat_opening(self, block: Block) -> bool:
        most = (self._room - self._room // _TITLES_SHARE) // _OPENING_SHARE
        return len(block.head) <= most and size(block.head + block.tail) <= most

    def _opening(self, start: int, block: Block) -> str:
        """What a chunk needs before it that starts in a code block or a table."""
        if start < block.body[0] or not block.head:
            return ""
        if self._lines[start - 1] == "\n":
            return block.head if self._can_repeat_opening(block) or self._fits_under_header(block) else ""
        if not self._can_repeat_opening(block):
            return ""
        if block.kind is Kind.FENCED_CODE:
            return block.head + block.margin.indent
        # The rest of a row stays in its column.
        row_start = max(block.start, block.body[0])
        before = self._lines[row_start : min(start, row_start + _LONGEST_ROW)]
        bars = before.count("|") - before.count("\\|")
        return block.head + "|" * min(bars, self._room // _BARS_SHARE)

    def _fits_under_header(self, block: Block) -> bool:
        if block.kind is not Kind.ROW or len(block.head) + block.end - block.start > self._room:
            return False
        return size(self._titles(block) + block.head + self._lines[block.start : block.end]) <= self._room

    def _closing(self, block: Block) -> str:
        return block.tail if self._can_repeat_opening(block) else ""

    def _stop(self, start: int, i: int) -> int:
        """Where the chunk ends that starts at an offset in block `i`."""
        blocks = self._blocks
        before = self._titles(blocks[i]) + self._opening(start, blocks[i])
        room = self._room - size(before) - (self._lines[start - 1] != "\n")  # One byte is for a backslash.
        limit = start + max(len(clip(self._lines[start : start + room], room)), 1)
        over = bisect_right(blocks, limit, key=attrgetter("end"))  # The first block that does not fit.
        if over < len(blocks) and self._fits(start, over, i):
            limit, over = blocks[over].end, over + 1
        if over == len(blocks):
            return blocks[-1].end
        ends = [j for j in range(i, min(over, self._last_text)) if not blocks[j].leads]
        middle = (start + limit) // 2
        if late := [j for j in ends if blocks[j].end >= middle]:
            return blocks[min(late, key=lambda j: self._rank(j + 1))].end
        if ends and (blocks[over].leads or self._fits(blocks[ends[-1] + 1].start, over, ends[-1] + 1)):
            return blocks[ends[-1]].end
        if over > self._last_text >= i and not blocks[self._last_text].leads:
            # Only headings are left over, so some text goes with them.
            last = blocks[self._last_text]
            if last.kind is Kind.PROSE and (stop := self._stop_within(last, start, last.end)):
                return stop
            return blocks[ends[-1]].end if ends else last.end
        if (stop := self._stop_within(blocks[over], start, limit)) and (not ends or stop >= middle):
            return stop
        if over > i:
            return blocks[ends[-1] if ends else over - 1].end
        return limit

    def _fits(self, start: int, last: int, first: int) -> bool:
        end = self._blocks[last].end
        if end - start > _MOST_INDENTED * self._room:
            return False
        return size(self._titles(self._blocks[first]) + self._body(start, end, first)) <= self._room

    def _rank(self, i: int) -> tuple[bool, int, int]:
        """How good a place the start of a block is for a cut, the best being the least.

        Among equals its words decide, and not its distance from the last cut. So an edit that changes
        the length of one chunk seldom moves the cuts after it.
        """
        block, before = self._blocks[i], self._blocks[i - 1]
        is_tied = block.kind is before.kind is Kind.ROW or self._lines[before.end - 1] in ":："
        depth = sum(title.kind is Kind.TERM and title.start < block.start for title in block.titles)
        return is_tied, depth, self._tie_break(block.start)

    def _stop_within(self, block: Block, start: int, limit: int) -> int | None:
        """The best place to cut a block that cannot stay whole, if any of its text fits."""
        first = max(start, block.start, block.body[0])
        limit -= len(self._closing(block))
        limit = min(limit, block.end - len(block.tail) - 1)  # The block's own closing fence needs some code.
        if block.kind is Kind.ROW and limit <= first:  # Not even the header fits.
            first = max(start, block.start)
        if limit <= first:
            return None
        is_code = block.kind in CODE
        middle = (first + limit) // 2
        for pattern in (_LINE_BREAK, _ANY_SPACE) if is_code else (_SENTENCE_BREAK, _WORD_BREAK, _ANY_SPACE):
            stops = [found.end() for found in pattern.finditer(self._lines, first + 1, limit) if found["gap"]]
            if late := [stop for stop in stops if stop >= middle]:
                return min(late, key=self._tie_break)
            if stops and pattern is _LINE_BREAK:
                return stops[-1]
        return limit

    def _block_at(self, offset: int) -> int:
        return max(bisect_right(self._blocks, offset, key=attrgetter("start")) - 1, 0)

    def _first_words(self, offset: int) -> str:
        return self._lines[offset : offset + _FIRST_WORDS].partition("\n")[0]

    def _tie_break(self, offset: int) -> int:
        return crc32(self._first_words(offset).encode())


def _dedented(text: str, kept: int) -> str:
    """The text without the indentation of the lists that it starts in, which would make it code."""
    width = len(text) - len(text.lstrip(" ")) - kept
    if width <= 0:
        return text
    lines = []
    for line in text.split("\n"):
        if line.strip():
            width = min(width, len(line) - len(line.lstrip(" ")))
        lines.append(line[width:])
    return "\n".join(lines)
