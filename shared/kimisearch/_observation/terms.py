"""The terms of a query, in any script, and the passages that hold each."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate, repeat

# Time grows with terms times passages. Past this many, more terms add little.
_MAX_TERMS = 64
# Five letters stand in for a stem: "signed", "signing" and "signature" need no dictionary.
_STEM = 5

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark off bare words.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out their vowel signs.
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_HAN = re.compile("[\u3400-\u9fff]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
_ARABIC_ARTICLE = re.compile("^[وفبك]?ال(?=...)")
_ASCII_WORDS = bytes(byte if chr(byte).isalnum() or not byte else 32 for byte in range(256)).lower()

# Common words weigh little anyway, but skipping them saves time. Question words are rare in pages,
# so they would weigh a lot and mean nothing.
_STOP_WORDS = re.compile(
    "a|an|and|are|as|at|be|by|can|did|do|does|for|from|has|have|how|in|is|it|its|many|much|of|on|or|s"
    "|that|the|this|to|was|were|what|when|where|which|who|whom|whose|why|with"
)
_QUESTION_WORDS = re.compile("[为為]?[什甚][么麼]|怎[么麼][样樣]?|如何|多少|哪一?[个個些里裡]?|[谁誰吗嗎]")


def _fold(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def words(text: str) -> Iterator[str]:
    """The words of a text without case or accents. Unspaced scripts give overlapping pairs of letters."""
    for run, word in _WORD.findall(unicodedata.normalize("NFC", _fold(text))):
        if word:
            yield word
        else:
            yield from (run[i : i + 2] for i in range(max(len(run) - 1, 1)))


def query_words(query: str) -> list[str]:
    """The distinct words of a query that say what it is about."""
    found = list(dict.fromkeys(words(_QUESTION_WORDS.sub(" ", query))))
    return ([word for word in found if not _STOP_WORDS.fullmatch(word)] or found)[:_MAX_TERMS]


def terms(query: str) -> list[str]:
    """The strings to look for. A space in one stands for the edge of a word."""
    found = [_term(word) for word in query_words(query)]
    # One Han character is often a word, and survives a rewording that breaks the pair.
    return list(dict.fromkeys([*found, *_HAN.findall("".join(found))]))[:_MAX_TERMS]


def _term(word: str) -> str:
    if not word.isascii():
        return _fold(_ARABIC_ARTICLE.sub("", word)[:_STEM])
    if len(word) < 3 or word.isdigit():
        return f" {word} "
    if not word.isalpha():  # An identifier such as "sha256" is not inflected.
        return f" {word}"
    return f" {word[:_STEM]}" if len(word) < 4 else f" {word.removesuffix('s')[:_STEM]}"


def occurrences(wanted: list[str], passages: list[str]) -> list[list[int]]:
    """For each term, the indexes of the passages that hold it.

    Looking for a few substrings is several times faster than splitting every passage into words.
    """
    folded = " \0 ".join([passage if passage.isascii() else _fold(passage) for passage in passages])
    spaced = f" {folded} ".encode("ascii", "replace").translate(_ASCII_WORDS).decode()
    found = []
    for term in wanted:  # The separators before an occurrence add up to the index of its passage.
        before = (spaced if term.isascii() else folded).split(term)[:-1]
        found.append(list(dict.fromkeys(accumulate(map(str.count, before, repeat("\0"))))))
    return found
