"""Sentences that add nothing alone: prompts, stray marks, repeats, stamps, and pieces of a quotation."""

import re

from kimisearch._document.blocks import Kind
from kimisearch._document.document import Document
from kimisearch._document.passages import Passage

_WORD = re.compile(r"[^\W_]")
_LONGEST_STAMP = 60  # Characters.
_READ_MORE = re.compile(
    r"(?i)\W*+(?:(?:read|learn|find out) more|continue reading|click here|read the full (?:story|article)"
    r"|(?:点击)?(?:阅读|查看|展开)(?:全文|更多|原文))(?: here)?\W*+"
)

# What a manual stamps on an entry: the version that brought it, or tags such as [sql] [bug].
_STAMP = re.compile(
    r"""[\W_]*+(?:(?:new|added|changed|deprecated|available|since)(?:\ (?:in|since))?(?:\ version)?
        :?\ v?\d[\w.]*+ | \d[\d.]*+\ ?(?:新版功能|版本加入)) [\W_]*+
    | (?:[*_\\ ]*+\[[a-z][\w -]{0,20}+\\?\])++[\W_]*+""",
    re.IGNORECASE | re.VERBOSE,
)
_VERSION = re.compile(r"\d++\.\d++")
_ASKS_ABOUT_VERSIONS = re.compile(
    r"(?i)\b(?:when|since|new in|added|introduced|deprecated|wh\w+\b.{0,20}\bversion)|版本"
)

_QUOTATION_REACH = 8  # Sentences on either side.
_QUOTE_MARK = re.compile(r'["“”「」]')


def is_scrap(passage: Passage) -> bool:
    """Whether a sentence or a label has no word, or is only a prompt."""
    words = passage.words
    if passage.kind is Kind.LABEL:  # An operator may be the name of an entry.
        return bool(_QUOTE_MARK.fullmatch(words) or _READ_MORE.fullmatch(words))
    return passage.kind is Kind.PROSE and (not _WORD.search(words) or bool(_READ_MORE.fullmatch(words)))


def statement(page: Document, i: int) -> str:
    """What a repeat shares with a sentence. Under another heading or term, the words are another fact."""
    texts = (page.passages[j].text for j in (*page.passages[i].context, i))
    return "\n".join(dict.fromkeys("".join(text.split()) for text in texts))


def is_stamp(passage: Passage) -> bool:
    return len(passage.text) <= _LONGEST_STAMP and bool(_STAMP.fullmatch(passage.words))


def asks_for(stamp: Passage, query: str) -> bool:
    """Whether the query is about versions and, if it names any, about this one."""
    named = set(_VERSION.findall(query))
    is_another = named and named.isdisjoint(_VERSION.findall(stamp.text))
    return bool(_ASKS_ABOUT_VERSIONS.search(query)) and not is_another


def quotation_frame(page: Document, i: int) -> list[int]:
    """For a sentence that starts inside a quotation, those with its marks, where its speaker is named."""
    passages, first = page.passages, page.passages[i].first
    around = range(max(first, i - _QUOTATION_REACH), min(i + _QUOTATION_REACH, len(passages)))
    marks_before = sum(len(_QUOTE_MARK.findall(passages[j].text)) for j in range(around.start, i))
    if marks_before % 2 == 0:
        return []
    return [j for j in around if passages[j].first == first and _QUOTE_MARK.search(passages[j].text)]
