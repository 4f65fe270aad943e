"""What a place must offer for processes to share a pace and a cache there."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")
Change = Callable[[bytes | None, float], tuple[bytes | None, T]]
"""From a record and the store's time, the new record (None deletes it) and a result. It may be run again."""


class Backend(Protocol):
    updates_quickly: bool
    """Whether `update` is faster than a hop to another thread."""

    def update(self, name: str, change: Change[T], ttl: float) -> T:
        """Change a small record in one step."""

    def get(self, names: Sequence[str]) -> list[bytes]:
        """The answers that are kept under any of these names."""

    def put(self, name: str, answer: bytes, ttl: float, most: int) -> None:
        """Keep an answer, and drop those that expire first until all take at most `most` bytes."""
