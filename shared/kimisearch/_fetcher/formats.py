"""The kinds of page that the local fetcher can read."""

import mimetypes
from email.message import Message
from typing import Literal

from kimisearch._exceptions import InvalidRequestError

Format = Literal["html", "pdf", "text"]

_FORMATS: dict[str, Format] = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "application/pdf": "pdf",
    "application/x-pdf": "pdf",
}
_VAGUE = ("application/octet-stream", "binary/octet-stream")
_OPENINGS: dict[bytes, Format] = {b"%pdf-": "pdf", b"<!doctype html": "html", b"<html": "html"}
_OPENING_SIZE = 1024


def declared_format(content_type: str) -> Format | None:
    """The format that a Content-Type names, or None if it leaves that open. Any other kind is an error."""
    (header := Message()).set_default_type(_VAGUE[0])
    if "/" in content_type:
        header["content-type"] = content_type
    if (kind := header.get_content_type()) in _VAGUE:
        return None
    if kind in _FORMATS or (kind.startswith("text/") and kind != "text/event-stream"):
        return _FORMATS.get(kind, "text")
    raise _unreadable(f"is {kind:.60}")


def format_of(content_type: str, path: str, body: bytes) -> Format:
    """File servers call much of what they hold a stream of bytes, so the opening and the name count too."""
    if found := declared_format(content_type):
        return found
    opening = body[:_OPENING_SIZE].lstrip().lower()
    if found := next((kind for start, kind in _OPENINGS.items() if opening.startswith(start)), None):
        return found
    if found := "text" if path.endswith(".md") else declared_format(mimetypes.guess_type(path)[0] or ""):
        return found
    raise _unreadable("is of an unknown kind")


def _unreadable(what: str) -> InvalidRequestError:
    return InvalidRequestError(
        f"This page {what}, and only HTML, PDF and text can be read. Use another source."
    )
