"""Saving a site's pages as Markdown files. No address leads out of the folder, or over another file."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from kimisearch._document.inline import without_payloads
from kimisearch._exceptions import ConfigurationError
from kimisearch._models import Page
from kimisearch._text import clip, size

_PAGE_ENDING = re.compile(r"(?i)\.(?:[sx]?html?|php|aspx?|jsp|md)\Z")
_UNSAFE = re.compile(r"[^\w.+@-]|\A[.-]|\.\Z|\.(?=md\Z)")
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?")  # Windows has no such files.
_LONGEST_NAME, _LONGEST_PATH = 80, 200  # Bytes.
_DIGITS_OF_A_HASH = 16


def save(page: Page, folder: Path) -> Path:
    """Write the page under its URL's path or, if that is taken, under a name with the URL's hash."""
    first_lines = f"---\nurl: {json.dumps(page.url, ensure_ascii=False)}\n"
    title = json.dumps(page.title, ensure_ascii=False)
    text = f"{first_lines}title: {title}\n---\n\n{without_payloads(page.markdown)}\n"
    problem, temporary = "its names are taken", folder / f".kimisearch-{os.getpid()}"
    for name in _names(page.url):
        path = folder / name
        try:
            if _is_free(path, folder, first_lines):
                path.parent.mkdir(parents=True, exist_ok=True)
                temporary.write_text(text, encoding="utf-8", newline="\n")
                temporary.replace(path)  # A full disk must not cut the old file short.
                return path
        except OSError as error:
            with suppress(OSError):
                temporary.unlink()
            problem = error.strerror or type(error).__name__
    raise ConfigurationError(f"A page cannot be saved in {folder}: {problem}.")


def _names(url: str) -> list[str]:
    """Those that the page may have, best first."""
    parts = urlsplit(url)
    *folders, last = parts.path.split("/")
    folders = [_safe(segment) for segment in folders if segment]
    stem = _safe(_PAGE_ENDING.sub("", last) or "index")
    unique = f"{stem}-{hashlib.sha256(url.encode()).hexdigest()[:_DIGITS_OF_A_HASH]}.md"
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
