"""The kinds of page that the local fetcher can read, and what a worker makes of one."""

import mimetypes
import re
from dataclasses import dataclass, field
from typing import Literal

from kimisearch._exceptions import InvalidRequestError, UnreadablePageError

NEEDS_JAVASCRIPT = "This page needs JavaScript, which the local fetcher does not run. Use another source."
SIGN_IN = "The site shows a sign-in form in place of the page. Give its login, or a new one, in site_headers."
Format = Literal["html", "markdown", "office", "pdf", "text"]

_FORMATS: dict[str, Format] = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
    "application/pdf": "pdf",
    "application/x-pdf": "pdf",
}
_TEXT = re.compile(
    r"text/(?!event-stream).+|message/rfc822|application/(?:.+\+|x-)?"
    r"(?:json|json5|jsonl|jsonlines|ndjson|json-seq|xml|xml-dtd|yaml|toml|csv|sql|graphql|n-triples"
    r"|javascript|ecmascript|typescript|sh|csh|shellscript|python|perl|ruby|php|httpd-php"
    r"|tex|latex|bibtex|troff|subrip)"
)
_VAGUE = re.compile(r"|.+/(?:x-)?(?:octet-?stream|unknown|binary|(?:force-)?download|zip(?:-compressed)?)")
# Servers also give these types to CSV and HTML, so they too leave the format open.
_OFFICE_TYPE = re.compile(r"application/.*(?:word|excel|powerpoint|office|opendocument|rtf|doc|xls|ppt).*")
_OFFICE_NAME = re.compile(r"(?i)\.(?:(?:doc|xls|ppt)[xm]?|od[tsp])\Z")
# Office's old formats, RTF, and a ZIP archive that has the main part of a document.
_OFFICE = re.compile(rb"(?s)\xd0\xcf\x11\xe0|{\\rtf|PK\x03.*(?:word/doc|xl/workb|ppt/pres|oasis\.opendoc)")
_MEDIA_TYPE = re.compile(r"(?:^|,)\s*+([\w.+-]++/[\w.+-]++)")
_OPENING_SIZE, _ZIP_DIRECTORY_SIZE = 1024, 2**20
_START = rb"(?:\xef\xbb\xbf)?\s*+"
_PDF = re.compile(_START + rb"%PDF-\d")
_HTML = re.compile(_START + rb"(?:<\?[^>]*+>\s*+|<!--(?>.*?-->)\s*+)*+<(?:!doctype\s+)?html\b", re.I | re.S)
# The control characters that, by the MIME Sniffing Standard, no text has.
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


@dataclass
class Extraction:
    title: str = ""
    markdown: str = ""
    """Clean text, so that offsets into it hold."""
    date: str = ""
    links: list[tuple[str, str]] | None = None
    """The address and the text of each link. None leaves them to be read from the Markdown."""
    nofollow: dict[str, None] = field(default_factory=dict)
    anchors: dict[str, int] = field(default_factory=dict)
    """By the name that a fragment gives it, where the line of each place starts in the Markdown."""
    refresh: str = ""
    """The address that the page sends a browser on to, if that is all it does."""
    obstacle: str = ""
    """Why a page that has links has no text to read. A fetch fails with it, and a crawl takes the links."""


def declared_format(content_type: str) -> Format | None:
    """The format that a Content-Type names, or None if it leaves that open. Any other kind is an error."""
    if _VAGUE.fullmatch(kind := _media_type(content_type)) or _OFFICE_TYPE.fullmatch(kind):
        return None
    if kind in _FORMATS or _TEXT.fullmatch(kind):
        return _FORMATS.get(kind, "text")
    raise _unreadable(f"is {kind:.60}")


def format_of(content_type: str, path: str, body: bytes) -> Format:
    """Servers mislabel files or call them a stream of bytes, so the opening and the name count too."""
    declared, opening = declared_format(content_type), body[:_OPENING_SIZE]
    if _PDF.match(opening):
        return "pdf"
    if _OFFICE.match(opening + body[-_ZIP_DIRECTORY_SIZE:]):
        return "office"
    may_be_html = declared in (None, "pdf") or _media_type(content_type).endswith("/xml")
    if may_be_html and _HTML.match(opening):
        return "html"
    if declared:
        return declared
    if path.endswith(".md"):
        return "markdown"
    named = mimetypes.guess_type(path)[0] or ""
    is_office = _OFFICE_TYPE.fullmatch(_media_type(content_type)) or _OFFICE_NAME.search(path)
    is_text = not _BINARY.search(opening) if body else not is_office
    if named in _FORMATS or named.startswith("text/") or is_text:
        return _FORMATS.get(named, "text")
    if is_office:
        return "office"
    raise _unreadable("is of an unknown kind")


def _media_type(content_type: str) -> str:
    """A header that was sent twice names two, and browsers take the last."""
    kinds = _MEDIA_TYPE.findall(content_type.lower())
    return kinds[-1] if kinds else ""


def _unreadable(what: str) -> InvalidRequestError:
    return UnreadablePageError(
        f"This page {what}, and only HTML, PDF, Office files and text can be read. Use another source."
    )
