"""The sections of a page: each heading, term or label with the text that it governs."""

import re

from kimisearch._document.blocks import NAMES, Kind
from kimisearch._document.document import Document
from kimisearch._document.labels import is_aside
from kimisearch._document.passages import Passage

OPENERS = (Kind.HEADING, Kind.TERM, Kind.LABEL)
"""What opens a section, the surest first. Less surely, the first words of a paragraph or a row do."""
_OPTION = re.compile(r"\s*+[*`]*+--?\w")
_MOST_ALIASES = 8


def section_starts(page: Document) -> list[int]:
    return [
        i
        for i, passage in enumerate(page.passages)
        if passage.kind is Kind.ROW
        or (passage.first == i and passage.kind in (*OPENERS, Kind.PROSE) and not _is_an_aside(passage))
    ]


def _is_an_aside(passage: Passage) -> bool:
    """A heading or a tab may be called "Example", but the "Parameters" inside an entry name nothing."""
    block = passage.block
    is_in_an_entry = block.parent is not None and block.parent.kind is Kind.TERM
    return (is_in_an_entry or not block.is_title) and is_aside(passage.words)


def doubt(kind: Kind) -> int:
    """How unsure it is that a passage of this kind opens a section. A term is as sure as a heading."""
    return max(OPENERS.index(kind), 1) if kind in OPENERS else len(OPENERS)


def end_of(page: Document, i: int) -> int:
    """The first passage after those that passage `i` governs, with its aliases, or its paragraph."""
    passages = page.passages
    if i == page.title_at:
        return len(passages)
    governor = i
    for j in range(i + 1, len(passages)):
        if j == governor + 1 and j - i <= _MOST_ALIASES and _is_an_alias_of_the_next(page, governor):
            governor = j
            continue
        kind, _, _, context, first = passages[j]
        is_in_its_paragraph = first == passages[i].first and kind in (Kind.PROSE, *NAMES)
        if not (governor in context or i in context or is_in_its_paragraph):
            return j
    return len(passages)


def _is_an_alias_of_the_next(page: Document, i: int) -> bool:
    """Of several labels in a row, such as `-f` and `--force`, the last has the text of them all."""
    if i + 2 >= len(page.passages) or page.passages[i].kind is not Kind.LABEL:
        return False
    return page.passages[i + 1].kind in (Kind.LABEL, Kind.TERM)


def above(page: Document, i: int) -> list[int]:
    """The passages before this one that govern it."""
    found = sorted({j for j in page.passages[i].context if j < i})
    if _OPTION.match(page.passages[i].text):  # An earlier label is another option, unless it is an alias.
        return [j for j in found if j >= i - 1 or page.passages[j].kind is not Kind.LABEL]
    return found
