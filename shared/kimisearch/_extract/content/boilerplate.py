"""Telling a web page's content from its boilerplate: menus, banners, footers and the like.

A block goes for its element, its place and its density of links and text. A word in its name only lowers
the bar, since "share" and "menu" also name a market's shares and a restaurant's dishes.
"""

from collections.abc import Iterable

from selectolax.lexbor import LexborNode

from kimisearch._extract.content import hints, layout, posts
from kimisearch._extract.content.blocks import (
    HEADING_TAGS,
    LONGEST_LABEL,
    LONGEST_SCRAP,
    MOST_LINKED_IN_TEXT,
    SHORTEST_ARTICLE,
    Block,
    measured,
    text_length,
)

HEADINGS = ", ".join(HEADING_TAGS)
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
    "footer:not(article *, section *, blockquote *, figure *)"
)
_DIALOGS_IN_MAIN = "main :is(dialog, [role=dialog])"
_CHROME = (
    "body > :is(#footer, .footer), [role=banner], #top > #titlearea,"
    "header:not(main *, article *, section *, blockquote *, figure *)"
)
# Others name the tabs that hold each language's code, or hold the questions of an FAQ.
_BUTTONS = "button:not([role=tab], h1 *, h2 *, h3 *, h4 *, dt *)"
_FOR_SCREEN_READERS = ":is(.sr-only, .visually-hidden, .screen-reader-text):not(td *, li *, p *)"
_SIGNPOSTS = (
    "a:is([rel~=next], [rel~=prev], [rel~=previous], [rel~=tag], [rel~=category],"
    "[accesskey=n], [accesskey=p])"
)

# Shares of the text.
_LEAST_OF_MAIN = 0.2  # With less, <main> is not where the content is.
_MOST_OF_BOILERPLATE = 0.4  # What holds more is content, whatever it is called.
_MOST_OF_A_LANDMARK = 0.9  # On a short page, a menu or a footer can be most of the text.


def main_content(body: LexborNode) -> LexborNode:
    """The element that holds the content, with the boilerplate taken out of it."""
    with_fields = {field.parent.mem_id for field in body.css(_FIELDS) if field.parent}
    remove(body.css(_NEVER_TEXT))
    main = _find_main(body)
    with measured(main, with_fields) as blocks:
        _remove_boilerplate(blocks[main.mem_id], blocks, body)
    return main


def _remove_boilerplate(content: Block, blocks: dict[int, Block], body: LexborNode) -> None:
    _remove_by_element(content, blocks)
    marked = _select(content, posts.POSTS, blocks)
    if marked and body.css_first(posts.FORUMS):
        marked = []
    if marked:
        posts.remove_comments(content)
    title = _find_title(content, blocks)
    if post := max(marked, key=lambda one: one.prose, default=None) or _find_unmarked_post(content, blocks):
        posts.remove_sidebars(content, post, title)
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
        layout.trim_above(title, content)
    if content.link_density < MOST_LINKED_IN_TEXT:  # On an index, links are the content.
        content.prune(_is_a_row_of_links, _MOST_OF_BOILERPLATE)
    # Pruning does not look into running text, where a figure or code has its "Copy".
    main = content.node
    labels = main.css(_FOR_SCREEN_READERS) + [one for one in main.css(_BUTTONS) if not _is_a_question(one)]
    remove(one for one in labels if text_length(one.text()) < min(LONGEST_SCRAP, content.length))


def remove(elements: Iterable[LexborNode]) -> None:
    for element in list(elements):
        element.decompose(recursive=False)


def _select(holder: Block, selector: str, blocks: dict[int, Block]) -> list[Block]:
    return [blocks[one.mem_id] for one in holder.node.css(selector) if one.mem_id in blocks]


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


def _find_title(content: Block, blocks: dict[int, Block]) -> Block | None:
    """The <h1> that has most of the page's <title>, or else the first. A link is the site's name."""
    element = content.node.parser.css_first("head > title")
    stated = " ".join(element.text().split())[:LONGEST_SCRAP] if element else ""

    def length_in_title(heading: Block) -> int:
        is_stated = heading.length < LONGEST_SCRAP and " ".join(heading.node.text().split()) in stated
        return heading.length if is_stated else 0

    headings = [one for one in _select(content, "h1", blocks) if one.length and not one.linked]
    return max(headings, key=length_in_title, default=None)


def _find_unmarked_post(content: Block, blocks: dict[int, Block]) -> Block | None:
    """The least that holds the first headline and an article's worth of prose."""
    headlines = (one for one in _select(content, "h1, h2", blocks) if one.length and not one.linked)
    around = headline.lineage() if (headline := next(headlines, None)) else ()
    return next((one for one in around if one.prose >= SHORTEST_ARTICLE), None)


def _remove_by_element(content: Block, blocks: dict[int, Block]) -> None:
    landmarks = set(_select(content, _LANDMARKS, blocks))
    # A shop may show a product's description in a panel that slides in.
    if panels := {one for one in landmarks if layout.is_plain_text(one) and not hints.suggests_a_notice(one)}:
        landmarks -= panels.intersection(_select(content, _DIALOGS_IN_MAIN, blocks))
    landmarks.update(filter(None, map(_signpost, _select(content, _SIGNPOSTS, blocks))))
    if landmarks:
        content.prune(lambda one: one in landmarks, _MOST_OF_A_LANDMARK)
    chrome = set(_select(content, _CHROME, blocks))
    chrome.update(one for one in _select(content, _BUTTONS, blocks) if not _is_a_question(one.node))
    content.prune(lambda one: one in chrome or _is_a_prompt(one), _MOST_OF_BOILERPLATE)


def _signpost(link: Block) -> Block | None:
    """The line or the small table that is there only for links such as this one."""
    holder = link.parent
    if holder and holder.tag == "td" and "accesskey" in link.node.attrs:  # As DocBook lays them out.
        holder = next((one for one in holder.lineage() if one.tag == "table"), None)
    if holder is None or holder.tag not in ("div", "p", "footer", "table"):
        return None
    return None if holder.prose or holder.heading or holder.length > LONGEST_SCRAP else holder


def _is_a_prompt(block: Block) -> bool:
    """A few words around a field, which ask the visitor to subscribe, log in, search or reply."""
    is_a_box = block.tag in ("div", "section") and not block.has_substance
    return is_a_box and block.has_field and block.length < LONGEST_SCRAP


def _is_a_question(button: LexborNode) -> bool:
    return button.text(strip=True).endswith(("?", "？"))


def _is_boilerplate_in_an_article(block: Block) -> bool:
    """Here a suspect must also look the part: it asks for input, leads away or says next to nothing."""
    if not hints.is_suspect(block):
        return False
    if layout.leads_away(block) or (block.has_field and block.prose < SHORTEST_ARTICLE):
        return True
    if hints.suggests_a_pitch(block) and block.prose < LONGEST_SCRAP and _calls_to_action(block):
        return True
    if block.prose or block.has_substance:
        return False
    if block.link_density > MOST_LINKED_IN_TEXT:
        return True
    if block.unlinked > (block.heading.length if block.heading else LONGEST_LABEL):
        return False
    if block.tag == "form":
        return not block.find(lambda one: one.tag == "p")
    # With nothing to click, it is no menu and shares nothing. It may be a dish and its price.
    return block.links > 0 or block.has_button or hints.suggests_a_notice(block)


def _calls_to_action(block: Block) -> bool:
    """Whether it has a button, or a link outside its paragraphs."""
    return block.has_button or bool(block.links and block.find(lambda one: one.tag == "a"))


def _is_boilerplate_outside(block: Block, is_in_main: bool) -> bool:
    """Here a hint is enough, except against a section of text or the form that describes a product."""
    if not hints.is_suspect(block):
        return False
    may_be_a_section = block.tag == "section" or (is_in_main and block.tag == "div")
    if block.tag == "form" or (may_be_a_section and layout.is_a_section_of_text(block)):
        return _is_boilerplate_in_an_article(block)
    return True


def _is_a_row_of_links(block: Block) -> bool:
    """One alone may be the name after "Written by"."""
    if block.links < 2 or block.heading:
        return False
    if block.tag == "table":  # As Texinfo's buttons are.
        is_one_row = len(block.children) == 1 and len(block.children[0].children) == 1
        if not is_one_row or block.links < 3 or block.length >= LONGEST_LABEL:
            return False
        cells = block.children[0].children[0].children
        return all(one.links == 1 and one.unlinked <= len("[]") for one in cells if one.links)
    if block.tag != "div" or block.unlinked or any(one.tag in ("li", "td") for one in block.lineage()):
        return False
    return not block.find(lambda one: one.tag in ("p", "li", "table"))
