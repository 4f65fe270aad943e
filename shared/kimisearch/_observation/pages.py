"""The observation of a fetched page: its numbered parts, or the passages that match a query."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kimisearch._exceptions import InvalidRequestError
from kimisearch._observation.excerpts import excerpt
from kimisearch._observation.results import budget
from kimisearch._observation.sealing import open_fence, seal
from kimisearch._text import clip, size

if TYPE_CHECKING:
    from kimisearch._models import Page

_PART_LINE_SIZE = 64  # Room for the line that numbers a part.
_LEAST_TEXT = 64


def render_page(page: Page, max_tokens: int | None, query: str | None, number: int) -> str:
    head = f"Title: {page.title}\nURL: {page.url}\n"
    room = budget(max_tokens) - size(head) - _PART_LINE_SIZE
    if room < _LEAST_TEXT:
        raise InvalidRequestError(
            f"max_tokens={max_tokens} leaves no room for text beside this page's title and URL. Raise it."
        )
    if not page.markdown.strip():
        return f"{head}\nThe page has no readable text."
    if query:
        return f"{head}\n{excerpt(query, page.markdown, room, title=page.title)}"
    parts = _parts(page.markdown, room)
    if type(number) is not int or not 1 <= number <= len(parts):
        raise InvalidRequestError(f"page must be from 1 to {len(parts)} for this URL, not {number!r}.")
    more = f". For the next, use page={number + 1}." if number < len(parts) else ""
    return f"{head}Part {number} of {len(parts)}{more}\n\n{parts[number - 1]}"


def _parts(text: str, room: int) -> list[str]:
    """The whole text in order. A code block that spans parts is closed in one and reopened in the next."""
    parts, start, reopened = [], 0, ""
    while start < len(text):
        take = room - size(reopened)
        while True:
            piece = _piece(text, start, take)
            part = seal(reopened + piece)
            if size(part) <= room:
                break
            take = max(take - (size(part) - room), take // 2)
        parts.append(part)
        start += len(piece)
        opener, closer = open_fence(reopened + piece)
        reopened = next((f"{line}\n" for line in (opener, closer) if 0 < size(line) < room // 4), "")
    return parts


def _piece(text: str, start: int, room: int) -> str:
    """As much text as fits, ending at the best break in its last quarter."""
    piece = clip(text[start : start + room], room)
    if start + len(piece) < len(text):
        for gap in ("\n\n", "\n", ". ", "。", " "):
            if (end := piece.rfind(gap, len(piece) * 3 // 4)) >= 0:
                return piece[: end + len(gap)]
    return piece
