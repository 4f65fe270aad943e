"""Reading a web page: what it says of itself, and its main content as Markdown."""

from contextlib import suppress
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from kimisearch._fetcher.boilerplate import main_content
from kimisearch._fetcher.document import Document
from kimisearch._fetcher.markdown import LEADS_AWAY, to_markdown

# Tags that are never closed nest without end. The rules would be slow there, and the converter would stop.
_TOO_DEEP = " > ".join("*" * 400)


def read_html(html: str, url: str) -> Document:
    tree = LexborHTMLParser(html)
    title = " ".join(found.text().split()) if (found := tree.css_first("title:not(svg *)")) else ""
    if tree.body is None:
        return Document(title)
    if tree.css_first(_TOO_DEEP):
        tree.strip_tags(["script", "style"])
        return Document(title, " ".join(tree.body.text(separator=" ").split()))
    if (base := tree.css_first("base[href]")) and LEADS_AWAY.match(address := base.attrs.get("href") or ""):
        with suppress(ValueError):
            url = urljoin(url, address)
    markdown, anchors = to_markdown(tree.body, url, main_content)
    return Document(title, markdown, anchors=anchors)
