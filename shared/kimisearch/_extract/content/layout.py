"""Where on a page the article is, and what goes for standing apart from it."""

from itertools import pairwise, takewhile

from kimisearch._extract.content import hints
from kimisearch._extract.content.boxes import (
    CONTAINER_TAGS,
    LEAST_LINKED_IN_A_MENU,
    LONGEST_SCRAP,
    TEXT_TAGS,
    Box,
)

_LIST_TAGS = ("ul", "ol", "li", "details")
_SCRAP_TAGS = ("div", "header", "footer", "a", "td", "address")
_LEAST_OF_CORE = 0.7  # As a share of the prose.
_MOST_LINKED_IN_PLAIN_TEXT = 0.05
_LEAST_LINKED_IN_A_WIDGET = 0.15


def find_core(content: Box) -> Box:
    """Go down to the box that holds most of the prose."""
    core, least = content, max(_LEAST_OF_CORE * content.prose, 1)
    while inner := next((one for one in core.children if one.prose >= least), None):
        if inner.tag in TEXT_TAGS or inner.tag in _LIST_TAGS:
            break
        if any(_continues(inner, one) for one in core.children if one is not inner and one.length):
            break
        core = inner
    return core


def _continues(box: Box, other: Box) -> bool:
    """Beside a paragraph, or beside another of its kind, a box is only the longest part of the content."""
    if other.tag != box.tag:
        return other.tag in TEXT_TAGS and other.prose > 0
    return (other.tag in ("section", "tr") and other.prose > 0) or "" != box.classes == other.classes


def find_article(content: Box, core: Box, title: Box | None) -> Box:
    """The core with its title, and with whatever else the page marks as the same article."""
    around = list(takewhile(lambda one: one is not content, core.lineage()))
    if marked := next((one for one in around if one.tag == "article"), None):
        return marked
    if title is None:
        return core
    around_title = set(title.lineage())
    return next((one for one in around if one in around_title), content)


def trim_around(core: Box, article: Box, content: Box) -> None:
    """Drop the scraps, menus and teasers beside the way down to the core."""
    is_inside = True
    for inner, holder in pairwise(core.lineage()):
        is_inside = is_inside and inner is not article
        place = holder.children.index(inner)
        before = [one for one in holder.children[:place] if not _is_an_opening(one, is_inside)]
        for other in before + holder.children[place + 1 :]:
            if not other.length or other.has_title or other.has_code:
                continue
            # A manual's sections may be short and full of links, as "See also" is.
            if content.has_code and other.heading and (is_inside or not content.has_title):
                continue
            if _stands_apart(other, is_inside):
                other.remove()
                continue
            for box in other.find(lambda one: one.tag not in (*_LIST_TAGS, "a") and leads_away(one)):
                box.remove()


def trim_above(title: Box) -> None:
    above: list[Box] = []
    for inner, holder in pairwise(title.lineage()):
        above += [one for one in holder.children[: holder.children.index(inner)] if one.length]
    if sum(one.unlinked for one in above) < LONGEST_SCRAP:
        for scrap in filter(_is_a_scrap, above):
            scrap.remove()


def leads_away(box: Box) -> bool:
    """Whether it is mostly links, or mostly teasers for other pages."""
    if box.tag not in CONTAINER_TAGS or box.has_substance or box.has_code or hints.is_a_side_remark(box):
        return False
    return box.link_density > LEAST_LINKED_IN_A_MENU or box.teasing > box.length / 2


def is_plain_text(box: Box) -> bool:
    """Paragraphs with next to nothing to click or fill in."""
    is_mostly_prose = box.prose > _LEAST_OF_CORE * box.length
    return is_mostly_prose and box.link_density < _MOST_LINKED_IN_PLAIN_TEXT and not box.has_field


def is_a_section_of_text(box: Box) -> bool:
    """It has a heading of its own, where a sidebar has only those of its widgets."""
    if box.heading is None or box.prose < box.length / 2:
        return False
    holder = box.heading.parent
    return holder is not None and (holder.length == box.length or holder.length == box.heading.length)


def _is_an_opening(box: Box, is_inside: bool) -> bool:
    """A headline, a byline or a summary, for a box that comes before the core."""
    return (is_inside or box.heading is not None) and box.link_density <= LEAST_LINKED_IN_A_MENU


def _stands_apart(box: Box, is_inside: bool) -> bool:
    if leads_away(box):
        return True
    is_text = is_inside and (box.heading or box.prose) and box.link_density < _LEAST_LINKED_IN_A_WIDGET
    return not is_text and _is_a_scrap(box)


def _is_a_scrap(box: Box) -> bool:
    if box.tag not in _SCRAP_TAGS or box.unlinked >= LONGEST_SCRAP:
        return False
    if box.has_title or box.has_code or box.has_substance:
        return False
    if box.node.id == "description":  # Of a module or a product, however short.
        return False
    return not (hints.suggests_a_remark(box) or box.find(hints.suggests_a_remark))
