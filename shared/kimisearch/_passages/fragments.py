"""The passage that a URL's fragment names, where the page has no anchor of that name."""

import re
from bisect import bisect_right
from itertools import accumulate
from urllib.parse import unquote

from kimisearch._document.document import Document
from kimisearch._document.identifiers import IDENTIFIER
from kimisearch._document.names import defined_names
from kimisearch._document.sections import doubt, section_starts
from kimisearch._passages.entries import named
from kimisearch._text import folded

_SEPARATOR = re.compile(r"[-.:_]")
# What generators put before a heading's own words.
_PREFIX = re.compile(r"(?i)\A(?:user-content|term|section|sec|module|heading|h)[-_.:]")
_REPEAT = re.compile(r"[-_](\d{1,3})\Z")  # The second heading of one name is #name-1.
_LONGEST_NAME = 200


def passage_with_text(directives: str, page: Document) -> int | None:
    """`directives` is what follows `:~:` in a fragment."""
    texts = (one.removeprefix("text=") for one in directives.split("&") if one.startswith("text="))
    return next((found for text in texts if (found := _by_text(text, page)) is not None), None)


def _by_text(directive: str, page: Document) -> int | None:
    """A text fragment is `before-,start,end,-after`, of which only `start` is required."""
    terms = directive.split(",")
    before = folded(unquote(terms.pop(0))) if len(terms) > 1 and terms[0].endswith("-") else ""
    after = folded(unquote(terms.pop())) if len(terms) > 1 and terms[-1].startswith("-") else ""
    start = folded(unquote(terms[0]))
    passages = [folded(one.text) for one in page.passages]
    if not start or (at := "".join(passages).find(before + start + (after if len(terms) == 1 else ""))) < 0:
        return None
    return bisect_right(list(accumulate(map(len, passages))), at + len(before))


def passage_named(name: str, page: Document) -> int | None:
    """A fragment is mostly made of a heading's or a term's words, whatever stands between them."""
    if not name or len(name) > _LONGEST_NAME:
        return None
    if "." in name and (entries := named(name, page)):
        return entries[0]
    places: dict[str, list[int]] = {}
    identifiers: dict[str, int] = {}
    for i in sorted(section_starts(page), key=lambda i: doubt(page.passages[i].kind)):
        names = defined_names(page.passages[i])
        if name in names:
            identifiers.setdefault(name, i)
        for letters in {folded(defined) for defined in names}:
            places.setdefault(letters, []).append(i)
        for defined in filter(IDENTIFIER.fullmatch, names):
            identifiers.setdefault(f"-{folded(defined)}", i)
    if name in identifiers:
        return identifiers[name]
    for slug in (name, _PREFIX.sub("", name)):
        if found := folded(slug) and places.get(folded(slug)):
            return found[0]
        if repeat := _REPEAT.search(slug):
            same = places.get(folded(slug[: repeat.start()]), [])
            if int(repeat[1]) < len(same):
                return same[int(repeat[1])]
    for separator in _SEPARATOR.finditer(name):  # Such as #std-setting-DEBUG_SQL and #GUC-WORK-MEM.
        if (key := f"-{folded(name[separator.end() :])}") in identifiers:
            return identifiers[key]
    return None
