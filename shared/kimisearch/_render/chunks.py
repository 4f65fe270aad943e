"""A page cut for an index: at each heading, and again wherever the text under one is too long."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple
from zlib import crc32

from kimisearch._document.blocks import CODE_INDENT
from kimisearch._document.units import Role, Title, Unit
from kimisearch._text import clip, shortened, size

_FIRST_WORDS = 48  # Characters that identify a place in the text.
_TITLES_SHARE = 3  # Repeated titles take up to a third of the room,
_OPENING_SHARE = 2  # and a repeated fence or header up to half of the rest.
_BARS_SHARE = 16
_LONGEST_ROW = 20_000  # Characters in which the cells before a cut are counted.
_MOST_INDENTED = 4  # A unit of up to this many times the room may fit once it has lost its indentation.
_LINK_OR_CODE = r"\[[^\[\]\n]{0,200}+\]\([^()\n]{0,400}+\)|`[^`\n]{1,200}+`"
_LINE_BREAK = re.compile(r"(?P<gap>\n)")
_SENTENCE_BREAK = re.compile(rf"{_LINK_OR_CODE}|(?P<gap>[.!?][ \n]|[。！？])")
_WORD_BREAK = re.compile(rf"{_LINK_OR_CODE}|(?P<gap>[ \n，；、])")
_ANY_SPACE = re.compile(r"(?P<gap>\s)")
_BLANK_LINES = re.compile(r"(?:[ \t]*+\n)*+")
_BLOCK_MARK = re.compile(r"\#{1,6}[ ]|```|~~~")
_START = attrgetter("start")


class Chunk(NamedTuple):
    text: str
    start: int
    titles: tuple[Title, ...]
    """Those that its first words stand under."""
    name: str
    """Its headings and, unless it is the first under them, its first words."""


def cut(lines: str, units: list[Unit], room: int) -> Iterator[Chunk]:
    """The whole text in order, in chunks of at most `room` bytes."""
    for section in _sections(units):
        yield from _Section(lines, section, room).chunks()


def _sections(units: list[Unit]) -> list[list[Unit]]:
    """A heading with no text of its own joins the next section or, at the page's end, the last."""
    sections: list[list[Unit]] = []
    for unit in units:
        starts_one = unit.role in (Role.HEADING, Role.PAGE_MARK)
        if not sections or (starts_one and not sections[-1][-1].leads):
            sections.append([])
        sections[-1].append(unit)
    if len(sections) > 1 and all(unit.leads for unit in sections[-1]):
        last = sections.pop()
        sections[-1] += last
    return sections


class _Section:
    def __init__(self, lines: str, units: list[Unit], room: int) -> None:
        self._lines, self._units, self._room = lines, units, room
        self._last_text = max((i for i, unit in enumerate(units) if not unit.leads), default=0)

    def chunks(self) -> Iterator[Chunk]:
        start, i = self._units[0].start, 0
        while i < len(self._units):
            stop = self._stop(start, i)
            if self._lines[start:stop].strip():
                yield self._chunk(start, stop, i)
            i = bisect_right(self._units, stop, key=attrgetter("end"))
            if i < len(self._units):
                start = max(stop, self._units[i].start)

    def _chunk(self, start: int, stop: int, i: int) -> Chunk:
        last = self._unit_at(stop - 1)
        titles = next((unit for unit in self._units[i:last] if not unit.leads), self._units[last]).titles
        is_first = start == self._units[0].start
        name = "\n".join(title.as_markdown()[: self._room] for title in titles if not title.is_a_term)
        name += "" if is_first else f"\n{self._first_words(start)}"
        return Chunk(self._text(start, stop, i), start, titles, name)

    def _text(self, start: int, stop: int, i: int) -> str:
        first, last = self._units[i], self._units[self._unit_at(stop - 1)]
        text = self._lines[start:stop].rstrip()
        if blank := _BLANK_LINES.match(text):
            text = text[blank.end() :]
        if self._lines[start - 1] != "\n" and first.role is not Role.FENCED_CODE:
            text = text.lstrip()
            if _BLOCK_MARK.match(text) and size(text) < self._room:
                text = f"\\{text}"
        text = self._opening(start, first) + text + (self._closing(last) if stop < last.end else "")
        kept = CODE_INDENT if first.role is Role.INDENTED_CODE else 0
        return self._titles(first) + _dedented(text, kept)

    def _titles(self, unit: Unit) -> str:
        """The titles above a unit. Where they are too long, the nearest are kept."""
        text, room = "", self._room // _TITLES_SHARE
        for title in reversed(unit.titles):
            if title.start < unit.start and title.text:
                line = title.as_markdown()
                if not text:
                    line = shortened(line[: room + 1], room - len("\n\n"))
                if not line.strip("#… ") or size(f"{line}\n\n{text}") > room:
                    break
                text = f"{line}\n\n{text}"
        return text

    def _can_repeat_opening(self, unit: Unit) -> bool:
        most = (self._room - self._room // _TITLES_SHARE) // _OPENING_SHARE
        return len(unit.opening) <= most and size(unit.opening + unit.closing) <= most

    def _opening(self, start: int, unit: Unit) -> str:
        """What a chunk needs before it that starts in a code block or a table."""
        if start < unit.text_start or not unit.opening:
            return ""
        if self._lines[start - 1] == "\n":
            return unit.opening if self._can_repeat_opening(unit) or self._fits_under_header(unit) else ""
        if not self._can_repeat_opening(unit):
            return ""
        if unit.role is Role.FENCED_CODE:
            return unit.opening + unit.closing[1:].rstrip("`~")
        # The rest of a row stays in its column.
        row_start = max(unit.start, unit.text_start)
        before = self._lines[row_start : min(start, row_start + _LONGEST_ROW)]
        bars = before.count("|") - before.count("\\|")
        return unit.opening + "|" * min(bars, self._room // _BARS_SHARE)

    def _fits_under_header(self, unit: Unit) -> bool:
        if unit.role is not Role.ROW or len(unit.opening) + unit.end - unit.start > self._room:
            return False
        return size(self._titles(unit) + unit.opening + self._lines[unit.start : unit.end]) <= self._room

    def _closing(self, unit: Unit) -> str:
        return unit.closing if self._can_repeat_opening(unit) else ""

    def _stop(self, start: int, i: int) -> int:
        """Where the chunk ends that starts at an offset in unit `i`."""
        units = self._units
        before = self._titles(units[i]) + self._opening(start, units[i])
        room = self._room - size(before) - (self._lines[start - 1] != "\n")  # One byte is for a backslash.
        limit = start + max(len(clip(self._lines[start : start + room], room)), 1)
        over = bisect_right(units, limit, key=attrgetter("end"))  # The first unit that does not fit.
        if over < len(units) and self._fits(start, over, i):
            limit, over = units[over].end, over + 1
        if over == len(units):
            return units[-1].end
        ends = [j for j in range(i, min(over, self._last_text)) if not units[j].leads]
        middle = (start + limit) // 2
        if late := [j for j in ends if units[j].end >= middle]:
            return units[min(late, key=lambda j: self._rank(j + 1))].end
        if ends and (units[over].leads or self._fits(units[ends[-1] + 1].start, over, ends[-1] + 1)):
            return units[ends[-1]].end
        if over > self._last_text >= i and not units[self._last_text].leads:
            # Only headings are left over, so some text goes with them.
            last = units[self._last_text]
            if last.role is Role.PROSE and (stop := self._stop_within(last, start, last.end)):
                return stop
            return units[ends[-1]].end if ends else last.end
        if (stop := self._stop_within(units[over], start, limit)) and (not ends or stop >= middle):
            return stop
        if over > i:
            return units[ends[-1] if ends else over - 1].end
        return limit

    def _fits(self, start: int, last: int, first: int) -> bool:
        end = self._units[last].end
        return (
            end - start <= _MOST_INDENTED * self._room and size(self._text(start, end, first)) <= self._room
        )

    def _rank(self, i: int) -> tuple[bool, int, int]:
        """How good a place the start of a unit is for a cut, the best being the least.

        Among equals its words decide, and not its distance from the last cut. So an edit that changes
        the length of one chunk seldom moves the cuts after it.
        """
        unit, before = self._units[i], self._units[i - 1]
        is_tied = unit.role is before.role is Role.ROW or self._lines[before.end - 1] in ":："
        depth = sum(title.is_a_term and title.start < unit.start for title in unit.titles)
        return is_tied, depth, self._lot(unit.start)

    def _stop_within(self, unit: Unit, start: int, limit: int) -> int | None:
        """The best place to cut a unit that cannot stay whole, if any of its text fits."""
        first = max(start, unit.start, unit.text_start)
        limit -= len(self._closing(unit))
        limit = min(limit, unit.end - len(unit.closing) - 1)  # The block's own closing fence needs some code.
        if unit.role is Role.ROW and limit <= first:  # Not even the header fits.
            first = max(start, unit.start)
        if limit <= first:
            return None
        is_code = unit.role in (Role.FENCED_CODE, Role.INDENTED_CODE)
        middle = (first + limit) // 2
        for pattern in (_LINE_BREAK, _ANY_SPACE) if is_code else (_SENTENCE_BREAK, _WORD_BREAK, _ANY_SPACE):
            stops = [found.end() for found in pattern.finditer(self._lines, first + 1, limit) if found["gap"]]
            if late := [stop for stop in stops if stop >= middle]:
                return min(late, key=self._lot)
            if stops and pattern is _LINE_BREAK:
                return stops[-1]
        return limit

    def _unit_at(self, offset: int) -> int:
        return max(bisect_left(self._units, offset + 1, key=_START) - 1, 0)

    def _first_words(self, offset: int) -> str:
        return self._lines[offset : offset + _FIRST_WORDS].partition("\n")[0]

    def _lot(self, offset: int) -> int:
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
