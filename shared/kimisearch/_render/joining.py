"""Writing out the chosen passages of a page, in page order and with the cuts marked."""

from kimisearch._document.fences import indentation
from kimisearch._document.outline import Kind, Outline
from kimisearch._text import size
from kimisearch._urls.url import parse_url, without_fragment

CUT = "[…]"
CUT_SIZE = size(CUT) + 1  # With the space or line feed before it.


def relinked(text: str, label: str, target: str, base: str) -> str:
    """The text with its last words a link again, if that leads to another page."""
    url = parse_url(target, base)
    leads_away = url is not None and str(url.page) != without_fragment(base)
    return f"{text[: -len(label)]}[{label}]({url})" if leads_away and text.endswith(label) else text


def added_size(page: Outline, new: dict[int, str], picked: dict[int, str]) -> int:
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
        if not joins_before and i != page.blocks[i].first:
            cost += len(page.blocks[i].opening)
    return cost


def join(page: Outline, picked: dict[int, str]) -> str:
    pieces, last, ends_early = [], -1, len(page.passages) - 1 not in picked
    for i in sorted(picked):
        text, block = picked[i], page.blocks[i]
        # Between a heading and one beneath it, a mark would say nothing new.
        descends = (
            ends_early and last in block.context and text.lstrip().startswith("#") and block.kind is Kind.NAME
        )
        if i > last + 1 and not descends:
            if last < block.first < i and block.kind is not Kind.CODE:  # It starts inside a paragraph.
                if last in page.terms and last + 1 < block.first:
                    pieces.append(_mark(page, last))
                text = f"{block.opening}{CUT} {text.lstrip()}"
            else:
                pieces.append(_mark(page, last))
                if last < block.first < i:
                    text = "\n" + text
        pieces.append(text)
        last = i
    # A passage that we shortened has its mark already. An ellipsis of the page's own is no such mark.
    is_shortened = picked[last].endswith("…") and not page.passages[last].endswith("…")
    if ends_early and not is_shortened:
        pieces.append(_mark(page, last))
    return "".join(pieces).lstrip("\n")


def _mark(page: Outline, after: int) -> str:
    """The mark for a cut. After a whole line it gets its own, to keep rows and fences intact."""
    block, following = page.blocks[after + 1], page.passages[after + 1]
    if after in page.terms and ":" in block.opening:  # Or the rest of the definition would read as code.
        return block.opening + CUT
    if block.first > after:
        return f"\n{CUT}"
    if block.kind is Kind.PROSE or "\n" not in following[: len(following) - len(following.lstrip())]:
        return f" {CUT}"
    return "\n" + indentation(block.opening.rpartition("\n")[2]) + CUT
