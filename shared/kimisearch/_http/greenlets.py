"""Living in a program that gevent has patched, where a thread is only a greenlet.

An event loop in a greenlet would count as running in every other one, and Django would then refuse all
queries. So our loop gets a real thread, and greenlets wait for it without blocking each other.
"""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, Generic, TypeVar

T = TypeVar("T")


def are_patched_in() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return bool(monkey and monkey.is_module_patched("threading"))


def unpatched(module: str, name: str) -> Any:
    """Something of the standard library's, as it is without gevent."""
    monkey = sys.modules.get("gevent.monkey")
    return monkey.get_original(module, name) if monkey else getattr(import_module(module), name)


class Process:
    """A child with piped input and output, as much of `subprocess.Popen` as a worker needs.

    On POSIX, gevent's `Popen` works only in the main thread, and its patches break the stock one.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        (child_reads, we_write), (we_read, child_writes) = os.pipe(), os.pipe()
        self.stdin, self.stdout = open(we_write, "wb"), open(we_read, "rb")  # noqa: SIM115
        self._has_ended = False
        actions = [
            (os.POSIX_SPAWN_DUP2, child_reads, 0),
            (os.POSIX_SPAWN_DUP2, child_writes, 1),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
            *((os.POSIX_SPAWN_CLOSE, descriptor) for descriptor in _inheritable_descriptors()),
        ]
        try:
            spawn = unpatched("os", "posix_spawn")
            self.pid: int = spawn(command[0], command, environment, file_actions=actions, setpgroup=0)
        except OSError:
            self.stdin.close()
            self.stdout.close()
            raise
        finally:
            for descriptor in (child_reads, child_writes):
                unpatched("os", "close")(descriptor)

    def poll(self) -> int | None:
        """None while it runs. The exit status is not kept."""
        self._reap(os.WNOHANG)
        return 0 if self._has_ended else None

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)

    def wait(self) -> None:
        self._reap(0)

    def _reap(self, options: int) -> None:
        try:
            self._has_ended = self._has_ended or unpatched("os", "waitpid")(self.pid, options)[0] != 0
        except ChildProcessError:  # gevent's own loop has reaped it.
            self._has_ended = True


def _inheritable_descriptors() -> Iterator[int]:
    """Those beyond the standard three that a child would get, such as a server's listening socket."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):  # It was the listing's own.
            if descriptor > 2 and os.get_inheritable(descriptor):
                yield descriptor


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
