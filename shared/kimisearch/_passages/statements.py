"""Telling a sentence that was shown already from the same words said of something else."""

from collections.abc import Iterable
from enum import Enum, auto

from kimisearch._document.blocks import COLONS
from kimisearch._document.outline import Kind, Outline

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
        self._places: dict[str, list[tuple[Outline, int]]] = {}

    def add(self, page: Outline, shown: Iterable[int]) -> None:
        for i in shown:
            if page.blocks[i].kind is Kind.PROSE:
                self._places.setdefault(_words(page, i), []).append((page, i))

    def novelty(self, page: Outline, i: int) -> Novelty:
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


def _words(page: Outline, i: int) -> str:
    return "".join(page.passages[i].split())


def _governors(page: Outline, i: int) -> list[str]:
    return [_words(page, j) for j in page.blocks[i].context]


def _names(page: Outline, i: int) -> list[str]:
    names = [_words(page, j) for j in page.blocks[i].context if page.blocks[j].kind is Kind.NAME]
    return [name for name in names if not name.endswith(COLONS)]
