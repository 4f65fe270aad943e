"""The terms of a query, in any script, and the passages that hold each."""

import math
import re
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import accumulate

from kimisearch._text import normalized

# Time grows with terms times passages. Past this many, more terms add little.
_MAX_TERMS = 64
# A word matches any that starts with its stem: the word less an English ending, and at most this long.
# So "signed" finds "signing", and "столица" finds "столицей", with no dictionary for either language.
_PREFIX_LENGTH = 5
_LONE_HAN = 0.4  # What a single Han character weighs beside a word or a pair.
ENDING = re.compile(r"(?<=...)(?:(?<=(.))\1)?(?:ing|ed)$|(?<=...)(?:ies|y|(?<!s)s)$|(?<=....)es?$")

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
# These two turn UTF-8 into ASCII words in lower case: Latin accents vanish, and all else becomes a space.
_ASCII_WORDS = bytes(b if b < 128 and (chr(b).isalnum() or not b) else 32 for b in range(256)).lower()
_ACCENT_BYTES = bytes([*range(0x80, 0xC0), 0xCC, 0xCD])

# Common words weigh little anyway, but skipping them saves time. Question words are rare in pages,
# so they would weigh a lot and mean nothing.
_STOP_WORDS = re.compile(
    "a|an|and|are|as|at|be|by|can|did|do|does|for|from|has|have|how|in|is|it|its|many|much|of|on|or|s"
    "|that|the|this|to|was|were|what|when|where|which|who|whom|whose|why|with"
)
_QUESTION_WORDS = re.compile("[为為]?[什甚][么麼]|怎[么麼][样樣]?|如何|多少|哪一?[个個些里裡]?|[谁誰吗嗎]")


def _fold(text: str) -> str:
    return _ACCENTS.sub("", normalized("NFKD", text)).casefold()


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


def word_count(text: str) -> int:
    """Each letter of an unspaced script counts as a word, and a number does not."""
    return sum(len(run) if run else not word.isdigit() for run, word in _WORD.findall(text))


class Query:
    def __init__(self, text: str) -> None:
        self.text = text
        self._words = query_words(text)
        stems = [_term(word) for word in self._words]
        # One Han character is often a word, and survives a rewording that breaks the pair.
        self.terms = list(dict.fromkeys([*stems, *_HAN.findall("".join(stems))]))[:_MAX_TERMS]
        """The strings to look for. A space in one stands for the edge of a word."""
        self.weights = [1 if term in stems else _LONE_HAN for term in self.terms]

    def rarity(self, counts: Iterable[int], total: float) -> list[float]:
        """Each term's inverse frequency among `total` texts, or 0 for one that they lack."""
        return [w * math.log(1 + total / n) if n else 0 for w, n in zip(self.weights, counts, strict=True)]

    def exact_shares(self, passages: list[str]) -> list[float]:
        """For each passage, the part of the query's words that it holds in the same form."""
        shares = [0.0] * len(passages)
        forms = [f" {word} " if word.isascii() else _fold(word) for word in self._words]
        for places in occurrences(forms, passages):
            for i in set(places):
                shares[i] += 1 / len(forms)
        return shares


def _term(word: str) -> str:
    if not word.isascii():
        return _fold(_ARABIC_ARTICLE.sub("", word)[:_PREFIX_LENGTH])
    if len(word) < 3 or word.isdigit():
        return f" {word} "
    if not word.isalpha():  # An identifier such as "sha256" is not inflected.
        return f" {word}"
    return f" {ENDING.sub('', word)[:_PREFIX_LENGTH]}"


def occurrences(wanted: list[str], passages: list[str]) -> list[list[int]]:
    """For each term, the index of the passage that holds each occurrence.

    Looking for a few substrings is several times faster than splitting every passage into words.
    """
    texts = [text if text.isascii() else normalized("NFKD", text) for text in passages]
    joined = " " + " \0 ".join(texts) + " "
    spaced = joined.replace("ß", "ss").encode().translate(_ASCII_WORDS, _ACCENT_BYTES).decode()
    folded = "" if all(map(str.isascii, wanted)) else _ACCENTS.sub("", joined).casefold()
    found = _places([term for term in wanted if term.isascii()], spaced)
    found |= _places([term for term in wanted if not term.isascii()], folded)
    return [found[term] for term in wanted]


def _places(terms: list[str], joined: str) -> dict[str, list[int]]:
    ends = list(accumulate(len(passage) + 1 for passage in joined.split("\0")))
    # A pattern starts at the first letter, which is much faster to find than the space before it.
    hits = {term: re.finditer(f"{re.escape(term.lstrip())}(?<={re.escape(term)})", joined) for term in terms}
    return {term: [bisect(ends, hit.start()) for hit in found] for term, found in hits.items()}
