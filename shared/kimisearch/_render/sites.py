"""The observations of a site: its map, and the best sections of the pages that a question has read."""

from collections.abc import Sequence

from kimisearch._document.links import listed_link, without_links
from kimisearch._render.budget import budget
from kimisearch._render.escaping import escape
from kimisearch._render.notes import NOT_READ, NOT_SHOWN, Note, Position, written
from kimisearch._render.results import SEPARATOR, Shown, layout, render_results
from kimisearch._render.writer import CUT
from kimisearch._search.result import SearchResult
from kimisearch._text import clip, for_a_note, shortened, size
from kimisearch._urls.url import without_fragment

_PARTIAL = "[The site may have more pages than were found.]"
_LONGEST_TITLE = 120  # Bytes.
_NOTES_SIZE = 200
_MOST_POINTERS, _LONGEST_POINTER_TITLE = 3, 60  # Characters.
_POINTERS_SHARE = 20  # Of the room, which sections leave to them.


def render_map(
    url: str, links: Sequence[tuple[str, str]], is_partial: bool, max_tokens: int | None, note: str
) -> str:
    head = f"URL: {url}\n\n"
    room = budget(max_tokens) - size(head) - _NOTES_SIZE - size(note)
    lines = []
    for address, title in links:
        line = listed_link(shortened(title, _LONGEST_TITLE), address, url)
        if (room := room - size(line)) < 0:
            break
        lines.append(line)
    notes = []
    if len(lines) < len(links):
        notes.append(
            f"[{len(lines):,} of {len(links):,} pages are listed. For others, give a query or a deeper URL.]"
        )
    if is_partial:
        notes.append(_PARTIAL)
    return clip(f"{head}{''.join(lines)}\n{' '.join([*notes, note])}".rstrip(), budget(max_tokens))


def render_sections(
    query: str,
    sections: Sequence[SearchResult],
    worth_showing: int,
    unread: Sequence[SearchResult],
    max_tokens: int | None,
    notes: Sequence[Note],
) -> tuple[str, list[Shown]]:
    """The observation, and what it shows of each page. A section's `snippet` is its heading."""
    room = budget(max_tokens)
    left, shown = room - room // _POINTERS_SHARE - size(layout([], notes)), []
    for section in sections[:worth_showing]:
        one = Shown(section, "", escape(without_links(section.content)))
        if (left := left - size(layout([one]) + SEPARATOR)) < 0:
            break
        shown.append(one)
    if sections and not shown:  # Not even the best fits whole.
        best = sections[0].model_copy(update={"snippet": ""})
        text, shown = render_results(
            query, [best], max_tokens, [one for one in notes if one.position is Position.BEFORE]
        )
        return text, _by_page(shown)
    seen = {one.result.url for one in shown}
    others = [one for one in sections if one.url not in seen]
    for count in range(_MOST_POINTERS, -1, -1):  # A note that is cut could end in a wrong URL.
        pointers = [_pointers(NOT_SHOWN, others, count), _pointers(NOT_READ, unread, count)]
        if size(text := layout(shown, [*pointers, *notes])) <= room:
            return text, _by_page(shown)
    return clip(written(notes), room), []


def _pointers(label: str, results: Sequence[SearchResult], count: int) -> Note:
    titles = {one.url: for_a_note(one.snippet or one.title, _LONGEST_POINTER_TITLE) for one in results}
    places = [f"{title} {url}".strip() for url, title in list(titles.items())[:count]]
    return Note(f"[{label} {' | '.join(places)} ]" if places else "")


def _by_page(shown: list[Shown]) -> list[Shown]:
    """A source is a page, whichever of its anchors an answer cites."""
    pages: dict[str, Shown] = {}
    for one in shown:
        url = without_fragment(one.result.url)
        text = f"{pages[url].text}\n\n{CUT}\n\n{one.text}" if url in pages else one.text
        pages[url] = Shown(one.result.model_copy(update={"url": url}), "", text)
    return list(pages.values())
