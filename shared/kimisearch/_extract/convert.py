"""A page's bytes as Markdown, whatever their format."""

import re

from kimisearch._dates import iso_date
from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.formats import Extraction, Format
from kimisearch._text import clean

# Between two rules, a field and then only fields, comments, list items and indented or empty lines.
_FRONT_MATTER = re.compile(
    r"""---[ ]*+\n
    (?P<fields>
        (?: \#.*+\n | \n )*+
        [\w"'-]++:(?:[ \t].*+)?\n
        (?: [\w"'.:-]+:(?:[ \t].*+)?\n | (?:[ \t\#]|-[ ]).*+\n | \n )*+
    )
    (?:---|\.\.\.)[ ]*+(?:\n++|\Z)""",
    re.VERBOSE,
)
_FIELD = re.compile(r"^([\w-]++):[ \t]*+(?:[>|][+-]?$)?(.*+(?:\n[ \t].*+)*+)", re.MULTILINE)
_DATES = "date published publishedat datepublished pubdate publishdate lastupdated lastmod updated"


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
    found = _FRONT_MATTER.match(text)
    if found is None:
        return Extraction(markdown=text)
    fields = {
        re.sub("[_-]", "", name.lower()): _scalar(value) for name, value in _FIELD.findall(found["fields"])
    }
    date = next(filter(None, (iso_date(fields.get(name, "")) for name in _DATES.split())), "")
    return Extraction(title=fields.get("title", ""), markdown=text[found.end() :], date=date)


def _scalar(value: str) -> str:
    value = " ".join(value.split())
    if value.startswith('"'):
        return value[1:].rpartition('"')[0].replace('\\"', '"')
    if value.startswith("'"):
        return value[1:].rpartition("'")[0].replace("''", "'")
    return value.partition(" #")[0]
