"""Brave takes a query for American English, so we name any other language that is plain.

A script is not a language. The patterns are compiled on first use, since wide ranges would slow every start.
"""

import re
from typing import NamedTuple


class Language(NamedTuple):
    """Brave's codes."""

    search_lang: str
    country: str = "ALL"


class _Spelling(NamedTuple):
    language: Language
    letters: str
    """All that its words are made of."""
    telltale: str = ""
    """What its neighbours in the same script do not write, if it has any."""


_JAPANESE = Language("jp", "JP")
_SIMPLIFIED, _TRADITIONAL = Language("zh-hans", "CN"), Language("zh-hant", "TW")

_HAN, _HIRAGANA, _KATAKANA = "\u4e00-\u9fff々", "\u3041-\u3096", "\u30a1-\u30faー"
_LATIN = "a-z\xc0-\u024f\u1e00-\u1eff"
_LATIN_WORD = f"[{_LATIN}]+"
# Han has no spaces, and an idiom of four characters is one word. `\w` lacks Devanagari's and Thai's vowels.
_OTHER_WORD = (
    rf"[{_HAN}]{{1,4}}|[{_HIRAGANA}]+|[{_KATAKANA}]+|[\u0900-\u0963]+|[\u0e01-\u0e4e]+"
    rf"|[^\W\d_{_LATIN}{_HAN}{_HIRAGANA}{_KATAKANA}]+"
)
_SPELLINGS = (
    _Spelling(_JAPANESE, _HAN + _HIRAGANA + _KATAKANA, f"[{_HIRAGANA}{_KATAKANA}]"),
    _Spelling(Language("ko", "KR"), _HAN + "\uac00-\ud7a3", "[\uac00-\ud7a3]"),
    _Spelling(Language("uk"), "а-щьюяіїєґʼ", "[іїєґ]"),
    _Spelling(Language("ru"), "а-яё", "[ыэё]"),
    _Spelling(Language("he"), "\u05d0-\u05ea"),
    _Spelling(Language("ar"), "\u0621-\u064a", r"[ةيكى]|\bال"),
    _Spelling(Language("hi", "IN"), "\u0900-\u0963", r"(?<!\S)(?:है|हैं|में|कैसे|क्या|क्यों|और|नहीं)(?!\S)"),
    _Spelling(Language("th"), "\u0e01-\u0e4e"),
)
_FIRST_RARE_KANJI = b"\xd0"  # In EUC-JP, the 2,965 everyday ones come before it.


def language_of(query: str) -> Language | None:
    if query.isascii():
        return None
    query = query.lower()
    words = re.findall(_OTHER_WORD, query)
    if len(words) <= len(re.findall(_LATIN_WORD, query)):
        return None
    letters, text = "".join(words), " ".join(words)
    if re.fullmatch(f"[{_HAN}]+", letters):
        return _language_of_han(letters)
    for language, its_letters, telltale in _SPELLINGS:
        if re.fullmatch(f"[{its_letters}]+", letters) and re.search(telltale, text):
            return language
    return None


def _language_of_han(characters: str) -> Language | None:
    """Each of these old encodings has the characters of one way of writing."""
    is_simplified, is_traditional = _encodes(characters, "gb2312"), _encodes(characters, "big5")
    if _encodes(characters, "shift_jis"):
        if not (is_simplified or is_traditional):
            return _JAPANESE
        # Japanese has many Chinese forms among its rare kanji, and now and then uses a traditional one.
        rare = {one for one in characters if one.encode("euc_jp") >= _FIRST_RARE_KANJI}
        if len(rare) < (1 if is_simplified else 2):
            return None
    if is_simplified:
        return _SIMPLIFIED
    return _TRADITIONAL if is_traditional else None


def _encodes(text: str, encoding: str) -> bool:
    return text.encode(encoding, "ignore").decode(encoding) == text
