"""Reading the Markdown that a site sends, which may start with YAML front matter."""

import re

from kimisearch._dates import iso_date
from kimisearch._extract.extraction import Extraction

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
_DATES = (
    "date",
    "published",
    "publishedat",
    "datepublished",
    "pubdate",
    "publishdate",
    "lastupdated",
    "lastmod",
    "updated",
)


def read_markdown(text: str) -> Extraction:
    found = _FRONT_MATTER.match(text)
    if found is None:
        return Extraction(markdown=text)
    fields = {
        re.sub("[_-]", "", name.lower()): _scalar(value) for name, value in _FIELD.findall(found["fields"])
    }
    date = next(filter(None, (iso_date(fields.get(name, "")) for name in _DATES)), "")
    return Extraction(title=fields.get("title", ""), markdown=text[found.end() :], date=date)


def _scalar(value: str) -> str:
    value = " ".join(value.split())
    if value.startswith('"'):
        return value[1:].rpartition('"')[0].replace('\\"', '"')
    if value.startswith("'"):
        return value[1:].rpartition("'")[0].replace("''", "'")
    return value.partition(" #")[0]
