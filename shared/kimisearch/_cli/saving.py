"""Saving a site's pages as Markdown files. No address leads out of the folder, or over another file."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from kimisearch._exceptions import ConfigurationError
from kimisearch._search.arguments import check_url
from kimisearch._text import clip, size
from kimisearch._urls.url import crawl_key
from kimisearch.tools import Document, RefreshTarget

_PAGE_ENDING = re.compile(r"(?i)\.(?:[sx]?html?|php|aspx?|jsp|md)\Z")
_UNSAFE = re.compile(r"[^\w.+@-]|\A[.-]|\.\Z|\.(?=md\Z)")
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?")  # Windows has no such files.
_LONGEST_NAME, _LONGEST_PATH = 80, 200  # Bytes.
_DIGITS_OF_A_HASH = 16


class Folder(RefreshTarget):
    """A document's id is its file's hash and its URL, so a file that was edited is never removed."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def id_of(self, document: Document) -> str:
        return f"{_hash(_file_of(document))} {document.metadata['url']}"

    def add(self, documents: list[Document]) -> None:
        for document in documents:
            try:
                self._save(document.metadata["url"], _file_of(document))
            except OSError as error:
                reason = error.strerror or error
                raise ConfigurationError(f"A page cannot be saved in {self._path}: {reason}.") from None

    def remove(self, ids: list[str]) -> None:
        for path in filter(None, map(self._find, ids)):
            path.unlink()

    def held(self, ids: list[str]) -> list[str]:
        return list(filter(self._find, ids))

    def _save(self, url: str, content: bytes) -> None:
        """Write the page under its URL's path or, if that is taken, under a name with the URL's hash."""
        free = sorted(self._places(url), key=lambda path: not path.exists())
        if not free:
            raise FileExistsError("its names are taken")
        free[0].parent.mkdir(parents=True, exist_ok=True)
        temporary = self._path / f".{_hash(url.encode())}.part"
        try:
            temporary.write_bytes(content)
            temporary.replace(free[0])
        finally:
            temporary.unlink(missing_ok=True)

    def _find(self, one: str) -> Path | None:
        digest, _, url = one.partition(" ")
        return next(
            (path for path in self._places(url) if path.exists() and _hash(path.read_bytes()) == digest), None
        )

    def _places(self, url: str) -> Iterator[Path]:
        for path in (self._path / name for name in _names(url)):
            with suppress(OSError):  # A file stands where a folder would have to, or the other way round.
                if _is_free(path, self._path, _first_lines(url)):
                    yield path


def file_for(url: str, folder: Path) -> Path:
    """The refresh's own. Several sites may share a folder, and each spelling of a start has the same."""
    return folder / f".kimisearch-{_hash(crawl_key(check_url(url)).encode())}.db"


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS_OF_A_HASH]


def _first_lines(url: str) -> str:
    return f"---\nurl: {json.dumps(url, ensure_ascii=False)}\n"


def _file_of(document: Document) -> bytes:
    title = json.dumps(document.metadata["title"], ensure_ascii=False)
    return f"{_first_lines(document.metadata['url'])}title: {title}\n---\n\n{document.text}\n".encode()


def _names(url: str) -> list[str]:
    """Those that the page may have, best first."""
    parts = urlsplit(url)
    *folders, last = parts.path.split("/")
    folders = [_safe(segment) for segment in folders if segment]
    stem = _safe(_PAGE_ENDING.sub("", last) or "index")
    unique = f"{stem}-{_hash(url.encode())}.md"
    names = [unique] if parts.query else [f"{stem}.md", unique]
    paths = ["/".join([*folders, name]) for name in names]
    return [*(path for path in paths if size(path) <= _LONGEST_PATH), unique]


def _safe(segment: str) -> str:
    name = _UNSAFE.sub("_", clip(unquote(segment), _LONGEST_NAME))
    return f"_{name}" if _DEVICE.fullmatch(name) else name


def _is_free(path: Path, folder: Path, first_lines: str) -> bool:
    """Whether nothing is there but an earlier copy of this page, and no symbolic link leads elsewhere."""
    if path.is_symlink() or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        return False
    with suppress(FileNotFoundError), path.open("rb") as file:
        return file.read(size(first_lines)) == first_lines.encode()
    return True
