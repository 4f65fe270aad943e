"""A store in a folder: one SQLite file for the pace, and one for the answers and the claims on them.

SQLite's locks end with their process, so one that is killed blocks nobody. There is no write-ahead log,
because its index is mapped into memory, and a copy over that file kills the process with SIGBUS.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from kimisearch._stores.protocol import RECORD_TTL, TOKEN_SIZE, Claim, Command, Get, Put, Update

_Job = Command | Update

_LOCK_POLL = 0.002
_COPY_PAUSE = 2  # Seconds. A file that seems damaged and was written more recently may be half copied.
_PRIMARY_CODE = 0xFF  # The part of SQLite's extended result code that gives its kind.
_RECORDS_WAIT, _ANSWERS_WAIT = 1, 5  # Seconds to wait for another process's lock.
_SHRINK_TO = 0.9  # Of the most bytes, so that the next answers need no search for room.
_TABLE = "CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, expires REAL, size INTEGER, value BLOB);"
_BY_EXPIRY = "CREATE INDEX IF NOT EXISTS by_expiry ON entries (expires, size);"
_READ = "SELECT value FROM entries WHERE name = ? AND expires > ?"
_WRITE = """
    INSERT INTO entries VALUES (?, ?, ?, ?) ON CONFLICT (name)
    DO UPDATE SET expires = max(expires, excluded.expires), size = excluded.size, value = excluded.value
"""
_EXPIRE = "DELETE FROM entries WHERE expires <= ?"
_BYTES_USED = """
    SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_SHRINK = """
    DELETE FROM entries WHERE rowid IN (
        SELECT rowid FROM (SELECT rowid, sum(size) OVER (ORDER BY expires DESC) AS total FROM entries)
        WHERE total > ?
    )
"""


class SqliteBackend:
    def __init__(self, folder: Path) -> None:
        # A pace that a crash damages is soon learnt again, so it needs no journal on disk.
        self._records = Database(folder / "kimisearch-pace.sqlite", _TABLE, "memory")
        self._answers = Database(folder / "kimisearch-cache.sqlite", _TABLE + _BY_EXPIRY, "delete")

    def now(self) -> float:
        return time.time()

    def update(self, updates: Sequence[Update], *, may_wait: bool = True) -> list[Any]:
        wait = _RECORDS_WAIT if may_wait else 0
        return self._records.transact(updates, wait)

    def run(self, commands: Sequence[Command]) -> list[Any]:
        # An open connection remembers pages, which it could write into a file that was copied over its own.
        return self._answers.transact(commands, _ANSWERS_WAIT, close=True)

    def close(self) -> None:
        with self._records.lock:
            self._records.close()


def _run(db: sqlite3.Connection, job: _Job) -> Any:
    match job:
        case Update(name, change):
            if (before := _read(db, name)) is None:
                db.execute(_EXPIRE, [time.time()])
            record, result = change(before, time.time())
            if record != before:
                _write(db, name, record, RECORD_TTL)
            return result
        case Get(names):
            return [_read(db, name) for name in names]
        case Put(name, answer_at, ttl, most_bytes):
            db.execute(_EXPIRE, [time.time()])
            _write(db, name, answer_at(time.time()), ttl)
            if db.execute(_BYTES_USED).fetchone()[0] > most_bytes:
                db.execute(_SHRINK, [most_bytes * _SHRINK_TO])
        case Claim(claims, ttl):
            others = []
            for name, claim in claims.items():
                if (held := _read(db, name)) and held[:TOKEN_SIZE] != claim[:TOKEN_SIZE]:
                    others.append(held)
                elif ttl:
                    _write(db, name, claim, ttl)
                else:
                    db.execute("DELETE FROM entries WHERE name = ?", [name])
            return others
    return None


def _read(db: sqlite3.Connection, name: str) -> bytes | None:
    row = db.execute(_READ, [name, time.time()]).fetchone()
    return row[0] if row else None


def _write(db: sqlite3.Connection, name: str, value: bytes, ttl: float) -> None:
    db.execute(_WRITE, [name, time.time() + ttl, len(value), value])


class Database:
    """One SQLite file, which may be deleted, replaced or damaged while it is in use."""

    def __init__(self, path: Path, schema: str, journal: Literal["delete", "memory"]) -> None:
        self._path, self._schema, self._journal = path, schema, journal
        self.lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._seemed_damaged = False
        _databases.append(self)

    def transact(self, jobs: Sequence[_Job], wait: float, *, close: bool = False) -> list[Any]:
        """Run the jobs as one transaction. Raise `BlockingIOError` if the file stays locked for `wait`."""
        give_up_at = time.monotonic() + wait
        while True:
            if self.lock.acquire(blocking=False):
                try:
                    return self._attempt(jobs)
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

    def _attempt(self, jobs: Sequence[_Job]) -> list[Any]:
        writes = not all(isinstance(job, Get) for job in jobs)
        if self._inode != self._inode_now():
            self.close()
        with self._connection or self._open() as connection:
            connection.execute("BEGIN EXCLUSIVE" if writes else "BEGIN")
            results = [_run(connection, job) for job in jobs]
        self._seemed_damaged = self._seemed_damaged and not writes
        return results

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


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_and_hold, after_in_parent=_release, after_in_child=_release)
