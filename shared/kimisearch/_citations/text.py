"""Text as a person reads it, as what a quotation must not change: words, digits, signs and operators."""

import re
from bisect import bisect_right
from itertools import accumulate

from kimisearch._document.plain import BLOCK_BREAK, without_syntax
from kimisearch._render.writer import COUNTED_CUT
from kimisearch._text import normalized

CUT = "\0"
"""The token for text that was left out. No quotation holds it, so none matches across it."""
UNSPACED = "\u0e01-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
ELLIPSIS = re.compile(rf"{COUNTED_CUT}|[\[(]?+(?:\.{{3,}}+|[…⋯]++|\.[ ]\.[ ]\.)[\])]?+")
FOOTNOTE = re.compile(r"\^?\[\s?(?:\d{1,3}|[a-z]|note \d|citation needed)\s?\]\^?")

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁺⁻]++")
_INITIAL = re.compile(r"\[([A-Z])\](?=[a-z])")  # "[T]he default"
_UNSEEN = ("\u00ad", "\u200b", "\u2060", "\ufeff")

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
    text = without_syntax(markdown)
    for mark in _UNSEEN:
        text = text.replace(mark, "")
    if not text.isascii():
        text = normalized("NFKC", _SUPERSCRIPTS.sub(r"^\g<0>", text)).replace("‐", "-").replace("−", "-")
    return _INITIAL.sub(r"\1", text)


def tokens(text: str) -> str:
    """The tokens of plain text, with a space before each."""
    return _spelt("".join([f" {token}" for token in _TOKEN.findall(text)]))


def _spelt(joined: str) -> str:
    for written, meant in _SPELLINGS.items():
        joined = joined.replace(written, meant)
    return joined.casefold()


class Reading:
    """All that was shown of one page, ready to be searched."""

    def __init__(self, markdown: str, *, with_footnotes: bool = True) -> None:
        text = plain(markdown)
        if not with_footnotes:
            text = FOOTNOTE.sub(" ", text)
        self._blocks = ELLIPSIS.sub(CUT, text).split(BLOCK_BREAK)
        joined = [" ".join(["", *_TOKEN.findall(block)]) for block in self._blocks]
        pieces = _spelt("\n".join(joined)).split("\n")
        self._ends = list(accumulate(map(len, pieces)))
        self._tokens = "".join(pieces) + " "

    def find(self, wanted: str, start: int = 0) -> int:
        """Where a run of tokens stands, unless a number at its edge has a sign there that it lacks."""
        at = self._tokens.find(f"{wanted} ", start)
        while at >= 0:
            drops_a_sign = wanted[1].isdigit() and self._tokens.endswith((" -", " ."), 0, at)
            drops_a_unit = wanted[-1].isdigit() and self._tokens.startswith((" %", " ^"), at + len(wanted))
            if not (drops_a_sign or drops_a_unit):
                break
            at = self._tokens.find(f"{wanted} ", at + 1)
        return at

    def passages(self, start: int, end: int) -> list[list[str]]:
        """For the first and the last block between two places, each token as written, with what follows."""
        numbers = dict.fromkeys(bisect_right(self._ends, place) for place in (start, end - 1))
        return [self._words(number, start, end) for number in numbers]

    def _words(self, number: int, start: int, end: int) -> list[str]:
        block, at = self._blocks[number], self._ends[number - 1] if number else 0
        spans = []
        for token in _TOKEN.finditer(block):
            if at >= start:
                spans.append(token.span())
            if (at := at + len(_spelt(token[0])) + 1) >= end:
                break
        ends = [*(following for following, _ in spans[1:]), spans[-1][1]]
        return [block[first:last] for (first, _), last in zip(spans, ends, strict=True)]
