"""The terms of a query, in any script, and the passages that hold each."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, groupby, repeat

# Time grows with terms times passages. Past this many, more terms add little.
_MAX_TERMS = 64
# A word matches any that starts with its stem: the word less an English ending, and at most this long.
# So "signed" finds "signing", and "столица" finds "столицей", with no dictionary for either language.
_PREFIX_LENGTH = 5
_LONE_HAN = 0.4  # What a single Han character weighs beside a word or a pair.
_ENDING = re.compile(r"(?<=...)(?:(?<=(.))\1)?(?:ing|ed)$|(?<=...)(?:ies|y|(?<!s)s)$|(?<=....)es?$")
_FOLDED_AT_ONCE = 400  # Characters. Normalising a run of accents takes quadratic time.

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
_ASCII_AS_SPACES = bytes(32 if 0 < byte < 128 else byte for byte in range(256))
_MOSTLY_ASCII = 2  # Bytes a character, at most.
_ASCII_STEM = re.compile(" [a-z0-9]+ ?")

# Common words weigh little anyway, but skipping them saves time. Question words are rare in pages,
# so they would weigh a lot and mean nothing.
_STOP_WORDS = re.compile(
    "a|an|and|are|as|at|be|by|can|did|do|does|for|from|has|have|how|in|is|it|its|many|much|of|on|or|s"
    "|that|the|this|to|was|were|what|when|where|which|who|whom|whose|why|with"
)
_QUESTION_WORDS = re.compile("[为為]?[什甚][么麼]|怎[么麼][样樣]?|如何|多少|哪一?[个個些里裡]?|[谁誰吗嗎]")


def _decomposed(text: str) -> str:
    """The text with each accent apart from its letter."""
    if len(text) <= _FOLDED_AT_ONCE:
        return unicodedata.normalize("NFKD", text)
    starts = range(0, len(text), _FOLDED_AT_ONCE)
    return "".join([unicodedata.normalize("NFKD", text[i : i + _FOLDED_AT_ONCE]) for i in starts])


def _fold(text: str) -> str:
    return _ACCENTS.sub("", _decomposed(text)).casefold()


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
    count = 0
    for run, word in _WORD.findall(text):
        if run:
            count += len(run)
        elif not word.isdigit():
            count += 1
    return count


class Query:
    def __init__(self, text: str) -> None:
        self.text = text
        self._words = query_words(text)
        stems = [_term(word) for word in self._words]
        # One Han character is often a word, and survives a rewording that breaks the pair.
        self.terms = list(dict.fromkeys([*stems, *_HAN.findall("".join(stems))]))[:_MAX_TERMS]
        """The strings to look for. A space in one stands for the edge of a word."""
        self.weights = [1 if term in stems else _LONE_HAN for term in self.terms]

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
    return f" {_ENDING.sub('', word)[:_PREFIX_LENGTH]}"


def occurrences(wanted: list[str], passages: list[str]) -> list[list[int]]:
    """For each term, the index of the passage that holds each occurrence.

    Looking for a few substrings is several times faster than splitting every passage into words.
    """
    joined = " \0 ".join(["", *(text if text.isascii() else _decomposed(text) for text in passages), ""])[2:]
    encoded = joined.replace("ß", "ss").encode()
    spaced = encoded.translate(_ASCII_WORDS, _ACCENT_BYTES).decode()
    stems, foreign, mixed = _by_script(tuple(wanted))
    found = _stem_places(stems, spaced)
    if foreign:
        letters = _without_ascii(encoded) if len(encoded) < _MOSTLY_ASCII * len(joined) else joined
        runs = _runs_of_their_letters(tuple(foreign)).findall(_ACCENTS.sub("", letters).casefold())
        found |= _places(foreign, " ".join(runs))
    if mixed:
        found |= _places(mixed, _ACCENTS.sub("", joined).casefold())
    return [found[term] if term in found else _places([term], spaced)[term] for term in wanted]


@lru_cache(maxsize=16)  # Every page of a search is asked for the same terms.
def _by_script(terms: tuple[str, ...]) -> tuple[tuple[str, ...], list[str], list[str]]:
    """The ASCII words and stems, the terms with no ASCII in them, and those with some."""
    stems = tuple(sorted(set(filter(_ASCII_STEM.fullmatch, terms))))
    foreign = [term for term in terms if term and not min(term).isascii()]
    return stems, foreign, [term for term in terms if not term.isascii() and term not in foreign]


def _without_ascii(encoded: bytes) -> str:
    """The text with one space for each run of ASCII. Little is left of an English page."""
    return b" ".join(encoded.translate(_ASCII_AS_SPACES).split()).decode()


@lru_cache(maxsize=16)
def _runs_of_their_letters(terms: tuple[str, ...]) -> re.Pattern[str]:
    """It finds the separators, and the little of a text in which these terms could occur."""
    letters = "".join(sorted(set("".join(terms))))
    lone = "".join(term for term in terms if len(term) == 1)
    return re.compile(f"[{letters}\0](?:[{letters}]++|(?<=[{lone}\0]))")


def _places(terms: list[str], text: str) -> dict[str, list[int]]:
    """The separators before an occurrence add up to the index of its passage."""
    return {term: list(accumulate(map(str.count, text.split(term)[:-1], repeat("\0")))) for term in terms}


def _stem_places(stems: tuple[str, ...], spaced: str) -> dict[str, list[int]]:
    """Like `_places`, in one pass for all the stems."""
    found: dict[str, list[int]] = {stem: [] for stem in stems}
    if not stems:
        return found
    hits = _words_starting_with(stems).findall(spaced)
    lists_of = {word: [found[stem] for stem in filter(f"{word} ".startswith, stems)] for word in set(hits)}
    passage = 0
    for word in hits:
        if word == " \0":
            passage += 1
        else:
            for places in lists_of[word]:
                places.append(passage)
    return found


@lru_cache(maxsize=16)
def _words_starting_with(stems: tuple[str, ...]) -> re.Pattern[str]:
    """It finds the separators too. The stems are sorted, so that most words fail at their first letter."""
    branches = []
    for letter, group in groupby(stems, key=lambda stem: stem[1]):
        endings = (stem[2:].replace(" ", "(?= )") for stem in group)
        branches.append(f"{letter}(?:{'|'.join(endings)})")
    return re.compile(f" (?:{'|'.join(branches)}|\0)[^ ]*+")
