"""Where on a page the article is, and what goes for standing apart from it."""

from itertools import pairwise, takewhile

from kimisearch._extract.content import hints
from kimisearch._extract.content.blocks import (
    CONTAINER_TAGS,
    LEAST_LINKED_IN_A_MENU,
    LONGEST_SCRAP,
    TEXT_TAGS,
    Block,
)

_LIST_TAGS = ("ul", "ol", "li", "details")
_SCRAP_TAGS = ("div", "header", "footer", "a", "td", "address")
_LEAST_OF_CORE = 0.7  # As a share of the prose.
_MOST_LINKED_IN_PLAIN_TEXT = 0.05
_LEAST_LINKED_IN_A_WIDGET = 0.15


def find_core(content: Block) -> Block:
    """Go down to the block that holds most of the prose."""
    core, least = content, max(_LEAST_OF_CORE * content.prose, 1)
    while inner := next((one for one in core.children if one.prose >= least), None):
        if inner.tag in TEXT_TAGS or inner.tag in _LIST_TAGS:
            break
        if any(_continues(inner, one) for one in core.children if one is not inner and one.length):
            break
        core = inner
    return core


def _continues(block: Block, other: Block) -> bool:
    """Beside a paragraph, or beside another of its kind, a block is only the longest part of the content."""
    if other.tag != block.tag:
        return other.tag in TEXT_TAGS and other.prose > 0
    return (other.tag in ("section", "tr") and other.prose > 0) or "" != block.classes == other.classes


def find_article(content: Block, core: Block, title: Block | None) -> Block:
    """The core with its title, and with whatever else the page marks as the same article."""
    around = list(takewhile(lambda one: one is not content, core.lineage()))
    if marked := next((one for one in around if one.tag == "article"), None):
        return marked
    if title is None:
        return core
    around_title = set(title.lineage())
    return next((one for one in around if one in around_title), content)


def trim_around(core: Block, article: Block, content: Block) -> None:
    """Drop the scraps, menus and teasers beside the way down to the core."""
    is_inside = True
    for inner, holder in pairwise(core.lineage()):
        if inner is content:
            return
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


def trim_above(title: Block, content: Block) -> None:
    above: list[Block] = []
    for inner, holder in pairwise(title.lineage()):
        if inner is content:
            break
        above += [one for one in holder.children[: holder.children.index(inner)] if one.length]
    if sum(one.unlinked for one in above) < LONGEST_SCRAP:
        for scrap in filter(_is_a_scrap, above):
            scrap.remove()


def leads_away(block: Block) -> bool:
    """Whether it is mostly links, or mostly teasers for other pages."""
    if block.tag not in CONTAINER_TAGS or block.has_substance or block.has_code:
        return False
    return block.link_density > LEAST_LINKED_IN_A_MENU or block.teasing > block.length / 2


def is_plain_text(block: Block) -> bool:
    """Paragraphs with next to nothing to click or fill in."""
    is_mostly_prose = block.prose > _LEAST_OF_CORE * block.length
    return is_mostly_prose and block.link_density < _MOST_LINKED_IN_PLAIN_TEXT and not block.has_field


def is_a_section_of_text(block: Block) -> bool:
    """It has a heading of its own, where a sidebar has only those of its widgets."""
    if block.heading is None or block.prose < block.length / 2:
        return False
    holder = block.heading.parent
    return holder is not None and (holder.length == block.length or holder.length == block.heading.length)


def _is_an_opening(block: Block, is_inside: bool) -> bool:
    """A headline, a byline or a summary, for a block that comes before the core."""
    return (is_inside or block.heading is not None) and block.link_density <= LEAST_LINKED_IN_A_MENU


def _stands_apart(block: Block, is_inside: bool) -> bool:
    if leads_away(block):
        return True
    if not is_inside:
        return _is_a_scrap(block) or _is_a_widget(block)
    is_text = (block.heading or block.prose) and block.link_density < _LEAST_LINKED_IN_A_WIDGET
    return not is_text and _is_a_scrap(block)


def _is_a_widget(block: Block) -> bool:
    """Links and labels, with little that reads as text."""
    is_wordy = block.has_substance or block.prose >= block.length / 2
    return not is_wordy and block.link_density > _LEAST_LINKED_IN_A_WIDGET


def _is_a_scrap(block: Block) -> bool:
    if block.tag not in _SCRAP_TAGS or block.unlinked >= LONGEST_SCRAP:
        return False
    if block.has_title or block.has_code or block.has_substance:
        return False
    if block.node.id == "description":  # Of a module or a product, however short.
        return False
    return not (hints.suggests_a_remark(block) or block.find(hints.suggests_a_remark))
