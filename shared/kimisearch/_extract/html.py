"""Reading a web page: what it says of itself, and its main content as Markdown."""

import re

from selectolax.lexbor import LexborHTMLParser

from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.deferred import place_streamed_parts, unshown_article, with_hidden_article
from kimisearch._extract.formats import Extraction
from kimisearch._extract.markdown.conversion import to_markdown
from kimisearch._extract.metadata.links import absolute, base_of, link_embedded_files, links_of, refresh_of
from kimisearch._extract.metadata.published import date_of, entities_of
from kimisearch._extract.obstacles import BOT_CHECK, obstacle_in
from kimisearch._text import clean

# Tags that are never closed nest without end. The rules would be slow there, and the converter would stop.
_TOO_DEEP = " > ".join("*" * 400)
_LONGEST_SHELL = 2000  # A page with more Markdown than this is the page itself.
# In XML, `<script/>` is a whole element. An HTML parser would take the rest of the page for its content.
_SELF_CLOSED = re.compile(r"<(a|b|code|div|em|i|iframe|pre|script|span|style|textarea|title)(\s[^<>]*?)?/>")


def read_html(html: str, url: str, *, is_xml: bool = False, only_links: bool = False) -> Extraction:
    if is_xml or html.lstrip().startswith("<?xml"):
        html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
    tree = LexborHTMLParser(html)
    place_streamed_parts(tree)
    link_embedded_files(tree)
    base = base_of(tree, url)
    links = links_of(tree, base)
    nofollow = {absolute(a.attrs.get("href") or "", base): None for a in tree.css("a[rel~=nofollow i]")}
    page = Extraction(_title_of(tree), links=links, nofollow=nofollow, refresh=refresh_of(tree, base, url))
    if only_links:
        return page
    entities = entities_of(tree)
    page.date = date_of(tree, entities)
    page.markdown, page.anchors = _content_of(tree, base)
    obstacle = ""
    if len(page.markdown) <= _LONGEST_SHELL:
        if revealed := with_hidden_article(html, page.markdown):
            page.markdown, page.anchors = _content_of(revealed, base)
        elif obstacle := obstacle_in(html, page.title, page.markdown, links):
            page.markdown, page.anchors = "", {}
    if article := unshown_article(entities, page.markdown):
        more, _ = _content_of(LexborHTMLParser(article), base)
        page.markdown, obstacle = "\n\n".join(filter(None, (page.markdown, more))), ""
    if len(page.markdown) > _LONGEST_SHELL:
        page.refresh = ""
    if obstacle == BOT_CHECK:
        raise InvalidRequestError(obstacle)  # There is nothing in it for a crawl either.
    page.obstacle = "" if page.refresh else obstacle
    return page


def _title_of(tree: LexborHTMLParser) -> str:
    title = tree.css_first("title:not(svg *)")
    return " ".join(clean(title.text()).split()) if title else ""


def _content_of(tree: LexborHTMLParser, base: str) -> tuple[str, dict[str, int]]:
    """The Markdown and its anchors. This takes the tree apart, so it comes last."""
    if tree.body is None:
        return "", {}
    if tree.css_first(_TOO_DEEP):
        tree.strip_tags(["script", "style"])
        return " ".join(clean(tree.body.text(separator=" ")).split()), {}
    return to_markdown(tree.body, base)
