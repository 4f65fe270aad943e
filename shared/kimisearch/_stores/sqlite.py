"""A store in a folder. SQLite's locks end with their process, so one that is killed blocks nobody."""

import atexit
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from kimisearch._stores.protocol import Change

T = TypeVar("T")

# Seconds to wait for another process's lock. Records are changed on the loop, and take microseconds.
_RECORDS_WAIT, _ANSWERS_WAIT = 0.5, 5
_SCHEMA = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, expires REAL, size INTEGER, value BLOB);
"""
_BY_EXPIRY = "CREATE INDEX IF NOT EXISTS by_expiry ON entries (expires, size);"
_GET = "SELECT value FROM entries WHERE name = ? AND expires > ?"
_PUT = "REPLACE INTO entries VALUES (?, ?, ?, ?)"
_EXPIRE = "DELETE FROM entries WHERE expires <= ?"
_SHRINK = """
    DELETE FROM entries WHERE rowid IN (
        SELECT rowid FROM (SELECT rowid, sum(size) OVER (ORDER BY expires DESC) AS total FROM entries)
        WHERE total > ?
    )
"""


class _Database:
    """One file, opened when it is first needed."""

    def __init__(self, path: Path, wait: float, schema: str) -> None:
        self._path, self._wait, self._schema = path, wait, schema
        self.lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        _databases.append(self)

    def transact(self, work: Callable[[sqlite3.Connection], T], *, writes: bool = True) -> T:
        with self.lock:
            try:
                with self._connection or self._open() as connection:
                    connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                    return work(connection)
            except sqlite3.Error as error:
                self.close()
                if type(error) is sqlite3.DatabaseError:  # It is damaged, and held nothing that must last.
                    for ending in ("", "-wal", "-shm"):
                        Path(f"{self._path}{ending}").unlink(missing_ok=True)
                raise

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self._path.touch(mode=0o600, exist_ok=False)
        self._connection = connection = sqlite3.connect(
            self._path, timeout=self._wait, isolation_level=None, check_same_thread=False
        )
        # This fails without waiting when another process does it at the same moment, which is as good.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript(self._schema)
        connection.execute(_EXPIRE, [time.time()])
        return connection


class SqliteBackend:
    updates_quickly = True

    def __init__(self, folder: Path) -> None:
        self._records = _Database(folder / "kimisearch-pace.sqlite", _RECORDS_WAIT, _SCHEMA)
        self._answers = _Database(folder / "kimisearch-cache.sqlite", _ANSWERS_WAIT, _SCHEMA + _BY_EXPIRY)

    def update(self, name: str, change: Change[T], ttl: float) -> T:
        def work(db: sqlite3.Connection) -> T:
            row = db.execute(_GET, [name, now := time.time()]).fetchone()
            record, result = change(row and row[0], now)
            if record is None:
                db.execute("DELETE FROM entries WHERE name = ?", [name])
            elif row is None or record != row[0]:
                db.execute(_PUT, [name, now + ttl, len(record), record])
            return result

        return self._records.transact(work)

    def get(self, names: Sequence[str]) -> list[bytes]:
        def work(db: sqlite3.Connection) -> list[bytes]:
            return [value for name in names for (value,) in db.execute(_GET, [name, time.time()])]

        return self._answers.transact(work, writes=False)

    def put(self, name: str, answer: bytes, ttl: float, most: int) -> None:
        def work(db: sqlite3.Connection) -> None:
            db.execute(_EXPIRE, [now := time.time()])
            db.execute(_PUT, [name, now + ttl, len(answer), answer])
            used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, "
            if db.execute(f"{used} pragma_freelist_count, pragma_page_size").fetchone()[0] > most:
                db.execute(_SHRINK, [most * 0.9])  # So that the next answers need no such search.

        self._answers.transact(work)


_databases: list[_Database] = []
_closed_for_fork: list[_Database] = []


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
