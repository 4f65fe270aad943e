"""The fragments that lead to places in a page's Markdown."""

import re
from collections import Counter
from urllib.parse import unquote

from kimisearch._document.blocks import Kind
from kimisearch._document.document import Document
from kimisearch._document.inline import PERMALINKS
from kimisearch._document.sections import without_markup
from kimisearch._text import folded

_TARGET = r"""\]\((?P<page>[^()\s\#]*+)\#(?P<linked>[^()\s]++)(?:[ ]"[^"\n]*+")?\)"""
# <a name="use"></a>, "Usage {#use}", [¶](#use), or a title that is a link to itself
_STATED = re.compile(
    rf"""(?P<alone>(?<=\n))?<a[ ](?:name|id)="(?P<named>[^"\n]++)"[^<>\n]*+>(?:</a>)?(?(alone)\s*+)
    | \{{\#(?P<explicit>[^{{}}\s]++)\}}
    | (?:(?P<sign>\[[{re.escape("".join(PERMALINKS))}]?)|\n(?P<hashes>\#++)?[ *`]*+\[[^\[\]\n]*+){_TARGET}
      (?(sign)|(?=[ ]*+(?(hashes)(?![^\n])|\n\n?[ ]*+:[ ])))""",
    re.VERBOSE,
)
_NOT_IN_A_SLUG = re.compile(r"[^\w -]")
_LONGEST_SLUG = 190


def anchors_of(page: Document, url: str) -> dict[str, int]:
    """The offset of each anchor's line, by its name. A heading that states no anchor gets its words."""
    found: dict[str, int] = {}
    for anchor in _STATED.finditer(page.text):
        if anchor["sign"] or anchor["page"] in (None, "", url, url.rpartition("/")[2]):
            name = anchor["named"] or anchor["explicit"] or unquote(anchor["linked"])
            found.setdefault(name, page.text.rfind("\n", 0, anchor.end()) + 1)
    stated = set(found.values())
    repeats: Counter[str] = Counter()
    for heading in page.blocks:
        if heading.kind is Kind.HEADING and heading.is_title and heading.start not in stated:
            words = without_markup(heading.name).strip("# ").lower()
            name = slug = _NOT_IN_A_SLUG.sub("", words).replace(" ", "-")
            while name in found:  # As GitHub numbers them.
                repeats[slug] += 1
                name = f"{slug}-{repeats[slug]}"
            if folded(slug) and len(slug) <= _LONGEST_SLUG:
                found[name] = heading.start
    return found
