"""Telling a web page's content from its boilerplate: menus, banners, footers and the like.

A box goes for its element, its place and its density of links and text. A word in its name only lowers
the bar, since "share" and "menu" also name a market's shares and a restaurant's dishes.
"""

import re

from selectolax.lexbor import LexborNode

from kimisearch._extract.content import hints, layout, posts
from kimisearch._extract.content.boxes import (
    LONGEST_LABEL,
    LONGEST_SCRAP,
    MOST_LINKED_IN_TEXT,
    SHORTEST_ARTICLE,
    Box,
    measured,
    text_length,
)
from kimisearch._extract.dom import outermost, remove

_NEVER_TEXT = (
    "script, style, template, svg, canvas, iframe, video, audio, select, input, textarea,"
    # Permalinks, line numbers, edit links, the second copy of a formula and arrows to the top.
    ".headerlink, .linenos, .lineno, .mw-editsection, .katex-html, a[href^='#'] > img[alt=top i]"
)
# What a visitor signs up, logs in, searches or replies with. An order's form may ask for a gift note.
_FIELDS = (
    ":is(textarea, input:is([type=email], [type=password], [type=search], [name*=mail i],"
    "[name=q], [name=s])):not(form:is([action*=cart], [action*=basket], .cart) *)"
)
_LANDMARKS = (
    "nav, dialog, [role=navigation], [role=contentinfo], [role=search], [role=dialog], [role=menu],"
    "footer:not(article *, section *, blockquote *, figure *),"
    "a:is([rel~=next], [rel~=prev]), .navheader, .navfooter, .docnav, .MCWebHelpFramesetLink,"
    # Texinfo's buttons.
    "div.header:has(> p > a[accesskey]), table:has(> * > :only-child > td > a[title^='Cover (top)'])"
)
_DIALOGS_IN_MAIN = "main :is(dialog, [role=dialog])"
_CHROME = (
    "body > :is(#footer, .footer), [role=banner], #top > #titlearea, p[class^=akismet],"
    "header:not(main *, article *, section *, blockquote *, figure *)"
)
# Others name a tab, a section or a table's row, or hold a paragraph.
_BUTTONS = "button:not([role=tab], h1 *, h2 *, h3 *, h4 *, dt *, td:first-child > *, :has(p))"
_QUESTION_OR_ENDPOINT = re.compile(r"[?？]$|^(?:get|put|post|patch|delete|head|options) ?/", re.IGNORECASE)
FOR_SCREEN_READERS = ":is(.sr-only, .visually-hidden, .screen-reader-text):not([class*=not-sr-only])"
_MENUS = "[role=menu], [role=listbox], .dropdown-menu, p .dropdown-content, [aria-haspopup] + [hidden]"

# Shares of the text.
_LEAST_OF_MAIN = 0.2  # With less, <main> is not where the content is.
_MOST_OF_BOILERPLATE = 0.4  # What holds more is content, whatever it is called.
_MOST_OF_A_LANDMARK = 0.9  # On a short page, a menu or a footer can be most of the text.


def main_content(body: LexborNode) -> LexborNode:
    """The element that holds the content, with the boilerplate taken out of it."""
    with_fields = {field.parent.mem_id for field in body.css(_FIELDS) if field.parent}
    remove(body.css(_NEVER_TEXT))
    main = _find_main(body)
    with measured(main, with_fields) as boxes:
        _remove_boilerplate(boxes[main.mem_id], boxes, body)
    return main


def _remove_boilerplate(content: Box, boxes: dict[int, Box], body: LexborNode) -> None:
    _remove_by_element(content, boxes)
    marked = _select(content, posts.POSTS, boxes)
    if marked and body.css_first(posts.FORUMS):
        marked = []
    if marked:
        posts.remove_comments(content)
    title = _find_title(content, boxes)
    if marked:
        posts.remove_sidebars(content, max(marked, key=lambda one: one.prose), title)
    core = layout.find_core(content)
    article = layout.find_article(content, core, title)
    article.prune(_is_boilerplate_in_an_article, _MOST_OF_BOILERPLATE)
    if article is not content:
        is_main = content.tag != "body"
        content.prune(lambda one: _is_boilerplate_outside(one, is_main), _MOST_OF_BOILERPLATE, spare=article)
    if core.prose >= SHORTEST_ARTICLE:
        layout.trim_around(core, article, content)
        if marked:
            posts.remove_inserts(content, body.parser)
    if title:
        layout.trim_above(title)
    # Pruning does not look into running text, where a figure or code has its "Copy".
    main = content.node
    remove(one for one in outermost(main, _MENUS) if text_length(one.text()) < content.length / 2)
    labels = [one for one in main.css(FOR_SCREEN_READERS) if not _is_all_of_a_cell(one)]
    labels += [one.prev for one in labels if not one.next and one.prev and one.prev.text().isspace()]
    labels += [one for one in main.css(_BUTTONS) if not _is_content(one)]
    remove(one for one in labels if text_length(one.text()) < min(LONGEST_SCRAP, content.length))


def _select(holder: Box, selector: str, boxes: dict[int, Box]) -> list[Box]:
    return [boxes[one.mem_id] for one in holder.node.css(selector) if one.mem_id in boxes]


def _find_main(body: LexborNode) -> LexborNode:
    # A long one stays, since forums such as Discourse put the whole thread there.
    remove(one for one in body.css("noscript:not(noscript *)") if text_length(one.text()) < LONGEST_SCRAP)
    main = body.css_first("main, [role=main]")
    if main is None:
        return body
    most_in_all = text_length(main.text()) / _LEAST_OF_MAIN
    in_all = text_length(body.text())
    if in_all >= most_in_all:
        in_all -= sum(text_length(one.text()) for one in body.css("nav:not(nav *)"))
    return main if in_all < most_in_all else body


def _find_title(content: Box, boxes: dict[int, Box]) -> Box | None:
    """The <h1> that has most of the page's <title>, or else the first. A link is the site's name."""
    element = content.node.parser.css_first("head > title")
    stated = " ".join(element.text().split())[:LONGEST_SCRAP] if element else ""

    def length_in_title(heading: Box) -> int:
        is_stated = heading.length < LONGEST_SCRAP and " ".join(heading.node.text().split()) in stated
        return heading.length if is_stated else 0

    headings = [one for one in _select(content, "h1", boxes) if one.length and not one.linked]
    return max(headings, key=length_in_title, default=None)


def _remove_by_element(content: Box, boxes: dict[int, Box]) -> None:
    landmarks = set(_select(content, _LANDMARKS, boxes))
    # A shop may show a product's description in a panel that slides in.
    if panels := {one for one in landmarks if layout.is_plain_text(one) and not hints.suggests_a_notice(one)}:
        landmarks -= panels.intersection(_select(content, _DIALOGS_IN_MAIN, boxes))
    content.prune(lambda one: one in landmarks, _MOST_OF_A_LANDMARK)
    chrome = set(_select(content, _CHROME, boxes))
    chrome.update(one for one in _select(content, _BUTTONS, boxes) if not _is_content(one.node))
    content.prune(lambda one: one in chrome or _is_a_prompt(one), _MOST_OF_BOILERPLATE)


def _is_a_prompt(box: Box) -> bool:
    """A few words around a field, which ask the visitor to subscribe, log in, search or reply."""
    is_a_wrapper = box.tag in ("div", "section") and not box.has_substance
    return is_a_wrapper and box.has_field and box.length < LONGEST_SCRAP


def _is_content(button: LexborNode) -> bool:
    return bool(_QUESTION_OR_ENDPOINT.search(button.text(strip=True)))


def _is_all_of_a_cell(label: LexborNode) -> bool:
    cell = label.parent if label.css_first(":is(td *, th *):is(:first-child, :last-child):not(a *)") else None
    return cell is not None and cell.text(strip=True) == label.text(strip=True)


def _is_boilerplate_in_an_article(box: Box) -> bool:
    """Here a suspect must also look the part: it asks for input, leads away or says next to nothing."""
    if not hints.is_suspect(box) or hints.is_a_side_remark(box):
        return False
    if layout.leads_away(box) or (box.has_field and box.prose < SHORTEST_ARTICLE):
        return True
    if box.prose or box.has_substance:
        return False
    if box.link_density > MOST_LINKED_IN_TEXT:
        return True
    if box.unlinked > (box.heading.length if box.heading else LONGEST_LABEL):
        return False
    if box.tag == "form":
        return not box.find(lambda one: one.tag == "p")
    # With nothing to click, it is no menu and shares nothing. It may be a dish and its price.
    return box.links > 0 or box.has_button or hints.suggests_a_notice(box)


def _is_boilerplate_outside(box: Box, is_in_main: bool) -> bool:
    """Here a hint is enough, except against a section of text or the form that describes a product."""
    if not hints.is_suspect(box):
        return False
    may_be_a_section = box.tag == "section" or (is_in_main and box.tag == "div")
    if box.tag == "form" or (may_be_a_section and layout.is_a_section_of_text(box)):
        return _is_boilerplate_in_an_article(box)
    return True
