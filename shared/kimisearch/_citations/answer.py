"""What an answer cites: each source that it names, and each quotation with the sources beside it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kimisearch._citations.mentions import Mention, mentions_in, references_in, without_code
from kimisearch._citations.quotations import Quotation, quotations_in

# What may stand between a quotation and its source, or between two sources.
_BESIDE = re.compile(
    r"(?i)[\s.,;:。，；：、*_—–(（\[【>-]*+"
    r"(?:(?:sources?|see|from|per|via|and|according to|来源|见|出自)[\s:：*_]*+)?"
)
_SENTENCE_END = re.compile(
    r"[.!?](?<![A-Z]\.)(?<!e\.g\.)(?<!i\.e\.)[*_)]*+\s"
    r"|[。！？]|\n[ \t]*+(?:\n|[-*+|#]|\d++[.)])"
)
_FULL_STOP_INSIDE = re.compile(r"[.!?].\s++[A-Z]|[。！？].")
_INTRODUCES = re.compile(r"[:：][\s>*_]*+\Z")
_LONGEST_RUN = 20  # Sources of one quotation.
_REACH = 400  # Characters from a quotation to its source.


class Cited(NamedTuple):
    quote: str | None
    urls: list[str | None]
    """Those that are cited beside the quotation, or the one that is cited alone."""
    may_hold_marks: bool = False
    """Whether a [1] at the quotation's end may be the answer's own, and not the page's."""


def find_cited(answer: str, numbered: Mapping[str, str]) -> list[Cited]:
    """In the answer's order. `numbered` are references that the answer need not list."""
    prose = without_code(answer)
    references = {**numbered, **references_in(prose)}
    mentions = list(mentions_in(prose, references))
    quotations = quotations_in(answer, prose, mentions)
    starts = [quotation.start for quotation in quotations]

    def is_quoted(mention: Mention) -> bool:
        before = bisect_left(starts, mention.start) - 1
        return before >= 0 and mention.end < quotations[before].end

    mentions = [mention for mention in mentions if not is_quoted(mention)]
    found = [(mention.start, Cited(None, [url])) for mention in mentions for url in mention.urls]
    found += [
        (
            quotation.start,
            Cited(quotation.text, [url for one in beside for url in one.urls], bool(references)),
        )
        for quotation, beside in zip(quotations, _sources_beside(quotations, mentions, prose), strict=True)
    ]
    return [cited for _, cited in sorted(found, key=lambda item: item[0])]


def _sources_beside(
    quotations: list[Quotation], mentions: list[Mention], prose: str
) -> Iterator[list[Mention]]:
    """For each quotation: what follows it at once, or else what its sentence cites before it, or after it."""
    starts = [mention.start for mention in mentions]
    outside = _blanked(prose, [*quotations, *mentions])
    taken = -1  # The last mention that directly follows an earlier quotation.
    for quotation in quotations:
        after = bisect_left(starts, quotation.start)
        before = mentions[after - 1] if after else None
        if before and before.end > quotation.start:  # It is the label of a link.
            yield [before]
        elif run := _run_from(quotation.end, after, mentions, prose):
            taken = after + len(run) - 1
            yield run
        elif before and after - 1 > taken and _in_one_sentence(outside, before.end, quotation.start):
            yield [before]
        elif after < len(mentions) and _in_one_sentence(outside, quotation.end, starts[after]):
            ends_its_sentence = _FULL_STOP_INSIDE.match(prose, max(quotation.end - 2, 0))
            yield [] if ends_its_sentence else _run_from(starts[after], after, mentions, prose)
        else:
            yield []


def _blanked(prose: str, spans: list[Quotation | Mention]) -> str:
    """The prose without the full stops of its quotations and URLs, which end no sentence."""
    letters = list(prose)
    for start, end, _ in spans:
        letters[start:end] = "_" * (end - start)
    return "".join(letters)


def _run_from(at: int, first: int, mentions: list[Mention], prose: str) -> list[Mention]:
    """The mentions that follow a place with nothing but punctuation between them."""
    run: list[Mention] = []
    for mention in mentions[first : first + _LONGEST_RUN]:
        between = prose[at : min(mention.start, at + _REACH)]
        if not _BESIDE.fullmatch(between.lstrip(")）]】")):
            break
        run.append(mention)
        at = mention.end
    return run


def _in_one_sentence(outside: str, start: int, end: int) -> bool:
    if end - start > _REACH:
        return False
    return not _SENTENCE_END.search(_INTRODUCES.sub("", outside[start:end]))
