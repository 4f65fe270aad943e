"""Text as a person reads it, as what a quotation must not change: words, digits, signs and operators."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from kimisearch._document.plain import BLOCK_BREAK, CODE_MARK, without_code, without_syntax
from kimisearch._render.writer import COUNTED_CUT
from kimisearch._text import normalized

CUT = "\0"
"""The token for text that was left out. No quotation holds it, so none matches across it."""
RAISED = "\x07"
"""In a passage, it stands before a superscript, where a browser shows no mark."""
UNSPACED = "\u0e01-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
ELLIPSIS = re.compile(rf"{COUNTED_CUT}|[\[(]?+(?:\.{{3,}}+|[…⋯]++|\.[ ]\.[ ]\.)[\])]?+")
# What interrupts a page's words: a footnote's mark, the mark of a PDF's page, or who is speaking.
_ASIDE = re.compile(
    r"""\^?\[\s?(?:\d{1,3}|[a-z]|note[ ]\d|citation[ ]needed|Page[ ]\d++)\s?\]\^?
    | ,["”][ ][^"“”\n]{0,60}?\b(?:said|says|told|wrote|added)\b[^"“”\n]{0,80}+\s*+["“]""",
    re.VERBOSE,
)

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁺⁻]++")
_INITIAL = re.compile(r"\[([A-Za-z])\](?=[a-z])")  # "[T]he default"
_UNSEEN = ("\u00ad", "\u200b", "\u2060", "\ufeff")

# A browser shows these marks in code, or if they are escaped. Stand-ins keep them from passing for markup.
_BACKSLASH, _STAR, _CARET = "\x04", "\x05", "\x06"
_MARKS, _STAND_INS = "\\*^", _BACKSLASH + _STAR + _CARET
_MARK = re.compile(r"\\[\\*^]|[\\*^]")
_HIDDEN = str.maketrans(_MARKS, _STAND_INS)
_SHOWN = str.maketrans(_STAND_INS, _MARKS) | {ord("^"): RAISED}
# Finding a token's letters takes time by the length of its block, so a long one is parted between two words.
_PART = re.compile(r"(?s).{200}.*?(?:[^\W\d] (?=[^\W\d])|[。、])|.+")
_CONTEXT = 2000  # Characters on each side of a passage.
_STARS = re.compile(rf"((?<= ){_STAR}++(?= )|(?<=\d){_STAR}++(?=\d))|{_STAR}++")  # An operator stays.

_LETTER = rf"[^\W_{UNSPACED}]"
_TOKEN = re.compile(
    rf"""{_LETTER}++(?:(?:_++|['’]|(?<=\d)(?:\.(?=\d)|,(?=\d{{3}}(?!\d))))(?={_LETTER}){_LETTER}++)*+
    | [{UNSPACED}{CUT}+<>=*/%&^~@\#$¢-¥°±×÷‰€₹\u2200-\u22ee\u0900-\u0dff]
    | [-–](?<!{_LETTER}[-–])(?<![-–)\]][-–])(?:(?<=-)-?(?={_LETTER})|(?=[.$]?\d))  # a sign or an option
    | [-–](?:(?<=\d.)|(?<=\d\s.))(?=\s?\d)                                         # a range or a difference
    | -(?<=\b\w[ ]-)(?=[ ]\w\b)
    | \.(?<![\w.)\]]\.)(?=\d)
    | !(?==) | \|\|""",
    re.VERBOSE,
)
_SPELLINGS = {"–": "-", "’": "", "'": "", ",": "", "≤": "< =", "≥": "> =", "≠": "! ="}


def plain(markdown: str) -> str:
    """The text without markup, and with one form for each letter."""
    return _normal(_rendered(markdown))


def _rendered(markdown: str) -> str:
    """The text without markup, in the page's own letters."""
    if _MARK.search(markdown):
        prose = without_code(markdown)

        def hidden(mark: re.Match[str]) -> str:
            if prose.startswith(CODE_MARK, mark.start()):
                return mark[0].translate(_HIDDEN)
            return mark[0][1:].translate(_HIDDEN) or mark[0]

        markdown = _MARK.sub(hidden, markdown)
    return without_syntax(markdown)


def _normal(text: str) -> str:
    for mark in (*_UNSEEN, _BACKSLASH):
        text = text.replace(mark, "")
    text = _STARS.sub(r"\1", text).replace(_STAR, "*")
    if not text.isascii():
        text = normalized("NFKC", _SUPERSCRIPTS.sub(r"^\g<0>", text)).replace("‐", "-").replace("−", "-")
    return _INITIAL.sub(r"\1", text).replace(_CARET, "^")


def tokens(text: str) -> str:
    """The tokens of plain text, with a space before each."""
    return _spelt("".join([f" {token}" for token in _TOKEN.findall(text)]))


def _spelt(joined: str) -> str:
    for written, meant in _SPELLINGS.items():
        joined = joined.replace(written, meant)
    return joined.casefold()


class Passage(NamedTuple):
    """Words of a page and those around them, as a browser shows them."""

    start: int
    before: str
    text: str
    after: str


class Reading:
    """All that was shown of one page, ready to be searched. A place is an offset in its tokens."""

    def __init__(self, markdown: str, *, with_asides: bool = True) -> None:
        text = _rendered(markdown.replace(CUT, ""))
        if not with_asides:
            text = _ASIDE.sub(BLOCK_BREAK, text)
        self._text = ELLIPSIS.sub(BLOCK_BREAK + CUT + BLOCK_BREAK, text)
        blocks = self._text.split(BLOCK_BREAK)
        self._blocks = [part for block in blocks for part in _PART.findall(block + BLOCK_BREAK)]
        joined = [" ".join(["", *_TOKEN.findall(_normal(block))]) for block in self._blocks]
        pieces = _spelt("\n".join(joined)).split("\n")
        self._ends = list(accumulate(map(len, pieces)))
        self._tokens = "".join(pieces) + " "
        self._starts = [0, *accumulate(map(len, self._blocks))]

    def find(self, wanted: str, start: int = 0) -> Iterator[int]:
        """Where a run of tokens stands, unless a number at its edge has a sign there that it lacks."""
        while (at := self._tokens.find(f"{wanted} ", start)) >= 0:
            drops_a_sign = wanted[1].isdigit() and self._tokens.endswith((" -", " ."), 0, at)
            drops_a_unit = wanted[-1].isdigit() and self._tokens.startswith((" %", " ^"), at + len(wanted))
            if not (drops_a_sign or drops_a_unit):
                yield at
            start = at + 1

    def passage(self, start: int, end: int) -> Passage:
        first, last = self._span(start)[0], self._span(end - 1)[1]
        before, after = self._text[max(first - _CONTEXT, 0) : first], self._text[last : last + _CONTEXT]
        return Passage(first, *(text.translate(_SHOWN) for text in (before, self._text[first:last], after)))

    def _span(self, place: int) -> tuple[int, int]:
        """Where the text has the token at a place."""
        number = bisect_right(self._ends, place)
        block, at = self._blocks[number], self._ends[number - 1] if number else 0
        for token in _TOKEN.finditer(_normal(block)):
            if (at := at + len(_spelt(token[0])) + 1) > place:
                break

        def reaching(length: int) -> int:
            shortest = bisect_left(range(len(block)), length, key=lambda end: len(_normal(block[:end])))
            return self._starts[number] + shortest

        return reaching(token.start() + 1) - 1, reaching(token.end())
