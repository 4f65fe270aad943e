"""A refresh's file: what the site last sent, and which documents the index was given for it."""

import hashlib
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from kimisearch._crawler.scope import Address
from kimisearch._crawler.visits import Visit
from kimisearch._exceptions import ConfigurationError
from kimisearch._urls.url import Url, crawl_key

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"kmrf")
# `visits` is only a cache. A document that is being added or removed is not sure to be there.
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE visits (
        key TEXT PRIMARY KEY, url TEXT, etag TEXT, modified TEXT, digest TEXT, start_html BLOB, visit BLOB
    );
    CREATE TABLE pages (key TEXT PRIMARY KEY, url TEXT, digest TEXT);
    CREATE TABLE documents (id TEXT PRIMARY KEY, key TEXT, is_sure INTEGER);
    CREATE INDEX documents_of_a_page ON documents (key);
    COMMIT;
"""
_VISIT = TypeAdapter(Visit)


class RefreshFile:
    """It stays locked while it is open. The lock ends with the process, so one that is killed leaves none."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            self._connection = sqlite3.connect(path, timeout=0, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise ConfigurationError(f"{path} cannot be opened: {error}.") from None
        try:
            self._prepare()
        except ConfigurationError:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def read(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                raise self._error(error) from None

    def write(self, *changes: tuple[str, Iterable[Sequence[object]]]) -> None:
        """Run each statement for each of its rows, all in one transaction."""
        try:
            with self._lock, self._connection:
                for statement, rows in changes:
                    self._connection.executemany(statement, rows)
        except sqlite3.Error as error:
            raise self._error(error) from None

    def fact(self, name: str) -> str:
        return "".join(value for (value,) in self.read("SELECT value FROM facts WHERE name = ?", name))

    def spelling_of(self, address: Address) -> str:
        return "".join(url for (url,) in self.read("SELECT url FROM visits WHERE key = ?", address.key))

    def validators(self, url: Url, *, is_the_start: bool) -> tuple[str, str]:
        found = "SELECT etag, modified FROM visits WHERE key = ? AND url = ? AND length(start_html) >= ?"
        return next(iter(self.read(found, crawl_key(url), str(url.page), is_the_start)), ("", ""))

    def recall(self, key: str) -> tuple[Visit, bytes]:
        [(packed, start_html)] = self.read("SELECT visit, start_html FROM visits WHERE key = ?", key)
        try:
            visit = _VISIT.validate_json(zlib.decompress(packed))
        except (zlib.error, ValueError):
            self.write(("DELETE FROM visits", [()]))
            raise ConfigurationError(f"A page in {self.path} was damaged. Run the refresh again.") from None
        return visit._replace(links=visit.page.html_links or visit.links), start_html

    def keep(self, visit: Visit, start_html: bytes, validators: tuple[str, str]) -> None:
        page, address = visit.page, visit.address
        digest = hashlib.sha256(page.model_dump_json(exclude={"html_links"}).encode()).hexdigest()
        packed = zlib.compress(
            _VISIT.dump_json(visit._replace(links=[]) if page.html_links else visit), zlib.Z_BEST_SPEED
        )
        row = (address.key, address.url, *validators, digest, start_html, packed)
        self.write(("REPLACE INTO visits VALUES (?, ?, ?, ?, ?, ?, ?)", [row]))

    def _prepare(self) -> None:
        self.read("PRAGMA locking_mode = EXCLUSIVE")
        self.read("BEGIN EXCLUSIVE")
        self.read("COMMIT")
        is_new = not self.read("SELECT name FROM sqlite_master")
        if not is_new and self.read("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise ConfigurationError(f"{self.path} is not a refresh's file, and was left alone.")
        if self.read("PRAGMA user_version")[0][0] > FORMAT_VERSION:
            raise ConfigurationError(f"{self.path} was written by a later release. Upgrade kimisearch.")
        if self.read("PRAGMA quick_check") != [("ok",)]:
            raise self._error(sqlite3.DatabaseError())
        self.read("PRAGMA journal_mode = WAL")
        self.read("PRAGMA synchronous = NORMAL")
        for statement in _SCHEMA.split(";") if is_new else ():
            self.read(statement)

    def _error(self, error: sqlite3.Error) -> ConfigurationError:
        problem = f"cannot be used: {error}"
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            problem = "is in use by another refresh. Wait for that one to end"
        elif type(error) is sqlite3.DatabaseError:
            problem = "is damaged, or is not a refresh's file. To start again, delete it and the saved pages"
        return ConfigurationError(f"{self.path} {problem}.")
