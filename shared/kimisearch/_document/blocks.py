"""The patterns that divide a page into blocks, and that tell what a short line is.

They are lenient where CommonMark is strict, because pages come from many converters. Repeats are bounded
or possessive, so that no page takes more than linear time.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from kimisearch._document.fences import FENCED, MARGIN, code_blocks, indentation
from kimisearch._document.scopes import ASIDE, COLON
from kimisearch._document.sentences import AFTER_ABBREVIATION, CLOSERS, OTHER_ENDS
from kimisearch._text import size

GAP = "\n\n\x02"
"""A block that stands for text that was not read. Clean text never holds it."""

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

BLOCK = re.compile(
    rf"""(?P<gap>(?:\n{_INDENT}(?=\n))++)?\n{MARGIN}
    (?: {FENCED}
      | (?P<hashes>\#{{1,6}})[ ].*+
      | (?P<table>\|.*+(?:\n{_INDENT}(?:\||{_TABLE_RULE}).*+)*+)
      | (?P<skipped>\x02)
      | (?P<thematic_break>{UNDERLINE})
      | (?P<bullet>{_BULLET}|:[ \t])?+(?P<paragraph>.*+(?:{_WRAP}.*+)*+)
        (?: \n{_INDENT}(?P<underline>{UNDERLINE})
          | (?P<rows>\n{_INDENT}{_TABLE_RULE}(?:\n[^|\n]*+\|.*+)*+)
          | (?=(?P<definition>\n\n?{_INDENT}:[ \t]))
        )?
    )""",
    re.VERBOSE,
)
TABLE_RULE = re.compile(rf"\n{_INDENT}{_TABLE_RULE}")
CODE_INDENT = 4
_LATER_NUMBER = re.compile(r" *+(?!1[.)])[0-9]")
_CODE_MARGIN = " " * CODE_INDENT
_LINE = re.compile(rf"(?P<gap>(?:\n{_INDENT}(?=\n))*+)\n{MARGIN}(?P<text>.*+)")

COLONS = (":", "：")
_FLAT_LINE_LENGTH = 1000  # Characters a line, on average: far more than paragraphs have.
_FLAT_CODE = re.compile(r" ```([^`\n]++)``` ?")
_ITEM = r"(?:[-*+•]|[0-9]{1,2}[.)])[ ](?=\S)"
NAME_THEN_TEXT = (  # An option or a setting that runs into its description.
    r"[`*]*+(?:--?[a-z]|[a-z]++\\?[_.]\w)[\w.\\=-]*+[`*]*+(?:[ ]?\([^()]{0,80}\))?[ ](?:[A-Z][a-z]|:[ ])"
)
_SURE_END = re.compile(r"\.(?<=[a-z]{4}\.) (?=[A-Z])|。(?=\w)")
_LOST_HEADING = re.compile(r" (?=#{2,6} \S)")  # text ## Heading
_ITEM_OR_ROW = rf"{_ITEM}|\|[ ]"
_AFTER_A_SENTENCE = rf"""{_ITEM_OR_ROW}
    | \#[ ][A-Z]                                   # text. # Heading
    | {NAME_THEN_TEXT}                             # text. work_mem (integer) Sets
    | [A-Z][^.!?:]{{8,200}}+:[ ](?:{_ITEM_OR_ROW})  # text. Avoid these: - Grapes.
"""
# What shows that the space after each mark was a line break. One mark is found much faster than any of a set.
_LOST_BREAKS = {
    **dict.fromkeys(".!?。", _AFTER_A_SENTENCE),
    **dict.fromkeys(COLONS, _ITEM_OR_ROW),  # these: - Grapes.     in yen: | first cell
    "|": r"\|[ ]?[^ |]",  # last cell | | first cell
}
_RUN_IN_NAME = re.compile(NAME_THEN_TEXT)

_SENTENCE_ENDS = tuple(".!,;，；、" + OTHER_ENDS.replace("？", ""))
_LONGEST_LABEL, _LONGEST_MARKED_LABEL, _LONGEST_RUN_IN_LABEL = 100, 240, 48  # Bytes.
_WORDS_IN_A_WRAPPED_LABEL = 8
_ASIDE = re.compile(
    r"(?i)[\W_]*+(?:notes?|tip|warning|caution|important|examples?|see also|parameters|returns"
    r"|注意|示例)[\W_]*+"
)
_NAME = re.compile(r"^[*_]*+[`\\-]|\w[_.(=]\w|\d\.\d|\(\)|\\_")  # --all, work_mem, os.path, 2.1
_OPEN_ENDED = re.compile(
    r"(?:,|\b(?:a|an|the|of|to|in|on|by|for|and|or|is|are|as|with|from|that|see))$", re.I
)


class Margin(NamedTuple):
    depth: int
    """The column that decides what the block is inside."""
    width: int
    """The column at which its text starts."""
    indent: str
    is_item: bool


@lru_cache(maxsize=1024)
def read_margin(margin: str) -> Margin:
    columns, indent = margin.expandtabs(CODE_INDENT), indentation(margin)
    markers = columns.replace(">", " ").split()
    if not markers:
        return Margin(len(columns), len(columns), indent, False)
    is_item = markers[-1] != ":"  # A definition lies inside its term.
    depth = columns.rindex(markers[-1])
    return Margin(depth if is_item else depth + 1, len(columns), indent, is_item)


def underlined_level(underline: str) -> int:
    """The level of the heading that `===` or `---` stands under."""
    return 2 if "-" in underline else 1


@lru_cache(maxsize=64)
def indented_lines(width: int) -> re.Pattern[str]:
    """A run of lines that are indented by at least `width` columns, with the blank lines among them."""
    return re.compile(rf"(?:(?:\n[ \t]*+(?=\n))*+\n(?:[ ]{{{width}}}|[ ]*+\t).*+)++")


def code_spans(lines: str) -> Iterator[tuple[int, int]]:
    """The span of each fenced block from its first fence, and of each line of indented code."""
    containers = [""]  # The margin that continues each open item, definition or quotation.
    fenced = [(block.start("opener"), block.end()) for block in code_blocks(lines)]
    start = 0
    for fence_start, fence_end in [*fenced, (len(lines), len(lines))]:
        is_in_a_paragraph, code_start = False, fence_start
        for line in _LINE.finditer(lines, start, fence_start):
            margin = (line["margin"] or "").expandtabs(CODE_INDENT)
            if is_in_a_paragraph and not line["gap"] and _is_a_wrapped_number(margin, containers[-1]):
                continue
            has_a_marker, is_a_fence = bool(margin.strip()), line.end() == fence_start < fence_end
            if line["gap"] or has_a_marker:
                is_in_a_paragraph = False
            while (is_a_fence or not is_in_a_paragraph) and not margin.startswith(containers[-1]):
                containers.pop()
            inner = margin.removeprefix(containers[-1])
            is_indented = inner.startswith(_CODE_MARGIN) or inner.endswith(f" {_CODE_MARGIN}")
            if is_indented and is_a_fence:
                code_start = line.start()
            elif is_indented and not is_in_a_paragraph:
                yield line.span()
            else:
                is_in_a_paragraph = not line["text"].startswith("#")
                if inner.strip():
                    containers.append(read_margin(margin).indent)
        yield code_start, fence_end
        start = fence_end


def _is_a_wrapped_number(margin: str, container: str) -> bool:
    """Inside a paragraph, only the number 1 starts a list."""
    return margin.startswith(container) and bool(_LATER_NUMBER.match(margin, len(container)))


def is_flat(lines: str) -> bool:
    """Whether a page has lost its line breaks."""
    return len(lines) > _FLAT_LINE_LENGTH * lines.count("\n")


def restore_breaks(lines: str) -> str:
    """Put the headings, items and rows of flattened text on lines of their own again."""
    parts = _FLAT_CODE.split(lines) if "`" in lines else [lines]
    parts[::2] = [_restored(prose) for prose in parts[::2]]
    parts[1::2] = [f"\n```\n{code.strip()}\n```\n" for code in parts[1::2]]
    return "".join(parts)


def _restored(prose: str) -> str:
    """It also ends a line at a sentence now and then, which gives the skim places to skip to."""
    lines = []
    for line in _lost_lines(prose):
        start = 0
        while not line.startswith("|") and (end := _SURE_END.search(line, start + _FLAT_LINE_LENGTH)):
            lines.append(line[start : end.start() + 1])
            start = end.end()
        lines.append(line[start:])
    return "\n".join(lines)


def _lost_lines(prose: str) -> list[str]:
    if "#" in prose:
        prose = _LOST_HEADING.sub("\n", prose)
    marks = [mark for mark in _LOST_BREAKS if mark in prose]
    starts = sorted(found.end() for mark in marks for found in _lost_break(mark).finditer(prose))
    pieces = (prose[start : end - 1] for start, end in pairwise([0, *starts, len(prose) + 1]))
    return "\n".join(pieces).split("\n")


@cache
def _lost_break(mark: str) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(mark)}[ ](?={_LOST_BREAKS[mark]})", re.VERBOSE)


def label_style(line: str) -> str | None:
    """For a paragraph that is a label, how it is written. A label ends the last one of its style."""
    marked = line.startswith(("**", "__", "`"))
    if size(line) > (_LONGEST_MARKED_LABEL if marked else _LONGEST_LABEL):
        return None
    if "\n" in line and len(line.split()) > _WORDS_IN_A_WRAPPED_LABEL and not marked:
        return None
    bare = line.rstrip(CLOSERS)
    is_bold = marked and line.endswith(line[:2])
    if bare.endswith(_SENTENCE_ENDS) and not bare.endswith("..") and not is_bold:
        return None
    if _ASIDE.fullmatch(line):
        return ASIDE
    if bare.endswith(COLONS) and not marked:
        return COLON
    return ("bold " if line[0] in "*_" else "") + ("name" if _NAME.search(line) else "words")


def is_run_in_label(line: str, following: str) -> bool:
    """Whether the first line of a paragraph is more likely a label than the start of a wrapped sentence."""
    short = size(line) <= _LONGEST_RUN_IN_LABEL or 3 * len(line) <= min(len(following), 3 * _LONGEST_LABEL)
    first = following.lstrip()[:1]
    return short and first.isalnum() and not first.islower() and not _OPEN_ENDED.search(line)


def starts_with_a_name(paragraph: str) -> bool:
    return bool(_RUN_IN_NAME.match(paragraph))
