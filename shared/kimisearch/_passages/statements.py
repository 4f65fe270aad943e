"""Telling a sentence that was shown already from the same words said of something else."""

from collections.abc import Iterable
from enum import Enum, auto

from kimisearch._document.blocks import NAMES, Kind
from kimisearch._document.document import Document
from kimisearch._document.labels import COLONS

_COMPARED = 8  # Earlier uses of the same words. A manual may have thousands.


class Novelty(Enum):
    NEW = auto()
    """New words, or the same ones under another heading, term or label than before."""
    DOUBTFUL = auto()
    """The same words on another page, or after another sentence, with no name to tell them apart."""
    REPEAT = auto()


class Statements:
    """The sentences that are shown, from any page, with what governs each."""

    def __init__(self) -> None:
        self._places: dict[str, list[tuple[Document, int]]] = {}

    def add(self, page: Document, shown: Iterable[int]) -> None:
        for i in shown:
            if page.passages[i].kind is Kind.PROSE:
                self._places.setdefault(_words(page, i), []).append((page, i))

    def novelty(self, page: Document, i: int) -> Novelty:
        words = _words(page, i)
        if words not in self._places:
            return Novelty.NEW
        earlier = self._places[words][-_COMPARED:]
        governors = _governors(page, i)
        if words in governors or any(
            other is page and governors == _governors(page, j) for other, j in earlier
        ):
            return Novelty.REPEAT
        names, earlier_names = _names(page, i), [_names(*place) for place in earlier]
        if names and all(earlier_names) and names not in earlier_names:
            return Novelty.NEW
        return Novelty.DOUBTFUL


def _words(page: Document, i: int) -> str:
    return "".join(page.passages[i].text.split())


def _governors(page: Document, i: int) -> list[str]:
    return [_words(page, j) for j in page.passages[i].context]


def _names(page: Document, i: int) -> list[str]:
    names = [_words(page, j) for j in page.passages[i].context if page.passages[j].kind in NAMES]
    return [name for name in names if not name.endswith(COLONS)]
