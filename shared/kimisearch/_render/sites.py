"""The observations of a site: its map, and the best passages of the pages that a question has read."""

from collections.abc import Sequence

from kimisearch._document.links import listed_link
from kimisearch._render.budget import budget
from kimisearch._render.excerpts import Excerpts, Source
from kimisearch._render.notes import Note, written
from kimisearch._render.results import SEPARATOR, Shown, absences, layout, render_results, uncut
from kimisearch._search.result import SearchResult, is_citable
from kimisearch._text import clip, shortened, size

_PARTIAL = "[The site may have more pages than were found.]"
_LONGEST_TITLE = 120  # Bytes.
_NOTES_SIZE = 200
_LINE_FEEDS = 2  # After a page's passages.
_NOTES_SHARE = 3  # Notes that would take more than a third of the room are left out, the last first.
_NO_MATCH = "[No page that was read has a word of the query. Try other words, or leave the query out.]"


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


def render_site_passages(
    query: str, results: Sequence[SearchResult], max_tokens: int | None, notes: Sequence[Note] = ()
) -> tuple[str, list[Shown]]:
    """The observation, and what it shows of each page that is in it."""
    results = [result for result in results if is_citable(result.url)]
    if not results:
        return render_results(query, results, max_tokens, notes)
    room = budget(max_tokens)
    given, notes = notes, [*absences(query, results, room), *notes]
    shown = uncut(results, room)
    if shown is not None and size(text := layout(shown, notes)) <= room:
        return text, shown
    while size(written(notes)) > room // _NOTES_SHARE:  # A note that is cut could end in a wrong URL.
        notes = notes[:-1]
    excerpts = site_excerpts(query, results, room - size(layout([], notes)))
    if not any(excerpts.selection.ranking.subject):
        return clip(f"{_NO_MATCH} {written(notes)}".rstrip(), room), []
    passages = excerpts.texts(
        [
            (p, i)
            for p, i in excerpts.selection.best_first(may_stop=False)
            if excerpts.selection.ranking.subject[p]
        ]
    )
    shown = [Shown(result, "", text) for result, text in zip(results, passages, strict=True) if text]
    if not shown:
        return render_results(query, results, max_tokens, given)
    return layout(shown, notes), shown


def site_excerpts(query: str, results: Sequence[SearchResult], room: int) -> Excerpts:
    sources = [
        Source(one.content, one.title, head=size(layout([Shown(one, "", "")]) + SEPARATOR) + _LINE_FEEDS)
        for one in results
    ]
    return Excerpts(query, sources, room)
