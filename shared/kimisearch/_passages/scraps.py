"""Sentences that add nothing alone: boilerplate, stray marks, repeats, and pieces of a quotation."""

import re

from kimisearch._document.blocks import Kind
from kimisearch._document.document import Document
from kimisearch._document.passages import Passage

_WORD = re.compile(r"[^\W_]")
_LONGEST_STAMP, _LONGEST_NOTICE = 60, 300  # Characters.
_READ_MORE = re.compile(
    r"(?i)\W*+(?:(?:read|learn|find out) more|continue reading|click here|read the full (?:story|article)"
    r"|(?:点击)?(?:阅读|查看|展开)(?:全文|更多|原文))(?: here)?\W*+"
)
_NOTICE = re.compile(
    r"[Cc]opyright (?:\([cC]\) )?\d{4}|[Rr]ights [Rr]eserved|©"
    "|版[权權]所有|(?:免责|版权|原创)声明|(?:不得|禁止|严禁|请勿)转载"
)
_ASKS_ABOUT_RIGHTS = re.compile(r"(?i)©|copyright|licen[cs]|\brights\b|版[权權]|转载|声明")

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


def is_boilerplate(sentence: str, query: str) -> bool:
    """Whether it has no word, or is a prompt or a legal notice that the query does not ask about."""
    if not _WORD.search(sentence) or _READ_MORE.fullmatch(sentence):
        return True
    is_notice = len(sentence) <= _LONGEST_NOTICE and _NOTICE.search(sentence)
    return bool(is_notice) and not _ASKS_ABOUT_RIGHTS.search(query)


def statement(page: Document, i: int) -> tuple[str, ...]:
    """What a repeat shares with a sentence. Under another heading or term, the words are another fact."""
    texts = (page.passages[j].text for j in (*page.passages[i].context, i))
    return tuple(dict.fromkeys("".join(text.split()) for text in texts))


def is_stamp(passage: Passage) -> bool:
    return len(passage.text) <= _LONGEST_STAMP and bool(_STAMP.fullmatch(passage.words))


def asks_for(stamp: Passage, query: str) -> bool:
    """Whether the query is about versions and, if it names any, about this one."""
    named = set(_VERSION.findall(query))
    is_another = named and named.isdisjoint(_VERSION.findall(stamp.text))
    return bool(_ASKS_ABOUT_VERSIONS.search(query)) and not is_another


def is_stray_label(passage: Passage) -> bool:
    """Whether it is a quotation mark or a "Read more" that passes for a label by having a line to itself."""
    words = passage.words
    return passage.kind is Kind.LABEL and bool(_QUOTE_MARK.fullmatch(words) or _READ_MORE.fullmatch(words))


def quotation_frame(page: Document, i: int) -> list[int]:
    """For a sentence that starts inside a quotation, those with its marks, where its speaker is named."""
    passages, first = page.passages, page.passages[i].first
    around = range(max(first, i - _QUOTATION_REACH), min(i + _QUOTATION_REACH, len(passages)))
    marks_before = sum(len(_QUOTE_MARK.findall(passages[j].text)) for j in range(around.start, i))
    if marks_before % 2 == 0:
        return []
    return [j for j in around if passages[j].first == first and _QUOTE_MARK.search(passages[j].text)]
