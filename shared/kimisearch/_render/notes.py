"""The notes of an observation, such as what a query asks for and the pages lack, and where they stand."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from kimisearch._document.inline import IDENTIFIER, QUALIFIER, as_text
from kimisearch._text import folded, for_a_note

NOT_SHOWN, NOT_READ = "Sections that were not shown:", "Promising pages that were not read:"
"""They begin the notes in which a crawl says where to read on."""

_PHRASE = re.compile(r'(?<![\w-])"([^"\n]++)"|“([^“”\n]++)”|「([^「」\n]++)」')
# A name in backticks, or a query that is one word with capitals inside it.
_MARKED_NAME = re.compile(r"(?<=`)[A-Za-z_]\w*+(?=(?:\(\))?`)|\A[A-Z][a-z]++[A-Z]\w++\Z", re.ASCII)
_DOMAIN_OR_FILE = re.compile(r"(?i).*\.(?:com|org|net|edu|gov|io|cn|js)")
_MOST_NAMED, _LONGEST_NAME = 3, 50
_MOST_LOOKED_FOR = 8
# CJK, Cyrillic, Greek, Arabic, Hebrew, Thai and Indic. Names and terms are in Latin letters in any language.
_SCRIPTS = (
    *("[\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]", "[\u0400-\u04ff]", "[\u0370-\u03ff]"),
    *("[\u0600-\u06ff]", "[\u05d0-\u05ea]", "[\u0e01-\u0e5b]", "[\u0900-\u0dff]"),
)
_SAMPLE = 3200  # Characters from all over a page that tell its script.
_A_TRACE = 0.005  # A page with a smaller share of its characters in some script is not written in it.


class Position(Enum):
    BEFORE = auto()
    """It changes how to read the results."""
    AFTER = auto()
    INSTEAD = auto()
    """It says why there are none."""


class Note(NamedTuple):
    text: str
    """An empty one is left out."""
    position: Position = Position.AFTER


def written(notes: Iterable[Note], *positions: Position) -> str:
    """On one line, all the notes or those at these positions."""
    return " ".join([text for text, at in notes if text and (not positions or at in positions)])


def absent_names(query: str, texts: Sequence[str]) -> list[str]:
    """The identifiers and the quoted phrases of a query that none of the texts holds."""
    phrases = ["".join(groups) for groups in _PHRASE.findall(query)][:_MOST_LOOKED_FOR]
    rest = _PHRASE.sub(" ", query)
    names = dict.fromkeys([*IDENTIFIER.findall(rest), *_MARKED_NAME.findall(rest)])
    absent = [
        name
        for name in list(names)[:_MOST_LOOKED_FOR]
        if not _DOMAIN_OR_FILE.fullmatch(name) and not any(_has_name(text, name) for text in texts)
    ]
    return absent + [phrase for phrase in phrases if not any(_has_phrase(text, phrase) for text in texts)]


def _has_name(text: str, name: str) -> bool:
    """A page may escape a name, set a part of it in bold, or define it under the name that qualifies it."""
    if _has_word(text, name):
        return True
    text = text.replace("\\", "").replace("*", "").replace("`", "").lower()
    if name.startswith("--") and "[no-]" in text:
        text = f"{text.replace('[no-]', '')} {text.replace('[no-]', 'no-')}"
    return all(_has_word(text, part) for part in QUALIFIER.split(name.lower()))


def _has_word(text: str, word: str) -> bool:
    literal = re.escape(word)
    return bool(re.search(rf"{literal}(?<![A-Za-z0-9_]{literal})(?!_?[A-Za-z0-9])", text))


def _has_phrase(text: str, phrase: str) -> bool:
    return phrase in text or folded(phrase) in folded(as_text(text))


def absence_note(absent: Sequence[str], where: str) -> str:
    """`where` finishes the sentence, as "on this page" does."""
    if not absent:
        return ""
    names = [f'"{for_a_note(name, _LONGEST_NAME)}"' for name in absent[:_MOST_NAMED]]
    return f"[{', '.join(names)} {'is' if len(names) == 1 else 'are'} not {where}.]"


def language_note(query: str, texts: Sequence[str]) -> str:
    """A note if the pages are not written in the query's script, so that its words cannot match."""
    script = next((one for one in _SCRIPTS if len(re.findall(one, query)) > 1), None)
    if not script or not any(texts):
        return ""
    samples = (text[:: len(text) // _SAMPLE + 1] for text in texts)
    if any(len(re.findall(script, sample)) > _A_TRACE * len(sample) for sample in samples):
        return ""
    whose = "this page's" if len(texts) == 1 else "these pages'"
    return f"[Passages are matched by their words, so ask again in {whose} language.]"
