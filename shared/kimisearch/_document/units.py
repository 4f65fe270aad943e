"""A page as the units that a section keeps whole where it can, each with the headings above it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from kimisearch._document import blocks
from kimisearch._document.fences import indentation
from kimisearch._document.markup import as_text
from kimisearch._document.scopes import ASIDE

_TERM_LEVEL = 7  # Below every heading. A term's depth is added to it.
_PAGE_MARK = re.compile(r"\[Page \d++\]")  # It starts each page of a PDF.
_TABLE_HEAD = re.compile(rf"(?s:.*?){blocks.TABLE_RULE.pattern}")
_ROW = re.compile(r"[^\n]++")


class Role(Enum):
    HEADING = auto()
    TERM = auto()
    PAGE_MARK = auto()
    LABEL = auto()
    """Such as "Note" or "Example"."""
    PROSE = auto()
    ROW = auto()
    FENCED_CODE = auto()
    INDENTED_CODE = auto()


class Title(NamedTuple):
    """A heading, or a term that has a definition."""

    start: int
    level: int
    text: str
    """Its words on one line, without links."""

    @property
    def is_a_term(self) -> bool:
        return self.level >= _TERM_LEVEL

    def as_markdown(self) -> str:
        return self.text if self.is_a_term else f"{'#' * self.level} {self.text}"


class Unit(NamedTuple):
    """Whole lines: a title, a paragraph, an item, a code block or a row. A first row has the header too."""

    start: int
    end: int
    role: Role
    titles: tuple[Title, ...] = ()
    """Those that it stands under, ending in itself if it is one."""
    opening: str = ""
    """The fence or the table's header that its text needs before it."""
    closing: str = ""
    text_start: int = 0
    """Where its text starts, if the opening is a part of it."""

    @property
    def leads(self) -> bool:
        """Whether it means little without what follows."""
        return self.role in (Role.HEADING, Role.TERM, Role.PAGE_MARK, Role.LABEL)


def read_units(lines: str) -> list[Unit]:
    """The units of a text that starts with a line feed. Only blank lines lie between them."""
    units: list[Unit] = []
    titles: tuple[Title, ...] = ()
    code = list(blocks.code_spans(lines))
    at = 0
    while match := blocks.BLOCK.match(lines, at):
        start, at = (match.end("gap") if match["gap"] else match.start()) + 1, match.end()
        if not lines[start:at].strip():
            continue
        margin = blocks.read_margin((match["margin"] or "") + (match["bullet"] or ""))
        titles = tuple(title for title in titles if title.level < _TERM_LEVEL + margin.depth)
        if not match["opener"] and _is_within(start, code):
            if units and units[-1].role is Role.INDENTED_CODE:
                start = units.pop().start
            units.append(Unit(start, at, Role.INDENTED_CODE, titles))
        elif title := _title(match, start, margin):
            titles = (*(above for above in titles if above.level < title.level), title)
            units.append(Unit(start, at, Role.TERM if title.is_a_term else Role.HEADING, titles))
        else:
            units += _body(match, start, titles)
    return units


def _is_within(offset: int, spans: list[tuple[int, int]]) -> bool:
    before = bisect_right(spans, offset, key=lambda span: span[0])
    return before > 0 and offset < spans[before - 1][1]


def _title(match: re.Match[str], start: int, margin: blocks.Margin) -> Title | None:
    is_at_the_edge = match["margin"] in (None, "", " ")
    if match["hashes"] and is_at_the_edge:
        level, text = len(match["hashes"]), match.string[match.end("hashes") : match.end()]
    elif match["underline"] and is_at_the_edge and "\n" not in match["paragraph"]:
        level, text = blocks.underlined_level(match["underline"]), match["paragraph"]
    elif match["definition"] and ":" not in (match["margin"] or "") + (match["bullet"] or ""):
        level, text = _TERM_LEVEL + margin.depth, match["paragraph"]
    else:
        return None
    return Title(start, level, " ".join(as_text(text).split()))


def _body(match: re.Match[str], start: int, titles: tuple[Title, ...]) -> Iterator[Unit]:
    lines, end, margin = match.string, match.end(), match["margin"] or ""
    indent = indentation(margin)
    if match["opener"]:
        opening, closing = f"{indent}{match['opener']}\n", f"\n{indent}{match['fence']}"
        yield Unit(start, end, Role.FENCED_CODE, titles, opening, closing, match.start("code") + 1)
    elif (match["table"] or match["rows"]) and (head := _TABLE_HEAD.match(lines, start, end)):
        header = f"{indent}{head[0][len(margin) :]}\n"
        first, *others = [row.span() for row in _ROW.finditer(lines, head.end(), end)] or [(end, end)]
        yield Unit(start, first[1], Role.ROW, titles, header, text_start=first[0])
        yield from (Unit(*row, Role.ROW, titles, header) for row in others)
    elif _PAGE_MARK.fullmatch(lines, start, end):
        yield Unit(start, end, Role.PAGE_MARK, titles)
    elif match["paragraph"] and blocks.label_style(match["paragraph"]) == ASIDE:
        yield Unit(start, end, Role.LABEL, titles)
    else:
        yield Unit(start, end, Role.PROSE, titles)
