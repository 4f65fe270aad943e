"""Marks that pass through the converter unchanged, and stand for what is written after it has run.

They are Unicode's noncharacters, which are set aside for a program's own use.
"""

import re

from kimisearch._text import clean

DEFINITION = "\ufdd0"  # Starts a list item that stands for a definition.
ANCHOR = "\ufdd1"  # Followed by a number and END.
ANCHOR_ABOVE = "\ufdd2"  # The same, for the line above: a code block's fence.
VERBATIM = "\ufdd3"  # Followed by a number and END.
END = "\ufdd4"
NOTHING = "\ufdd5"  # Where a mark was, and hid the start of a line from the converter.
CODE = "\ufdd6"
ITALIC = "\ufdd7"
BOLD = "\ufdd8"
CLOSE = "\ufdd9"
ADDED = "\ufddb"  # Followed by code and END.
REMOVED = "\ufddc"  # The same.
# Characters of the page's own text, which may have to be escaped.
LITERALS = {character: chr(0xFDE0 + number) for number, character in enumerate("*_`~\\<&(:!")}

ANY_MARK = re.compile("[\ufdd0-\ufdef]")
_VERBATIM = re.compile(f"{VERBATIM}([0-9]++){END}")
_TABLE_ROW = re.compile(r"[ >:-]*+\|")
_BAR = re.compile(r"\\.|\|")
_BAR_COMMANDS = {"|": r"\vert ", r"\|": r"\Vert "}
# A space means nothing in LaTeX, and keeps these from being read as a tag or a link.
_LOOKS_LIKE_MARKUP = re.compile(r"<(?=[A-Za-z/!?][^<>]*+>)|\](?=\()")


class Formulas:
    """A page's LaTeX, kept aside so that nothing in it is escaped."""

    def __init__(self) -> None:
        self._sources: list[str] = []

    def mark(self, source: str) -> str:
        source = " ".join(ANY_MARK.sub("", clean(source)).split())
        self._sources.append(_LOOKS_LIKE_MARKUP.sub(r"\g<0> ", source))
        return f"{VERBATIM}{len(self._sources) - 1}{END}"

    def restore(self, line: str) -> str:
        is_a_row = _TABLE_ROW.match(line)

        def source(mark: re.Match[str]) -> str:
            latex = self._sources[int(mark[1])]
            if is_a_row:  # A bar would end the cell.
                return _BAR.sub(lambda bar: _BAR_COMMANDS.get(bar[0], bar[0]), latex)
            return latex

        return _VERBATIM.sub(source, line)
