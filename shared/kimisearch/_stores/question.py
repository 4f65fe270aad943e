"""What an answer is kept under, in memory and in a store."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from kimisearch._models import Page, SearchResponse

Answer = TypeVar("Answer", SearchResponse, Page)


@dataclass(frozen=True)
class Question(Generic[Answer]):
    kind: type[Answer]
    names: Sequence[str]
    """Its own name, and then those of any wider questions that answer it too."""
    size: int = 0
    """The number of results. An answer to a larger question will do."""
    is_continued: bool = False
    """Whether it asks for a later part of a page."""
    patience: float | None = None
    """Seconds that the asker can wait, if not its timeout. Only equal questions share an error."""

    @property
    def places(self) -> list[str]:
        """Each name under which an answer may be."""
        return [*self.names, self.place(size_there=self.size + 1)]

    def place(self, size_there: int) -> str:
        """The name for a new answer. It leaves a larger one alone, which may be new enough for others."""
        return f"{self.names[0]}:smaller" if size_there > self.size else self.names[0]
