"""The one scanner of a page's blocks.

It is lenient where CommonMark is strict, because pages come from many converters. Repeats are bounded or
possessive, so that no page takes more than linear time.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from kimisearch._document.fences import FENCED, MARGIN, indentation, starts_with_code
from kimisearch._document.inline import as_text
from kimisearch._document.labels import is_aside
from kimisearch._document.sentences import AFTER_ABBREVIATION, OTHER_ENDS

CODE_INDENT = 4
TERM_LEVEL = 7
"""Below every heading. A term's depth is added to it."""
FRESH_BLOCK = r"\n{2,}+\S|\n(?:#{1,6} |[-*+] \S|```)"
"""The start of a block that reads the same whatever stands before it."""

_INDENT = r"[ \t>]*+"
_LINE_END = r"[ \t]*+(?![^\n])"
_TABLE_RULE = rf"(?=[ |:]*+-)[ :-]*+\|[ |:-]*+{_LINE_END}"  # |---|:-:|
UNDERLINE = rf"(?:={{3,}}+|-{{3,}}+){_LINE_END}"
_BULLET = r"(?:[•·▪◦●–—][ \t]|[•●]|[0-9]{1,2}[、）]|[(（][0-9a-z]{1,2}[)）])"  # Those that Markdown lacks.
_BLOCK_START = rf"(?:[-*+:][ \t]|{_BULLET}|\#{{1,6}}[ ]|```|~~~|\||{UNDERLINE}|{_TABLE_RULE}|(?![^\n]))"
_NUMBER = r"[0-9]{1,3}[.)][ \t]"
# A line break is a wrap unless a block starts after it, or a sentence or an introduction ends before it.
# Under an item, an unindented "Avoid these:" starts anew.
# After a word, "10. " in a plain paragraph is the end of a sentence and not a list.
_WRAP = rf"""
    (?:(?<![.!?:：{OTHER_ENDS}])\n|(?<=\.)(?:{AFTER_ABBREVIATION}|(?<=etc\.)(?=\n{_INDENT}[a-z]))\n)
    (?!{_INDENT}{_BLOCK_START})
    (?(margin)(?!{_INDENT}{_NUMBER}|[A-Z].*+(?<=:))|(?:(?<=[a-z]\n)(?!1\.)|(?!{_INDENT}{_NUMBER})))"""

_BLOCK = re.compile(
    rf"""(?P<gap>(?:\n{_INDENT}(?=\n))++)?\n{MARGIN}
    (?: {FENCED}
      | (?P<hashes>\#{{1,6}})[ ].*+
      | (?P<table>\|.*+(?:\n{_INDENT}(?:\||{_TABLE_RULE}).*+)*+)
      | (?P<thematic_break>{UNDERLINE})
      | (?P<bullet>{_BULLET}|:[ \t])?+(?P<paragraph>.*+(?:{_WRAP}.*+)*+)
        (?: \n{_INDENT}(?P<underline>{UNDERLINE})
          | (?P<rows>\n{_INDENT}{_TABLE_RULE}(?:\n[^|\n]*+\|.*+)*+)
          | (?=(?P<definition>\n\n?{_INDENT}:[ \t]))
        )?
    )""",
    re.VERBOSE,
)
TABLE_RULE = re.compile(rf"{_INDENT}{_TABLE_RULE}")
_TABLE_HEAD = re.compile(rf"(?s:.*?)\n{TABLE_RULE.pattern}")
_ROW = re.compile(r"[^\n]++")
_LINE = re.compile(rf"(?:\n{_INDENT}(?=\n))*+\n{MARGIN}(?P<text>.*+)")
HEADING_OR_FENCE = re.compile(r"\#{1,6}[ ]|```|~~~")
_PAGE_MARK = re.compile(r"\[Page \d++\]")
_LATER_NUMBER = re.compile(r" *+(?!1[.)])[0-9]")
_CODE_MARGIN = " " * CODE_INDENT


class Kind(Enum):
    HEADING = auto()
    TERM = auto()
    """A paragraph that a definition follows."""
    LABEL = auto()
    PAGE_MARK = auto()
    """It starts each page of a PDF."""
    PROSE = auto()
    ROW = auto()
    FENCED_CODE = auto()
    INDENTED_CODE = auto()
    RULE = auto()
    GAP = auto()
    """Text that was not read."""

    # Only a passage has one of these.
    MENU = auto()
    """A line of nothing but links."""
    HEADER = auto()
    FENCE = auto()


CODE = (Kind.FENCED_CODE, Kind.INDENTED_CODE)
NAMES = (Kind.HEADING, Kind.TERM, Kind.LABEL, Kind.HEADER)
"""These mean little without what follows."""


class Margin(NamedTuple):
    """What stands before a block's text: indentation, quote marks, and an item's or a definition's mark."""

    written: str
    depth: int
    """The column that decides what the block is inside."""
    width: int
    """The column at which its text starts."""
    indent: str
    """The margin of the lines that continue it."""
    is_item: bool
    is_definition: bool


@dataclass(slots=True)
class Block:
    """Whole lines: a heading, a term, a paragraph, some code or a row. A first row has the header too."""

    kind: Kind
    start: int
    end: int
    margin: Margin
    opening: str
    """The line breaks and the margin to write before its text."""
    parent: "Block | None" = None
    """The title that it stands under."""
    level: int = 0
    name: str = ""
    """The words of a heading or a term, on one line and without links."""
    head: str = ""
    """The fence or the table's header that a piece of it needs before it."""
    tail: str = ""
    body: tuple[int, int] = (0, 0)
    """The span of the code between fences, or of a first row without the header."""

    @property
    def is_title(self) -> bool:
        return self.kind is Kind.TERM or (self.kind is Kind.HEADING and self.margin.written in ("", " "))

    @property
    def leads(self) -> bool:
        """Whether it means little without what follows."""
        return self.is_title or self.kind in (Kind.PAGE_MARK, Kind.LABEL)

    @property
    def titles(self) -> list["Block"]:
        """Those that it stands under, ending in itself if it is one."""
        return [*(self.parent.titles if self.parent else ()), *([self] if self.is_title else ())]

    @property
    def title_line(self) -> str:
        return self.name if self.kind is Kind.TERM else f"{'#' * self.level} {self.name}"


@lru_cache(maxsize=1024)
def read_margin(written: str) -> Margin:
    columns, indent = written.expandtabs(CODE_INDENT), indentation(written)
    markers = columns.replace(">", " ").split()
    if not markers:
        return Margin(written, len(columns), len(columns), indent, False, False)
    is_item = markers[-1] != ":"  # A definition lies inside its term.
    depth = columns.rindex(markers[-1])
    return Margin(written, depth if is_item else depth + 1, len(columns), indent, is_item, ":" in markers)


def underlined_level(underline: str) -> int:
    """The level of the heading that `===` or `---` stands under."""
    return 2 if "-" in underline else 1


def read_blocks(text: str, at: int, end: int, container: str = "") -> Iterator[Block]:
    """The blocks of a span that starts at a line feed, and lies in a container with this margin."""
    containers = _Containers(container)
    parent: Block | None = None
    first = at
    while match := _BLOCK.match(text, at, end):
        gap, written, bullet = match.group("gap", "margin", "bullet")
        margin = read_margin((written or "") + (bullet or ""))
        start, is_set_apart, at = match.start() + len(gap or "") + 1, bool(gap) or at == first, match.end()
        if not text[start:at].strip():
            continue
        while parent and parent.level >= TERM_LEVEL + margin.depth:
            parent = parent.parent
        if code_margin := containers.enter(match, is_set_apart):
            at = _end_of_code(text, start, end, code_margin)
            yield Block(Kind.INDENTED_CODE, start, at, margin, "\n\n", parent)
            continue
        blank_line = f"\n{margin.indent.rstrip() if gap and '>' in gap else ''}" if is_set_apart else ""
        whole = Block(Kind.PROSE, start, at, margin, f"{blank_line}\n{margin.written}", parent)
        for block in _blocks_of(match, whole):
            if block.level and block.is_title:
                while parent and parent.level >= block.level:
                    parent = parent.parent
                block.parent, parent = parent, block
            yield block


class _Containers:
    """The open items, definitions and quotations, which decide how far code must be indented."""

    def __init__(self, outermost: str) -> None:
        self._margins = [outermost]
        self._is_in_a_paragraph = False

    def enter(self, match: re.Match[str], is_set_apart: bool) -> str:
        """Move on to a block. If it is indented code, return the margin of that code."""
        margins, is_fenced = self._margins, match["opener"] is not None
        margin = (match["margin"] or "").expandtabs(CODE_INDENT)
        goes_on = self._is_in_a_paragraph and not (is_set_apart or is_fenced)
        if goes_on and (not margin.strip() or _LATER_NUMBER.match(margin, len(margins[-1]))):
            self._is_in_a_paragraph = not match["hashes"]
            return ""
        while len(margins) > 1 and not margin.startswith(margins[-1]):
            margins.pop()
        inner = margin.removeprefix(margins[-1])
        is_indented = inner.startswith(_CODE_MARGIN) or inner.endswith(f" {_CODE_MARGIN}")
        self._is_in_a_paragraph = not (is_indented or is_fenced or match["hashes"])
        if is_indented and not is_fenced:
            return margins[-1] + _CODE_MARGIN if inner.startswith(_CODE_MARGIN) else indentation(margin)
        if not is_indented and (inner.strip() or match["bullet"] == ": "):
            margins.append(indentation(margin + (match["bullet"] or "")))
        return ""


def _end_of_code(text: str, start: int, end: int, code_margin: str) -> int:
    """A fenced block among indented lines is a block of its own."""
    at = start - 1
    while line := _LINE.match(text, at, end):
        is_indented = (line["margin"] or "").expandtabs(CODE_INDENT).startswith(code_margin)
        if at >= start and (not is_indented or not line[0].strip() or starts_with_code(line["text"])):
            break
        at = line.end()
    return at


def _blocks_of(match: re.Match[str], block: Block) -> list[Block]:
    """What one match holds. `block` is all of it, so far taken for a paragraph."""
    text, ending, margin = match.string, match.lastgroup, block.margin
    blocks = []
    if ending in ("rows", "underline") and "\n" in match["paragraph"]:  # Only its last line is a title.
        line_feed = text.rindex("\n", 0, match.end("paragraph"))
        blocks.append(replace(block, end=line_feed))
        block.start, block.margin, block.opening = line_feed + 1, read_margin(""), "\n"
    if ending == "paragraph":
        if is_aside(match["paragraph"]):
            block.kind = Kind.LABEL
        elif _PAGE_MARK.fullmatch(text, block.start, block.end):
            block.kind = Kind.PAGE_MARK
    elif match["opener"]:
        block.kind, block.body = Kind.FENCED_CODE, (match.start("code") + 1, match.end("code"))
        block.head, block.tail = f"{margin.indent}{match['opener']}\n", f"\n{margin.indent}{match['fence']}"
    elif ending in ("table", "rows"):
        return blocks + _rows(text, block)
    elif ending == "thematic_break":
        block.kind = Kind.RULE
    elif ending == "hashes":
        _name(block, Kind.HEADING, len(match["hashes"]), text[match.end("hashes") : block.end])
    elif ending == "underline":
        _name(block, Kind.HEADING, underlined_level(match["underline"]), match["paragraph"].split("\n")[-1])
    elif not margin.is_definition:
        _name(block, Kind.TERM, TERM_LEVEL + margin.depth, match["paragraph"])
    return [*blocks, block]


def _name(block: Block, kind: Kind, level: int, words: str) -> None:
    block.kind, block.level, block.name = kind, level, " ".join(as_text(words).split())


def _rows(text: str, table: Block) -> list[Block]:
    """A table that has no header to repeat stays one block."""
    if not (header := _TABLE_HEAD.match(text, table.start, table.end)):
        return [replace(table, kind=Kind.ROW, body=(table.start, table.end))]
    head = f"{table.margin.indent}{header[0][len(table.margin.written) :]}\n"
    spans = [row.span() for row in _ROW.finditer(text, header.end(), table.end)] or [(table.end, table.end)]
    rows = [Block(Kind.ROW, *span, table.margin, table.opening, table.parent, head=head) for span in spans]
    rows[0].start, rows[0].body = table.start, spans[0]
    return rows
