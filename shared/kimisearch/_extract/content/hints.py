"""What an element's tag, class and id suggest that it is. No hint is enough to remove it."""

import re
from functools import lru_cache

from kimisearch._extract.content.boxes import CONTAINER_TAGS, LONGEST_SCRAP, Box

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


def is_suspect(box: Box) -> bool:
    if box.tag not in CONTAINER_TAGS:
        return False
    if box.tag in ("aside", "form") or box.node.attrs.get("role") == "complementary":
        return not suggests_a_remark(box)
    return suggests_boilerplate(box) and not suggests_a_remark(box) and not _is_named_after_its_heading(box)


def suggests_boilerplate(box: Box) -> bool:
    return _suggests(box, _BOILERPLATE)


def suggests_a_pitch(box: Box) -> bool:
    return _suggests(box, _PITCH)


def suggests_a_notice(box: Box) -> bool:
    """Unless the box around it is named likewise, and so is what they are both about."""
    if not _suggests(box, _NOTICE):
        return False
    return box.parent is None or not _suggests(box.parent, _NOTICE) or not box.parent.prose


def suggests_a_sidebar(box: Box) -> bool:
    return box.tag == "aside" or (box.tag in CONTAINER_TAGS and _suggests(box, _SIDEBAR))


def suggests_small_print(box: Box) -> bool:
    """Notes on who wrote the page and who pays for it."""
    return _suggests(box, _SMALL_PRINT)


def suggests_comments(box: Box) -> bool:
    return _suggests(box, _COMMENTS)


def suggests_a_forum(box: Box) -> bool:
    """Or another place where what visitors write is the content."""
    return _suggests(box, _FORUM)


def suggests_a_remark(box: Box) -> bool:
    return _suggests(box, _REMARK)


def _is_named_after_its_heading(box: Box) -> bool:
    """A manual's section on cookies has an id that is made from its heading."""
    if box.heading is None or box.heading.length > LONGEST_SCRAP or _words(box.classes) & _BOILERPLATE:
        return False
    return bool(_words(box.node.id or "") & _words(box.heading.node.text()))


def _suggests(box: Box, words: frozenset[str]) -> bool:
    if box.name is None:
        box.name = _words(f"{box.node.id or ''} {box.classes}")
    return not words.isdisjoint(box.name)


def _words(name: str) -> frozenset[str]:
    return _split(name[:_LONGEST_NAME])


@lru_cache(maxsize=1024)
def _split(name: str) -> frozenset[str]:
    return frozenset(map(str.lower, _WORD.findall(name)))
