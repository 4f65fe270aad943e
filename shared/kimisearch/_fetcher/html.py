"""Reading a web page: what it says of itself, and its main content as Markdown."""

from selectolax.lexbor import LexborHTMLParser

from kimisearch._fetcher.boilerplate import main_content
from kimisearch._fetcher.document import Document
from kimisearch._fetcher.links import base_of, links_of, refresh_of
from kimisearch._fetcher.markdown import to_markdown
from kimisearch._text import clean

# Tags that are never closed nest without end. The rules would be slow there, and the converter would stop.
_TOO_DEEP = " > ".join("*" * 400)
_LONGEST_STUB = 500  # Characters that "This page has moved" and a link can take.


def read_html(html: str, url: str) -> Document:
    tree = LexborHTMLParser(html)
    base = base_of(tree, url)
    refresh = refresh_of(tree, base, url)
    document = Document(title=_title_of(tree), links=links_of(tree, base))
    document.markdown, document.anchors = _content_of(tree, base)
    if len(document.markdown) <= _LONGEST_STUB:
        document.refresh = refresh
    return document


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
    return to_markdown(tree.body, base, main_content)
