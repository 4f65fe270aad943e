"""What an observation says of itself, in sentences between square brackets."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple


class Position(Enum):
    BEFORE = auto()  # It changes how to read the results.
    AFTER = auto()
    INSTEAD = auto()  # It says why there are none.


class Note(NamedTuple):
    text: str  # An empty one is left out.
    position: Position = Position.AFTER


def written(notes: Iterable[Note], *positions: Position) -> str:
    """On one line, all the notes or those at these positions."""
    return " ".join([text for text, at in notes if text and (not positions or at in positions)])
