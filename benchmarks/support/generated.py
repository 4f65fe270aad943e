"""What pages from today's generators hold, as lxml reads them, and whether their Markdown holds it too.

The selectors name each generator's own classes, which kimisearch's general rules do not.
"""

import tarfile
from collections.abc import Iterator
from pathlib import Path

import lxml.html
from lxml.html import HtmlElement

from benchmarks.support.judge import letters

KINDS = ("Panels under their labels", "Diff lines marked", "Code unchanged", "Text blocks kept")
MAIN = (
    ".theme-doc-markdown, article > .markdown, .md-content__inner, .sl-markdown-content, main .vp-doc,"
    ".theme-default-content, #main-content, article.doc, .api-content"
)
NOT_CONTENT = (
    "script, style, svg, nav, footer, button:not([role=tab]), .sr-only, .headerlink, .header-anchor,"
    ".linenos, .rouge-gutter, .line-numbers-wrapper, span.lang, .katex-mathml"
)
LABELS = "[role=tab], .tabbed-labels > label, .vp-code-group label, ul.tab > li, .tablist li.tab"
PANELS = "[role=tabpanel], .tabbed-block, .vp-code-group > .blocks > div, ul.tab-content > li, .tabpanel"
DIFF_LINES = {
    "+": ".gi, .ec-line.ins, .diff.add, .token.inserted:not(.prefix), ins",
    "-": ".gd, .ec-line.del, .diff.remove, .token.deleted:not(.prefix), del",
}
TEXT_BLOCKS = ("p", "li", "dt", "dd", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6", "summary", "figcaption")

Check = tuple[bool, str]
"""Whether something was kept, and its text."""


def pages_in(archive: Path) -> dict[str, str]:
    """The pages that have a main part, by their path."""
    with tarfile.open(archive) as tar:
        files = {one.name: tar.extractfile(one).read() for one in tar if one.name.endswith(".html")}
    pages = {path: html.decode(errors="replace") for path, html in files.items() if html.strip()}
    return {path: html for path, html in pages.items() if parsed(html).cssselect(MAIN)}


def parsed(html: str) -> HtmlElement:
    return lxml.html.document_fromstring(f"{html}<p>".encode(), lxml.html.HTMLParser(encoding="utf-8"))


def checks(html: str, rendered: str) -> list[list[Check]]:
    """For each of the KINDS, what a page holds. `rendered` is its Markdown as HTML."""
    main, written = parsed(html).cssselect(MAIN)[0], parsed(rendered)
    for extra in main.cssselect(NOT_CONTENT):
        extra.drop_tree()
    for line_end in main.cssselect("pre br, pre .ec-line"):
        if not line_end.text_content().endswith("\n"):
            line_end.tail = f"\n{line_end.tail or ''}"
    return [list(check(main, written)) for check in (panels, diff_lines, code_blocks, text_blocks)]


def words(element: HtmlElement) -> str:
    return " ".join(element.text_content().split())


def pieces(element: HtmlElement) -> list[str]:
    return [found for text in element.itertext() if (found := letters(text))]


def holds(text: str, element: HtmlElement) -> bool:
    """Whether all of its letters are in the text, in order. An image's name may stand between them."""
    stretches = pieces(element) if element.cssselect("img, pre") else [letters(element.text_content())]
    at = 0
    return all((at := text.find(stretch, at)) >= 0 for stretch in stretches)


def tabs(main: HtmlElement) -> Iterator[tuple[HtmlElement, HtmlElement]]:
    """Each panel has the first label that is still free in the last strip before it."""
    labels, strips = set(main.cssselect(LABELS)), []
    for element in main.cssselect(f"{LABELS}, {PANELS}"):
        if element in labels:
            strip = next(element.iterancestors("ul", "div"))
            if not strips or strips[-1][0].getparent() not in strip.iter():
                strips.append([])
            strips[-1].append(element)
        elif strips:
            yield strips[-1].pop(0), element
            strips = list(filter(None, strips))


def panels(main: HtmlElement, written: HtmlElement) -> Iterator[Check]:
    """The label must be a term, whose definition holds all of the panel and no more."""
    terms = [(words(one), letters(one.getnext().text_content())) for one in written.iter("dt")]
    for label, panel in tabs(main):
        if pieces(panel):
            most = len(letters(panel.text_content() + "".join(panel.xpath(".//@alt | .//@title"))))
            texts = (text for term, text in terms if term == words(label) and len(text) <= most)
            yield any(holds(text, panel) for text in texts), f"{words(label)}: {words(panel)}"


def lines_of(block: HtmlElement) -> list[str]:
    text = block.text_content().replace("\xa0", " ").expandtabs(4)
    return "\n".join(map(str.rstrip, text.splitlines())).strip("\n").splitlines()


def unmarked(line: str) -> str:
    return line.strip().lstrip("+-").strip()


def diff_lines(main: HtmlElement, written: HtmlElement) -> Iterator[Check]:
    lines = {(line[:1], unmarked(line)) for block in written.iter("pre") for line in lines_of(block)}
    for sign, selector in DIFF_LINES.items():
        for changed in (one for block in main.iter("pre") for one in block.cssselect(selector)):
            yield from (((sign, unmarked(line)) in lines, line) for line in lines_of(changed))


def code_blocks(main: HtmlElement, written: HtmlElement) -> Iterator[Check]:
    """Line for line, with the indentation. Only a diff may gain a margin for its marks."""
    blocks = [lines_of(block) for block in written.iter("pre")]
    for block in main.xpath(".//pre[not(.//pre)]"):
        lines = lines_of(block)
        if block.cssselect(", ".join(DIFF_LINES.values())):
            yield [*map(unmarked, lines)] in ([*map(unmarked, one)] for one in blocks), words(block)
        elif lines:
            yield lines in blocks, words(block)


def text_blocks(main: HtmlElement, written: HtmlElement) -> Iterator[Check]:
    text, labels = letters(written.text_content()), set(main.cssselect(LABELS))
    for block in main.iter(*TEXT_BLOCKS):
        is_innermost = next(block.iterdescendants(*TEXT_BLOCKS, "pre"), None) is None
        if is_innermost and block not in labels and pieces(block):
            yield holds(text, block), words(block)
