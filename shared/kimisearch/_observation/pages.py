"""The observation of a fetched page: its numbered parts, or the passages that match a query."""

from kimisearch._exceptions import InvalidRequestError
from kimisearch._observation.budget import budget
from kimisearch._observation.excerpts import Excerpts, Source
from kimisearch._observation.markup import without_payloads
from kimisearch._observation.outline import Kind
from kimisearch._observation.parts import split
from kimisearch._observation.sealing import seal
from kimisearch._text import shortened, size

_NO_MATCH = "[Nothing on this page matches the query.]"
_PART_LINE_SIZE = 64  # Room for the line that numbers a part, or that says that nothing matches.
_NOTE_SIZE = 200
_LEAST_TEXT = 64
_OVERVIEW = 1200  # Bytes to show of a page on which nothing matches.
_OPENING_SENTENCES = 3


def render_page(
    title: str,
    url: str,
    markdown: str,
    max_tokens: int | None,
    *,
    query: str | None,
    part: int,
    note: str = "",
) -> tuple[str, str]:
    """The observation, and the text of the page that it shows."""
    head = f"Title: {title}\nURL: {url}\n"
    room = budget(max_tokens) - size(head) - _PART_LINE_SIZE
    if room < _LEAST_TEXT:
        raise InvalidRequestError(
            f"max_tokens={max_tokens} leaves no room for text beside this page's title and URL. Raise it."
        )
    if not markdown.strip():
        return f"{head}\nThe page has no readable text.", ""
    if query:
        note = shortened(note, room // 2)
        line, text = _matching(query, Source(markdown, title), url, room - size(note) - 1)
    else:  # Parts must start and end at the same places with a note as without.
        for_a_note = min(_NOTE_SIZE, room // 4)
        note = shortened(note, for_a_note - 1)
        line, text = _numbered(markdown, room - for_a_note, part)
    return head + "".join(f"{remark}\n" for remark in (line, note) if remark) + f"\n{text}", text


def _matching(query: str, source: Source, url: str, room: int) -> tuple[str, str]:
    """A line that says so if nothing matches, and the text to show."""
    excerpts = Excerpts(query, [source], room, links_from=url)
    matches = excerpts.ranking.has_a_word()
    room = room if matches else min(room, _OVERVIEW)
    line, text = "" if matches else _NO_MATCH, without_payloads(source.text)
    if len(text) <= room and size(whole := seal(text)) <= room:
        return line, whole
    return line, excerpts.texts()[0] if matches else _overview(source, room)


def _overview(source: Source, room: int) -> str:
    """The first sentences, and then the headings and labels with the sentence under each."""
    excerpts = Excerpts("", [source], room)
    kinds = [block.kind for block in excerpts.pages[0].blocks]
    opening = [(0, i) for i, kind in enumerate(kinds) if kind is Kind.PROSE]
    names = [(0, i) for i, kind in enumerate(kinds) if kind is Kind.NAME]
    return excerpts.texts([*opening[:_OPENING_SENTENCES], *names, *opening])[0]


def _numbered(markdown: str, room: int, part: int) -> tuple[str, str]:
    parts = split(markdown, room).texts
    if type(part) is not int or not 1 <= part <= len(parts):
        raise InvalidRequestError(f"page must be from 1 to {len(parts)} for this URL, not {part!r}.")
    more = f". For the next, use page={part + 1}." if part < len(parts) else ""
    return f"Part {part} of {len(parts)}{more}", parts[part - 1]
