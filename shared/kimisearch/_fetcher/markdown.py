"""HTML as Markdown."""

import re
from collections.abc import Callable
from contextlib import suppress

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborNode

from kimisearch._fetcher.boilerplate import HEADINGS, remove

_LONGEST_SPAN = 100  # A cell that spans a thousand rows and columns would be written out a million times.
_DEFINITION = "\U000f0000"  # A private character, which marks the list items that stand for definitions.
_PERMALINK_MARKS = "#§¶🔗\u200b\xa0 \t\n"
# An address that is relative or has one of these schemes, and is not only a place on the same page.
LEADS_AWAY = re.compile(r"\s*+(?:(?:https?|mailto|tel|ftp):|(?!#)[^:/?#]*+(?:[/?#]|\Z))", re.IGNORECASE)


def to_markdown(
    body: LexborNode, url: str, choose: Callable[[LexborNode], LexborNode]
) -> tuple[str, dict[str, int]]:
    """The Markdown of the part of a page that `choose` picks, and the offsets of its anchors."""
    content = choose(body)
    content.unwrap_tags(["noscript"])
    for summary in content.css(f"summary:has({HEADINGS})"):
        summary.unwrap()  # The converter would write the heading in bold, and so break it.
    for second in content.css("pre > code + code"):
        second.insert_before("\n")
    _images_as_text(content)
    _drop_idle_links(content)
    _mark_definitions(content)
    _repeat_spanning_cells(content)
    options = ConversionOptions(
        base_url=url,
        bullets="-",
        compact_tables=True,
        extract_metadata=False,
        hidden_content="reachable",  # Such as the tabs that are not in front.
        preprocessing=PreprocessingOptions(enabled=False),
        sub_symbol="~",
        sup_symbol="^",  # Or 10³ would read as 103.
    )
    markdown = convert(content.html or "", options).content or ""
    return markdown.replace(f"- {_DEFINITION}", ": ").replace(_DEFINITION, "").strip(), {}


def _images_as_text(content: LexborNode) -> None:
    for image in content.css("img"):
        image.replace_with(f" {image.attrs.get('alt') or ''} ")


def _drop_idle_links(content: LexborNode) -> None:
    """Those with no text or no other page behind them cost tokens and tell a model nothing."""
    remove(link for link in content.css("a:not(pre *)") if not link.text().strip(_PERMALINK_MARKS))
    for link in content.css("pre a"):
        link.unwrap()
    for link in content.css("a"):
        if not LEADS_AWAY.match(link.attrs.get("href") or "#"):
            link.unwrap()
        elif "title" in link.attrs:
            del link.attrs["title"]


def _mark_definitions(content: LexborNode) -> None:
    """The converter writes terms and definitions alike. As a list item, a definition is indented."""
    for definition in content.css("dd"):
        first: LexborNode | None = definition
        while first is not None and first.tag in ("dd", "div", "p"):
            first = next((one for one in first.iter(include_text=True) if one.text(strip=True)), None)
        if first is None:
            continue
        first.insert_before(_DEFINITION)
        holder, item = content.parser.create_node("ul"), content.parser.create_node("li")
        definition.insert_before(holder, move=True)
        holder.insert_child(item, move=True)
        item.insert_child(definition, move=True)
        definition.unwrap()


def _repeat_spanning_cells(content: LexborNode) -> None:
    """Each row gets the text of the cells that reach down into it, so that it is true on its own."""
    for cell in content.css("[colspan]"):
        cell.attrs["colspan"] = str(_span(cell, "colspan"))
    for rows in content.css(":is(thead, tbody, tfoot):has(> tr > [rowspan])"):
        reaching: dict[int, tuple[LexborNode, int]] = {}  # By column, a cell and the last row that it spans.
        for number, row in enumerate(one for one in rows.iter() if one.tag == "tr"):
            row.insert_child(end := content.parser.create_node("td"), move=True)
            column = 0
            for cell in [one for one in row.iter() if one.tag in ("td", "th")]:
                while column in reaching and reaching[column][1] >= number:
                    cell.insert_before(above := reaching[column][0])
                    column += _span(above, "colspan")
                reaching[column] = cell, number + _span(cell, "rowspan") - 1
                cell.attrs["rowspan"] = "1"
                column += _span(cell, "colspan")
            remove([end])


def _span(cell: LexborNode, direction: str) -> int:
    with suppress(ValueError):
        return min(max(int(cell.attrs.get(direction) or ""), 1), _LONGEST_SPAN)
    return 1
