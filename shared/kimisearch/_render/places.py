"""The sections of a page for an index, each with the fragment that leads to it."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote

from kimisearch._document.anchors import anchors_of
from kimisearch._document.blocks import Block
from kimisearch._document.document import Document
from kimisearch._document.inline import without_payloads
from kimisearch._render.chunks import cut

_PDF_PAGE = re.compile(r"page=\d++")
_NOT_IN_A_FRAGMENT = re.compile(r"[\s\"<>`#\x00-\x1f]")


class Section(NamedTuple):
    text: str
    fragment: str
    name: str
    """No other section of the page has it, and an edit to another leaves it alone."""


def split_page(
    markdown: str, url: str, anchors: Mapping[str, int], room: int, *, is_html: bool
) -> Iterator[Section]:
    """The page in sections of at most `room` bytes. Unless it was HTML, a heading's words are its anchor."""
    text, names = _without_payloads(markdown, anchors)
    is_bare = not anchors and not is_html
    page = Document(text, unflatten=is_bare)
    if is_bare:
        names = _first_names(anchors_of(page, url))
    offsets = sorted(names)
    pages = [offset for offset in offsets if _PDF_PAGE.fullmatch(names[offset])]
    seen: Counter[str] = Counter()
    for chunk in cut(page, room):
        if pages:
            fragment = names[pages[max(bisect_right(pages, chunk.start) - 1, 0)]]
        else:
            fragment = names.get(_nearest_anchor(chunk.titles, offsets), "")
        name = f"{fragment if pages else ''}\n{chunk.name}"
        seen[name] += 1
        fragment = _NOT_IN_A_FRAGMENT.sub(lambda found: quote(found[0]), fragment)
        yield Section(chunk.text, fragment, f"{seen[name]} {name}")


def _first_names(anchors: Mapping[str, int]) -> dict[int, str]:
    return {offset: name for name, offset in reversed(list(anchors.items()))}


def _without_payloads(markdown: str, anchors: Mapping[str, int]) -> tuple[str, dict[int, str]]:
    """The text, and the first name of each anchor by its offset in the text's `Document`."""
    first_names = _first_names(anchors)
    pieces, names, length = [], {}, len("\n")
    for start, end in pairwise([*sorted({0, *first_names}), len(markdown)]):
        if start in first_names:
            names[length] = first_names[start]
        pieces.append(without_payloads(markdown[start:end]))
        length += len(pieces[-1])
    return "".join(pieces), names


def _nearest_anchor(titles: list[Block], offsets: list[int]) -> int:
    for title in reversed(titles):
        i = bisect_left(offsets, title.start)
        if i < len(offsets) and offsets[i] < title.end:
            return offsets[i]
    return -1
