"""The observation of a site's map."""

from collections.abc import Sequence

from kimisearch._document.links import listed_link
from kimisearch._render.budget import budget
from kimisearch._text import clip, shortened, size

_PARTIAL = "[The site may have more pages than were found.]"
_LONGEST_TITLE = 120  # Bytes.
_NOTES_SIZE = 200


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
