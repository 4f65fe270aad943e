"""What an element's tag, class and id suggest that it is. No hint is enough to remove it."""

import re
from functools import lru_cache

from kimisearch._extract.content.blocks import CONTAINER_TAGS, LONGEST_SCRAP, Block

# As in "site-footer", "cookie_banner" or "shareBar".
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LONGEST_NAME = 500  # Of a longer one, only the start is read.
_BOILERPLATE = frozenset(
    {"nav", "navbar", "navigation", "navheader", "navfooter", "docnav", "menu", "breadcrumb", "breadcrumbs"}
    | {
        "toc",
        "pagination",
        "pager",
        "skip",
        "topbar",
        "masthead",
        "footer",
        "sidebar",
        "secondary",
        "toolbar",
    }
    | {"cookie", "cookies", "consent", "modal", "popup", "newsletter", "subscribe", "signup", "login"}
    | {"cta", "promo", "ad", "ads", "advert", "advertisement", "advertising", "banner", "banners"}
    | {"sponsor", "sponsors", "sponsored", "announcement", "share", "sharing", "social", "feedback"}
    | {"related", "recommended", "recommendations", "popular", "teaser", "teasers", "tags"}
    | {"btn", "button", "cart", "search", "respond", "copyright", "copyrights", "blogroll", "recentcomments"}
)
_PITCH = frozenset(
    {"cta", "promo", "advert", "advertisement", "banner", "banners", "newsletter", "subscribe", "signup"}
    | {"consent", "modal", "popup"}
)
_NOTICE = _PITCH | {"ad", "ads", "advertising", "sponsored", "cookie", "cookies", "copyright", "copyrights"}
_SIDEBAR = frozenset({"sidebar", "secondary", "footer"})
_SMALL_PRINT = frozenset({"author", "bio", "cta", "disclosure", "tooltip", "privacy", "credit", "credits"})
_COMMENTS = frozenset({"comment", "comments", "commentlist", "disqus", "kommentare", "commentaires"})
_FORUM = frozenset(
    {"forum", "forums", "thread", "topic", "discussion", "question", "issue", "reviews", "testimonials"}
)
_REMARK = frozenset({"note", "footnote", "footnotes", "warning", "caution", "admonition", "deprecated"})


def is_suspect(block: Block) -> bool:
    if block.tag not in CONTAINER_TAGS:
        return False
    if block.tag in ("aside", "form") or block.node.attrs.get("role") == "complementary":
        return not suggests_a_remark(block)
    return (
        suggests_boilerplate(block)
        and not suggests_a_remark(block)
        and not _is_named_after_its_heading(block)
    )


def suggests_boilerplate(block: Block) -> bool:
    return _suggests(block, _BOILERPLATE)


def suggests_a_pitch(block: Block) -> bool:
    return _suggests(block, _PITCH)


def suggests_a_notice(block: Block) -> bool:
    """Unless the block around it is named likewise, and so is what they are both about."""
    if not _suggests(block, _NOTICE):
        return False
    return block.parent is None or not _suggests(block.parent, _NOTICE) or not block.parent.prose


def suggests_a_sidebar(block: Block) -> bool:
    return block.tag == "aside" or (block.tag in CONTAINER_TAGS and _suggests(block, _SIDEBAR))


def suggests_small_print(block: Block) -> bool:
    """Notes on who wrote the page and who pays for it."""
    return _suggests(block, _SMALL_PRINT)


def suggests_comments(block: Block) -> bool:
    return _suggests(block, _COMMENTS)


def suggests_a_forum(block: Block) -> bool:
    """Or another place where what visitors write is the content."""
    return _suggests(block, _FORUM)


def suggests_a_remark(block: Block) -> bool:
    return _suggests(block, _REMARK)


def _is_named_after_its_heading(block: Block) -> bool:
    """A manual's section on cookies has an id that is made from its heading."""
    if block.heading is None or block.heading.length > LONGEST_SCRAP or _words(block.classes) & _BOILERPLATE:
        return False
    return bool(_words(block.node.id or "") & _words(block.heading.node.text()))


def _suggests(block: Block, words: frozenset[str]) -> bool:
    if block.name is None:
        block.name = _words(f"{block.node.id or ''} {block.classes}")
    return not words.isdisjoint(block.name)


def _words(name: str) -> frozenset[str]:
    return _split(name[:_LONGEST_NAME])


@lru_cache(maxsize=1024)
def _split(name: str) -> frozenset[str]:
    return frozenset(map(str.lower, _WORD.findall(name)))
