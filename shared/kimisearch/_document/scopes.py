"""What is in force at one point of a page: its open headings, items, terms, labels and introductions."""

from typing import NamedTuple

HEADING, CONTAINER, INTRODUCTION = "heading", "container", "introduction"
ASIDE, COLON = "aside", "colon"
"""Labels such as "Note" and "Avoid these:", which the next label ends whatever its style."""
KEYWORD = "bold name"
"""A label that opens an entry. It also ends the plain labels of the entry before it."""


class Scope(NamedTuple):
    """Passages that govern what follows, until something ends them."""

    role: str
    """One of the roles above, or the style of a label. A container is an item, a term or a quotation."""
    depth: int
    """A block further left than this column ends it."""
    width: int
    """The column at which text inside it starts."""
    own: tuple[int, ...]
    context: tuple[int, ...]
    """Its own passages, after those of the scopes around it."""
    level: int = 0


class Scopes(list[Scope]):
    """A stack, with the whole page at the bottom and the innermost scope on top."""

    def __init__(self) -> None:
        super().__init__([Scope(CONTAINER, 0, 0, (), ())])

    def open(self, role: str, own: tuple[int, ...], level: int = 0, depth: int = 0, width: int = 0) -> None:
        outer = self[-1]
        self.append(Scope(role, depth or outer.depth, width or outer.width, own, outer.context + own, level))

    def end_section(self, level: int) -> None:
        """End all that a new heading of this level ends."""
        while self[-1].role != CONTAINER and (self[-1].role != HEADING or self[-1].level >= level):
            self.pop()

    def end_introduction(self) -> None:
        if self[-1].role == INTRODUCTION:
            self.pop()

    def end_labels(self, *roles: str) -> None:
        """End the labels of these roles in this section. The others go on, as a version does past "Fixed"."""
        kept = []
        while self[-1].role not in (CONTAINER, HEADING):
            if (scope := self.pop()).role not in roles:
                kept.append(scope)
            elif scope.role == KEYWORD:
                kept = [inner for inner in kept if inner.role.startswith("bold")]
        for scope in reversed(kept):
            self.open(scope.role, scope.own)
