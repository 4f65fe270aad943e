"""The lists and the tables of a page, so that a cut in one can be counted."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from kimisearch._document.blocks import Kind
from kimisearch._document.passages import Passage
from kimisearch._text import size


@dataclass(eq=False)
class Series:
    """The items of one list, or the rows of one table."""

    depth: int
    is_a_table: bool = False
    edges: list[int] = field(default_factory=list)
    """The first passage of each member, and then the passage after the last."""
    size: int = 0

    def between(self, after: int, before: int) -> list[int]:
        """The edges of the members that lie wholly between two passages."""
        return self.edges[bisect_right(self.edges, after) : bisect_left(self.edges, before + 1)]


def series_around(passages: list[Passage]) -> list[tuple[Series, ...]]:
    """For each passage, those that it is in, the outermost first."""
    found: list[tuple[Series, ...]] = []
    inside: tuple[Series, ...] = ()
    for i, (kind, text, block, _, first) in enumerate(passages):
        depth, is_an_item = block.margin.depth, block.margin.is_item and first == i
        while first == i and inside and _ends(inside[-1], depth, is_an_item):
            inside[-1].edges.append(i)
            inside = inside[:-1]
        is_a_row = kind is Kind.ROW and first < i and text.startswith("\n")
        if is_an_item or is_a_row:
            if not inside or (inside[-1].depth, inside[-1].is_a_table) != (depth, is_a_row):
                inside += (Series(depth, is_a_row),)
            inside[-1].edges.append(i)
        for series in inside:
            series.size += size(text)
        found.append(inside)
    for series in inside:
        series.edges.append(len(passages))
    return found


def _ends(series: Series, depth: int, is_an_item: bool) -> bool:
    return series.is_a_table or depth < series.depth or (depth == series.depth and not is_an_item)
