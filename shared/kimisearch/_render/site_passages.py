"""The observation of a question to a site: the best passages of the pages that were read.

Nobody ranked these pages for the query, and most do not answer it. So one that gets no passage is left out.
"""

from collections.abc import Sequence

from kimisearch._render.budget import budget
from kimisearch._render.excerpts import Excerpts, Source
from kimisearch._render.results import SEPARATOR, Shown, absences, layout, render_results, uncut
from kimisearch._search.result import SearchResult, is_citable
from kimisearch._text import clip, size

_DEPTH = 3  # Twenty pages of one site share their words, so the first pass tells less about them.
_LINE_FEEDS = 2  # After a page's passages.
_NOTES_SHARE = 3  # Notes that would take more than a third of the room are left out, the last first.
_NO_MATCH = "[No page that was read has a word of the query. Try other words, or leave the query out.]"


def render_site_passages(
    query: str, results: Sequence[SearchResult], max_tokens: int | None, note: str = ""
) -> tuple[str, list[Shown]]:
    """The observation, and what it shows of each page that is in it."""
    results = [result for result in results if is_citable(result.url)]
    if not results:
        return render_results(query, results, max_tokens, note)
    room = budget(max_tokens)
    note = " ".join(filter(None, [*absences(query, results, room), note]))
    shown = uncut(results, room)
    if shown is not None and size(text := layout(shown, note)) <= room:
        return text, shown
    excerpts = site_excerpts(query, results, room - size(note := _within(note, room // _NOTES_SHARE)))
    if not any(excerpts.selection.ranking.subject):
        return clip(f"{_NO_MATCH} {note}".rstrip(), room), []
    passages = excerpts.texts(
        [
            (p, i)
            for p, i in excerpts.selection.best_first(may_stop=False)
            if excerpts.selection.ranking.subject[p]
        ]
    )
    shown = [Shown(result, "", text) for result, text in zip(results, passages, strict=True) if text]
    if not shown:
        return render_results(query, results, max_tokens, note)
    return layout(shown, note), shown


def site_excerpts(query: str, results: Sequence[SearchResult], room: int) -> Excerpts:
    sources = [
        Source(one.content, one.title, head=size(layout([Shown(one, "", "")], SEPARATOR)) + _LINE_FEEDS)
        for one in results
    ]
    return Excerpts(query, sources, room, depth=_DEPTH)


def _within(notes: str, room: int) -> str:
    """As many of the notes as fit whole, since a cut one could end in a wrong URL."""
    while size(notes) > room:
        notes = notes[: notes.rfind("] [") + 1]
    return notes
