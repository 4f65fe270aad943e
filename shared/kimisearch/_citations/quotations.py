"""Where an answer quotes: in quotation marks, or in a block quote."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from kimisearch._citations.text import UNSPACED
from kimisearch._citations.urls import URL, Mention
from kimisearch._document.plain import BLOCK_QUOTE, QUOTE_MARK


def _between(opener: str, closer: str) -> str:
    """It may hold one more pair of its own marks, and it ends with its paragraph."""
    text = rf"[^{opener}{closer}\n]++|\n(?![ \t>]*+\n)"
    return rf"{opener}(?:{text}|{opener}(?:{text})*+{closer})++{closer}"


_LATIN = r"[A-Za-z0-9]"
# It opens after a space, before a word.
_INNER_QUOTATION = r'(?<=[ (])"(?=[^\s.,;:)\]])[^"\n]{1,300}+(?<! )"'
_OPENER = rf'"(?<![0-9¼-¾]")(?!(?<=\d ") )(?:(?<!{_LATIN}")|(?=[{UNSPACED}]))'  # It is no inch mark.
_CLOSER = r'"(?!(?<= ")\w)'
_QUOTATION = re.compile(
    "|".join(
        [
            rf'{_OPENER}(?<!\\")(?:[^"\n]++|\n(?![ \t>]*+\n)|(?<=\\)"|{_INNER_QUOTATION})++{_CLOSER}',
            "＂[^＂\n]++＂",
            *(_between(*pair) for pair in ("“”", "「」", "『』", "«»")),
            rf'“[^“”"\n]++{_CLOSER}|(?<!\S)”(?=\w)[^“”"\n]++”',  # The marks do not match.
            "„[^„“”\n]++[“”]",
            rf"‘(?:[^‘’\n]++|’(?={_LATIN}))++’",
            rf"'(?<![^\s(:：，{UNSPACED}]')(?=\S)(?!\d0s)(?:[^'\n]++|(?<={_LATIN})'(?={_LATIN}))++(?<=\S)'",
        ]
    )
)
_NO_QUOTATION_AFTER = re.compile(
    r"""(?:\w=\Z | (?<!quote)":  # a value in HTML or JSON
      | \b(?:search(?:ed|ing)?[ ]for|searched|query|you[ ]asked|question|click|not[ ]say)  # no page's words
      | \b(?:(?:en)?titled|called|named|known[ ]as|translat\w++(?:[ ]to|[ ]as)?)
      | \b(?:your|think[ ]of[ ]\w++[ ]as|not[ ]find) | ["”」][ ]?[(（]  # its own words, or a gloss
      | [意译题名]为|意思是|搜索了?|关键词|[你您]问的?|点击|没有说
    )[:： ]{0,2}\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_LOOK_BACK = 20  # Characters.
_CALLOUT = re.compile(  # The answer's own remark, unless it is given a source.
    r"""[\s>]*+(?:[ℹ☀-➿\U0001f300-\U0001faff] | \*\*[^*\n]{1,30}+(?:(?<=[:：])\*\*|\*\*[:：]) | \[!\w++\]
        | [*_]*+(?:note|tip|warning|caution|important|in[ ]short|注意?|提示)[*_]*+[:：])""",
    re.VERBOSE | re.IGNORECASE,
)
_INTRODUCED = re.compile(r"(?:says?|states?|warns?|reads|写道|原文)[:：]\s*+\Z")
_INTRODUCTION = re.compile(r'(?:[^"“「\n:：]{1,60}+[:：][ *_]*+)?(?=["“「『«])')
_QUOTE_LABEL = re.compile(r"(?i)\A\**+(?:quote|原文|引文)\**+[:：]\**+[ ]?")
_ATTRIBUTION = re.compile(
    r"(?i)\n[ \t>]*+[*_]*+(?:[—–]|--?[ ]|source\b|来源|出处)|[ ]?——?[ ]?(?=\[|https?:)"
    r"|(?<=[.!?。！？\n>])[ ]?(?:[—–(（]|--|source:|来源)(?=[^.。\n]{0,80}?(?:https?:|\[\d))"
)
_AFTER_A_SOURCE = " .。()（）[]【】"
_AROUND = " \t\n>*_"
_URL = re.compile(URL)
_LEAST_WORDS = 4  # Fewer in quotes are a term, unless they have a number.
_ENOUGH = 200  # Characters in which to count them.
_WORDS_A_LETTER = 0.6  # In a script without spaces.
_WORD = re.compile(rf"([{UNSPACED}])|[^\s{UNSPACED}]*?[^\W_{UNSPACED}][^\s{UNSPACED}]*+")


class Quotation(NamedTuple):
    start: int
    end: int
    text: str


def quotations_in(answer: str, prose: str, mentions: list[Mention]) -> list[Quotation]:
    found: list[Quotation] = []
    done = 0
    starts = [mention.start for mention in mentions]
    for block in BLOCK_QUOTE.finditer(prose):
        start, block_end = block.span()
        inside = mentions[bisect_left(starts, start) : bisect_left(starts, block_end)]
        end = _end_of_quoted_text(prose, start, block_end, inside)
        text = QUOTE_MARK.sub("", prose[start:end]).strip(_AROUND)
        is_sourced = inside or _INTRODUCED.search(prose, max(start - _LOOK_BACK, 0), start)
        if _has_its_own_marks(text) or (_CALLOUT.match(prose, start, end) and not is_sourced):
            continue
        found += _in_marks(answer, prose, done, start)
        lines = map(str.strip, QUOTE_MARK.sub("", answer[start:end]).split("\n"))
        found.append(Quotation(start, end, _QUOTE_LABEL.sub("", "\n".join(lines).strip())))
        done = block_end
    found += _in_marks(answer, prose, done, len(prose))
    return [quotation for quotation in found if is_more_than_a_term(quotation.text)]


def _has_its_own_marks(text: str) -> bool:
    """Whether a block quote starts with a quotation in marks, or only introduces one."""
    introduction = _INTRODUCTION.match(text)
    quoted = introduction and _QUOTATION.match(text, introduction.end())
    return bool(quoted and (quoted.start() == 0 or quoted.end() >= len(text.rstrip(".。"))))


def _end_of_quoted_text(prose: str, start: int, end: int, mentions: list[Mention]) -> int:
    """Where a block quote ends, less the attribution and the references at its end."""
    end = start + len(prose[start:end].rstrip())
    last_line = max(prose.rfind("\n", start, end), start)
    if attribution := _ATTRIBUTION.search(prose, last_line, end):
        end = attribution.start()
    for mention in reversed([one for one in mentions if one.end <= end]):
        if prose[mention.end : end].strip(_AFTER_A_SOURCE) or _is_a_word_of_it(mention, prose):
            break
        end = mention.start
    return start + len(prose[start:end].rstrip(" (（[【"))


def _is_a_word_of_it(mention: Mention, prose: str) -> bool:
    """Whether it is a link that a quoted sentence ends with, and not that sentence's source."""
    return mention.is_a_link and prose[mention.start - 2 : mention.start].strip()[-1:].isalnum()


def _in_marks(answer: str, prose: str, start: int, end: int) -> Iterator[Quotation]:
    for found in _QUOTATION.finditer(prose, start, end):
        if not _NO_QUOTATION_AFTER.search(prose, max(found.start() - _LOOK_BACK, 0), found.start()):
            yield Quotation(*found.span(), answer[found.start() + 1 : found.end() - 1].strip())


def is_more_than_a_term(text: str) -> bool:
    text = _URL.sub("url", text)[:_ENOUGH]
    words = sum(_WORDS_A_LETTER if letter else 1 for letter in _WORD.findall(text))
    return words >= _LEAST_WORDS or any(map(str.isdigit, text))
