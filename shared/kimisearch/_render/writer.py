"""The one writer of a page's chosen passages, in page order and with the cuts marked."""

from kimisearch._document.blocks import CODE, Kind
from kimisearch._document.document import Document
from kimisearch._text import size

CUT = "[…]"
CUT_AFTER = f"\n\n{CUT}"
CUT_SIZE = size(CUT) + 1  # With the space or line feed before it.
COUNTED_CUT = r"\[…[ ][\d,]++[ ]more[ ](?:item|row)s?\]"
"""The pattern of a cut in a list or a table."""
_COUNT_SIZE = size("\n[… 10,000 more items]")


def ending_in_a_cut(text: str) -> str:
    return text if text.endswith(CUT_AFTER) else text + CUT_AFTER


def added_size(page: Document, new: dict[int, str], picked: dict[int, str]) -> int:
    """The bytes that the new passages add. One that stands alone splits a cut in two; one can also end it."""
    cost, last = 0, len(page.passages) - 1
    for i, text in new.items():
        joins_before = i == 0 or i - 1 in picked or i - 1 in new
        joins_after = i == last or i + 1 in picked
        cost += size(text)
        mark = _COUNT_SIZE if page.series[i] else CUT_SIZE
        if joins_before and joins_after:
            cost -= CUT_SIZE
        elif not joins_before and not joins_after:
            cost += mark
        if not joins_before and i != page.passages[i].first:
            cost += len(page.passages[i].block.opening)
    return cost


def most_for_marks(page: Document, i: int) -> int:
    """The bytes of a cut that follows a passage."""
    return CUT_SIZE + len(page.series[i]) * (_COUNT_SIZE + CUT_SIZE + page.passages[i].block.margin.width)


def write(page: Document, picked: dict[int, str]) -> str:
    """`picked` has the text to show for each passage, by its index."""
    pieces, last, ends_early = [], -1, len(page.passages) - 1 not in picked
    for i in sorted(picked):
        text, passage = picked[i], page.passages[i]
        # Between a heading and one beneath it, a mark would say nothing new.
        descends = ends_early and last in passage.context and passage.kind is Kind.HEADING
        descends = descends and picked.get(i + 1) != ""  # Unless its whole section follows, as one text.
        if i > last + 1 and not descends:
            counts, counted = _counts(page, last, i)
            pieces.append(counts)
            if last < passage.first < i and passage.kind not in CODE:  # It starts inside a paragraph.
                if last >= 0 and page.passages[last].kind is Kind.TERM and last + 1 < passage.first:
                    pieces.append(_mark(page, last))
                if counted + 1 < i:
                    text = f"{passage.block.opening}{CUT} {text.lstrip()}"
            elif counted + 1 < i:
                pieces.append(_mark(page, counted))
                if last < passage.first < i:
                    text = "\n" + text
        pieces.append(text)
        last = i
    # A passage that we shortened has its mark already. An ellipsis of the page's own is no such mark.
    is_shortened = picked[last].endswith("…") and not page.passages[last].text.endswith("…")
    counts, counted = _counts(page, last, len(page.passages))
    pieces.append(counts)
    if counted + 1 < len(page.passages) and not is_shortened:
        pieces.append(_mark(page, counted))
    return "".join(pieces).lstrip("\n")


def _counts(page: Document, after: int, before: int) -> tuple[str, int]:
    """The marks for a cut in lists and tables that are shown in part, and the last passage under them."""
    shown = {series for i in (after, before) if 0 <= i < len(page.passages) for series in page.series[i]}
    if 0 <= after < before - 1 and page.introduces_a_series(after):
        shown.update(page.series[after + 1])
    runs = [(edges, series) for series in shown if len(edges := series.between(after, before)) > 1]
    marks = []
    for edges, series in sorted(runs, key=lambda run: (run[0][0], -run[0][-1])):
        if edges[0] <= after:  # It lies inside an item that is counted.
            continue
        if edges[0] > after + 1:
            marks.append(_mark(page, after))
        count, noun = len(edges) - 1, "row" if series.is_a_table else "item"
        indent = page.passages[edges[0]].block.margin.indent[: series.depth]
        marks.append(f"\n{indent}[… {count:,} more {noun}{'s' if count > 1 else ''}]")
        after = edges[-1] - 1
    return "".join(marks), after


def _mark(page: Document, after: int) -> str:
    """The mark for a cut. After a whole line it gets its own, to keep rows and fences intact."""
    kind, text, block, _, first = page.passages[after + 1]
    if after >= 0 and page.passages[after].kind is Kind.TERM and block.margin.is_definition:
        return block.opening + CUT  # Or the rest of the definition would read as code.
    if after >= 0 and page.series[after] and not page.series[after + 1]:
        return CUT_AFTER  # Straight after a list, it would seem to stand for more items.
    if first > after:
        return f"\n{CUT}"
    if kind is Kind.PROSE or "\n" not in text[: len(text) - len(text.lstrip())]:
        return f" {CUT}"
    return f"\n{'' if kind is Kind.INDENTED_CODE else block.margin.indent}{CUT}"
