"""The observation of a search."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kimisearch._exceptions import ConfigurationError
from kimisearch._observation.excerpts import CUT, excerpt, excerpts, shares
from kimisearch._observation.sealing import seal, starts_with_code
from kimisearch._text import clip, size

if TYPE_CHECKING:
    from kimisearch._models import SearchResponse, SearchResult

DEFAULT_MAX_TOKENS = 4000
_SEPARATOR = "---\n\n"
_NO_RESULTS = "No results were found for this query."


def budget(max_tokens: int | None) -> int:
    """The bytes that `max_tokens` allows."""
    if max_tokens is None:
        return 2**62
    if type(max_tokens) is not int or max_tokens < 1:
        raise ConfigurationError(f"max_tokens must be a whole number from 1 up, or None, not {max_tokens!r}.")
    return 4 * max_tokens


def render_results(response: SearchResponse, max_tokens: int | None) -> tuple[str, list[SearchResult]]:
    """The observation, and the results that it shows."""
    room, results = budget(max_tokens), list(response.results)
    if not results:
        return clip(_NO_RESULTS, room), []
    note = response.note
    if sum(len(result.snippet) + len(result.content) for result in results) <= room:
        text = _layout(results, [seal(r.snippet) for r in results], [seal(r.content) for r in results], note)
        if size(text) <= room:
            return text, results
    while size(_layout(results, blank := [""] * len(results), blank, note)) > room:
        if not results:
            return clip(note, room), []
        results.pop()
        left_out = len(response.results) - len(results)
        note = f"[{left_out} of {len(response.results)} results left out to fit the token budget.]"
        note = f"{note} {response.note}".rstrip()
    room -= size(_layout(results, blank, blank, note))
    return _layout(results, *_shorten(response.query, results, room), note), results


def render_documents(response: SearchResponse, max_tokens: int | None) -> list[str]:
    """One text for each result: the best of its snippet and page, in an even share of the budget."""
    texts = []
    for r in response.results:
        parts = [r.content] if _repeats_opening(r) else [r.snippet, r.content]
        texts.append("\n\n".join(seal(part) for part in parts if part.strip()) or r.title or r.url)
    rooms = shares([size(seal(text)) for text in texts], budget(max_tokens))
    return [
        excerpt(response.query, text, room, title=result.title)
        for result, text, room in zip(response.results, texts, rooms, strict=True)
    ]


def _layout(results: Sequence[SearchResult], snippets: list[str], contents: list[str], note: str) -> str:
    entries = []
    for result, snippet, content in zip(results, snippets, contents, strict=True):
        if starts_with_code(snippet):
            snippet = "\n" + snippet
        entry = f"Title: {result.title}\nDate: {result.date}\nURL: {result.url}\nSummary: {snippet}\n\n"
        entries.append(f"{entry}{content}\n\n" if content else entry)
    return _SEPARATOR.join(entries) + note


def _shorten(query: str, results: list[SearchResult], room: int) -> tuple[list[str], list[str]]:
    """Snippets and contents that take at most `room` bytes in the layout."""
    contents = [result.content for result in results]
    room = max(room - len(results) - 2 * sum(map(bool, contents)), 0)  # Line feeds that the layout may add.
    # Snippets get a fifth of the room, and whatever the pages cannot use.
    sizes = [size(seal(result.snippet)) for result in results]
    snippets = []
    for result, need, share in zip(
        results, sizes, shares(sizes, max(room // 5, room - sum(map(size, contents)))), strict=True
    ):
        if size(CUT) <= share < need and _repeats_opening(result):
            snippets.append(CUT)
        else:
            snippets.append(excerpt(query, result.snippet, share, title=result.title))
    room -= sum(map(size, snippets))
    if sum(map(len, contents)) <= room and sum(map(size, whole := list(map(seal, contents)))) <= room:
        return snippets, whole
    titles = [result.title for result in results]
    return snippets, excerpts(query, contents, room, titles=titles, shown="\n".join(snippets))


def _repeats_opening(result: SearchResult) -> bool:
    opening = result.content[: 2 * len(result.snippet)]
    return " ".join(opening.split()).startswith(" ".join(result.snippet.split()))
