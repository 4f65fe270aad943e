"""What a manual's HTML says of itself, as lxml reads it: its content, its navigation and what it defines.

Nothing here uses kimisearch, so a change to kimisearch cannot move the labels.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import lxml.html
from lxml.html import HtmlElement

from benchmarks.support.judge import letters
from benchmarks.support.manuals import GENERATED, Site

PAGES = 40  # Of each manual.
MAIN = ("[role=main]", "main", "#main-content", "#content", "body")
NAVIGATION = (
    "nav, [role=navigation], .navheader, .navfooter, .docnav, table.header, .footer, footer,"
    "#title, #banner, #footer, #menu-bar"
)
NEITHER = "script, style, button, svg, .headerlink, .linenos, .toc, .contents"
"""No label is taken from these. Some would call a page's own table of contents content, and some not."""
PARAGRAPHS = "p, div.para"
HEADINGS = ("h2", "h3", "h4")

_UTF8 = lxml.html.HTMLParser(encoding="utf-8")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？])")
_SECTION_NUMBER = re.compile(r"^(?:[A-Z]\.)?[\d.]+\s+")
_LONG_OPTION = re.compile(r"(?:^|, )(--[a-z][\w-]+)")
_IDENTIFIER = re.compile(r"(?:(?:class|exception|classmethod|static) )?([A-Za-z_][\w.]*\w)(?= ?\(| \[|$)")
_BREAK = "\ue000"  # Stands where Markdown puts marks of its own among the words: at a link, say.
_MARKED = "a[href], sup, sub, img, br, q"
_SHORTEST_STRETCH = 40  # Bytes.
_SHORTEST_MENU_ITEM = 10  # Bytes of letters.


class Sentence(NamedTuple):
    text: str
    stretch: str
    """Its longest part without a link. That is a substring of any true Markdown, emphasis aside."""


class Definition(NamedTuple):
    kind: str
    """A "term", which may be an option or a signature, or a "heading"."""
    name: str
    fragment: str
    text: str
    """All of a term's definition, or the paragraph under a heading."""
    sentences: list[Sentence]


class LabelledPage(NamedTuple):
    path: str
    """Within the site's root."""
    html: str
    text: str
    """Of the main part."""
    sentences: list[Sentence]
    navigation: list[str]
    """The phrases of the navigation that neither the main part nor the title has."""
    definitions: list[Definition]
    """Of the names that the page defines only once."""


def text_of(element: HtmlElement) -> str:
    return " ".join(element.text_content().replace(_BREAK, "").split())


def sentences_of(paragraphs: list[HtmlElement]) -> list[Sentence]:
    found = []
    for paragraph in paragraphs:
        if paragraph.xpath(".//pre | .//div | .//p"):
            continue
        for sentence in _SENTENCE_END.split(" ".join(paragraph.text_content().split())):
            stretch = max(sentence.split(_BREAK), key=len).strip()
            found.append(Sentence(sentence.replace(_BREAK, ""), stretch))
    return found


def is_telling(sentence: Sentence) -> bool:
    """Whether it is long enough that no other text holds it by chance."""
    return len(sentence.stretch.encode()) >= _SHORTEST_STRETCH


def terms(main: HtmlElement) -> Iterator[Definition]:
    for term in main.iter("dt"):
        line, body = text_of(term), next(term.itersiblings("dd"), None)
        if body is not None and (name := _LONG_OPTION.search(line) or _IDENTIFIER.match(line)):
            sentences = sentences_of(body.xpath("./p | ./div/p"))
            yield Definition("term", name[1], term.get("id", ""), text_of(body), sentences)


def headings(main: HtmlElement) -> Iterator[Definition]:
    paragraphs, heading = set(main.cssselect(PARAGRAPHS)), None
    for element in main.iter("h1", *HEADINGS, "dt", "p", "div"):
        if element.tag in HEADINGS:
            heading = element
        elif element.tag in ("h1", "dt"):
            heading = None
        elif heading is not None and element in paragraphs and text_of(element):
            fragment = heading.xpath("string(@id | parent::section/@id)")
            name = _SECTION_NUMBER.sub("", text_of(heading))
            yield Definition("heading", name, fragment, text_of(element), sentences_of([element]))
            heading = None


def labelled(path: str, html: bytes) -> LabelledPage:
    tree = lxml.html.document_fromstring(html or b"<p>", _UTF8)
    for element in tree.cssselect(NEITHER):
        element.drop_tree()
    for line_break in tree.iter("br"):
        line_break.tail = f" {line_break.tail or ''}"
    menus = tree.cssselect(NAVIGATION)
    phrases = dict.fromkeys(" ".join(text.split()) for menu in menus for text in menu.itertext())
    for menu in menus:
        menu.drop_tree()
    main = next((found[0] for found in map(tree.cssselect, MAIN) if found), tree)
    text = text_of(main)
    said = letters(f"{tree.findtext('.//title')} {text}").casefold()
    navigation = [
        phrase
        for phrase in phrases
        if len(letters(phrase).encode()) >= _SHORTEST_MENU_ITEM and letters(phrase).casefold() not in said
    ]
    for element in main.cssselect(_MARKED):
        element.text, element.tail = _BREAK + (element.text or ""), _BREAK + (element.tail or "")
    definitions = [*terms(main), *headings(main)]
    counts = Counter(one.name for one in definitions)
    return LabelledPage(
        path,
        html.decode(errors="replace"),
        text,
        list(filter(is_telling, sentences_of(main.cssselect(PARAGRAPHS)))),
        navigation,
        [one for one in definitions if one.name and counts[one.name] == 1 and one.sentences],
    )


def sample_pages(site: Site, count: int = PAGES) -> list[LabelledPage]:
    """Pages that define something. A hash of the path picks them, so a new version has mostly the same."""
    files = (file for file in site.files() if not (file.is_symlink() or GENERATED.fullmatch(file.name)))
    paths = [file.relative_to(site.root).as_posix() for file in files]
    paths.sort(key=lambda path: zlib.crc32(path.encode()))
    pages = (labelled(path, (site.root / path).read_bytes()) for path in paths)
    return list(islice((page for page in pages if page.definitions and page.sentences), count))
