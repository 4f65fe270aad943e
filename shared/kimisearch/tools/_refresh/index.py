"""Changing an index so that a run which is killed at any point can be finished by the next."""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from kimisearch._crawler.refresh_file import RefreshFile
from kimisearch.tools._documents import Document
from kimisearch.tools._refresh.target import RefreshTarget

T = TypeVar("T")

_BATCH = 200  # Documents.
_SET_STATE = "REPLACE INTO documents VALUES (?, ?, ?)"


class _Change(NamedTuple):
    key: str
    url: str
    digest: str
    new: list[Document]
    old: list[str]


class Index:
    def __init__(self, target: RefreshTarget, file: RefreshFile) -> None:
        self._target, self._file = target, file
        self._waiting: list[_Change] = []
        self._waiting_documents = 0

    def reconcile(self) -> None:
        """Undo what a run left half done, and notice what the index has lost, say by not being saved."""
        after = ""
        while rows := self._file.read(
            "SELECT * FROM documents WHERE id > ? ORDER BY id LIMIT ?", after, _BATCH
        ):
            ids = [one for one, _, _ in rows]
            try:
                held = set(self._target.held(ids))
            except NotImplementedError:
                held = set(ids)
            if strays := [one for one, _, state in rows if state != "added" and one in held]:
                self._target.remove(strays)
            lost = [key for one, key, state in rows if state == "added" and one not in held]
            dropped = [one for one, _, state in rows if state != "added" or one not in held]
            self._file.write(
                ("UPDATE pages SET digest = '' WHERE key = ?", zip(lost)),
                ("DELETE FROM documents WHERE id = ?", zip(dropped)),
            )
            after = ids[-1]

    def put(self, key: str, url: str, digest: str, documents: list[Document]) -> bool:
        """Give a page these documents, or remove it if it has no digest. Return whether they are others."""
        rows = self._file.read("SELECT id FROM documents WHERE key = ? AND state = 'added'", key)
        added = {one for (one,) in rows}
        wanted = {self._target.id_of(document): document for document in documents}
        new = [document._replace(id=one) for one, document in wanted.items() if one not in added]
        old = sorted(added - wanted.keys())
        self._waiting.append(_Change(key, url, digest, new, old))
        self._waiting_documents += 1 + len(new)
        if self._waiting_documents >= _BATCH:
            self.flush()
        return bool(new or old)

    def flush(self) -> None:
        """New documents go in before old ones go out."""
        changes, self._waiting, self._waiting_documents = self._waiting, [], 0
        new = [(one.id, change.key) for change in changes for one in change.new]
        old = [(one, change.key) for change in changes for one in change.old]
        self._file.write((_SET_STATE, [(*row, "adding") for row in new]))
        for documents in _batches([document for change in changes for document in change.new]):
            self._target.add(documents)
        self._file.write(
            (_SET_STATE, [(*row, "added") for row in new] + [(*row, "removed") for row in old]),
            ("REPLACE INTO pages VALUES (?, ?, ?)", [(one.key, one.url, one.digest) for one in changes]),
            ("DELETE FROM pages WHERE key = ?", [(one.key,) for one in changes if not one.digest]),
            ("DELETE FROM visits WHERE key = ?", [(one.key,) for one in changes if not one.digest]),
        )
        for ids in _batches([one for one, _ in old]):
            self._target.remove(ids)


def _batches(items: list[T]) -> Iterator[list[T]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
