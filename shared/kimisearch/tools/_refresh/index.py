"""Changing an index so that a run which is killed at any point can be finished by the next."""

from kimisearch._crawler.refresh_file import RefreshFile
from kimisearch.tools._documents import Document
from kimisearch.tools._refresh.target import RefreshReport, RefreshTarget

_BATCH = 200  # Documents.
_SET_PAGE = "REPLACE INTO pages VALUES (?, ?, ?)"
_SET_DOCUMENT = "REPLACE INTO documents VALUES (?, ?, ?)"


def reconcile(file: RefreshFile, target: RefreshTarget) -> None:
    """Make the file say what the index holds, which differs if a run was killed or the index not saved."""
    after = ""
    while rows := file.read("SELECT * FROM documents WHERE id > ? ORDER BY id LIMIT ?", after, _BATCH):
        ids = [one for one, _, _ in rows]
        sure = {one for one, _, is_sure in rows if is_sure}
        try:
            held = set(target.held(ids))
        except NotImplementedError:
            held = sure
            if unsure := [one for one in ids if one not in sure]:
                target.remove(unsure)
        unexpected = [key for one, key, _ in rows if (one in held) != (one in sure)]
        file.write(
            ("UPDATE pages SET digest = '' WHERE key = ?", zip(unexpected)),
            ("UPDATE documents SET is_sure = TRUE WHERE id = ?", zip(held - sure)),
            ("DELETE FROM documents WHERE id = ?", zip(set(ids) - held)),
        )
        after = ids[-1]
    file.write(("DELETE FROM pages WHERE key NOT IN (SELECT key FROM documents)", [()]))


class Index:
    """It gathers changes into batches, and notes each page in the report."""

    def __init__(self, target: RefreshTarget, file: RefreshFile, report: RefreshReport) -> None:
        self._target, self._file, self._report = target, file, report
        self._pages: list[tuple[str, str, str]] = []
        self._new: list[tuple[Document, str]] = []  # These two have the key of each one's page.
        self._old: list[tuple[str, str]] = []

    def put(self, key: str, url: str, digest: str, documents: list[Document]) -> None:
        """Give a page these documents. With none, it is removed."""
        held = {one for (one,) in self._file.read("SELECT id FROM documents WHERE key = ?", key)}
        wanted = {self._target.id_of(document): document for document in documents}
        if held == wanted.keys():
            self._report.unchanged.append(url)
        elif held and wanted:
            self._report.changed.append(url)
        else:
            (self._report.added if wanted else self._report.removed).append(url)
        self._pages.append((key, url, digest))
        self._new += [(document._replace(id=one), key) for one, document in wanted.items() if one not in held]
        self._old += [(one, key) for one in sorted(held - wanted.keys())]
        if len(self._pages) + len(self._new) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        """New documents go in before old ones go out."""
        pages, new, old = self._pages, self._new, self._old
        self._pages, self._new, self._old = [], [], []
        self._file.write(
            (_SET_PAGE, [(key, url, "") for key, url, _ in pages]),
            (_SET_DOCUMENT, [(document.id, key, False) for document, key in new]),
        )
        for start in range(0, len(new), _BATCH):
            self._target.add([document for document, _ in new[start : start + _BATCH]])
        self._file.write(
            (_SET_PAGE, pages),
            (_SET_DOCUMENT, [(document.id, key, True) for document, key in new]),
            (_SET_DOCUMENT, [(one, key, False) for one, key in old]),
        )
        for start in range(0, len(old), _BATCH):
            self._target.remove([one for one, _ in old[start : start + _BATCH]])
