"""One background event loop that does all I/O, so that sync and async calls share one code path.

Connections, queues and caches are touched on this loop alone. They need no locks, and outlive any
`asyncio.run` of the caller's.
"""

import asyncio
import atexit
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_inherited: list[object] = []


def run(work: Coroutine[Any, Any, T]) -> T:
    """Wait for the work from any thread. Ctrl-C cancels it."""
    future = asyncio.run_coroutine_threadsafe(work, _started())
    try:
        return future.result()
    finally:
        future.cancel()


async def arun(work: Coroutine[Any, Any, T]) -> T:
    """Wait for the work from any event loop. Cancellation reaches it."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _started()))


def in_thread(work: Callable[[], T], *, daemon: bool = True) -> Future[T]:
    """Start blocking work. The process exits without waiting for it, unless `daemon` is false."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def finish() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=finish, name="kimisearch-worker", daemon=daemon).start()
    return future


def at_exit(clean_up: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run this on the loop as the process ends, if the loop was ever started."""

    @atexit.register
    def finish() -> None:
        if _loop is not None:
            with suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(clean_up(), _loop).result(timeout=1)


class _Executor(ThreadPoolExecutor):
    """The stock one would hold up exit for a stuck DNS lookup, and refuse work after the main thread."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return in_thread(lambda: fn(*args, **kwargs))


def _started() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.SelectorEventLoop()
            _loop.set_default_executor(_Executor())
            threading.Thread(target=_loop.run_forever, name="kimisearch", daemon=True).start()
        return _loop


def _after_fork() -> None:
    """The child gets a loop of its own. Closing the parent's would close the parent's connections."""
    global _lock, _loop
    _inherited.append(_loop)
    _lock, _loop = threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
