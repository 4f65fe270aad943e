"""One background event loop that does all I/O, so that sync and async calls share one code path.

Connections, queues and caches are touched on this loop alone. They need no locks, and outlive any
`asyncio.run` of the caller's.
"""

import _asyncio
import asyncio
import atexit
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from itertools import islice
from typing import Any, TypeVar

from kimisearch._exceptions import KimiSearchError, reworded
from kimisearch._http import greenlets

T = TypeVar("T")
_Job = Callable[[], None] | None
_Inbox = queue.SimpleQueue[_Job] | greenlets.Inbox[_Job]

_lock = threading.Lock()
_loop: "_Loop | None" = None
_inherited: list[object] = []
_waiting_thread: ContextVar[_Inbox | None] = ContextVar("kimisearch_waiting_thread", default=None)


def run(work: Coroutine[Any, Any, T]) -> T:
    """Wait for the work from any thread. Ctrl-C cancels it."""
    (outcome,) = run_ahead([work], 1)
    return outcome


def run_ahead(works: Iterable[Coroutine[Any, Any, T]], ahead: int) -> Generator[T, None, None]:
    """The outcome of each work in turn, with this many under way at a time."""
    inbox: _Inbox = greenlets.Inbox() if greenlets.are_patched_in() else queue.SimpleQueue()
    works, started = iter(works), deque[Future[T]]()
    try:
        while True:
            for work in islice(works, ahead - len(started)):
                started.append(_submit(work, inbox))
                started[-1].add_done_callback(lambda _: inbox.put(None))
            if not started:
                return
            while not started[0].done():
                if job := inbox.get():
                    job()
            yield _outcome(started.popleft())
    finally:
        for future in started:
            future.cancel()


async def arun(work: Coroutine[Any, Any, T]) -> T:
    """Wait for the work from any event loop. Cancellation reaches it."""
    future = _submit(work, None)
    with suppress(KimiSearchError):
        return await asyncio.wrap_future(future)
    return _outcome(future)


def _submit(work: Coroutine[Any, Any, T], inbox: _Inbox | None) -> Future[T]:
    token = _waiting_thread.set(inbox)  # The work runs in a copy of this context.
    try:
        return asyncio.run_coroutine_threadsafe(work, _started())
    finally:
        _waiting_thread.reset(token)


def _outcome(future: Future[T]) -> T:
    """An error is raised afresh, because error reporters show the locals of frames that held keys."""
    if isinstance(error := future.exception(), KimiSearchError):
        raise reworded(error, str(error))
    return future.result()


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

    @wraps(make)
    def get() -> T:
        values = _started().values
        if make not in values:
            values[make] = make()
        value: T = values[make]
        return value

    return get


def in_background(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that nobody need wait for."""
    tasks = _started().tasks
    tasks.add(task := asyncio.create_task(work))
    task.add_done_callback(tasks.discard)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    return task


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
        return in_thread(partial(fn, *args, **kwargs))


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self.values: dict[object, Any] = {}
        self.tasks: set[asyncio.Task[Any]] = set()
        self.set_default_executor(_Executor())
        # nest_asyncio puts another class in place of asyncio.Task, which Python 3.14 cannot time out.
        self.set_task_factory(lambda loop, work, **options: _asyncio.Task(work, loop=loop, **options))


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
