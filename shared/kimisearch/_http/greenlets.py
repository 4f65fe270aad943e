"""Living in a program that gevent has patched, where a thread is only a greenlet.

An event loop in a greenlet would count as running in every other one, and Django would then refuse all
queries. So our loop gets a real thread, and greenlets wait for it without blocking each other.
"""

import os
import sys
from collections import deque
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType, SimpleNamespace
from typing import Any, Generic, TypeVar

T = TypeVar("T")


def are_patched_in() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return bool(monkey and monkey.is_module_patched("threading"))


def unpatched(module: str, name: str) -> Any:
    """Something of the standard library's, as it is without gevent."""
    monkey = sys.modules.get("gevent.monkey")
    return monkey.get_original(module, name) if monkey else getattr(import_module(module), name)


@cache
def stock_subprocess() -> ModuleType:
    """gevent's `subprocess` works only in the main thread, and breaks the stock one. This is a fresh copy."""
    if "gevent.monkey" not in sys.modules or not (spec := find_spec("subprocess")) or not spec.loader:
        return import_module("subprocess")
    spec.loader.exec_module(copy := module_from_spec(spec))
    # gevent puts off the closing of a pipe, which Popen would wait for without end.
    vars(copy)["os"] = SimpleNamespace(
        **vars(os) | {name: unpatched("os", name) for name in ("close", "waitpid")}
    )
    return copy


def start_in_a_real_thread(make: Callable[[], T], serve: Callable[[T], None]) -> T:
    """Make something in a new thread, since a patched selector belongs to its thread, and serve it there."""
    made: list[T] = []
    (ready := unpatched("_thread", "allocate_lock")()).acquire()

    def work() -> None:
        try:
            made.append(make())
        finally:
            ready.release()
        serve(made[0])

    unpatched("_thread", "start_new_thread")(work, ())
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
