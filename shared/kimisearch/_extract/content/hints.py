"""What an element's tag, class and id suggest that it is. No hint is enough to remove it."""

import re
from collections.abc import Callable
from functools import lru_cache

from kimisearch._extract.content.boxes import CONTAINER_TAGS, LONGEST_SCRAP, Box

# As in "site-footer", "cookie_banner" or "shareBar".
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Words that end in no colon, or several of them.
_PHRASE = re.compile(r"\w\w\s*+\Z|[.!。]\s*+\Z|\w \w++ \w++ \w")
_BOILERPLATE = """nav navbar navigation menu breadcrumb breadcrumbs
    toc pagination pager skip topbar masthead footer sidebar secondary toolbar
    cookie cookies consent modal popup newsletter subscribe signup login
    cta promo ad ads advert advertisement advertising banner banners
    sponsor sponsors sponsored announcement share sharing social feedback
    related recommended recommendations popular teaser teasers tags
    btn button cart search respond copyright copyrights blogroll recentcomments"""
_NOTICES = """cta promo ad ads advert advertisement advertising banner banners sponsored newsletter
    subscribe signup consent modal popup cookie cookies copyright copyrights controls"""


def _named(any_of: str) -> Callable[[Box], bool]:
    """A test of whether a box's id or classes have one of these words."""
    words = frozenset(any_of.split())

    def test(box: Box) -> bool:
        if box.name is None:
            box.name = _words(f"{box.node.id or ''} {box.classes}"[:LONGEST_SCRAP])
        return not words.isdisjoint(box.name)

    return test


suggests_small_print = _named("author bio cta disclosure tooltip privacy credit credits banners")
suggests_comments = _named("comment comments commentlist disqus kommentare commentaires")
suggests_a_forum = _named("forum forums thread topic discussion question issue reviews testimonials")
suggests_a_remark = _named("note footnote footnotes warning caution admonition deprecated")
_suggests_boilerplate = _named(_BOILERPLATE)
_is_named_a_notice = _named(_NOTICES)
_is_named_a_sidebar = _named("sidebar secondary footer")


def is_suspect(box: Box) -> bool:
    if box.tag not in CONTAINER_TAGS:
        return False
    if box.tag in ("aside", "form") or box.node.attrs.get("role") == "complementary":
        return not suggests_a_remark(box)
    return _suggests_boilerplate(box) and not suggests_a_remark(box) and not _is_named_after_its_heading(box)


def is_a_side_remark(box: Box) -> bool:
    """An <aside> with a link among its own words, as in "Inherited from ...", and not after a mere label."""
    if box.tag != "aside" or box.heading or box.has_field or _suggests_boilerplate(box):
        return False
    lines = [box, *box.find(lambda one: one.tag in ("p", "li"))]
    return any(one.linked and _PHRASE.search(one.node.text(deep=False)) for one in lines)


def suggests_a_notice(box: Box) -> bool:
    """Unless the box around it is named likewise, and so is what they are both about."""
    if not _is_named_a_notice(box):
        return False
    return box.parent is None or not _is_named_a_notice(box.parent) or not box.parent.prose


def suggests_a_sidebar(box: Box) -> bool:
    return box.tag == "aside" or (box.tag in CONTAINER_TAGS and _is_named_a_sidebar(box))


def _is_named_after_its_heading(box: Box) -> bool:
    """A manual's section on cookies has an id that is made from its heading."""
    if box.heading is None or box.heading.length > LONGEST_SCRAP:
        return False
    if not _words(box.classes[:LONGEST_SCRAP]).isdisjoint(_BOILERPLATE.split()):
        return False
    return bool(_words((box.node.id or "")[:LONGEST_SCRAP]) & _words(box.heading.node.text()))


@lru_cache(maxsize=1024)
def _words(name: str) -> frozenset[str]:
    return frozenset(map(str.lower, _WORD.findall(name)))
