"""Dividing a paragraph into sentences, in any script and however it is wrapped."""

import re
from functools import cache

from kimisearch._text import size

LONGEST = 800
"""Bytes. What runs on for longer is seldom a sentence, and is divided at its best breaks."""
_PIECE = 200  # Bytes, roughly, in each piece of such a run.

OTHER_ENDS = "。！？؟।"
CLOSERS = "\"'”’」』）)*_"
_ABBREVIATIONS = (
    r"[A-Z]",  # an initial, or the end of "U.S."
    r"[A-Z][a-z]|vs|cf|al|ca",  # Dr., St., No.
    r"Mrs|Fig|Gen|Col|Sen|Rep|Gov|Rev|Inc|Ltd|Vol|Jan|Feb|Aug|Sep|Oct|Nov|Dec|e\.g|i\.e|bzw",
    r"Prof|Sept|Capt|Corp",
)
AFTER_ABBREVIATION = "|".join(rf"(?<=\b(?:{words})\.)" for words in _ABBREVIATIONS)
AFTER_ABBREVIATION += r"|(?<=[ (–][cp]\.)(?=\s\d)|(?<= v\.)"  # c. 1850, p. 12, Roe v. Wade
# What follows a full stop that ends a sentence: closing marks, footnotes such as [12], then a new start.
_AFTER_THE_END = rf"[{CLOSERS}]{{0,4}}+(?:\[\w{{1,3}}\]){{0,6}}+"
_QUOTED_MARK = r"""(?<=["'`(*][.!?])(?=["'`)*])"""  # the name "." (a full stop)
_NEW_START = r"\s++[^a-zß-öø-ÿа-я]"

# The breaks in a run without sentences, best first: a line, a clause, a word, anywhere.
_BREAKS = (
    r"(?=\n)",
    r"(?<=[.;|])(?<![A-Z]\.)(?=\s)|(?<=；)|(?<=[a-z]\.)(?=[A-Z])",
    r"(?<=,)(?=\s)|(?<=[，、])",
    r"(?=\s)",
    "",
)


def sentences(text: str) -> list[str]:
    """The sentences, each with the white space before it. A very short one joins the next."""
    found = _sentence(text.isascii()).findall(text)
    if "`" in text and len(found) > 1:
        found = _with_whole_code(found)
    if len(text) * 3 <= LONGEST or max(map(len if text.isascii() else size, found), default=0) <= LONGEST:
        return found
    return [piece for sentence in found for piece in pieces(sentence)]


def _with_whole_code(found: list[str]) -> list[str]:
    """No sentence ends inside inline code, as one would in `n! / k!`."""
    joined = found[:1]
    for sentence in found[1:]:
        if len(joined[-1]) < LONGEST and joined[-1].count("`") % 2:
            joined[-1] += sentence
        else:
            joined.append(sentence)
    return joined


def pieces(text: str) -> list[str]:
    """The text whole, or in pieces if it is longer than any sentence."""
    if (length := size(text)) <= LONGEST:
        return [text]
    return _piece(_PIECE // round(length / len(text))).findall(text)


@cache
def _sentence(ascii_only: bool) -> re.Pattern[str]:
    ends = "" if ascii_only else OTHER_ENDS  # The pattern is faster without them.
    return re.compile(
        rf"""\s*+(?=\S){f"[^{ends}]" if ends else "(?s:.)"}{{0,20}}+
        (?:[^.!?{ends}]++|[.!?](?:(?!{_AFTER_THE_END}{_NEW_START})|{AFTER_ABBREVIATION}|{_QUOTED_MARK}))*+
        (?:[.!?{ends}]++{_AFTER_THE_END})?""",
        re.VERBOSE,
    )


@cache
def _piece(letters: int) -> re.Pattern[str]:
    up_to_a_break = "|".join(rf".{{{letters // 3},{letters}}}(?<=\S)(?:{end})" for end in _BREAKS)
    return re.compile(rf"\s*+(?:.{{1,{letters}}}+\Z|{up_to_a_break}|\S++)", re.DOTALL)
