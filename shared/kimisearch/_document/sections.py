"""The sections of a page: each heading, term or label with the text that it governs."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

from kimisearch._document import blocks
from kimisearch._document.outline import Kind, Outline
from kimisearch._document.scopes import ASIDE

_UNDERLINED = re.compile(r"\n[ >]*+(?:===|---)")
_START_OF_A_BLOCK = re.compile(r"\S.{0,20}")
_OPTION = re.compile(r"\s*+[*`]*+--?\w")
_MOST_ALIASES = 8
_SLACK = 8  # Characters that restoring a flattened page may add to a block.


class Opener(IntEnum):
    """What opens a section, the surest first."""

    HEADING = 0
    TERM = 1
    LABEL = 2
    RUN_IN = 3
    """The first words of a paragraph, an item or a row."""


class Section(NamedTuple):
    passage: int
    opener: Opener
    line: str
    """The text that opens it, without links."""


class Sections:
    """A whole page, parsed so that a stretch of it can be shown as it is written."""

    def __init__(self, lines: str, title: str) -> None:
        """`lines` starts with a line feed."""
        self.lines, is_flat = lines, blocks.is_flat(lines)
        parsed = (blocks.restore_breaks(lines) if is_flat else lines).rstrip()
        self.outline = Outline(parsed, title, is_flat=is_flat)
        self._offsets = (
            _in_the_original(self.outline.offsets, parsed, lines) if is_flat else self.outline.offsets
        )

    @cached_property
    def all(self) -> list[Section]:
        return list(self._find())

    def _find(self) -> Iterator[Section]:
        page = self.outline
        for i, (text, block) in enumerate(zip(page.passages, page.blocks, strict=True)):
            line = text.removeprefix(block.opening).strip()
            if block.kind is Kind.NAME and (line.startswith("#") or _UNDERLINED.search(line)):
                yield Section(i, Opener.HEADING, _UNDERLINED.split(line)[0].strip("# "))
            elif block.kind is Kind.NAME and i in page.terms:
                yield Section(i, Opener.TERM, line)
            elif block.kind is Kind.NAME and not line.startswith("|") and blocks.label_style(line) != ASIDE:
                yield Section(i, Opener.LABEL, line)
            elif block.kind is Kind.ROW or (block.kind is Kind.PROSE and block.first == i):
                yield Section(i, Opener.RUN_IN, line)

    def end_of(self, i: int) -> int:
        """The first passage after those that passage `i` governs, with its aliases, or its paragraph."""
        found = self.outline.blocks
        if i == self.outline.title_at:
            return len(found)
        governor = i
        for j in range(i + 1, len(found)):
            if j == governor + 1 and j - i <= _MOST_ALIASES and self._is_an_alias_of_the_next(governor):
                governor = j
                continue
            is_in_its_paragraph = found[j].first == found[i].first and found[j].kind is Kind.PROSE
            if not (governor in found[j].context or i in found[j].context or is_in_its_paragraph):
                return j
        return len(found)

    def _is_an_alias_of_the_next(self, i: int) -> bool:
        """Of several labels in a row, such as `-f` and `--force`, the last has the text of them all."""
        if i + 2 >= len(self.outline.passages) or not self._is_a_label(i):
            return False
        return self._is_a_label(i + 1) or i + 1 in self.outline.terms

    def offset(self, i: int) -> int:
        """Where the line of passage `i` starts, or the page's end for the passage after its last."""
        page = self.outline
        if i >= len(page.passages):
            return len(self.lines)
        at = self._offsets[i]
        while self.lines.startswith("\n", at):
            at += 1
        if page.blocks[i].kind is Kind.ROW and page.blocks[i].first < i:
            before = "".join(page.passages[page.blocks[i].first : i]).lstrip("\n")
            for _ in range(before.count("\n") + 1):
                at = self.lines.find("\n", at) + 1 or self._offsets[i]
        return at

    def passage_at(self, offset: int) -> int:
        """The first passage of the block that holds an offset."""
        return self.outline.blocks[max(bisect_right(self._offsets, offset) - 1, 0)].first

    def above(self, i: int) -> list[int]:
        """The passages before this one that govern it."""
        above = sorted({j for j in self.outline.blocks[i].context if j < i})
        if _OPTION.match(
            self.outline.passages[i]
        ):  # An earlier label is another option, unless it is an alias.
            return [j for j in above if j >= i - 1 or not self._is_a_label(j)]
        return above

    def _is_a_label(self, i: int) -> bool:
        page = self.outline
        is_marked = i in page.terms or page.passages[i].lstrip().startswith(("#", "|"))
        return page.blocks[i].kind is Kind.NAME and not is_marked and not _UNDERLINED.search(page.passages[i])


def _in_the_original(offsets: list[int], restored: str, original: str) -> list[int]:
    """Offsets into a flattened page whose line breaks were restored, as offsets into the page itself."""
    found: dict[int, int] = {}
    last = at = 0
    for offset in dict.fromkeys(offsets):
        earliest = at + max(offset - last - _SLACK, 0)
        start = _START_OF_A_BLOCK.search(restored, offset)
        place = original.find(start[0], earliest, earliest + 8 * _SLACK) if start else -1
        found[offset] = at = place if place >= 0 else earliest
        last = start.start() if start else offset
    return [found[offset] for offset in offsets]


sections_of = lru_cache(maxsize=4)(Sections)
"""An agent looks up one name after another."""
