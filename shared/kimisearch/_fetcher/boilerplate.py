"""Telling a web page's content from its boilerplate: menus, banners, footers and the like."""

import re
from collections.abc import Iterable

from selectolax.lexbor import LexborNode

_NEVER_TEXT = (
    "script, style, template, svg, canvas, iframe, video, audio, select, input, textarea,"
    # Permalinks, line numbers, edit links and the second copy of a formula.
    ".headerlink, .linenos, .lineno, .mw-editsection, .katex-html"
)
_LANDMARKS = (
    "nav, dialog, [role=navigation], [role=contentinfo], [role=search], [role=dialog], [role=menu],"
    "footer:not(article *, section *, blockquote *, figure *)"
)
_BOILERPLATE = (
    "form, [role=banner], header:not(article *, section *, blockquote *, figure *),"
    ":is(.sr-only, .visually-hidden, .screen-reader-text):not(td *, li *, p *)"
)
# Others name the tabs that hold each language's code, or hold the questions of an FAQ.
_BUTTONS = "button:not([role=tab], h2 *, h3 *, h4 *, dt *)"
_ASIDES = ":is(aside, [role=complementary]):not([class*=note], [class*=warning], [class*=admonition])"
_CONTAINERS = ":is(div, section, ul, ol, header, footer, a):not(p *, pre *, td *)"
# Words in a class or an id, as in "site-footer" or "cookie_banner".
_BOILERPLATE_NAME = re.compile(
    r"(?<![a-z])(?:nav|navbar|navigation|menu|topbar|masthead|footer|sidebar|breadcrumbs?|toc|pagination|skip"
    r"|cookies?|consent|modal|popup|newsletter|subscribe|signup|login|cta|promo|ads?|advert[a-z]*|banners?"
    r"|share|sharing|social|related|recommend[a-z]*|popular|btn|button|feedback"
    r"|copyright|announcement|sponsor[a-z]*|cart|toolbar|search|tags|respond)(?![a-z])"
)
_WORD = re.compile(r"[a-z]+")
HEADINGS = "h1, h2, h3, h4, h5, h6"
_WRAPPERS = ("div", "main", "article", "section", "noscript", "form")
_SCRAPS = ("div", "header", "footer", "span", "a")
_SUBSTANCE = "h1, pre, table, dl, [class*=admonition], [class*=warning], [class*=caution], [class*=deprecat]"

# Shares of the text.
_LEAST_OF_MAIN = 0.2  # With less, <main> is not where the content is.
_MOST_OF_BOILERPLATE = 0.4  # What holds more is content, whatever its class is called.
_MOST_OF_A_LANDMARK = 0.9
_LEAST_OF_CORE = 0.7
_MOST_LINKED = 0.2  # What has more links than this is not an article.
# Lengths without white space.
_LONGEST_SCRAP = 300
_SHORTEST_CORE = 1000


def main_content(body: LexborNode) -> LexborNode:
    """The element that holds the content, with the boilerplate taken out of it."""
    remove(body.css(_NEVER_TEXT))
    # A long one stays, since forums such as Discourse put the whole thread there.
    remove(one for one in body.css("noscript") if _length(one) < _LONGEST_SCRAP)
    main = body.css_first("main, [role=main]")
    content = main if main and _length(main) > _LEAST_OF_MAIN * _length(body) else body
    # On a short page, a menu or a footer can be most of the text.
    _remove_unless_content(content.css(_LANDMARKS), _MOST_OF_A_LANDMARK * _length(content))
    length = _length(content)
    articles = {paragraph.parent.mem_id for paragraph in content.css("p") if paragraph.parent}
    suspects = [
        *content.css(_BOILERPLATE),
        *(one for one in content.css(_BUTTONS) if not one.text(strip=True).endswith(("?", "？"))),
        *(one for one in content.css(_ASIDES) if not _is_a_remark(one, articles)),
        *filter(_is_named_as_boilerplate, content.css(_CONTAINERS)),
    ]
    if _prose(content) > (1 - _MOST_LINKED) * length:  # On an index, links are the content.
        suspects += filter(_is_only_links, content.css("div:not(li *, td *, dd *, pre *)"))
    _remove_unless_content(suspects, _MOST_OF_BOILERPLATE * length)
    _trim_above_the_title(content)
    _trim_around_the_core(content)
    return content


def remove(elements: Iterable[LexborNode]) -> None:
    for element in list(elements):
        element.decompose(recursive=False)


def _remove_unless_content(suspects: Iterable[LexborNode], most: float) -> None:
    remove(one for one in suspects if _length(one) < most and not one.css_first("h1, pre"))


def _is_a_remark(aside: LexborNode, articles: set[int]) -> bool:
    """Whether it is prose that stands among an article's paragraphs, as a caution does in a manual."""
    has_paragraphs_beside = aside.parent is not None and aside.parent.mem_id in articles
    return has_paragraphs_beside and _prose(aside) > (1 - _MOST_LINKED) * _length(aside)


def _is_only_links(element: LexborNode) -> bool:
    """A row of links. One alone may be the name after "Written by"."""
    is_bare = not element.css_first(f"p, li, table, {HEADINGS}")
    return is_bare and len(element.css("a")) > 1 and not _prose(element)


def _is_named_as_boilerplate(element: LexborNode) -> bool:
    if _BOILERPLATE_NAME.search(_classes(element)):
        return True
    if not _BOILERPLATE_NAME.search(name := (element.id or "").lower()):
        return False
    # A manual's section on cookies has an id that is made from its heading.
    heading = element.css_first(HEADINGS)
    return not (heading and set(_WORD.findall(heading.text().lower())) & set(_WORD.findall(name)))


def _trim_above_the_title(content: LexborNode) -> None:
    above, element = [], content.css_first("h1")
    while element is not None and element.mem_id != content.mem_id:
        if (sibling := element.prev) is None:
            element = element.parent
        elif (element := sibling).is_element_node:
            above.append(element)
    if sum(map(_prose, above)) < _LONGEST_SCRAP:
        remove(filter(_is_a_scrap, above))


def _trim_around_the_core(holder: LexborNode) -> None:
    """Go down to the element that holds most of the prose, and drop the scraps beside the way there."""
    least = max(_LEAST_OF_CORE * _prose(holder), _SHORTEST_CORE)
    while core := next((one for one in holder.iter() if one.tag in _WRAPPERS and _prose(one) >= least), None):
        others = [one for one in holder.iter() if one.is_element_node and one.mem_id != core.mem_id]
        # Beside paragraphs, or beside others of its kind, it is only the longest part of the content.
        if any(one.tag == "p" or "" != _classes(one) == _classes(core) for one in others):
            return
        remove(filter(_is_a_scrap, others))
        holder = core


def _is_a_scrap(element: LexborNode) -> bool:
    return element.tag in _SCRAPS and _prose(element) < _LONGEST_SCRAP and not element.css_first(_SUBSTANCE)


def _classes(element: LexborNode) -> str:
    return (element.attrs.get("class") or "").lower()


def _prose(element: LexborNode) -> int:
    return _length(element) - sum(map(_length, element.css("a[href]")))


def _length(element: LexborNode) -> int:
    return sum(map(len, element.text().split()))
