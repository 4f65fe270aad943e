"""A page's bytes as Markdown, whatever their format."""

from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.extraction import Extraction
from kimisearch._extract.formats import Format
from kimisearch._extract.front_matter import read_markdown
from kimisearch._text import clean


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
        return read_markdown(clean(text))
    return Extraction(markdown=clean(text))


def _is_binary(text: str, kind: Format) -> bool:
    """A stray NUL is a slip in what starts as markup, and browsers pass over it."""
    return "\0" in text and not (kind == "html" and text.lstrip("\0\t\n\r \ufeff").startswith("<"))
