"""The sections of a page for an index, each with the fragment that leads to it."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote

from kimisearch._document import blocks
from kimisearch._document.markup import PERMALINKS, without_payloads
from kimisearch._document.names import defined_names, plain
from kimisearch._document.sections import Opener, Section
from kimisearch._document.units import Role, Unit, read_units
from kimisearch._render.chunks import Chunk, cut
from kimisearch._text import folded

_PDF_PAGE = re.compile(r"page=\d++")
# "Usage {#use}", <a name="use"></a>, or [¶](#use)
_OWN_ANCHOR = re.compile(
    rf"""\{{\#([^{{}}\s]++)\}} | <a[ ](?:name|id)="([^"\n]++)"
       | \[[{re.escape("".join(PERMALINKS))}]?\]\([^()\s\#]*+\#([^()\s]++)""",
    re.VERBOSE,
)
_NOT_IN_A_SLUG = re.compile(r"[^\w -]")
_NOT_IN_A_FRAGMENT = re.compile(r"[\s\"<>`#\x00-\x1f]")
_LONGEST_SLUG = 190


class Place(NamedTuple):
    text: str
    fragment: str
    name: str
    """No other section of the page has it, and an edit to another leaves it alone."""


def split_page(markdown: str, anchors: Mapping[str, int], room: int, *, is_html: bool) -> Iterator[Place]:
    """The page in sections of at most `room` bytes. Unless it was HTML, a heading's words are its anchor."""
    lines, names = _without_payloads(markdown, anchors)
    if not anchors and not is_html and blocks.is_flat(lines):
        lines = blocks.restore_breaks(lines)
    units = read_units(lines)
    pages = [(offset, name) for offset, name in names.items() if _PDF_PAGE.fullmatch(name)]
    if not anchors and not is_html:
        names = dict(_slugs(lines, units))
    elif not pages:
        names = _at_titles(names, units)
    seen: Counter[str] = Counter()
    for chunk in cut(lines, units, room):
        if pages:
            fragment = pages[max(bisect_right(pages, chunk.start, key=lambda page: page[0]) - 1, 0)][1]
        else:
            fragment = _nearest(chunk, names)
        name = f"{fragment if pages else ''}\n{chunk.name}"
        seen[name] += 1
        fragment = _NOT_IN_A_FRAGMENT.sub(lambda found: quote(found[0]), fragment)
        yield Place(chunk.text, fragment, f"{seen[name]} {name}")


def _without_payloads(markdown: str, anchors: Mapping[str, int]) -> tuple[str, dict[int, str]]:
    """The text after a line feed, and in order the first name of each anchor by its offset there."""
    first_names = {offset: name for name, offset in reversed(list(anchors.items()))}
    pieces, names, length = ["\n"], {}, 1
    for start, end in pairwise([*sorted({0, *first_names}), len(markdown)]):
        if start in first_names:
            names[length] = first_names[start]
        pieces.append(without_payloads(markdown[start:end]))
        length += len(pieces[-1])
    return "".join(pieces), names


def _at_titles(names: dict[int, str], units: list[Unit]) -> dict[int, str]:
    """The anchor of each title that has one, by the title's start."""
    offsets, found = list(names), {}
    for unit in units:
        i = bisect_left(offsets, unit.start)
        if unit.leads and i < len(offsets) and offsets[i] < unit.end:
            found[unit.start] = names[offsets[i]]
    return found


def _slugs(lines: str, units: list[Unit]) -> Iterator[tuple[int, str]]:
    """The anchor that each heading states, or else its words as GitHub joins and numbers them."""
    seen: Counter[str] = Counter()
    for unit in units:
        if unit.role not in (Role.HEADING, Role.TERM):
            continue
        title = unit.titles[-1]
        slug = _NOT_IN_A_SLUG.sub("", plain(title.text).strip("# ").lower()).replace(" ", "-")
        if unit.role is Role.HEADING and (own := _OWN_ANCHOR.search(lines, unit.start, unit.end)):
            yield unit.start, own[1] or own[2] or own[3]
        elif unit.role is Role.HEADING and folded(slug) and len(slug) <= _LONGEST_SLUG:
            earlier = seen[folded(slug)]
            yield unit.start, f"{slug}-{earlier}" if earlier else slug
        section = Section(0, Opener.TERM if title.is_a_term else Opener.HEADING, title.text)
        seen.update({folded(name) for name in defined_names(section)})


def _nearest(chunk: Chunk, names: Mapping[int, str]) -> str:
    return next((names[title.start] for title in reversed(chunk.titles) if title.start in names), "")
