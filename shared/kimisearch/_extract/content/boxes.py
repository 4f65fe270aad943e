"""A page as a tree of boxes, each measured once: how much text it holds, and of what sort."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from kimisearch._extract.dom import HEADING_TAGS

TEXT_TAGS = frozenset({"p", "pre", "blockquote", "dl", "figure", *HEADING_TAGS})
CONTAINER_TAGS = frozenset({"div", "section", "aside", "form", "ul", "ol", "header", "footer", "a"})
_INLINE_TAGS = frozenset(
    {"span", "b", "i", "u", "s", "em", "strong", "code", "tt", "kbd", "var", "samp", "font", "small"}
    | {"sub", "sup", "abbr", "cite", "mark", "q", "time", "br", "wbr", "img", "picture", "source"}
)
_OPAQUE_TAGS = ("pre", "svg", "math", "script")  # Their markup says nothing about the page's layout.
_SUBSTANTIAL_TAGS = ("table", "dl", "blockquote", "math")

# Link densities.
MOST_LINKED_IN_TEXT = 0.3
LEAST_LINKED_IN_A_MENU = 0.6
# Lengths, in bytes of UTF-8 without white space. A Chinese character says about as much as three letters.
_SHORTEST_PARAGRAPH = 50
LONGEST_LABEL = 100
LONGEST_SCRAP = 300
_LONGEST_TEASER = 500
SHORTEST_ARTICLE = 500


@dataclass(slots=True, eq=False)
class Box:
    """An element that is not inline, or a link, with sums over all that it holds."""

    node: LexborNode
    tag: str
    parent: "Box | None"
    children: list["Box"]
    length: int = 0
    linked: int = 0  # The text in links.
    prose: int = 0  # The text in paragraphs, whatever their tag, and in code.
    teasing: int = 0  # The text in teasers, which are a few lines under a heading that leads away.
    links: int = 0
    heading: "Box | None" = None  # The first one.
    name: frozenset[str] | None = None  # The words of its id and classes, once they are asked for.
    has_title: bool = False
    has_code: bool = False
    has_substance: bool = False  # A table, definitions, a quotation or a formula.
    has_field: bool = False
    has_button: bool = False  # Or a link that is only an icon.
    is_removed: bool = False

    @property
    def unlinked(self) -> int:
        return self.length - self.linked

    @property
    def link_density(self) -> float:
        return self.linked / max(self.length, 1)

    @property
    def classes(self) -> str:
        return self.node.attrs.get("class") or ""

    def lineage(self) -> Iterator["Box"]:
        """Itself, and then each box around it."""
        box: Box | None = self
        while box is not None:
            yield box
            box = box.parent

    def find(self, matches: Callable[["Box"], bool], skip: "Box | None" = None) -> list["Box"]:
        """The boxes with text that match. It does not look into them, into `skip` or into running text."""
        found, waiting = [], self.children[::-1]
        while waiting:
            box = waiting.pop()
            if box is skip or not box.length:
                continue
            if matches(box):
                found.append(box)
            elif box.children and box.tag not in TEXT_TAGS:
                waiting += box.children[::-1]
        return found

    def prune(self, matches: Callable[["Box"], bool], share: float, spare: "Box | None" = None) -> None:
        """Remove what matches, unless it holds a title, code, `spare` or this share of the text."""
        most = share * self.length
        # Beside an article, a menu may be the longer of the two.
        most_unlinked = share * self.unlinked / 4 if self.prose > SHORTEST_ARTICLE else 0
        spared = set(spare.lineage()) if spare else set()

        def goes(box: Box) -> bool:
            if box.has_title or box.has_code or box in spared:
                return False
            return (box.length < most or box.unlinked < most_unlinked) and matches(box)

        for box in self.find(goes, skip=spare):
            box.remove()

    def remove(self) -> None:
        """Take it out of the page, and out of the sums of the boxes around it."""
        self.node.decompose(recursive=False)
        self.is_removed = True
        for box in reversed(list(self.lineage())):
            box.length -= self.length
            box.linked -= self.linked
            box.prose -= self.prose
            box.teasing -= self.teasing
            box.links -= self.links


@contextmanager
def measured(root: LexborNode, with_fields: set[int]) -> Iterator[dict[int, Box]]:
    """The boxes by `mem_id`, in one walk. `with_fields` has the elements that held a field to type in."""
    boxes = {root.mem_id: (box := Box(root, root.tag or "", None, []))}
    _finish(box, text_length(_read_inside(root, box, boxes, with_fields)))
    yield boxes
    for box in boxes.values():  # Or the whole parsed page would wait for the garbage collector.
        box.parent = box.heading = None


def _read_inside(node: LexborNode, box: Box, boxes: dict[int, Box], with_fields: set[int]) -> str:
    """Add the boxes in `node` to `box`, and return the text between them, in any order."""
    if with_fields and node.mem_id in with_fields:
        box.has_field = True
    texts = [node.text(deep=False)]
    for inner in node.iter():
        tag = inner.tag or "-comment"
        if tag in _INLINE_TAGS:
            texts.append(_read_inside(inner, box, boxes, with_fields))
        elif tag != "-comment":
            child = boxes[inner.mem_id] = Box(inner, tag, box, [])
            text = inner.text() if tag in _OPAQUE_TAGS else _read_inside(inner, child, boxes, with_fields)
            _finish(child, text_length(text) if text else 0)
            _adopt(box, child)
    return "".join(texts)


def _adopt(box: Box, child: Box) -> None:
    box.children.append(child)
    box.has_field |= child.has_field
    box.has_button |= child.has_button
    if not child.length:
        return
    box.length += child.length
    box.prose += child.prose
    box.linked += child.linked
    box.links += child.links
    if child.heading:
        box.teasing += child.teasing
        box.heading = box.heading or child.heading
        box.has_title |= child.has_title
    box.has_code |= child.has_code
    box.has_substance |= child.has_substance


def _finish(box: Box, own: int) -> None:
    """Count the text that is in none of its children, as its tag says."""
    box.length += own
    if box.tag == "a":
        if _is_a_link(box):
            box.linked, box.prose, box.links = box.length, 0, 1
            box.has_button |= not box.length
    elif box.tag == "button":
        box.has_button = True
    elif box.tag in HEADING_TAGS:
        box.heading, box.has_title = box, box.tag == "h1"
        if own or box.links > 1:  # It only mentions other pages, as a signature does.
            box.linked = box.links = 0
    elif box.tag == "pre":
        box.prose, box.has_code = own, True
    elif box.tag in _SUBSTANTIAL_TAGS:
        box.has_substance = True
    if own >= _SHORTEST_PARAGRAPH and box.tag not in ("a", "label", "button", "pre", *HEADING_TAGS):
        box.prose += own
    if box.heading and box.length <= _LONGEST_TEASER and (box.heading.linked or not box.unlinked):
        box.teasing = box.length


def _is_a_link(anchor: Box) -> bool:
    """A heading that links to itself is still only a heading."""
    address = anchor.node.attrs.get("href")
    if address is None:
        return False
    is_heading = anchor.heading or (anchor.parent and anchor.parent.tag in HEADING_TAGS)
    return not (is_heading and address.startswith("#"))


def text_length(text: str) -> int:
    return len(text.encode().translate(None, b" \t\r\n"))
