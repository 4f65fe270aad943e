"""HTML as Markdown that says what the page says."""

import re

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborNode

from kimisearch._extract.content.boilerplate import main_content
from kimisearch._extract.dom import HEADINGS, drop_attributes, empty, inside, outermost, remove, rename, wrap
from kimisearch._extract.markdown import anchors
from kimisearch._extract.markdown.code import plain_code_blocks
from kimisearch._extract.markdown.escaping import EMPHASIS, mark_text, write_text
from kimisearch._extract.markdown.figures import diagrams_as_text, icons_as_text, images_as_text
from kimisearch._extract.markdown.formulas import mark_formulas
from kimisearch._extract.markdown.marks import ANY_MARK, DEFINITION, NOTHING, VERBATIM, Formulas
from kimisearch._extract.markdown.tables import repeat_spanning_cells, unfold_tables
from kimisearch._extract.markdown.tabs import tabs_as_definitions
from kimisearch._text import clean
from kimisearch._urls.url import without_logins

# An address that is relative or has one of these schemes, and is not only a place on the same page.
LEADS_AWAY = re.compile(r"\s*+(?:(?:https?|mailto|tel|ftp):|(?!#)[^:/?#]*+(?:[/?#]|\Z))", re.IGNORECASE)
_CALLOUTS = (
    ":is(div, aside, section, details, p):is(.admonition, .admonitionblock, .theme-admonition, .callout,"
    ".markdown-alert, .notecard, .starlight-aside, .custom-block, .note, .warning, .tip, .caution,"
    ".important, .danger, .alert, [role=note], [class*=callout--]):not(td *, th *, blockquote > :only-child),"
    "dl.section:is(.note, .warning)"
)
_NOTE_TABLES = "table:has(> * > tr > td:first-child > img[alt^='[']):not(:has(td ~ td ~ td, tr ~ tr ~ tr))"
_BLOCKS = f"p, div, li, pre, table, dl, blockquote, {HEADINGS}"
_DEFINITION_ITEM = re.compile(f"- {DEFINITION} *+")
_PERMALINK_SIGNS = "#§¶◆🔗⚓\uf0c1\u200b\ufeff\xa0 \t\n"
_INLINE_CODE = "code, kbd, samp, tt"


def to_markdown(body: LexborNode, url: str) -> tuple[str, dict[str, int]]:
    """The Markdown of a page's main content, and the offsets of its anchors."""
    formulas = Formulas()
    # These come first, since they read elements that are no text, which `main_content` removes.
    _drop_stray_marks(body)
    mark_formulas(body, formulas)
    diagrams_as_text(body)
    plain_code_blocks(body)
    icons_as_text(body)
    tabs_as_definitions(body)

    content = main_content(body)
    _simplify(content)
    names = anchors.mark_targets(content)
    _drop_idle_links(content)
    _drop_idle_emphasis(content)
    _mark_definitions(content)
    repeat_spanning_cells(content)

    html = anchors.MARK_BEFORE_SPACE.sub(r"\2\1", clean(content.html or ""))
    markdown, line_of = anchors.take_marks(_convert(mark_text(html, formulas), url))
    markdown = write_text(_DEFINITION_ITEM.sub(f": {NOTHING}", markdown).replace(DEFINITION, NOTHING))
    lines = [formulas.restore(line) if VERBATIM in line else line for line in markdown.split("\n")]
    return "\n".join(lines), anchors.offsets(lines, line_of, names)


def _convert(html: str, url: str) -> str:
    options = ConversionOptions(
        base_url=url,
        bullets="-",
        compact_tables=True,
        expand_abbreviations=False,
        extract_metadata=False,
        hidden_content="reachable",  # Such as the tabs that are not in front.
        highlight_style="none",
        preprocessing=PreprocessingOptions(enabled=False),
        sub_symbol="~",
        sup_symbol="^",  # Or 10³ would read as 103.
    )
    return clean(convert(html, options).content or "").strip()


def _drop_stray_marks(body: LexborNode) -> None:
    if ANY_MARK.search(body.text()):
        for node in [one for one in body.traverse(include_text=True) if one.is_text_node]:
            node.replace_with(ANY_MARK.sub("", node.text()))


def _simplify(content: LexborNode) -> None:
    """Leave only what Markdown can say."""
    content.unwrap_tags(["noscript"])
    for summary in content.css(f"summary:has({HEADINGS})"):
        summary.unwrap()  # The converter would write the heading in bold, and so break it.
    for item in content.css(f"ul > li:has({HEADINGS})"):
        rename(item, "div")  # As Javadoc lists its members. Inside an item, a heading would open no section.
    for figure in content.css("figure:not([role=main])"):
        rename(figure, "div")  # In a figure, the converter drops the white space before "![", even in code.
    for part in content.css("button > * + *"):
        part.insert_before(" ")
    for table in content.css(_NOTE_TABLES):
        wrap(table, "div").attrs["class"] = "admonitionblock"
        remove(table.css("img")[:1] if table.css_first("th") else [])  # The title says what the icon says.
    images_as_text(content)
    unfold_tables(content)
    for callout in outermost(content, _CALLOUTS):
        if callout.tag != "blockquote" and not callout.css_first("h1"):
            wrap(callout, "blockquote").insert_before("\n")  # Or two in a row would become one.
    for link in content.css("a[href]"):
        # A sign such as "#" is the text of a link where the page sets it as code.
        if (text := link.text()).isspace():
            link.inner_html = " "
        elif not text.strip(_PERMALINK_SIGNS) and not (text and link.css_first("code")):
            empty(link)


def _drop_idle_links(content: LexborNode) -> None:
    """Those with no text or no other page behind them cost tokens and tell a model nothing."""
    for link in content.css("a"):
        if not LEADS_AWAY.match(href := link.attrs.get("href") or "#") or not link.text().strip():
            link.unwrap(delete_empty=True)
            continue
        link.attrs["href"] = without_logins(ANY_MARK.sub("", href))
        drop_attributes(link, "title")


def _drop_idle_emphasis(content: LexborNode) -> None:
    """Markdown's emphasis holds only words, and in a signature its stars would read as the code's own."""
    for inner in inside(content, f"{EMPHASIS}, dt, summary, caption, figcaption, .sig", EMPHASIS):
        inner.unwrap(delete_empty=True)
    for emphasis in content.css(EMPHASIS):
        if not emphasis.text().strip() or emphasis.css_first(_BLOCKS):
            emphasis.unwrap(delete_empty=True)
    for inner in inside(content, _INLINE_CODE, _INLINE_CODE):
        inner.unwrap(delete_empty=True)


def _mark_definitions(content: LexborNode) -> None:
    """The converter writes terms and definitions alike. As a list item, a definition is indented."""
    for term in content.css("dt"):
        rename(term, "p")  # In a list, the converter does not always indent a term.
    for definition in content.css("dd"):
        first: LexborNode | None = definition
        while first is not None and first.tag in ("dd", "div", "p"):
            first = next((one for one in first.iter(include_text=True) if one.text(strip=True)), None)
        if first is None:
            continue
        first.insert_before(DEFINITION)
        wrap(wrap(definition, "li"), "ul")
        definition.unwrap()
