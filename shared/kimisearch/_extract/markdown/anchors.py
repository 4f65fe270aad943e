"""The places that a page's fragments lead to, as offsets in its Markdown."""

import re
from itertools import accumulate

from selectolax.lexbor import LexborNode

from kimisearch._extract.dom import HEADING_TAGS, HEADINGS, lineage, outermost
from kimisearch._extract.markdown.marks import ANCHOR, ANCHOR_ABOVE, END, NOTHING

_TARGETS = ":is([id], a[name])"
_TITLED = (*HEADING_TAGS, "dt", "section")
_MARK = re.compile(f"([{ANCHOR}{ANCHOR_ABOVE}])([0-9]++){END}")
# There a mark would keep the converter from trimming the space.
MARK_BEFORE_SPACE = re.compile(rf"({ANCHOR}[0-9]++{END})(\s++)")


def mark_targets(content: LexborNode) -> list[list[str]]:
    """Put a numbered mark before the first text of each target, and return the names for each number."""
    # An anchor in a heading, a term or a code block belongs to it, and not to the text below.
    titles = outermost(content, f"{HEADINGS}, dt, pre")
    title_of = {inner.mem_id: title for title in titles for inner in title.css(_TARGETS)}
    names_at: dict[int, list[str]] = {}
    for target in content.css(_TARGETS):
        names = [target.id, target.attrs.get("name") if target.tag == "a" else None]
        names_at.setdefault(title_of.get(target.mem_id, target).mem_id, []).extend(filter(None, names))
    places: list[tuple[LexborNode, list[str]]] = []
    waiting = [wrapper.id for wrapper in lineage(content.parent) if wrapper.id]
    for node in content.traverse(include_text=True):
        if here := names_at.get(node.mem_id):  # A title's or a section's own name is the one to cite.
            waiting = here + waiting if node.tag in _TITLED else waiting + here
        if waiting and node.tag in ("-text", "pre", "code", "kbd", "samp", "tt") and node.text().strip():
            places.append((node, waiting))
            waiting = []
    for number, (place, _) in enumerate(places):
        if place.tag == "pre" and (code := place.first_child) and (first := code.first_child):
            first.insert_before(f"{ANCHOR_ABOVE}{number}{END}")
        else:
            place.insert_before(f"{ANCHOR}{number}{END}")
    return [names for _, names in places]


def take_marks(markdown: str) -> tuple[str, dict[int, int]]:
    """The Markdown without the marks, and the line of each mark's number."""
    lines: dict[int, int] = {}
    line = position = 0
    for mark in _MARK.finditer(markdown):
        line += markdown.count("\n", position, mark.start())
        position = mark.start()
        lines.setdefault(int(mark[2]), max(line - 1, 0) if mark[1] == ANCHOR_ABOVE else line)
    return _MARK.sub(lambda mark: NOTHING if mark[1] == ANCHOR else "", markdown), lines


def offsets(lines: list[str], line_of: dict[int, int], names: list[list[str]]) -> dict[str, int]:
    """Each name's offset, in the page's order."""
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    anchors: dict[str, int] = {}
    for number, line in line_of.items():
        if starts[line] >= starts[-1] - 1:  # Its text was all invisible, and nothing follows.
            continue
        for name in names[number]:
            anchors.setdefault(name, starts[line])
    return anchors
