"""How a Markdown page divides into passages, and what each one depends on."""

import re
from functools import cache
from typing import NamedTuple

from kimisearch._observation.sealing import CODE_BLOCK
from kimisearch._text import size

# Repeats are bounded or possessive, so that no page takes more than linear time.
_RULE = r"(?=[ |:]*+-)[ :-]*+\|[ |:-]*+(?![^\n])"  # The line under a table's header.
_STRUCTURE = re.compile(
    rf"""\n(?=[ \t]*+[`~\#=|:*+0-9-])(?:{CODE_BLOCK}
    | (?P<hashes>\#{{1,6}})[ ].*+
    | (?P<underline>={{3,}}+|-{{3,}}+)(?![^\n])
    | (?P<rule>{_RULE})(?:\n[^|\n]*+\|.*+)*+
    | \|.*+(?:\n\|.*+)*+
    )""",
    re.VERBOSE,
)
_TABLE_RULE = re.compile(rf"\n{_RULE}")
_ENDS = "。！？；؟।"  # Of sentences in other scripts. A pattern is faster without those that a page lacks.
_LINE = re.compile(r"\s*+.{1,400}+\S{0,24}+")

# Brackets count as a link only before an address, and never in inline code.
_TARGET = r"\((?=[^()\s/.#:]*+[/.#:])(?:[^()\n]++|\([^()\n]*+\))*+\)"
_INLINE_CODE = r"(?P<text>`[^`\n]++`)"
_IMAGE = re.compile(rf"{_INLINE_CODE}|!\[[^\[\]\n]*+\]{_TARGET}")
# Straight after a name, as in `handlers[i](event.data)`, the address must be beyond doubt.
_LINK = re.compile(
    rf"{_INLINE_CODE}|\[(?P<after_name>(?<=[A-Za-z0-9_\])]\[))?+(?P<label>(?:[^\[\]]++|\[[^\[\]\n]*+\])*+)\]"
    rf"(?(after_name)(?=\((?:https?:|[/#]))){_TARGET}"
)
# Lines with links and no other words. Three links or more in a run of them are a menu.
_LINK_LINES = re.compile(
    rf"((?:\n\s{{0,12}}+(?:[^\w\[\n]{{0,12}}+\[[^\[\]\n]*+\]{_TARGET})++[^\w\n]*+(?![^\n]))++)"
)


class Block(NamedTuple):
    """What a run of passages has in common."""

    needs: tuple[int, ...]
    """The passages to show with any of them: the heading, a table's header, a code block's fences."""
    prose: bool


class Outline:
    """A page as passages: sentences, rows and lines of code, each with the white space before it.

    Images are left out, and links become their text.
    """

    def __init__(self, markdown: str) -> None:
        self.passages: list[str] = []
        self.blocks: list[Block] = []
        """The block of each passage."""
        self.governs: dict[int, range] = {}
        """The passages under each heading and each table header."""
        self.menus: set[int] = set()
        """The passages that are navigation."""
        self._headings: dict[int, int] = {}  # The passage of each level that is open.

        text, done = "\n" + markdown, 0
        sample = text[:4000]
        self._sentence = _sentence(round(size(sample) / len(sample)), "".join(e for e in _ENDS if e in text))
        for match in _STRUCTURE.finditer(text):
            start = match.start()
            if match["rule"] or match["underline"]:  # These belong to the line above.
                start = text.rfind("\n", done, start)
                if start < 0 or not text[start : match.start()].strip():
                    continue
            prose = text[done:start].rstrip()
            self._add_prose(prose)
            done += len(prose)
            if match["opener"]:
                self._add_code(match, text[done : match.end("opener")])
            elif match["hashes"] or match["underline"]:
                level = len(match["hashes"]) if match["hashes"] else 1 + (match["underline"][0] == "-")
                self._add_heading(text[done : match.end()], level)
            else:
                self._add_table(text[done : match.end()])
            done = match.end()
        self._add_prose(text[done:])
        self._end_sections(1)

    def _add(self, passages: list[str], *needs: int, prose: bool = False) -> range:
        first = len(self.passages)
        self.passages += passages
        self.blocks += [Block((*list(self._headings.values())[-1:], *needs), prose)] * len(passages)
        return range(first, len(self.passages))

    def _add_prose(self, text: str) -> None:
        if not _has_links(text):
            self._add(self._sentence.findall(text.rstrip()), prose=True)
            return
        for i, piece in enumerate(_LINK_LINES.split(_without_images(text))):
            added = self._add(self._sentence.findall(_unlinked(piece)), prose=True)
            if i % 2 and piece.count("](") >= 3:
                self.menus.update(added)

    def _add_code(self, match: re.Match[str], opener: str) -> None:
        closer = match["closer"] or f"\n{match['fence']}"
        lines = [opener, *_LINE.findall(match["code"].rstrip()), closer]
        self._add(lines, len(self.passages), len(self.passages) + len(lines) - 1)

    def _add_heading(self, text: str, level: int) -> None:
        self._end_sections(level)
        self._headings[level] = len(self.passages)
        self._add(_LINE.findall(_unlinked(text)))

    def _end_sections(self, level: int) -> None:
        for ended in [open_level for open_level in self._headings if open_level >= level]:
            heading = self._headings.pop(ended)
            self.governs[heading] = range(heading, len(self.passages))

    def _add_table(self, text: str) -> None:
        rows, header = _LINE.findall(_unlinked(text)), len(self.passages)
        rule = next((i for i, row in enumerate(rows[:4]) if _TABLE_RULE.match(row)), 0)
        self.governs[header] = self._add(rows, *range(header, header + rule + 1))


def _has_links(text: str) -> bool:
    return "]" in text and "](" in text  # The search for one character is the fast one.


def _without_images(text: str) -> str:
    return _IMAGE.sub(lambda found: found["text"] or "", text) if "![" in text else text


def _unlinked(text: str) -> str:
    if _has_links(text):
        text = _LINK.sub(lambda found: found["text"] or found["label"], _without_images(text))
    return text.rstrip()


@cache
def _sentence(bytes_a_letter: int, ends: str) -> re.Pattern[str]:
    """The pattern of a sentence, cut short at about the same number of bytes in every script."""
    more = rf"[^\n.!?{ends}]"
    return re.compile(
        rf"""\s*+(?=\S)[^\n{ends}]{{0,{24 // bytes_a_letter}}}+{more}{{0,{280 // bytes_a_letter}}}+
        (?:(?: [.!?](?=\w|[ ][a-z])                      # a number, an address, "e.g. this"
             | \.(?:(?<=\b[A-Z]\.)|(?<=\b[A-Z][a-z]\.))  # an initial, "Dr."
             | \n[ ]{{0,8}}+(?=[a-z"“(])                  # a wrapped line
           ){more}{{0,{100 // bytes_a_letter}}}+){{0,4}}+
        (?:[.!?{ends}]{{1,3}}+["'”’」』)*]{{0,3}}+|\S{{0,24}}+)""",
        re.VERBOSE,
    )
