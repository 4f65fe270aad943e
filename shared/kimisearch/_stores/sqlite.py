"""A store in a folder: one SQLite file for the pace, and one for the answers and the claims on them."""

import time
from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from kimisearch._stores.database import Database
from kimisearch._stores.protocol import TOKEN_SIZE, Claim, Command, Get, Put, Update

_RECORDS_WAIT, _ANSWERS_WAIT = 1, 5  # Seconds to wait for another process's lock.
_SHRINK_TO = 0.9  # Of the most bytes, so that the next answers need no search for room.
_TABLE = "CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, expires REAL, size INTEGER, value BLOB);"
_BY_EXPIRY = "CREATE INDEX IF NOT EXISTS by_expiry ON entries (expires, size);"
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

    def update_at_once(self, update: Update) -> Any:
        return self._records.transact(lambda db: _update(db, update), wait=0)

    def update(self, updates: Sequence[Update]) -> list[Any]:
        return self._records.transact(lambda db: [_update(db, one) for one in updates], _RECORDS_WAIT)

    def run(self, commands: Sequence[Command]) -> list[Any]:
        def work(db: Connection) -> list[Any]:
            return [_run(db, command) for command in commands]

        writes = not all(isinstance(command, Get) for command in commands)
        # An open connection remembers pages, which it could write into a file that was copied over its own.
        return self._answers.transact(work, _ANSWERS_WAIT, writes=writes, close=True)


def _update(db: Connection, update: Update) -> Any:
    if (before := _read(db, update.name)) is None:
        db.execute(_EXPIRE, [time.time()])
    record, result = update.change(before, time.time())
    if record != before:
        _write(db, update.name, record, update.ttl)
    return result


def _run(db: Connection, command: Command) -> Any:
    match command:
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


def _read(db: Connection, name: str) -> bytes | None:
    row = db.execute(
        "SELECT value FROM entries WHERE name = ? AND expires > ?", [name, time.time()]
    ).fetchone()
    return row[0] if row else None


def _write(db: Connection, name: str, value: bytes, ttl: float) -> None:
    db.execute(_WRITE, [name, time.time() + ttl, len(value), value])
