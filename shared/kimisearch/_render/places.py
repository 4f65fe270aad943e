"""A page in sections for an index: cut at each heading, and again where the text under one is too long."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote

from kimisearch._document.blocks import CODE, Block, Kind
from kimisearch._document.document import Document
from kimisearch._document.inline import without_payloads
from kimisearch._document.labels import is_aside, label_style
from kimisearch._document.links import anchors_of
from kimisearch._render.chunks import Cutter
from kimisearch._render.writer import CUT

_PDF_PAGE = re.compile(r"page=\d++")
_NOT_IN_A_FRAGMENT = re.compile(r"[\s\"<>`#\x00-\x1f]")


class Section(NamedTuple):
    text: str
    url: str
    """The page's, with the anchor of the section if it has one."""
    name: str
    """No other section of the page has it, and an edit to another leaves it alone."""
    title: str
    """The nearest heading or term that it stands under."""
    is_a_definition: bool


def split_page(
    markdown: str, url: str, anchors: Mapping[str, int], room: int, *, is_html: bool, at_terms: bool = False
) -> Iterator[Section]:
    """The page in sections of at most `room` bytes. Unless it was HTML, a heading's words are its anchor.

    With `at_terms`, a term or a rule starts a section too, a section's first line may have its anchor,
    and the parts of a long one are marked where they were cut.
    """
    text, names = _without_payloads(markdown, anchors)
    is_bare = not anchors and not is_html
    page = Document(text, unflatten=is_bare)
    if is_bare:
        names = _first_names(anchors_of(page, url))
    offsets = sorted(names)
    pages = [offset for offset in offsets if _PDF_PAGE.fullmatch(names[offset])]
    seen: Counter[str] = Counter()
    openers = [Kind.HEADING, Kind.PAGE_MARK, *([Kind.TERM, Kind.RULE] if at_terms else [])]
    sections = _sections(_tied_blocks(page) if at_terms else page.blocks, openers)
    cutters = (Cutter(page.text, blocks, room, CUT if at_terms else "") for blocks in sections)
    for chunk in (one for cutter in cutters for one in cutter.chunks()):
        if pages:
            fragment = names[pages[max(bisect_right(pages, chunk.start) - 1, 0)]]
        else:
            fragment = names.get(_nearest_anchor(chunk.titles, offsets), "")
        if at_terms and all(title.start < chunk.start for title in chunk.titles):
            fragment = names.get(chunk.start, fragment)
        name = f"{fragment if pages else ''}\n{chunk.name}"
        seen[name] += 1
        fragment = _NOT_IN_A_FRAGMENT.sub(lambda found: quote(found[0]), fragment)
        titles = [title for title in chunk.titles if not _is_a_field(title)]
        title, kind = (titles[-1].name, titles[-1].kind) if titles else ("", None)
        address = f"{url}#{fragment}" if fragment else url
        yield Section(chunk.text, address, f"{seen[name]} {name}", title, kind is Kind.TERM)


def _is_a_field(block: Block) -> bool:
    """A term such as "Returns" or "Warning" is a part of the entry above it."""
    return block.kind is Kind.TERM and is_aside(block.name)


def _tied_blocks(page: Document) -> list[Block]:
    """A term takes in its aliases, such as `-f` before `--force`, and a paragraph leads to the code below."""
    blocks: list[Block] = []
    for block in page.blocks:
        while block.kind is Kind.TERM and blocks and (before := blocks[-1]).kind is Kind.PROSE:
            if before.margin != block.margin or not label_style(page.text[before.start : before.end].strip()):
                break
            block.start = blocks.pop().start
        if block.kind in CODE and blocks and blocks[-1].kind is Kind.PROSE:
            blocks[-1].kind = Kind.LABEL
        blocks.append(block)
    return blocks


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


def _sections(blocks: list[Block], openers: list[Kind]) -> list[list[Block]]:
    """A heading with no text of its own joins the next section or, at the page's end, the last."""
    sections: list[list[Block]] = []
    is_after_a_rule = False
    for block in blocks:
        starts_one = is_after_a_rule or (block.leads and block.kind in openers and not _is_a_field(block))
        if is_after_a_rule := block.kind is Kind.RULE and block.kind in openers:
            continue
        if not sections or (starts_one and not sections[-1][-1].leads):
            sections.append([])
        sections[-1].append(block)
    if len(sections) > 1 and all(block.leads for block in sections[-1]):
        last = sections.pop()
        sections[-1] += last
    return sections
