"""Tables whose rows are true on their own, and blocks in place of those that Markdown cannot hold."""

import re
from contextlib import suppress

from selectolax.lexbor import LexborNode

from kimisearch._extract.dom import HEADING_TAGS, rename, wrap

_LONGEST_SPAN = 100  # A cell that spans a thousand rows and columns would be written out a million times.
_LONGEST_LABEL = 100
_HEADING_IN_A_CELL = ", ".join(f"td {heading}" for heading in HEADING_TAGS)
_NAME_AND_FIELDS = re.compile(r"[\w.-]++(?:\|\w++: [^|]*+){2,}+")  # port|Type: integer|Default: 25
_UNFIT = f":is(table:has(pre, table, {_HEADING_IN_A_CELL}), .admonitionblock > table, table.field-list)"


def unfold_tables(content: LexborNode) -> None:
    """A cell is one line in Markdown, so a table with code, headings or tables in it becomes blocks."""
    for row in content.css("table > tbody:only-child > tr:only-child"):
        if _NAME_AND_FIELDS.fullmatch("|".join(cell.text().strip() for cell in _cells(row))):
            wrap(rename(_cells(row)[0], "h6"), "td")  # It heads the text below the table.
    for table in content.css(_UNFIT):
        if table.mem_id == content.mem_id:
            continue
        groups = [one for one in table.iter() if one.tag in ("thead", "tbody", "tfoot")]
        rows = [one for group in groups for one in group.iter() if one.tag == "tr"]
        labels = _labels(rows[0]) if rows else []
        for number, row in enumerate(rows):
            cells = _cells(row)
            if number and len(cells) == len(labels) > 1:
                for label, cell in zip(labels, cells, strict=True):
                    if label and cell.first_child is not None and cell.text().strip():
                        cell.first_child.insert_before(f"{label.rstrip(':')}: ")
            for part in (*_cells(row), row):
                rename(part, "div")
        for part in [*(one for one in table.iter() if one.is_element_node), table]:
            rename(part, "div")


def _cells(row: LexborNode) -> list[LexborNode]:
    return [one for one in row.iter() if one.tag in ("td", "th")]


def _labels(row: LexborNode) -> list[str]:
    """The names of the columns, if the row gives them."""
    cells = _cells(row)
    labels = [" ".join(cell.text().split()) for cell in cells if cell.tag == "th"]
    return labels if len(labels) == len(cells) and all(len(one) <= _LONGEST_LABEL for one in labels) else []


def repeat_spanning_cells(content: LexborNode) -> None:
    """Each row gets the text of the cells that reach down into it, so that it is true on its own."""
    for cell in content.css("[colspan]"):
        cell.attrs["colspan"] = str(_span(cell, "colspan"))
    for rows in content.css(":is(thead, tbody, tfoot):has(> tr > [rowspan])"):
        reaching: dict[int, tuple[LexborNode, int]] = {}  # By column, a cell and the last row that it spans.
        for number, row in enumerate(one for one in rows.iter() if one.tag == "tr"):
            row.insert_child(end := content.parser.create_node("td"), move=True)
            column = 0
            for cell in _cells(row):
                while column in reaching and reaching[column][1] >= number:
                    cell.insert_before(above := reaching[column][0])
                    column += _span(above, "colspan")
                reaching[column] = cell, number + _span(cell, "rowspan") - 1
                cell.attrs["rowspan"] = "1"
                column += _span(cell, "colspan")
            end.decompose(recursive=False)


def _span(cell: LexborNode, direction: str) -> int:
    with suppress(ValueError):
        return min(max(int(cell.attrs.get(direction) or ""), 1), _LONGEST_SPAN)
    return 1
