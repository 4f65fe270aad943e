"""The one writer of a page's chosen passages, in page order and with the cuts marked."""

from kimisearch._document.blocks import CODE, Kind
from kimisearch._document.document import Document
from kimisearch._text import size

CUT = "[…]"
CUT_SIZE = size(CUT) + 1  # With the space or line feed before it.


def added_size(page: Document, new: dict[int, str], picked: dict[int, str]) -> int:
    """The bytes that the new passages add. One that stands alone splits a cut in two; one can also end it."""
    cost, last = 0, len(page.passages) - 1
    for i, text in new.items():
        joins_before = i == 0 or i - 1 in picked or i - 1 in new
        joins_after = i == last or i + 1 in picked
        cost += size(text)
        if joins_before and joins_after:
            cost -= CUT_SIZE
        elif not joins_before and not joins_after:
            cost += CUT_SIZE
        if not joins_before and i != page.passages[i].first:
            cost += len(page.passages[i].block.opening)
    return cost


def write(page: Document, picked: dict[int, str]) -> str:
    """`picked` has the text to show for each passage, by its index."""
    pieces, last, ends_early = [], -1, len(page.passages) - 1 not in picked
    for i in sorted(picked):
        text, passage = picked[i], page.passages[i]
        # Between a heading and one beneath it, a mark would say nothing new.
        descends = ends_early and last in passage.context and passage.kind is Kind.HEADING
        descends = descends and picked.get(i + 1) != ""  # Unless its whole section follows, as one text.
        if i > last + 1 and not descends:
            if last < passage.first < i and passage.kind not in CODE:  # It starts inside a paragraph.
                if last >= 0 and page.passages[last].kind is Kind.TERM and last + 1 < passage.first:
                    pieces.append(_mark(page, last))
                text = f"{passage.block.opening}{CUT} {text.lstrip()}"
            else:
                pieces.append(_mark(page, last))
                if last < passage.first < i:
                    text = "\n" + text
        pieces.append(text)
        last = i
    # A passage that we shortened has its mark already. An ellipsis of the page's own is no such mark.
    is_shortened = picked[last].endswith("…") and not page.passages[last].text.endswith("…")
    if ends_early and not is_shortened:
        pieces.append(_mark(page, last))
    return "".join(pieces).lstrip("\n")


def _mark(page: Document, after: int) -> str:
    """The mark for a cut. After a whole line it gets its own, to keep rows and fences intact."""
    kind, text, block, _, first = page.passages[after + 1]
    if after >= 0 and page.passages[after].kind is Kind.TERM and block.margin.is_definition:
        return block.opening + CUT  # Or the rest of the definition would read as code.
    if first > after:
        return f"\n{CUT}"
    if kind is Kind.PROSE or "\n" not in text[: len(text) - len(text.lstrip())]:
        return f" {CUT}"
    return f"\n{'' if kind is Kind.INDENTED_CODE else block.margin.indent}{CUT}"
