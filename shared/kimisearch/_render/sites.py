"""The observations of a site: its map, and the best sections of the pages that a question has read."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from kimisearch._document.blocks import Kind
from kimisearch._document.document import Document
from kimisearch._document.links import listed_link, without_links
from kimisearch._render.budget import budget
from kimisearch._render.escaping import escape
from kimisearch._render.notes import NOT_READ, NOT_SHOWN, Note, Position, written
from kimisearch._render.results import Shown, layout, render_results
from kimisearch._render.writer import CUT, CUT_AFTER, ending_in_a_cut
from kimisearch._search.result import SearchResult
from kimisearch._text import clip, for_a_note, shortened, size
from kimisearch._urls.url import without_fragment

_PARTIAL = "[The site may have more pages than were found.]"
_CUT_BEFORE = f"{CUT}\n\n"
_LONGEST_TITLE = 120  # Bytes.
_NOTES_SIZE = 200
_LEAST_POINTERS, _MOST_POINTERS = 3, 8
_LONGEST_POINTER_TITLE = 60  # Characters.
_NOT_FOR_A_POINTER = re.compile(r"(?<=\S)\[.*|\A\W++\Z")  # Optional arguments, or a link on a comma.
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
    sections: Sequence[tuple[int, SearchResult]],
    worth_showing: int,
    unread: Sequence[SearchResult],
    max_tokens: int | None,
    notes: Sequence[Note],
) -> tuple[str, list[Shown]]:
    """The observation, and what it shows of each page. A section's `snippet` is its heading."""
    room = budget(max_tokens)
    entries: dict[tuple[str, str], Shown] = {}  # Sections at one URL and under the same headings share one.
    parts = defaultdict[tuple[str, str], dict[int, str]](dict)
    for position, section in sections[:worth_showing]:
        headings, text = _headings_and_text(section)
        parts[place := (section.url, headings)][position] = text
        more = entries | {place: Shown(section, "", headings + _joined(parts[place]))}
        if size(layout(list(more.values()), notes)) > room - room // _POINTERS_SHARE:
            break
        entries = more
    shown = list(entries.values())
    if sections and not shown:  # Not even the best fits whole.
        best = sections[0][1].model_copy(update={"snippet": ""})
        text, shown = render_results(
            query, [best], max_tokens, [one for one in notes if one.position is Position.BEFORE]
        )
        return text, _by_page(shown)
    seen = {one.result.url for one in shown}
    others = [one for _, one in sections if one.url not in seen]
    most = min(max(len(shown), _LEAST_POINTERS), _MOST_POINTERS)
    for count in range(most, -1, -1):  # A note that is cut could end in a wrong URL.
        pointers = [_pointers(NOT_SHOWN, others, count), _pointers(NOT_READ, unread, count)]
        if size(text := layout(shown, [*pointers, *notes])) <= room:
            return text, _by_page(shown)
    return clip(written(notes), room), []


def _pointers(label: str, results: Sequence[SearchResult], count: int) -> Note:
    titles = {one.url: _NOT_FOR_A_POINTER.sub("…", one.snippet or one.title) for one in results}
    places = [f"{for_a_note(titles[url], _LONGEST_POINTER_TITLE)} {url}".strip() for url in titles][:count]
    return Note(f"[{label} {' | '.join(places)} ]" if places else "")


def _headings_and_text(section: SearchResult) -> tuple[str, str]:
    """A top heading that only repeats the page's title is left out."""
    page = Document(escape(without_links(section.content)))
    text_start = next((block.start for block in page.blocks if block.kind is not Kind.HEADING), 0)
    top = page.blocks[0] if text_start else None
    start = top.end if top and top.level == 1 and top.name.replace("`", "") in section.title else 0
    return page.text[start:text_start].lstrip("\n"), page.text[text_start:].strip("\n")


def _joined(parts: Mapping[int, str]) -> str:
    """Texts by their positions, in the page's order. Neighbours lose the cut between them."""
    text = parts[min(parts)]
    for before, position in pairwise(sorted(parts)):
        if position > before + 1:
            text = f"{ending_in_a_cut(text)}\n\n{parts[position].removeprefix(_CUT_BEFORE)}"
        elif text.endswith(CUT_AFTER):
            text = text.removesuffix(CUT) + parts[position].split(_CUT_BEFORE, 1)[-1]
        else:
            text += f"\n\n{parts[position]}"
    return text


def _by_page(shown: list[Shown]) -> list[Shown]:
    """A source is a page, whichever of its anchors an answer cites."""
    pages: dict[str, Shown] = {}
    for one in shown:
        url = without_fragment(one.result.url)
        before = f"{ending_in_a_cut(pages[url].content)}\n\n" if url in pages else ""
        pages[url] = Shown(one.result.model_copy(update={"url": url}), "", before + one.text)
    return list(pages.values())
