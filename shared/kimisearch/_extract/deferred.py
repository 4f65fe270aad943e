"""Content that a page holds but shows only once its scripts have run."""

import re
from html import escape, unescape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kimisearch._extract.dom import drop_attributes, remove
from kimisearch._extract.metadata.published import Entity, text_of
from kimisearch._text import folded

# Without the star, the parser takes `:is(...) x` for `:is(...) > x`.
_HIDDEN = (
    "*:is([hidden], [style*='display:none' i], [style*='display: none' i],"
    "[style*='visibility:hidden' i], [style*='visibility: hidden' i])"
)
_TEMPLATE = re.compile(r"<(/?)template(?=[\s>])", re.IGNORECASE)
_DIALOGS = (
    "dialog, [role*=dialog], [aria-modal], [class*=modal], [class*=cookie], [id*=cookie], [id*=consent]"
)
_SHORTEST_ARTICLE = 200
_TAG = re.compile(r"</(?:p|div|h\d|li|a|b|em|strong)>|<br ?/?>", re.IGNORECASE)
_LINK_TARGET = re.compile(r"\]\([^()\s]*+\)")
_SAMPLES = 20
_SAMPLE_SIZE = 24


def place_streamed_parts(tree: LexborHTMLParser) -> None:
    """React sends slow parts last, hidden, and a script moves each "S:1" to the template "B:1" or "P:1"."""
    slots = {slot.id: slot for slot in tree.css("template[id]")}
    for part in tree.css("[hidden][id*='S:']"):
        prefix, _, number = (part.id or "").rpartition("S:")
        slot = slots.pop(f"{prefix}B:{number}", None) or slots.pop(f"{prefix}P:{number}", None)
        if slot is None or slot.parent is None or slot.mem_id in {one.mem_id for one in part.css("[id]")}:
            continue
        for node in list(part.iter(include_text=True)):
            slot.insert_before(node, move=True)


def with_hidden_article(html: str, shown: str) -> LexborHTMLParser | None:
    """The page with its hidden article in view, if it has one that is far longer than what it shows."""
    tree = LexborHTMLParser(_TEMPLATE.sub(lambda tag: "</div" if tag[1] else "<div hidden", html))
    tree.strip_tags(["script", "style"])
    remove(tree.css(f"body :is({_DIALOGS})"))
    article = max(tree.css(f"{_HIDDEN}:not({_HIDDEN} *)"), key=_prose, default=None)
    if article is None or _prose(article) < max(_SHORTEST_ARTICLE, 2 * len(shown)):
        return None
    if "{{" in article.text():  # A template that a script fills in.
        return None
    drop_attributes(article, "hidden", "style", "aria-hidden")
    return tree


def _prose(element: LexborNode) -> int:
    if not element.css_first("p, section, article, br"):
        return 0  # Data for a script.
    return len(element.text(strip=True)) - sum(len(link.text(strip=True)) for link in element.css("a"))


def unshown_article(entities: list[Entity], shown: str) -> str:
    """As HTML, the article in the page's JSON-LD, if the Markdown lacks most of it. Otherwise ""."""
    articles = {text_of(one, "articleBody"): text_of(one, "headline") for one in entities}
    articles.pop("", None)
    if len(articles) != 1:
        return ""
    body, headline = articles.popitem()
    seen = folded(_LINK_TARGET.sub("", shown))
    if not _TAG.search(body):
        body = unescape(body)
    if _TAG.search(body):
        text = LexborHTMLParser(body).text()
    else:
        text = body
        body = "".join(f"<p>{escape(line)}</p>" for line in body.splitlines())
    if _is_mostly_in(seen, folded(text)):
        return ""
    return body if folded(headline) in seen else f"<h1>{escape(unescape(headline))}</h1>{body}"


def _is_mostly_in(seen: str, article: str) -> bool:
    starts = range(0, len(article), max(len(article) // _SAMPLES, _SAMPLE_SIZE))
    return 2 * sum(article[start : start + _SAMPLE_SIZE] in seen for start in starts) >= len(starts)
