"""Living in a program that gevent has patched, where a thread is only a greenlet.

An event loop in a greenlet would count as running in every other one, and Django would then refuse all
queries. So our loop gets a real thread, and greenlets wait for it without blocking each other.
"""

import sys
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


def are_patched_in() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return bool(monkey and monkey.is_module_patched("threading"))


def start_in_a_real_thread(make: Callable[[], T], serve: Callable[[T], None]) -> T:
    """Make something in a new thread, since a patched selector belongs to its thread, and serve it there."""
    start, new_lock = sys.modules["gevent.monkey"].get_original(
        "_thread", ["start_new_thread", "allocate_lock"]
    )
    made: list[T] = []
    (ready := new_lock()).acquire()

    def work() -> None:
        try:
            made.append(make())
        finally:
            ready.release()
        serve(made[0])

    start(work, ())
    ready.acquire()
    return made[0]


class Inbox(Generic[T]):
    """A queue from a real thread to the greenlet that made it."""

    def __init__(self) -> None:
        self._items: deque[T] = deque()
        self._arrived: Any = sys.modules["gevent.event"].Event()
        self._bell: Any = sys.modules["gevent"].get_hub().loop.async_()

    def put(self, item: T) -> None:
        self._items.append(item)
        self._bell.send()

    def get(self) -> T:
        self._bell.start(self._arrived.set)
        try:
            while not self._items:
                self._arrived.wait()
                self._arrived.clear()
        finally:
            self._bell.stop()
        return self._items.popleft()
