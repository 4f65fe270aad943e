"""The observation of a fetched page: a numbered part, a place, an entry, or what matches a query."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from kimisearch._document.document import Document
from kimisearch._document.fences import mend_fences
from kimisearch._document.inline import without_payloads
from kimisearch._document.links import anchors_of, compact_links
from kimisearch._document.sections import end_of
from kimisearch._exceptions import InvalidRequestError
from kimisearch._passages.entries import entries, may_name_an_entry, passage_named, passage_with_text
from kimisearch._render.budget import budget
from kimisearch._render.escaping import escape
from kimisearch._render.excerpts import MAX_CHARACTERS, TOO_LONG, Excerpts, Source
from kimisearch._render.notes import absence_note, absent_names, language_note
from kimisearch._render.parts import Parts, overview, read_sections
from kimisearch._text import shortened, size

_NO_MATCH = "[Nothing on this page matches the query.]"
_NO_PLACE = "[The place that the URL's fragment names was not found.]"
_PART_LINE_SIZE = 64  # Room for the line that numbers a part.
_NOTE_SIZE = 200
_LEAST_TEXT = 64
_SHORT_PAGE = 1200  # Bytes. A page of this size is shown whole, whatever the query.


class PageText(NamedTuple):
    title: str
    url: str
    markdown: str
    fragment: str
    anchors: Mapping[str, int]


class _Shown(NamedTuple):
    text: str
    part_line: str = ""
    note: str = ""


def render_page(
    page: PageText, max_tokens: int | None, *, query: str | None, part: int, note: str = ""
) -> tuple[str, str]:
    """The observation, and the text of the page that it shows."""
    head = f"Title: {page.title}\nURL: {page.url}\n"
    room = budget(max_tokens) - size(head) - _PART_LINE_SIZE
    if room < _LEAST_TEXT:
        raise InvalidRequestError(
            f"max_tokens={max_tokens} leaves no room for text beside this page's title and URL. Raise it."
        )
    if not page.markdown.strip():
        return f"{head}\nThe page has no readable text.", ""
    room -= min(_NOTE_SIZE, room // 4)  # Parts must start and end at the same places with a note as without.
    if query:
        shown = _answer(query, page, room)
    elif page.fragment and part == 1:
        shown = _open_at_the_fragment(page, room)
    else:
        shown = _numbered(_parts(page.markdown, page.title, page.url, room), part)
    if shown.part_line:
        head += f"{shown.part_line}\n"
    left = budget(max_tokens) - size(head) - size(shown.text) - len("\n\n")
    if notes := shortened(f"{shown.note} {note}".strip(), left):
        head += f"{notes}\n"
    return f"{head}\n{shown.text}", shown.text


@lru_cache(maxsize=4)  # An agent reads one part after another.
def _parts(markdown: str, title: str, url: str, room: int) -> Parts:
    text = without_payloads(markdown)
    if len(text) > max(MAX_CHARACTERS, room):
        return Parts(compact_links(text[:MAX_CHARACTERS], url), title, room, ending=TOO_LONG)
    return Parts(compact_links(text, url), title, room)


def _numbered(parts: Parts, part: int) -> _Shown:
    count = len(parts.texts)
    if type(part) is not int or not 1 <= part <= count:
        raise InvalidRequestError(f"page must be from 1 to {count} for this URL, not {part!r}.")
    more = f". For the next, use page={part + 1}." if part < count else ""
    return _Shown(parts.texts[part - 1], f"Part {part} of {count}{more}")


def _open_at_the_fragment(page: PageText, room: int) -> _Shown:
    """From the place to the end of its part, or on to the end of its section."""
    parts = _parts(page.markdown, page.title, page.url, room)
    document, place = parts.page, _find_place(page, parts.page)
    if place is None or place == len(document.passages):
        return _numbered(parts, 1)._replace(note=_NO_PLACE)
    number = parts.number_at(document.line_of(place))
    end = max(parts.end_of(number), document.line_of(end_of(document, place)))
    text, stop = read_sections([(place, end)], parts, room)
    if stop < parts.end_of(number):  # The place is at the part's start, and the titles above it do not fit.
        return _numbered(parts, number)
    line = f"Part {number} of {len(parts.texts)}"
    if stop < len(parts.lines):
        line += f". For the next, use page={parts.number_at(stop)}."
    return _Shown(text, line)


def _find_place(page: PageText, shown: Document) -> int | None:
    name, _, directives = page.fragment.partition(":~:")
    if (found := passage_with_text(directives, shown)) is not None:
        return found
    offset = page.anchors.get(name, page.anchors.get(name := unquote(name)))
    if offset is None:
        written = Document(page.markdown[:MAX_CHARACTERS], unflatten=True, keeps_offsets=True)
        if name not in (anchors := anchors_of(written, page.url)):
            return passage_named(name, shown)
        offset = anchors[name] - len("\n")
    before = compact_links(without_payloads(page.markdown[:offset]), page.url)  # As it is shown.
    return shown.passage_at(len(mend_fences("\n" + before)))


def _answer(query: str, page: PageText, room: int) -> _Shown:
    text = without_payloads(page.markdown)
    is_read_whole = len(text) <= MAX_CHARACTERS
    absent = absent_names(query, [text, page.title]) if is_read_whole else []
    if not absent and size(text) > _SHORT_PAGE and may_name_an_entry(query, text):
        parts = _parts(page.markdown, page.title, page.url, room)
        if found := entries(query, parts.page):
            return _entries(found, parts, room)
    excerpts = Excerpts(query, [Source(text, page.title, url=page.url)], room, is_fetch=True)
    matches = excerpts.selection.ranking.has_a_word()
    note = absence_note(absent, "on this page") or ("" if matches else _NO_MATCH)
    most = room if matches else min(room, _SHORT_PAGE)
    if len(text) <= most and size(whole := escape(text)) <= most:
        return _Shown(whole, note=note)
    note = f"{note} {language_note(query, [text])}"
    if matches:
        return _Shown(excerpts.texts()[0], note=note)
    return _Shown(overview(_parts(page.markdown, page.title, page.url, room), room), note=note)


def _entries(found: Sequence[int], parts: Parts, room: int) -> _Shown:
    spans = [(i, parts.page.line_of(end_of(parts.page, i))) for i in found]
    text, stop = read_sections(spans, parts, room)
    if stop < max(end for _, end in spans):
        return _Shown(text, note=f"[There is more of that name, from page={parts.number_at(stop)} on.]")
    return _Shown(text)
