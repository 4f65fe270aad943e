"""Pages that have lost their line breaks."""

import re
from functools import cache
from itertools import pairwise

from kimisearch._document.labels import COLONS, NAME_THEN_TEXT

_FLAT_LINE_LENGTH = 1000  # Characters a line, on average: far more than paragraphs have.
_FLAT_CODE = re.compile(r" (```\w*+ [^`\n]+ ```) ")
_ITEM = r"(?:[-*+•]|[0-9]{1,2}[.)])[ ](?=\S)"
_SURE_END = re.compile(r"\.(?<=[a-z]{4}\.) (?=[A-Z])")
_SURE_END_OF_ANY = re.compile(
    rf"{_SURE_END.pattern}|。(?=\w)"
)  # After this one there is no space to replace.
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


def is_flat(lines: str) -> bool:
    """Whether a page has lost its line breaks."""
    return len(lines) > _FLAT_LINE_LENGTH * lines.count("\n")


def restore_breaks(lines: str, *, keeps_offsets: bool) -> str:
    """Put the headings, items and rows of flattened text on lines of their own again."""
    parts = _FLAT_CODE.split(lines) if "`" in lines else [lines]
    parts[::2] = [_restored(prose, _SURE_END if keeps_offsets else _SURE_END_OF_ANY) for prose in parts[::2]]
    parts[1::2] = [code[:-4].replace(" ", "\n", 1) + "\n```" for code in parts[1::2]]
    return "\n".join(parts)


def _restored(prose: str, sure_end: re.Pattern[str]) -> str:
    """It also ends a line at a sentence now and then, which gives the skim places to skip to."""
    lines = []
    for line in _lost_lines(prose):
        start = 0
        while not line.startswith("|") and (end := sure_end.search(line, start + _FLAT_LINE_LENGTH)):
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
