"""One background event loop that does all I/O, so that sync and async calls share one code path.

Connections, queues and caches are touched on this loop alone. They need no locks, and outlive any
`asyncio.run` of the caller's.
"""

import asyncio
import atexit
import os
import queue
import threading
from _asyncio import Task  # After asyncio: imported first, it leaves Python 3.11's asyncio broken.
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial, wraps
from itertools import islice
from typing import Any, Generic, TypeVar

from kimisearch._exceptions import KimiSearchError, reworded
from kimisearch._http import greenlets

T = TypeVar("T")
_Job = Callable[[], None] | None
_Inbox = queue.SimpleQueue[_Job] | greenlets.Inbox[_Job]

_LONGEST_CLEAN_UP = 6  # Seconds for each thing that is done at exit.

_lock = threading.Lock()
_loop: "_Loop | None" = None
_inherited: list[object] = []
_waiting_thread: ContextVar[_Inbox | None] = ContextVar("kimisearch_waiting_thread", default=None)


def run(work: Coroutine[Any, Any, T]) -> T:
    """Wait for the work from any thread. Ctrl-C cancels it."""
    inbox = _new_inbox()
    submitted = _Submitted(work, inbox, partial(inbox.put, None))
    try:
        return _wait_for(submitted, inbox)
    finally:
        submitted.cancel()


def run_ahead(works: Iterable[Coroutine[Any, Any, T]], ahead: int) -> Generator[T, None, None]:
    """The outcome of each work in turn, with this many under way at a time."""
    inbox, works, under_way = _new_inbox(), iter(works), deque[_Submitted[T]]()
    try:
        while True:
            for work in islice(works, ahead - len(under_way)):
                under_way.append(_Submitted(work, inbox, partial(inbox.put, None)))
            if not under_way:
                return
            yield _wait_for(under_way[0], inbox)
            under_way.popleft()
    finally:
        for submitted in under_way:
            submitted.cancel()


async def arun(work: Coroutine[Any, Any, T]) -> T:
    """Wait for the work from any event loop. Cancellation reaches it."""
    ended = asyncio.Event()
    submitted = _Submitted(work, None, partial(_wake, asyncio.get_running_loop(), ended))
    try:
        await ended.wait()
    finally:
        submitted.cancel()
    return submitted.outcome()


class _Submitted(Generic[T]):
    """Work that another thread has handed to the loop.

    `asyncio.run_coroutine_threadsafe` does the same with a chain of futures and locks, which is slower and
    leaves the garbage collector some 30 more objects to follow for each call in flight.
    """

    def __init__(self, work: Coroutine[Any, Any, T], inbox: _Inbox | None, notify: Callable[[], None]):
        self.has_ended = False
        self._loop, self._notify = _started(), notify
        self._loop.call_soon_threadsafe(self._start, work, inbox)  # In a copy of the caller's context.

    def outcome(self) -> T:
        """An error is raised afresh, because error reporters show the locals of frames that held keys."""
        if isinstance(error := self._task.exception(), KimiSearchError):
            raise reworded(error, str(error))
        return self._task.result()

    def cancel(self) -> None:
        if not self.has_ended:
            self._loop.call_soon_threadsafe(lambda: self._task.cancel())

    def _start(self, work: Coroutine[Any, Any, T], inbox: _Inbox | None) -> None:
        _waiting_thread.set(inbox)
        self._task = self._loop.create_task(work)
        self._task.add_done_callback(self._end)

    def _end(self, task: asyncio.Task[T]) -> None:
        _mark_as_seen(task)
        self.has_ended = True
        self._notify()


def _new_inbox() -> _Inbox:
    return greenlets.Inbox() if greenlets.are_patched_in() else queue.SimpleQueue()


def _wait_for(submitted: _Submitted[T], inbox: _Inbox) -> T:
    """Meanwhile, do what `in_callers_place` sends."""
    while not submitted.has_ended:
        if job := inbox.get():
            job()
    return submitted.outcome()


def _wake(loop: asyncio.AbstractEventLoop, ended: asyncio.Event) -> None:
    with suppress(RuntimeError):  # The caller's loop has been closed.
        loop.call_soon_threadsafe(ended.set)


def _mark_as_seen(task: asyncio.Task[Any]) -> None:
    """Keep asyncio from logging the error of a task that nobody waits for."""
    if not task.cancelled():
        task.exception()


def caller_waits() -> bool:
    """Whether this work was started by `run`, whose thread is there to do things for it."""
    return _waiting_thread.get() is not None


def in_callers_place(work: Callable[[], T]) -> asyncio.Future[T]:
    """Start blocking work in the thread that waits in `run`, or else in a copy of the caller's context."""
    if (inbox := _waiting_thread.get()) is None:
        return asyncio.wrap_future(in_thread(partial(copy_context().run, work)))
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    inbox.put(partial(_settle, future, work))
    return asyncio.wrap_future(future)


def in_thread(work: Callable[[], T], *, daemon: bool = True) -> Future[T]:
    """Start blocking work. The process exits without waiting for it, unless `daemon` is false."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    if greenlets.are_patched_in() and (loop := _loop):
        # The work may be a greenlet in the loop's own thread, and Python 3.14 would not wake the loop for it.
        future.add_done_callback(lambda _: loop.call_soon_threadsafe(lambda: None))
    threading.Thread(target=_settle, args=(future, work), name="kimisearch-worker", daemon=daemon).start()
    return future


def in_real_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Start work that blocks where gevent cannot switch away from it, such as reading a pipe."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    waited_for = asyncio.wrap_future(future)
    greenlets.unpatched("_thread", "start_new_thread")(_settle, (future, work))
    return waited_for


def _settle(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)


def per_process(make: Callable[[], T]) -> Callable[[], T]:
    """Make one value that lives on the loop. A forked child has another loop, and so makes its own."""
    return wraps(make)(lambda: _started().once(make))


def in_background(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that nobody need wait for."""
    tasks = _started().tasks
    tasks.add(task := asyncio.create_task(work))
    task.add_done_callback(tasks.discard)
    task.add_done_callback(_mark_as_seen)
    return task


def call_soon(work: Callable[[], None]) -> None:
    """Have the loop do something, without waiting for it."""
    _started().call_soon_threadsafe(work)


def at_exit(clean_up: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run this on the loop as the process ends, if the loop was ever started."""

    @atexit.register
    def finish() -> None:
        if _loop is not None:
            with suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(clean_up(), _loop).result(_LONGEST_CLEAN_UP)


class _Executor(ThreadPoolExecutor):
    """The stock one would hold up exit for a stuck DNS lookup, and refuse work after the main thread."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return in_thread(partial(fn, *args, **kwargs))


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self.once: Callable[[Callable[[], Any]], Any] = cache(lambda make: make())
        self.tasks: set[asyncio.Task[Any]] = set()
        self.set_default_executor(_Executor())
        # nest_asyncio puts another class in place of asyncio.Task, which Python 3.14 cannot time out.
        self.set_task_factory(lambda loop, work, **options: Task(work, loop=loop, **options))


def _started() -> _Loop:
    global _loop
    if _loop is None:
        with _lock:
            _loop = _loop or _start()
    return _loop


def _start() -> _Loop:
    if greenlets.are_patched_in():
        return greenlets.start_in_a_real_thread(_Loop, _Loop.run_forever)
    loop = _Loop()
    threading.Thread(target=loop.run_forever, name="kimisearch", daemon=True).start()
    return loop


def _after_fork() -> None:
    """The child gets a loop of its own. Closing the parent's would close the parent's connections."""
    global _lock, _loop
    _inherited.append(_loop)
    _lock, _loop = threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
