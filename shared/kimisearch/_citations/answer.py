"""What an answer cites: each source that it names, and each quotation with the sources beside it."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

from kimisearch._citations.quotations import Quotation, quotations_in
from kimisearch._citations.urls import Mention, mentions_in, references_in
from kimisearch._document.plain import BLOCK_QUOTE, without_code

_SOURCE_IS = r"(?:sources?|url|link|see|from|per|via|according[ ]to|来源|出处|链接|[详参]?见|出自)[ :：*_]*+"
# What may stand between a quotation and its source: punctuation, and a parenthesis, a signature or "see".
_BESIDE = re.compile(
    rf"""(?:<sup>|-(?!-)|[\s.,;:。，；：、*_\[【>])*+
    (?:[(（][^()（）\n"“「]{{0,80}}+ | (?:[—–]|--)(?![ ]?(?-i:[a-z])).{{0,80}}+ | {_SOURCE_IS})?""",
    re.VERBOSE | re.IGNORECASE,
)
_ANNOUNCES = re.compile(r"[(（—–:：]|--")
_BETWEEN_SOURCES = re.compile(r"(?:</?sup>|[ ,;，；、和()（）\[\]【】]|and )*+")
_BREAK = re.compile(r"[.。!?！？;；\n]")
_GOES_ON = re.compile(r"[*_]*+(?:[:：,，'’]|[ ]?[^\W\dA-Z_])")
_STARTS_A_LINE = re.compile(r"(?:\A|\n)[ #*_>\d.-]*+\Z")
_NO_WORDS = re.compile(r"[\s*_>:：-]*+")
_SENTENCE_END = re.compile(
    r"[.!?](?<![A-Z]\.)(?<!e\.g\.)(?<!i\.e\.)[*_)]*+\s"
    r"|[。！？]|\n[ \t]*+(?:\n|[-*+|#]|\d++[.)])"
)
_FULL_STOP_INSIDE = re.compile(r"[.!?].\s++[A-Z\[]|[。！？].")
_INTRODUCES = re.compile(r"[:：][\s>*_]*+\Z")
_SAYS = r"""\b(?:say(?:s|ing)?|said|state[sd]|stating|writes|wrote|written|reads|notes|noted|noting|told|tells
    |(?:quot|describ|defin|declar|conclud|argu|observ|advis|mention|explain|report|warn|claim|confirm|recommend)
     (?:e?s|ed|ing)|quote|quotation|adds|added|specifies|puts[ ]it|according[ ]to|verbatim|excerpt|words)\b
    | 说(?!明书)|写[道着到]|指出|表示|(?<![并被简俗名统也又])称(?![为作])|提到
    |强调|规定|记载|原文|原话|引[用文述]|根据"""
_DOCUMENT = (
    r"(?:docs?|documentation|manual|page|source|article|paper|study|report|guide|sentence|文[档章]|手册)"
)
_REPORTS = re.compile(
    rf"""{_SAYS} | {_DOCUMENT}[*_]*+(?:[ ]\w++)?[:：] | \bdocs[ ](?:also[ ])?(?:state|note|warn|explain)\b
    | \b(?:per|from|in)[ ]the[ ](?:\S++[ ]){{0,2}}{_DOCUMENT},""",
    re.VERBOSE | re.IGNORECASE,
)
_ATTRIBUTED_AFTER = re.compile(  # By a reference, a signature, or as in "…," the author said.
    rf"""[\s.。*_]*+(?:[\[【]\^?\d|(?:—|--)[ ]?(?-i:[A-Z《])|——
        |[(（](?:{_SOURCE_IS}|[^()\n]{{1,60}}\d{{4}}\)))
    | (?:(?<=[,，].)|[,，])(?:[^.。,，"“\n]|\.\w){{0,120}}?(?:{_SAYS})""",
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_RUN = 20  # Sources of one quotation.
_LONGEST_MARGIN = 16  # Characters of markup at the start of a line.
_REACH = 400  # Characters from a quotation to its source.


class Cited(NamedTuple):
    quote: str | None
    urls: list[str | None]
    """Those that are cited beside the quotation, or the one that is cited alone."""
    may_hold_marks: bool = False
    """Whether a [1] at the quotation's end may be the answer's own, and not the page's."""
    is_tied: bool = True
    """Whether the answer gives it as a source's words. If not, it may be a name or a translation."""


def find_cited(answer: str, numbered: Mapping[str, str]) -> list[Cited]:
    """In the answer's order. `numbered` are references that the answer need not list."""
    prose = without_code(answer)
    references = references_in(prose, numbered)
    mentions = list(mentions_in(prose, references))
    quotations = quotations_in(answer, prose, mentions)

    def is_quoted(mention: Mention) -> bool:
        before = bisect_left(quotations, mention.start, key=attrgetter("start")) - 1
        return before >= 0 and mention.end < quotations[before].end

    mentions = [mention for mention in mentions if not is_quoted(mention)]
    found = [(mention.start, Cited(None, [url])) for mention in mentions for url in mention.urls]
    outside = _blanked(prose, [*quotations, *mentions])
    taken: list[Mention] = []  # By the quotation before, which they follow.
    for quotation in quotations:
        beside = _sources_beside(quotation, mentions, taken, prose, outside)
        taken = beside if beside and beside[0].start > quotation.start else []
        urls = [url for mention in beside for url in mention.urls]
        is_tied = bool(urls) or _is_attributed(quotation, prose, outside)
        found.append((quotation.start, Cited(quotation.text, urls, bool(references), is_tied)))
    return [cited for _, cited in sorted(found, key=lambda item: item[0])]


def _is_attributed(quotation: Quotation, prose: str, outside: str) -> bool:
    """Whether it is a block quote, or its sentence says that somebody or something has these words."""
    lead = _INTRODUCES.sub(":", outside[max(quotation.start - _REACH, 0) : quotation.start])
    return bool(
        BLOCK_QUOTE.match(prose, prose.rfind("\n", 0, quotation.start + 1) + 1)
        or _REPORTS.search(_SENTENCE_END.split(lead)[-1])
        or _ATTRIBUTED_AFTER.match(prose, quotation.end)
    )


def _sources_beside(
    quotation: Quotation, mentions: list[Mention], taken: list[Mention], prose: str, outside: str
) -> list[Mention]:
    """What follows it at once, or else what its sentence and the lines next to it cite."""
    after = bisect_left(mentions, quotation.start, key=attrgetter("start"))
    before = mentions[after - 1 : after]
    if before and before[0].end > quotation.start:  # It is the label of a link.
        return before
    leading = [one for one in before if one not in taken and _leads_to(quotation, one, outside)]
    run = _run_of(mentions[after : after + _LONGEST_RUN], prose)
    if not run or run[0].start - quotation.end > _REACH:
        return leading
    between, is_a_subject = prose[quotation.end : run[0].start], _is_a_subject(run[-1], prose)
    starts_a_sentence = is_a_subject and _BREAK.search(quotation.text[-1] + between)
    starts_a_list = "\n" in between and len(run) > 1
    is_its_own = _ANNOUNCES.search(between) or not (starts_a_sentence or starts_a_list)
    if is_its_own and _BESIDE.fullmatch(between):
        return leading + run if "\n" in between else run
    if _is_later_in_its_sentence(quotation, run[0], prose, outside) and not (leading and is_a_subject):
        return leading + run
    return leading


def _blanked(prose: str, spans: list[Quotation | Mention]) -> str:
    """The prose without the full stops of its quotations and URLs, which end no sentence."""
    letters = list(prose)
    for start, end, *_ in spans:
        letters[start:end] = "_" * (end - start)
    return "".join(letters)


def _run_of(mentions: list[Mention], prose: str) -> list[Mention]:
    """The first mention, and those that are listed with it."""
    run = mentions[:1]
    for mention in mentions[1:]:
        between = run[-1].end, mention.start
        if mention.start - run[-1].end > _REACH or not _BETWEEN_SOURCES.fullmatch(prose, *between):
            break
        run.append(mention)
    return run


def _is_a_subject(mention: Mention, prose: str) -> bool:
    """Whether a sentence goes on from a link or a URL. A reference's mark belongs to the words before it."""
    return "://" in prose[mention.start : mention.end] and bool(_GOES_ON.match(prose, mention.end))


def _leads_to(quotation: Quotation, mention: Mention, outside: str) -> bool:
    """Whether a source stands earlier in the quotation's sentence, or is the heading above it."""
    if not 0 <= quotation.start - mention.end <= _REACH:
        return False
    is_a_heading = _STARTS_A_LINE.search(outside, max(mention.start - _LONGEST_MARGIN, 0), mention.start)
    if is_a_heading and _NO_WORDS.fullmatch(outside, mention.end, quotation.start):
        return True
    return _in_one_sentence(outside, mention.end, quotation.start)


def _is_later_in_its_sentence(quotation: Quotation, mention: Mention, prose: str, outside: str) -> bool:
    ends_its_sentence = _FULL_STOP_INSIDE.match(prose, max(quotation.end - 2, 0))
    return not ends_its_sentence and _in_one_sentence(outside, quotation.end, mention.start)


def _in_one_sentence(outside: str, start: int, end: int) -> bool:
    return end - start <= _REACH and not _SENTENCE_END.search(_INTRODUCES.sub("", outside[start:end]))
