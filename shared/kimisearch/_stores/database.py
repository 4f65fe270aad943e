"""One SQLite file, which may be deleted, replaced or damaged while it is in use.

SQLite's locks end with their process, so one that is killed blocks nobody. There is no write-ahead log,
because its index is mapped into memory, and a copy over that file kills the process with SIGBUS.
"""

import atexit
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

T = TypeVar("T")

_LOCK_POLL = 0.002
_COPY_PAUSE = 2  # Seconds. A file that seems damaged and was written more recently may be half copied.
_PRIMARY_CODE = 0xFF  # The part of SQLite's extended result code that gives its kind.


class Database:
    def __init__(self, path: Path, schema: str, journal: Literal["delete", "memory"]) -> None:
        self._path, self._schema, self._journal = path, schema, journal
        self.lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._seemed_damaged = False
        _databases.append(self)

    def transact(
        self,
        work: Callable[[sqlite3.Connection], T],
        wait: float,
        *,
        writes: bool = True,
        close: bool = False,
    ) -> T:
        """Run the work as one transaction. Raise `BlockingIOError` if the file stays locked for `wait`."""
        give_up_at = time.monotonic() + wait
        while True:
            if self.lock.acquire(blocking=False):
                try:
                    return self._attempt(work, writes)
                except sqlite3.Error as error:
                    if getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE != sqlite3.SQLITE_BUSY:
                        self._recover(error)
                        raise
                finally:
                    if close:
                        self.close()
                    self.lock.release()
            if time.monotonic() >= give_up_at:
                raise BlockingIOError
            time.sleep(_LOCK_POLL)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _attempt(self, work: Callable[[sqlite3.Connection], T], writes: bool) -> T:
        if self._inode != self._inode_now():
            self.close()
        with self._connection or self._open() as connection:
            connection.execute("BEGIN EXCLUSIVE" if writes else "BEGIN")
            result = work(connection)
        self._seemed_damaged = self._seemed_damaged and not writes
        # An older release has the file open with a write-ahead log. The next opening tries again to end that.
        if connection.execute("PRAGMA journal_mode").fetchone()[0] != self._journal:
            self.close()
        return result

    def _inode_now(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except FileNotFoundError:
            return None

    def _open(self) -> sqlite3.Connection:
        if self._inode_now() is None:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self._path.touch(mode=0o600, exist_ok=False)
        self._inode = self._inode_now()
        connection = sqlite3.connect(self._path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            with suppress(sqlite3.OperationalError):  # This moves what a log holds into the file itself.
                connection.execute(f"PRAGMA journal_mode = {self._journal}")
            connection.executescript(f"PRAGMA synchronous = OFF; {self._schema}")
        except sqlite3.Error:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _recover(self, error: sqlite3.Error) -> None:
        """Start afresh if the file is damaged."""
        self.close()
        if type(error) is not sqlite3.DatabaseError:
            return
        if self._seemed_damaged or time.time() - self._path.stat().st_mtime > _COPY_PAUSE:
            for ending in ("", "-journal", "-wal", "-shm"):
                Path(f"{self._path}{ending}").unlink(missing_ok=True)
            self._seemed_damaged = False
        else:
            self._seemed_damaged = True


_databases: list[Database] = []
_closed_for_fork: list[Database] = []


def _close_and_hold() -> None:
    """An open database must not cross a fork: the child would believe that it held the parent's locks."""
    for database in list(_databases):
        database.lock.acquire()
        _closed_for_fork.append(database)
        database.close()


def _release() -> None:
    while _closed_for_fork:
        _closed_for_fork.pop().lock.release()


@atexit.register
def _close_all() -> None:
    _close_and_hold()
    _release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_and_hold, after_in_parent=_release, after_in_child=_release)
