"""A page, parsed once and only as far as it is needed. Every view picks its blocks or passages."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Self

from kimisearch._document import flattened
from kimisearch._document.blocks import CODE, Block, Kind, read_blocks, read_margin
from kimisearch._document.inline import Hyperlink, as_text, unlinked
from kimisearch._document.passages import Passage, PassageReader
from kimisearch._text import size

Span = tuple[int, int]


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


class Document:
    def __init__(
        self, markdown: str, title: str = "", *, unflatten: bool = False, keeps_offsets: bool = False
    ) -> None:
        """With `unflatten`, a page that has lost its line breaks gets them back."""
        text = "\n" + markdown
        self._was_flat = unflatten and flattened.is_flat(text)
        self.title = title
        self.text = flattened.restore_breaks(text, keeps_offsets=keeps_offsets) if self._was_flat else text
        """Offsets count in this. It starts with a line feed, which is much faster to find than `^`."""
        self._to_read: Sequence[Span] = [(0, len(self.text))]

    def only(self, spans: Sequence[Span]) -> Self:
        """Before anything is parsed, a copy that has a gap in place of all but these runs of whole blocks."""
        part = copy(self)
        part._to_read = spans
        return part

    @cached_property
    def blocks(self) -> list[Block]:
        found, done = [], 0
        for start, end in [*self._to_read, (len(self.text), len(self.text))]:
            if done < start:
                found.append(Block(Kind.GAP, done, start, read_margin(""), "\n"))
            found += read_blocks(self.text, start, done := end)
        return found

    @cached_property
    def code(self) -> list[Block]:
        return [block for block in self.blocks if block.kind in CODE]

    def code_at(self, offset: int) -> Block | None:
        """The code that an offset lies inside, and not at an edge of."""
        i = bisect_right(self.code, offset, key=attrgetter("end"))
        return self.code[i] if i < len(self.code) and self.code[i].start < offset else None

    def prose(self) -> Iterator[Span]:
        """The spans between the blocks of code."""
        start = 0
        for block in self.code:
            yield start, block.start
            start = block.end
        yield start, len(self.text)

    @cached_property
    def _reader(self) -> PassageReader:
        return PassageReader(self.text, self.title, self.blocks, was_flat=self._was_flat)

    @cached_property
    def passages(self) -> list[Passage]:
        return self._reader.passages

    @property
    def title_at(self) -> int | None:
        """The heading that repeats the title, and so need not be shown with what it governs."""
        return self._reader.title_at

    @property
    def is_cut_short(self) -> bool:
        """Whether the page goes on past the most passages that are read."""
        return self._reader.is_cut_short

    @cached_property
    def series(self) -> list[tuple[Series, ...]]:
        """For each passage, the lists and the table that it is in, the outermost first."""
        return series_around(self.passages)

    def introduces_a_series(self, i: int) -> bool:
        """Whether a list or a table follows that passage `i` governs. A heading governs more than that."""
        if i + 1 == len(self.passages) or i not in self.passages[i + 1].context:
            return False
        opens = self.passages[i + 1].kind is Kind.HEADER or len(self.series[i + 1]) > len(self.series[i])
        return opens and self.passages[i].kind is not Kind.HEADING

    @cached_property
    def spans(self) -> list[Span]:
        """Where the words of each passage stand."""
        found = []
        for (start, end), passages in groupby(self.passages, attrgetter("block.start", "block.end")):
            group, written, at = list(passages), self.text[start:end], 0
            text, links = (written, []) if group[0].block.kind in CODE else unlinked(written)
            for words in map(attrgetter("words"), group):
                first = text.find(words, at)
                first, at = (first, first + len(words)) if first >= 0 else (at, at)
                found.append((start + _before_unlinking(first, links), start + _before_unlinking(at, links)))
        return found

    def as_written(self, i: int) -> str | None:
        """The words of a passage with their links, unless it starts or ends inside one."""
        written, words = self.text[slice(*self.spans[i])], self.passages[i].words
        return written if words == written or words == as_text(written).strip() else None

    def line_of(self, i: int) -> int:
        """Where the line of a passage starts, or the page's end for the passage after its last."""
        return self.text.rfind("\n", 0, self.spans[i][0]) + 1 if i < len(self.spans) else len(self.text)

    def passage_at(self, offset: int) -> int:
        """The first passage that ends after an offset."""
        return bisect_right(self.spans, offset, key=itemgetter(1))


def _before_unlinking(offset: int, links: list[Hyperlink]) -> int:
    if not (count := bisect_left(links, offset, key=attrgetter("start"))):
        return offset
    link = links[count - 1]
    return link.written_end + max(offset - link.end, 0)
