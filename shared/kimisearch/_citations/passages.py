"""Finding a quotation in a page, and naming its passages in a link."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise
from urllib.parse import quote as percent_encoded

from kimisearch._citations.text import CUT, ELLIPSIS, RAISED, UNSPACED, Passage, Reading, plain, tokens

_OWN_MARKS = re.compile(
    r"(?<![A-Za-z_](?=\[))(?:\s?[\[【]\^?\d{1,3}(?:[,，–-] ?\d{1,3})*+[\]】]){1,9}+(?=[.。]?\Z)"
)
_EDITORS_NOTE = re.compile(
    r"(?i)[\[(](?:sic|emphasis (?:added|mine))[\])]|（原文如此）|(?<=[a-z]{3})\[(?:e?[sd]|ing)\]"
)
_NEGATION = re.compile(
    r"""\b(?:not|no(?![-.])|never|cannot|neither|nor|none|nothing|nobody|without|unable|hardly|rarely|seldom
          |nicht|kein\w{0,2}|niemals|pas|jamais|nunca|não|не|нет)\b
      | n['’]t\b|ない|ません|않
      | 不(?![同仅但断过少久管论])|没|未(?!来)|无(?![论线])|無|非(?![常洲])|勿|禁止""",
    re.VERBOSE | re.IGNORECASE,
)
_SENTENCE_END = re.compile(rf"[.!?]\W{{0,4}}?\s(?![a-z])|[。！？{CUT}]|\n\n")
_CLAUSE_END = re.compile(rf"[,;:，；：]|{_SENTENCE_END.pattern}")
_NEXT_WORDS = 12  # Characters in which a negation belongs to the words before it.
_MOST_STARTS = 50  # Places of a quotation's first piece from which the others are sought.
_MAY_HAVE_ASIDES = re.compile(r'\[(?!…)|,["”]')
_LINE_END = re.compile(rf"[\n{CUT}][\s{CUT}]*+")
_INSIDE_A_WORD = re.compile(rf"[{UNSPACED}]\w|\w[{UNSPACED}]")
_LONGEST_PREFIX = 80  # Characters.
_LAST_WORD = re.compile(rf"\b\w++[^\w\n{CUT}]{{0,9}}+\s*+\Z")
_NOT_A_LETTER = re.compile(r"\W")
# Each answer of a conversation is checked against the same sources.
_reading = lru_cache(maxsize=512)(Reading)


def attempts(quote: str, may_hold_marks: bool) -> Iterator[tuple[list[str], bool]]:
    """The pieces between a quotation's ellipses and paragraphs, and whether the page keeps its asides.

    People leave out a page's footnotes, and add their own, or a [sic].
    """
    bare = _EDITORS_NOTE.sub("", _OWN_MARKS.sub("", quote) if may_hold_marks else quote)
    for text in dict.fromkeys((quote, bare)):
        pieces = list(map(tokens, ELLIPSIS.split(plain(text.replace("\n\n", "\n\n…\n\n")))))
        if any(pieces):
            yield pieces, True
            yield pieces, False


def find_passages(pieces: list[str], text: str, with_asides: bool) -> list[Passage]:
    """The pieces in their order, or nothing. An empty one stands for an ellipsis at the start or the end."""
    reading = _reading(text, with_asides=with_asides or not _MAY_HAVE_ASIDES.search(text))
    first, *others = filter(None, pieces)
    for start in islice(reading.find(first), _MOST_STARTS):
        spans = [(start, start + len(first))]
        for piece in others:
            if (at := next(reading.find(piece, spans[-1][1]), None)) is None:
                return []
            spans.append((at, at + len(piece)))
        passages = [reading.passage(*span) for span in spans]
        left_out = [_between(*pair) for pair in pairwise(passages)]
        if not pieces[0]:
            left_out.append(_CLAUSE_END.split(passages[0].before)[-1])
        if not pieces[-1]:
            left_out.append(_next_words(passages[-1].after))
        if not any(map(_NEGATION.search, left_out)):
            return passages
    return []


def _between(first: Passage, second: Passage) -> str:
    """What an ellipsis leaves out that bears on the words beside it. Whole sentences do not."""
    length = second.start - first.start - len(first.text)
    ending = second.before[max(len(second.before) - length, 0) :]
    return f"{_next_words(first.after[:length])} {_SENTENCE_END.split(ending)[-1]}"


def _next_words(text: str) -> str:
    return _CLAUSE_END.split(text, maxsplit=1)[0][:_NEXT_WORDS]


def link_to(url: str, passages: list[Passage]) -> str:
    return f"{url}{'' if '#' in url else '#'}:~:{'&'.join(map(_text_directive, passages))}"


def _text_directive(passage: Passage) -> str:
    """A browser finds each term within one block, so a longer passage is named by its first and last lines.

    It also wants whole words, as its own dictionary parts Chinese, unless it is given the text beside them.
    """
    first, *others = _LINE_END.split(passage.text)
    terms = [_encoded(term) for term in (first, *others[-1:])]
    stands_earlier = first.casefold() in passage.before.casefold()
    needs_a_prefix = stands_earlier or _INSIDE_A_WORD.match(passage.before[-1:] + passage.text[0])
    if needs_a_prefix and (
        prefix := _LAST_WORD.search(passage.before, len(passage.before) - _LONGEST_PREFIX)
    ):
        terms.insert(0, f"{_encoded(prefix[0])}-")
    if _INSIDE_A_WORD.match(passage.text[-1] + passage.after[:1]):
        terms.append(f"-{_encoded(_NOT_A_LETTER.split(passage.after)[0])}")
    return f"text={','.join(terms)}"


def _encoded(term: str) -> str:
    return percent_encoded(" ".join(term.replace(RAISED, "").split()), safe="").replace("-", "%2D")
