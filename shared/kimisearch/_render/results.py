"""The observation of a search.

Choosing passages takes most of this package and its patterns, so that is imported once something must be cut.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kimisearch._document.fences import has_fences, starts_with_code
from kimisearch._document.inline import as_text, snippet_as_text, without_payloads
from kimisearch._render.budget import budget, shares
from kimisearch._render.escaping import escape
from kimisearch._render.notes import Note, Position, absence_note, absent_names, language_note, written
from kimisearch._search.result import SearchResult, is_citable
from kimisearch._text import clip, letters, shortened, size

SEPARATOR = "---\n\n"
NO_RESULTS = "No results were found for this query."

_SNIPPETS_SHARE = 5  # Long snippets get a fifth of the room.
_ENGINE_SNIPPET = 400  # Characters. An engine's snippet up to this long is worth more than any passage.
_MOST_FOR_SNIPPETS = 2 / 3
_SAMPLED_SNIPPETS = 3
_BRIEF = 120  # Bytes that stand for a page which gets no passage.
_READ_FOR_A_BRIEF = 8  # Characters for each byte of it.
_MARKUP_AT_THE_TOP = 1000  # Characters.
_LINE_FEEDS = 3  # That the layout may add to a result.
_LONG_URL, _LONG_URLS_SHARE = 1000, 4  # Such a one may take a quarter of the budget, and no more.
_PROSE = re.compile(r"\n[^\W\d_][^\n\[|]{50}.*+(?:\n.++)*+")
_MENUS_AT_THE_TOP = 30_000  # Characters.
_WORD = re.compile(r"\w")

_DROP_THE_MARKS = "[Quotation marks ask for those exact words in that order. Search again without them.]"
_QUOTATION_MARKS = '"“”„«»「」『』｢｣〝〞＂'
_PHRASE = re.compile(rf"[{_QUOTATION_MARKS}][^{_QUOTATION_MARKS}]++[{_QUOTATION_MARKS}]|\A['‘].+['’]\W?\Z")


class Shown(NamedTuple):
    """What an observation shows of one result."""

    result: SearchResult
    summary: str
    content: str

    @property
    def text(self) -> str:
        return "\n\n".join(part for part in (self.summary, self.content) if part.strip())


class Texts(NamedTuple):
    snippet: str
    content: str
    evidence: str = ""
    """The snippet, if it is short and a search engine chose it for the query."""


def render_results(
    query: str, results: Sequence[SearchResult], max_tokens: int | None, notes: Sequence[Note] = ()
) -> tuple[str, list[Shown]]:
    """The observation, and what it shows of each result."""
    room = budget(max_tokens)
    if not results:
        opening = "" if written(notes, Position.INSTEAD) else NO_RESULTS
        return clip(f"{opening} {written(notes)}".strip(), room), []
    notes = given = [*absences(query, results, room), *notes]
    longest = max(_LONG_URL, room // _LONG_URLS_SHARE)
    kept = [result for result in results if is_citable(result.url) and size(result.url) <= longest]
    cause = "to fit the token budget" if all(is_citable(r.url) for r in results) else "for an unusable URL"
    while True:
        if left_out := len(results) - len(kept):
            notes = [Note(f"[{left_out} of {len(results)} results left out {cause}.]"), *given]
        if (heads := size(layout([Shown(r, "", "") for r in kept], notes))) <= room:
            break
        if not kept:
            return clip(written(notes), room), []
        kept.pop()
    shown = uncut(kept, room)
    if shown is None or size(text := layout(shown, notes)) > room:
        text = layout(shown := _shorten(query, kept, room - heads), notes)
    return text, shown


def quotation_note(query: str) -> str:
    """Advice for a search that found nothing, if it had words in quotation marks."""
    return _DROP_THE_MARKS if _PHRASE.search(query) else ""


def absences(query: str, results: Sequence[SearchResult], room: int) -> list[Note]:
    """Notes on what the pages lack. Snippets alone show too little of them to tell."""
    contents = [result.content for result in results if result.content]
    if not contents:
        return []
    texts = [*(f"{result.title}\n{result.snippet}" for result in results), *contents]
    notes = [absence_note(absent_names(query, texts), "in the text of any result")]
    if sum(map(size, contents)) > room:
        notes.append(language_note(query, contents))
    return [Note(note, Position.BEFORE) for note in notes]


def render_documents(query: str, results: Sequence[SearchResult], max_tokens: int | None) -> list[str]:
    """One text for each result. The passages are chosen across all the pages, as for an observation."""
    room = budget(max_tokens)
    results = [_as_document(result) for result in results]
    shown = uncut(results, room)
    if shown is None or sum(size(one.text) for one in shown) > room:
        shown = _shorten(query, results, room)
    return [one.text for one in shown]


def _as_document(result: SearchResult) -> SearchResult:
    if not (result.snippet.strip() or result.content.strip()):
        return result.model_copy(update={"snippet": result.title or result.url})
    is_opening = _is_opening(result.snippet, result.content)
    return result.model_copy(update={"snippet": ""}) if is_opening else result


def layout(shown: Sequence[Shown], notes: Sequence[Note] = ()) -> str:
    entries = []
    for result, summary, content in shown:
        if starts_with_code(summary):
            summary = "\n" + summary
        entry = f"Title: {result.title}\nDate: {result.date}\nURL: {result.url}\nSummary: {summary}\n\n"
        entries.append(f"{entry}{content}\n\n" if content else entry)
    before = written(notes, Position.BEFORE)
    return (before and f"{before}\n\n") + SEPARATOR.join(entries) + written(notes, Position.AFTER)


def uncut(results: Sequence[SearchResult], room: int) -> list[Shown] | None:
    """The results uncut, or None if it is plain that they do not fit."""
    contents = [without_payloads(result.content) for result in results]
    if sum(map(len, contents)) > room:
        return None
    summaries = (escape(without_payloads(result.snippet)) for result in results)
    return list(map(Shown, results, summaries, map(escape, contents)))


def _shorten(query: str, results: Sequence[SearchResult], room: int) -> list[Shown]:
    """The results in at most `room` bytes beside their heads."""
    room = max(room - _LINE_FEEDS * len(results), 0)
    snippets, contents, evidence = zip(*divided(results), strict=True)
    for_snippets = min(room // _SNIPPETS_SHARE + sum(map(size, evidence)), int(_MOST_FOR_SNIPPETS * room))
    snippets_room = max(for_snippets, room - sum(map(size, contents)))
    rooms = shares([size(escape(snippet)) for snippet in snippets], snippets_room)
    summaries = [_summary(query, snippet, share) for snippet, share in zip(snippets, rooms, strict=True)]
    room -= sum(map(size, summaries))
    if sum(map(len, contents)) <= room and sum(map(size, whole := list(map(escape, contents)))) <= room:
        return list(map(Shown, results, summaries, whole))

    from kimisearch._render.excerpts import Excerpts, Source

    brief_room = min(_BRIEF, room // len(results) // 2)
    briefs = [
        "" if summary else _brief(_first_prose(content) or result.snippet or content, brief_room)
        for result, summary, content in zip(results, summaries, contents, strict=True)
    ]
    sources = [
        Source(contents[i], result.title, summaries[i], size(briefs[i]), evidence[i])
        for i, result in enumerate(results)
    ]
    passages = Excerpts(query, sources, room).texts()
    return [
        Shown(result, summary if content else summary or brief, content)
        for result, summary, brief, content in zip(results, summaries, briefs, passages, strict=True)
    ]


def divided(results: Sequence[SearchResult]) -> list[Texts]:
    """The snippet and the content of each result, less the one that only repeats the other."""
    pairs = [(without_payloads(result.snippet), without_payloads(result.content)) for result in results]
    # Unless most snippets only open their pages, an engine chose them, and an opening is its choice too.
    sample = [pair for pair in pairs if all(pair)][:_SAMPLED_SNIPPETS]
    are_chosen = sum(_is_opening(*pair) for pair in sample) <= len(sample) / 2
    found = []
    for snippet, content in pairs:
        is_short = len(snippet) <= _ENGINE_SNIPPET
        if _adds_nothing(content, snippet):
            found.append(Texts(snippet, ""))
        elif (is_short and are_chosen) or not _is_opening(snippet, content):
            found.append(Texts(_unlinked(snippet), content, evidence=snippet if is_short else ""))
        else:
            found.append(Texts("", content))
    return found


def _adds_nothing(content: str, snippet: str) -> bool:
    return len(content) < 2 * len(snippet) and _repeats(content, snippet)


def _unlinked(text: str) -> str:
    """The text without link targets, unless that could alter code or make a fence of a label."""
    return text if has_fences(text) else snippet_as_text(text)


def _summary(query: str, snippet: str, room: int) -> str:
    if size(whole := escape(snippet)) <= room:
        return whole
    from kimisearch._render.excerpts import Excerpts, Source

    (passages,) = Excerpts(query, [Source(snippet)], room).texts(may_stop=False)
    return passages if _WORD.search(passages) else _brief(snippet, room)


def _brief(text: str, room: int) -> str:
    """The first words of a text, on one line."""
    words = " ".join(_unlinked(text[: _READ_FOR_A_BRIEF * room]).split()).lstrip("#`~|>-* ")
    if len(text) > _READ_FOR_A_BRIEF * room:  # Links may have taken most of that stretch.
        words += "…"
    brief = escape(shortened(words, room))
    return brief if size(brief) <= room and _WORD.search(brief) else ""


def _first_prose(content: str) -> str:
    """The page from its first line of running text, past any menus."""
    found = _PROSE.search("\n" + content[:_MENUS_AT_THE_TOP])
    return found[0] if found else ""


def _is_opening(snippet: str, content: str) -> bool:
    return _repeats(snippet, content[: 4 * len(snippet) + _MARKUP_AT_THE_TOP])


def _repeats(part: str, whole: str) -> bool:
    """Whether the whole says all that the part does, whatever their markup."""
    said, unlinked = letters(part), letters(snippet_as_text(part))
    return bool(unlinked) and (said in letters(whole) or unlinked in letters(as_text(whole)))
