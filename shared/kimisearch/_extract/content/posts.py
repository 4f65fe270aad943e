"""What stands around a post on a blog or a news site: comments, sidebars, small print and more to read."""

from selectolax.lexbor import LexborHTMLParser

from kimisearch._extract.content import hints, layout
from kimisearch._extract.content.blocks import (
    CONTAINER_TAGS,
    HEADING_TAGS,
    LEAST_LINKED_IN_A_MENU,
    LONGEST_LABEL,
    LONGEST_SCRAP,
    MOST_LINKED_IN_TEXT,
    Block,
)

POSTS = (
    "article, .post, .entry, .hentry, .h-entry, .entry-content, .post-content, .post-body,"
    "[itemprop=articleBody], [itemtype$=Article], [itemtype$=BlogPosting]"
)
FORUMS = "[itemtype$=DiscussionForumPosting], [itemtype$=QAPage]"
_DATES = "time, [itemprop=datePublished], meta[property$=published_time], .hentry"
_LONGEST_SMALL_PRINT = 700
_MOST_OF_AN_INSERT = 0.2  # As a share of the text.
_SHORTEST_HEADLINE = 25


def remove_comments(content: Block) -> None:
    """Readers' comments go where the page has a post without them. A forum's replies stay."""
    threads = content.find(_is_a_thread)
    if content.prose - sum(thread.prose for thread in threads) < LONGEST_SCRAP:
        return
    for thread in threads:
        if not any(map(hints.suggests_a_forum, thread.lineage())):
            thread.remove()


def remove_sidebars(content: Block, post: Block, title: Block | None) -> None:
    """Beside a post, a sidebar goes however long it is, and though its widgets have an <h1> each."""
    spared = {*post.lineage(), *(title.lineage() if title else ())}
    if post.prose < LONGEST_LABEL or post is content or any(one.is_removed for one in spared):
        return
    for block in content.find(lambda one: one not in spared and hints.suggests_a_sidebar(one), skip=post):
        is_text = block.has_code or hints.suggests_a_remark(block) or layout.is_a_section_of_text(block)
        if not (is_text or _has_a_longer_text(block, post)):
            block.remove()


def remove_inserts(content: Block, page: LexborHTMLParser) -> None:
    notes = set(content.find(_is_small_print))
    # More is a page about people.
    if notes and sum(note.length for note in notes) < _MOST_OF_AN_INSERT * content.length:
        content.prune(lambda one: one in notes, _MOST_OF_AN_INSERT)
    # In a manual or on an index, a box of links is part of the text.
    if content.has_code or content.link_density > MOST_LINKED_IN_TEXT or not page.css_first(_DATES):
        return
    canonical = page.css_first("link[rel=canonical]")
    site = _site(canonical.attrs.get("href") or "") if canonical else ""
    content.prune(lambda one: _is_a_box_of_links(one) or _is_a_plug(one, site), _MOST_OF_AN_INSERT)
    _trim_last_headings(content)


def _has_a_longer_text(sidebar: Block, post: Block) -> bool:
    """Then the post is only a teaser, and the name is that of a layout such as "with-sidebar"."""

    def is_longer(block: Block) -> bool:
        paragraphs = sum(one.prose for one in block.children if one.tag == "p")
        return paragraphs > max(post.prose, _LONGEST_SMALL_PRINT)

    return is_longer(sidebar) or bool(sidebar.find(is_longer))


def _is_a_thread(block: Block) -> bool:
    """A section on a language's comments has neither a field to write in nor comments inside it."""
    if block.tag not in CONTAINER_TAGS or block.has_title or not hints.suggests_comments(block):
        return False
    return block.has_field or bool(block.find(hints.suggests_comments))


def _is_small_print(block: Block) -> bool:
    if not (block.tag in CONTAINER_TAGS or block.tag == "p") or not 0 < block.prose < _LONGEST_SMALL_PRINT:
        return False
    return hints.suggests_small_print(block) and not layout.is_a_section_of_text(block)


def _is_a_box_of_links(block: Block) -> bool:
    is_a_box = block.tag in ("div", "section") and block.links > 1 and not block.has_substance
    return is_a_box and block.link_density > LEAST_LINKED_IN_A_MENU


def _is_a_plug(block: Block, site: str) -> bool:
    """A label and a headline, as in "Read also: ...". A link to another site is more often a source."""
    if block.tag != "p" or block.links != 1 or block.linked < _SHORTEST_HEADLINE:
        return False
    if block.link_density < LEAST_LINKED_IN_A_MENU or (link := block.node.css_first("a[href]")) is None:
        return False
    label = block.node.text().partition(link.text())[0]
    return label.rstrip().endswith((":", "：")) and _site(link.attrs.get("href") or "") in ("", site)


def _site(address: str) -> str:
    return address.partition("//")[2].partition("/")[0]


def _trim_last_headings(holder: Block) -> None:
    """What they stood over has gone."""
    if holder.length > sum(one.length for one in holder.children):
        return
    for block in reversed([one for one in holder.children if one.length]):
        if block.tag in HEADING_TAGS and not block.has_title:
            block.remove()
        else:
            _trim_last_headings(block)
        if block.length:
            return
