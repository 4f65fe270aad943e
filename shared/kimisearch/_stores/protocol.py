"""What a place must offer for processes to share a pace and a cache, and what an answer is kept under."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from kimisearch._models import Page, SearchResponse

T = TypeVar("T")
Change = Callable[[bytes | None, float], tuple[bytes, T]]
"""From a record and the store's time, the new record and a result. It may be run again."""

TOKEN_SIZE = 32
"""The first bytes of a claim, which say whose it is."""
RECORD_TTL = 24 * 3600
Answer = TypeVar("Answer", SearchResponse, Page)


class Update(NamedTuple):
    """Change a small record in one step. It then lasts for `RECORD_TTL` seconds."""

    name: str
    change: Change[Any]


class Get(NamedTuple):
    """Gives the answer under each name, or None."""

    names: Sequence[str]


class Put(NamedTuple):
    """Keep an answer, for no less time than the one that it replaces had left."""

    name: str
    answer_at: Callable[[float], bytes]
    """The answer, from the store's time."""
    ttl: float
    most_bytes: int
    """Of all answers. Those that expire first make room."""


class Claim(NamedTuple):
    """Write each claim unless another token holds its name. Gives those that stood in the way."""

    claims: Mapping[str, bytes]
    ttl: float
    """With 0, the claims are released."""


Command = Get | Put | Claim


class Backend(Protocol):
    """`update` and `run` block, and take a batch, so that a thousand calls cost one round trip."""

    def now(self) -> float:
        """The store's time, which is known once it has answered."""

    def update(self, updates: Sequence[Update], *, may_wait: bool = True) -> list[Any]:
        """The result of each update, or `BlockingIOError` if that takes a wait and there may be none."""

    def run(self, commands: Sequence[Command]) -> list[Any]:
        """Carry out the commands in order, and return what each gives."""

    def close(self) -> None:
        """Close the connections that are not in use."""


@dataclass(frozen=True)
class Held(Generic[Answer]):
    """An answer, with the name and the size that it earned when it was paid for."""

    answer: Answer
    name: str
    size: int
    age: float = 0
    """The seconds since then, for one that a store had."""


@dataclass(frozen=True)
class Question(Generic[Answer]):
    kind: type[Answer]
    names: Sequence[str]
    """Its own name, and then those of any wider questions that answer it too."""
    size: int = 0
    """The number of results. An answer to a larger question will do."""
    is_continued: bool = False
    """Whether it asks for a later part of a page."""
    timeout: float | None = None
    """Seconds that the asker can wait, if not the client's timeout. Only equal questions share an error."""
    widest: int = 0
    """The size that its answer is believed to have, if the service is thought to ignore `size`."""
    lesser: str = ""
    """The name of a question that asked for less, whose answer will do if it `holds_enough`."""
    holds_enough: Callable[[Answer], bool] | None = field(default=None, compare=False)
    awaits_lesser: bool = False
    """Whether that is likely enough to wait for one in flight."""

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
