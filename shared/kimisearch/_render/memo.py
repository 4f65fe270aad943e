"""A cache of integer arrays that is bounded in bytes, and that slows down gradually when it is too small."""

import random
import threading
from array import array
from collections.abc import Iterable, Sequence

_ITEM_SIZE, _ENTRY_SIZE = 8, 200  # Bytes for an integer, and for the array, its key and their places.


class Memo:
    """It evicts at random.

    Its callers read the same entries in the same order, again and again. If those were one too many,
    evicting the least recently used would miss every time.
    """

    def __init__(self, max_bytes: int) -> None:
        self._room = max_bytes
        self._values: dict[int, Sequence[int]] = {}
        self._keys: list[int] = []
        self._random = random.Random()
        self._lock = threading.Lock()

    def get(self, key: int) -> Sequence[int] | None:
        return self._values.get(key)

    def put(self, key: int, numbers: Iterable[int]) -> Sequence[int]:
        """Keep the numbers, and return them."""
        value = array("q", numbers)
        # Nobody waits for the lock, so a process that was forked while it was held does not hang.
        if self._lock.acquire(blocking=False):
            try:
                self._add(key, value)
            finally:
                self._lock.release()
        return value

    def _add(self, key: int, value: Sequence[int]) -> None:
        if key in self._values:
            return
        self._values[key] = value
        self._keys.append(key)
        self._room -= _size(value)
        while self._room < 0:
            i = self._random.randrange(len(self._keys))
            self._keys[i], self._keys[-1] = self._keys[-1], self._keys[i]
            self._room += _size(self._values.pop(self._keys.pop()))


def _size(value: Sequence[int]) -> int:
    return _ENTRY_SIZE + _ITEM_SIZE * len(value)
