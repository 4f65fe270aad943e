"""A page's bytes as Markdown, whatever their format."""

import re
from contextlib import suppress

from kimisearch._dates import iso_date
from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.formats import Extraction, Format
from kimisearch._text import clean

_FRONT_MATTER = re.compile(r"---[ ]*+\n(.{1,20000}?)\n(?:---|\.\.\.)[ ]*+(?:\n++|\Z)", re.DOTALL)


def convert(body: bytes, kind: Format, content_type: str, url: str, only_links: bool = False) -> Extraction:
    """Each library is imported by the first page that needs it."""
    if kind == "pdf":
        from kimisearch._extract.pdf import read_pdf

        return read_pdf(body)
    if kind == "office":
        from kimisearch._extract.office import read_office

        return Extraction(markdown=read_office(body))
    from w3lib.encoding import html_to_unicode

    _, text = html_to_unicode(content_type, body, url=url)
    if _is_binary(text, kind):
        raise InvalidRequestError("This page is not text, whatever its server says. Use another source.")
    if kind == "html":
        from kimisearch._extract.html import read_html

        return read_html(text, url, is_xml="xml" in content_type, only_links=only_links)
    if kind == "markdown":
        return _read_markdown(clean(text))
    return Extraction(markdown=clean(text))


def _is_binary(text: str, kind: Format) -> bool:
    """A stray NUL is a slip in what starts as markup, and browsers pass over it."""
    return "\0" in text and not (kind == "html" and text.lstrip("\0\t\n\r \ufeff").startswith("<"))


def _read_markdown(text: str) -> Extraction:
    import yaml

    found, stated = _FRONT_MATTER.match(text), None
    with suppress(yaml.YAMLError, RecursionError):
        stated = yaml.load(found[1], yaml.BaseLoader) if found else None  # Every scalar stays a string.
    if not found or not isinstance(stated, dict):
        return Extraction(markdown=text)
    fields = {key.lower(): one for key, one in stated.items() if isinstance(one, str)}
    return Extraction(fields.get("title", ""), text[found.end() :], iso_date(fields.get("date", "")))
