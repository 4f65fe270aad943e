"""Pages that have lost their line breaks."""

import re

from kimisearch._document.labels import NAME_THEN_TEXT

_FLAT_LINE_LENGTH = 1000  # Characters a line, on average: far more than paragraphs have.
_FLAT_CODE = re.compile(r" (```\w*+ [^`\n]+ ```) ")
_SURE_END = re.compile(r"\.(?<=[a-z]{4}\.) (?=[A-Z])")
# After the Chinese full stop there is no space to replace, so a break there moves what follows.
_SURE_END_OF_ANY = re.compile(rf"{_SURE_END.pattern}|。(?=\w)")
_LOST_HEADING = re.compile(r" (?=#{2,6} \S)")  # text ## Heading
_ITEM_OR_ROW = r"(?:(?:[-*+•]|[0-9]{1,2}[.)])[ ](?=\S)|\|[ ])"
# A mark, and a space that was a line break. Starting at the mark makes it quick to find.
_LOST_BREAK = re.compile(
    rf"""([.!?。:：|])[ ](?=
      (?<!\|[ ]){_ITEM_OR_ROW}                      # these: - Grapes.     in yen: | first cell
    | (?<=\|[ ])\|[ ]?[^ |]                         # last cell | | first cell
    | (?<=[.!?。][ ])
      (?: \#[ ][A-Z]                                # text. # Heading
        | {NAME_THEN_TEXT}                          # text. work_mem (integer) Sets
        | [A-Z][^.!?:]{{8,200}}+:[ ]{_ITEM_OR_ROW}  # text. Avoid these: - Grapes.
    ))""",
    re.VERBOSE,
)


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
    for line in _LOST_BREAK.sub(r"\1\n", _LOST_HEADING.sub("\n", prose)).split("\n"):
        start = 0
        while not line.startswith("|") and (end := sure_end.search(line, start + _FLAT_LINE_LENGTH)):
            lines.append(line[start : end.start() + 1])
            start = end.end()
        lines.append(line[start:])
    return "\n".join(lines)
