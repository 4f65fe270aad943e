"""What a place must offer for processes to share a pace and a cache there."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")
Change = Callable[[bytes | None, float], tuple[bytes, T]]
"""From a record and the store's time, the new record and a result. It may be run again."""

TOKEN_SIZE = 32  # The first bytes of a claim, which say whose it is.


class Update(NamedTuple):
    """Change a small record in one step."""

    name: str
    change: Change[Any]
    ttl: float


class Get(NamedTuple):
    """Gives the answer under each name, or None."""

    names: Sequence[str]


class Put(NamedTuple):
    """Keep an answer, for no less time than the one that it replaces had left."""

    name: str
    answer_at: Callable[[float], bytes]  # The answer, from the store's time.
    ttl: float
    most_bytes: int  # Of all answers. Those that expire first make room.


class Claim(NamedTuple):
    """Write each claim unless another token holds its name. Gives those that stood in the way."""

    claims: Mapping[str, bytes]
    ttl: float  # With 0, the claims are released.


Command = Get | Put | Claim


class Backend(Protocol):
    """`update` and `run` block, and take a batch, so that a thousand calls cost one round trip."""

    def now(self) -> float:
        """The store's time, which is known once it has answered."""

    def update_at_once(self, update: Update) -> Any:
        """The result of an update, or `BlockingIOError` if that would take a wait."""

    def update(self, updates: Sequence[Update]) -> list[Any]:
        """The result of each update."""

    def run(self, commands: Sequence[Command]) -> list[Any]:
        """Carry out the commands in order, and return what each gives."""
