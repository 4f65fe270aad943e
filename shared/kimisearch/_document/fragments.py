"""The place on a page that a URL's fragment names."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate, islice
from urllib.parse import unquote

from kimisearch._document.identifiers import IDENTIFIER
from kimisearch._document.markup import PERMALINKS
from kimisearch._document.names import defined_names, named
from kimisearch._document.sections import Opener, Sections
from kimisearch._text import folded

_DIRECTIVE = ":~:"
_SEPARATOR = re.compile(r"[-.:_]")
# What generators put before a heading's own words.
_PREFIX = re.compile(r"(?i)\A(?:user-content|term|section|sec|module|heading|h)[-_.:]")
_REPEAT = re.compile(r"[-_](\d{1,3})\Z")  # The second heading of one name is #name-1.
# A heading or a term that is a link to itself: "## [Usage](#usage)"
_LINK_FIRST = re.compile(r"[ #*`]*+\[")
_DEFINITION = re.compile(r"[ ]*+\n\n?[ ]*+:[ ]")
_LONGEST_NAME = 200
_MOST_LINKS = 50


def find_place(fragment: str, page: Sections, anchor: int | None) -> int | None:
    """The passage at which the fragment opens the page. `anchor` is the offset of its anchor, if any."""
    if not page.outline.passages:
        return None
    name, _, directives = fragment.partition(_DIRECTIVE)
    for directive in directives.split("&"):
        if directive.startswith("text=") and (found := _by_text(directive[len("text=") :], page)) is not None:
            return found
    if anchor is not None:
        return page.passage_at(anchor)
    if not name or len(name) > _LONGEST_NAME:
        return None
    if "." in name and (found_by_name := named(unquote(name), page)):
        return found_by_name[0].passage
    return _by_name(unquote(name), page)


def _by_text(directive: str, page: Sections) -> int | None:
    """A text fragment is `before-,start,end,-after`, of which only `start` is required."""
    terms = directive.split(",")
    before = folded(unquote(terms.pop(0))) if len(terms) > 1 and terms[0].endswith("-") else ""
    after = folded(unquote(terms.pop())) if len(terms) > 1 and terms[-1].startswith("-") else ""
    start = folded(unquote(terms[0]))
    passages = [folded(text) for text in page.outline.passages]
    if not start or (at := "".join(passages).find(before + start + (after if len(terms) == 1 else ""))) < 0:
        return None
    return bisect_right(list(accumulate(map(len, passages))), at + len(before))


def find_anchor(fragment: str, markdown: str, url: str, known: Mapping[str, int]) -> int | None:
    """The start of the line of the page's own anchor: one that is `known`, or that the Markdown has kept."""
    name = fragment.partition(_DIRECTIVE)[0]
    if not name or len(name) > _LONGEST_NAME:
        return None
    if (offset := known.get(name, known.get(unquote(name)))) is not None:
        return offset if offset < len(markdown) else None
    either = f"(?:{re.escape(name)}|{re.escape(unquote(name))})"
    target = (
        rf"""\]\((?:{re.escape(url)}|{re.escape(url.rpartition("/")[2])})?\#{either}(?:[ ]"[^"\n]*+")?\)"""
    )
    anchors = rf"""<a[ ](?:name|id)="{either}"[^<>\n]*+>(?:</a>)?\s*+ | \{{\#{either}\}}
        | \[[{re.escape("".join(PERMALINKS))}]?{target}
        | (?P<link>{target})(?=[ ]*+(?:\n|\Z))"""
    for found in islice(re.finditer(anchors, markdown, re.VERBOSE), _MOST_LINKS):
        start = markdown.rfind("\n", 0, found.end() - 1) + 1
        is_a_name = markdown.startswith("#", start) or _DEFINITION.match(markdown, found.end())
        if not found["link"] or (is_a_name and _LINK_FIRST.match(markdown, start)):
            return start
    return None


def _by_name(name: str, page: Sections) -> int | None:
    """A fragment is mostly made of a heading's or a term's words, whatever stands between them."""
    places: dict[str, list[int]] = {}
    identifiers: dict[str, int] = {}
    for section in sorted(page.all, key=lambda section: max(section.opener, Opener.TERM)):
        names = defined_names(section)
        if name in names:
            identifiers.setdefault(name, section.passage)
        for letters in {folded(defined) for defined in names}:
            places.setdefault(letters, []).append(section.passage)
        for defined in filter(IDENTIFIER.fullmatch, names):
            identifiers.setdefault(f"-{folded(defined)}", section.passage)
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
