"""What an answer is kept under, in memory and in a store."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from kimisearch._models import Page, SearchResponse

Answer = TypeVar("Answer", SearchResponse, Page)


@dataclass(frozen=True)
class Held(Generic[Answer]):
    """An answer, with the name and the size that it earned when it was paid for."""

    answer: Answer
    name: str
    size: int
    age: float = 0  # The seconds since then, for one that a store had.


@dataclass(frozen=True)
class Question(Generic[Answer]):
    kind: type[Answer]
    names: Sequence[str]  # Its own name, and then those of any wider questions that answer it too.
    size: int = 0  # The number of results. An answer to a larger question will do.
    is_continued: bool = False  # Whether it asks for a later part of a page.
    timeout: float | None = None
    """Seconds that the asker can wait, if not the client's timeout. Only equal questions share an error."""
    widest: int = 0
    """The size that its answer is believed to have, if the service is thought to ignore `size`."""
    lesser: str = ""  # The name of a question that asked for less, whose answer will do if it `holds_enough`.
    holds_enough: Callable[[Answer], bool] | None = field(default=None, compare=False)
    awaits_lesser: bool = False  # Whether that is likely enough to wait for one in flight.

    @property
    def places(self) -> dict[str, str]:
        """Each place where an answer may be, and the name of the answers there."""
        names = [*self.names, self.lesser] if self.lesser else self.names
        return {place: name for name in names for place in (name, _beside(name))}

    def is_answered_by(self, held: Held[Answer]) -> bool:
        if held.size < self.size:
            return False
        return held.name in self.names or bool(self.holds_enough and self.holds_enough(held.answer))

    def paid(self, answer: Answer) -> Held[Answer]:
        """A new answer. With just as many results as were asked for, it may have been cut at that number."""
        may_be_cut = len(getattr(answer, "results", ())) == self.size
        return Held(answer, self.names[0], self.size if may_be_cut else max(self.size, self.widest))


def place_for(held: Held[Answer], size_there: int) -> str:
    """Where to keep an answer. It leaves a larger one alone, which may be new enough for others."""
    return _beside(held.name) if size_there > held.size else held.name


def _beside(name: str) -> str:
    return f"{name}:smaller"
