"""A PDF's tables, from where its text stands. Lines that do not clearly stand in columns stay lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from kimisearch._extract.pdf_lines import BREAK, Line, Piece

Row = list[Line]

# Distances, in sizes of the type.
_LEADING = 1.5  # From one line of a cell to the next, at most.
_ROW_PITCH = 3.5  # From one row to the next, at most.
_TALLEST_ROW = 15
_FEWEST_ROWS = 3
_MOST_COLUMNS = 60
_MOST_SPANNING = 0.15  # As a share of the pieces.
_FIGURE = re.compile(r"\W*+\d[\d\W]*+")
_AMOUNT = re.compile(r"\W?\d++(?:[.,]\d++)++\W?")  # No column is named so.
# A line of a list or of the contents, or a signature beside its kind.
_ITEM = re.compile(r"(?:\W|\W?\w{1,3}[.)\]])\t|.*(?:\.\s?){4}|.*\t\[[A-Z][A-Za-z ]+\]$")
_FIGURES = re.compile(r"\d\W*? \W*+\d")


def tables_in(pages: Iterable[list[Line]]) -> Iterator[dict[Line, str]]:
    """For each page, what stands for the lines of its tables. One that goes on gets its header again."""
    header: list[str] = []
    for lines in pages:
        carried, header = header, []
        written: dict[Line, str] = {}
        for run in _runs(lines):
            if sum(map(_has_cells, run)) < _FEWEST_ROWS or not (rows := _cells(run)):
                continue
            first = run[0][0]
            if (
                first is lines[0]
                and not first.is_bold
                and len(carried) == len(rows[0])
                and carried not in rows
            ):
                rows.insert(0, carried)
            elif any(map(_AMOUNT.fullmatch, rows[0])):
                rows.insert(0, [""] * len(rows[0]))
            header = rows[0] if run[-1][-1] is lines[-1] else []
            rows.insert(1, ["---"] * len(rows[0]))
            table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
            written |= dict.fromkeys(chain(*run), "") | {first: f"\n{table}"}
        yield written


def _runs(lines: list[Line]) -> Iterator[list[Row]]:
    """Rows with cells that follow each other closely, and the short labels between them."""
    run: list[Row] = []
    labels: list[Row] = []
    for row in _rows(lines):
        line, above = row[0], (labels or run or [row])[-1]
        if not 0 < line.y - max(one.y for one in above) < _ROW_PITCH * max(line.size, above[0].size):
            yield run
            run, labels = [], []
        if _has_cells(row):
            run += [*labels, row]
            labels = []
        elif (
            run
            and not labels[1:]
            and line.size <= run[-1][0].size
            and not _overlap(line.pieces[0], run[-1][-1].pieces[-1])
        ):
            labels.append(row)
        else:
            yield run
            run, labels = [], []
    yield run


def _rows(lines: list[Line]) -> list[Row]:
    """A PDF draws cell after cell, so a row lasts while its text wraps or goes back up on the right."""
    rows = [[line] for line in lines[:1]]
    for above, line in pairwise(lines):
        drop, end, start = (line.y - above.y) / line.size, above.pieces[-1], line.pieces[0]
        is_in_a_later_cell = end.left > rows[-1][0].pieces[0].right < start.left
        runs_on = is_in_a_later_cell or (len(above.pieces) == 1 and not start.text[0].isupper())
        if -_TALLEST_ROW < drop < 1 and start.left > end.left:
            while rows[1:] and rows[-1][0].y - rows[-2][0].y > 0 and rows[-2][-1].y > line.y - line.size:
                rows[-2:] = [rows[-2] + rows[-1]]
        elif not (0 < drop < _LEADING and runs_on and _overlap(start, end)) or _FIGURE.fullmatch(end.text):
            rows.append([])
        rows[-1].append(line)
    return rows


def _has_cells(row: Row) -> bool:
    pairs = pairwise(piece for line in row for piece in line.pieces)
    return any(line.pieces[1:] for line in row) or any(b.left - a.right > row[0].size for a, b in pairs)


def _overlap(a: Piece, b: Piece) -> bool:
    return a.left < b.right and b.left < a.right


def _cells(run: list[Row]) -> list[list[str]]:
    """Each piece goes under the first column that it touches. Nothing, if that leaves a doubt."""
    rows = [[piece for line in row for piece in line.pieces] for row in run]
    columns, spanning = _columns(rows), 0
    table: list[list[list[str]]] = [[[] for _ in columns] for _ in rows]
    for row, cells in zip(rows, table, strict=True):
        for piece in row if len(columns) <= _MOST_COLUMNS else ():
            first, *others = (at for at, column in enumerate(columns) if _overlap(column, piece))
            cells[first].append(piece.text)
            spanning += bool(others)
            if others and _FIGURES.search(piece.text):
                return []
    is_fused = any(sum(bool(_FIGURE.fullmatch(one)) for one in cell) > 1 for row in table for cell in row)
    items = sum(bool(_ITEM.match("\t".join(one.text for one in row))) for row in rows)
    is_a_list = len(columns) <= _FEWEST_ROWS and items >= sum(map(_has_cells, run)) / 2
    is_code = all(line.is_fixed for row in run for line in row)
    is_ragged = spanning > _MOST_SPANNING * sum(map(len, rows)) or not 1 < len(columns) <= _MOST_COLUMNS
    if is_fused or is_a_list or is_code or is_ragged:
        return []
    return [[" ".join(cell).replace(f"{BREAK} ", BREAK).replace("|", r"\|") for cell in row] for row in table]


def _columns(rows: list[list[Piece]]) -> list[Piece]:
    """Narrow pieces come first, so that one that spans two columns cannot make one of them."""
    columns: list[Piece] = []
    for piece in sorted(chain(*rows), key=lambda one: one.right - one.left):
        met = [at for at, one in enumerate(columns) if _overlap(one, piece)]
        if len(met) == 1:
            columns[met[0]] = _joined(piece, columns[met[0]])
        elif not met and len(columns) <= _MOST_COLUMNS:
            columns.append(piece)
    # A heading and its figures may be set to different sides of one column.
    for a, b in sorted(pairwise(sorted(columns)), key=lambda two: two[1].left - two[0].right):
        a, b = (next(one for one in columns if _overlap(one, part)) for part in (a, b))
        touched = ({(_overlap(one, a), _overlap(one, b)) for one in row} for row in rows)
        if not any({(True, False), (False, True)} <= row for row in touched):
            columns = [*(one for one in columns if one not in (a, b)), _joined(a, b)]
    return sorted(columns)


def _joined(a: Piece, b: Piece) -> Piece:
    return Piece(min(a.left, b.left), max(a.right, b.right), "")
