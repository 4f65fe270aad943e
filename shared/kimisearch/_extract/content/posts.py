"""What stands around a post on a blog or a news site: comments, sidebars, small print and more to read."""

from selectolax.lexbor import LexborHTMLParser

from kimisearch._extract.content import hints, layout
from kimisearch._extract.content.boxes import (
    CONTAINER_TAGS,
    LEAST_LINKED_IN_A_MENU,
    LONGEST_LABEL,
    LONGEST_SCRAP,
    MOST_LINKED_IN_TEXT,
    Box,
)
from kimisearch._extract.dom import HEADING_TAGS

POSTS = (
    "article, .post, .entry, .hentry, .h-entry, .entry-content, .post-content, .post-body,"
    "[itemprop=articleBody], [itemtype$=Article], [itemtype$=BlogPosting]"
)
FORUMS = "[itemtype$=DiscussionForumPosting], [itemtype$=QAPage]"
_DATES = "time, [itemprop=datePublished], meta[property$=published_time], .hentry"
_LONGEST_SMALL_PRINT = 700
_MOST_OF_AN_INSERT = 0.2  # As a share of the text.


def remove_comments(content: Box) -> None:
    """Readers' comments go where the page has a post without them. A forum's replies stay."""
    threads = content.find(_is_a_thread)
    if content.prose - sum(thread.prose for thread in threads) < LONGEST_SCRAP:
        return
    for thread in threads:
        if not any(map(hints.suggests_a_forum, thread.lineage())):
            thread.remove()


def remove_sidebars(content: Box, post: Box, title: Box | None) -> None:
    """Beside a post, a sidebar goes however long it is, and though its widgets have an <h1> each."""
    spared = {*post.lineage(), *(title.lineage() if title else ())}
    if post.prose < LONGEST_LABEL or post is content or any(one.is_removed for one in spared):
        return
    for box in content.find(lambda one: one not in spared and hints.suggests_a_sidebar(one), skip=post):
        is_text = box.has_code or hints.suggests_a_remark(box) or layout.is_a_section_of_text(box)
        if not (is_text or _has_a_longer_text(box, post)):
            box.remove()


def remove_inserts(content: Box, page: LexborHTMLParser) -> None:
    notes = set(content.find(_is_small_print))
    # More is a page about people.
    if notes and sum(note.length for note in notes) < _MOST_OF_AN_INSERT * content.length:
        content.prune(lambda one: one in notes, _MOST_OF_AN_INSERT)
    # In a manual or on an index, a box of links is part of the text.
    if content.has_code or content.link_density > MOST_LINKED_IN_TEXT or not page.css_first(_DATES):
        return
    content.prune(_is_a_box_of_links, _MOST_OF_AN_INSERT)
    _trim_last_headings(content)


def _has_a_longer_text(sidebar: Box, post: Box) -> bool:
    """Then the post is only a teaser, and the name is that of a layout such as "with-sidebar"."""

    def is_longer(box: Box) -> bool:
        paragraphs = sum(one.prose for one in box.children if one.tag == "p")
        return paragraphs > max(post.prose, _LONGEST_SMALL_PRINT)

    return is_longer(sidebar) or bool(sidebar.find(is_longer))


def _is_a_thread(box: Box) -> bool:
    """A section on a language's comments has neither a field to write in nor comments inside it."""
    if box.tag not in CONTAINER_TAGS or box.has_title or not hints.suggests_comments(box):
        return False
    return box.has_field or bool(box.find(hints.suggests_comments))


def _is_small_print(box: Box) -> bool:
    if not (box.tag in CONTAINER_TAGS or box.tag == "p") or not 0 < box.prose < _LONGEST_SMALL_PRINT:
        return False
    return hints.suggests_small_print(box) and not layout.is_a_section_of_text(box)


def _is_a_box_of_links(box: Box) -> bool:
    is_a_wrapper = box.tag in ("div", "section") and box.links > 1 and not box.has_substance
    return is_a_wrapper and box.link_density > LEAST_LINKED_IN_A_MENU


def _trim_last_headings(holder: Box) -> None:
    """What they stood over has gone."""
    if holder.length > sum(one.length for one in holder.children):
        return
    for box in reversed([one for one in holder.children if one.length]):
        if box.tag in HEADING_TAGS and not box.has_title:
            box.remove()
        else:
            _trim_last_headings(box)
        if box.length:
            return
