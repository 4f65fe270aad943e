"""A page as a tree of blocks, each measured once: how much text it holds, and of what sort."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
TEXT_TAGS = frozenset({"p", "pre", "blockquote", "dl", "figure", *HEADING_TAGS})
CONTAINER_TAGS = frozenset({"div", "section", "aside", "form", "ul", "ol", "header", "footer", "a"})
_INLINE_TAGS = frozenset(
    {"span", "b", "i", "u", "s", "em", "strong", "code", "tt", "kbd", "var", "samp", "font", "small"}
    | {"sub", "sup", "abbr", "cite", "mark", "q", "time", "br", "wbr", "img", "picture", "source"}
)
_OPAQUE_TAGS = ("pre", "svg", "math", "script")  # Their markup says nothing about the page's layout.
_SUBSTANTIAL_TAGS = ("table", "dl", "blockquote", "math")
_TELLING_TAGS = frozenset({"a", "button", "pre", *HEADING_TAGS, *_SUBSTANTIAL_TAGS})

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
class Block:
    """An element that is not inline, or a link, with sums over all that it holds."""

    node: LexborNode
    tag: str
    parent: "Block | None"
    children: list["Block"]
    length: int = 0
    linked: int = 0  # The text in links.
    prose: int = 0  # The text in paragraphs, whatever their tag, and in code.
    teasing: int = 0  # The text in teasers, which are a few lines under a heading that leads away.
    links: int = 0
    heading: "Block | None" = None  # The first one.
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

    def lineage(self) -> Iterator["Block"]:
        """Itself, and then each block around it."""
        block: Block | None = self
        while block is not None:
            yield block
            block = block.parent

    def find(self, matches: Callable[["Block"], bool], skip: "Block | None" = None) -> list["Block"]:
        """The blocks with text that match. It does not look into them, into `skip` or into running text."""
        found, waiting = [], self.children[::-1]
        while waiting:
            block = waiting.pop()
            if block is skip or not block.length:
                continue
            if matches(block):
                found.append(block)
            elif block.children and block.tag not in TEXT_TAGS:
                waiting += block.children[::-1]
        return found

    def prune(self, matches: Callable[["Block"], bool], share: float, spare: "Block | None" = None) -> None:
        """Remove what matches, unless it holds a title, code, `spare` or this share of the text."""
        most = share * self.length
        # Beside an article, a menu may be the longer of the two.
        most_unlinked = share * self.unlinked / 4 if self.prose > SHORTEST_ARTICLE else 0
        spared = set(spare.lineage()) if spare else set()

        def goes(block: Block) -> bool:
            if block.has_title or block.has_code or block in spared:
                return False
            return (block.length < most or block.unlinked < most_unlinked) and matches(block)

        for block in self.find(goes, skip=spare):
            block.remove()

    def remove(self) -> None:
        """Take it out of the page, and out of the sums of the blocks around it."""
        self.node.decompose(recursive=False)
        self.is_removed = True
        for block in reversed(list(self.lineage())):
            block.length -= self.length
            block.linked -= self.linked
            block.prose -= self.prose
            block.teasing -= self.teasing
            block.links -= self.links


@contextmanager
def measured(root: LexborNode, with_fields: set[int]) -> Iterator[dict[int, Block]]:
    """The blocks by `mem_id`, in one walk. `with_fields` has the elements that held a field to type in."""
    blocks = {root.mem_id: (block := Block(root, root.tag or "", None, []))}
    _finish(block, text_length(_read_inside(root, block, blocks, with_fields)))
    yield blocks
    for block in blocks.values():  # Or the whole parsed page would wait for the garbage collector.
        block.parent = block.heading = None


def _read_inside(node: LexborNode, block: Block, blocks: dict[int, Block], with_fields: set[int]) -> str:
    """Add the blocks in `node` to `block`, and return the text between them, in any order."""
    if with_fields and node.mem_id in with_fields:
        block.has_field = True
    texts = [node.text(deep=False)]
    for inner in node.iter():
        tag = inner.tag or "-comment"
        if tag in _INLINE_TAGS:
            texts.append(_read_inside(inner, block, blocks, with_fields))
        elif tag != "-comment":
            child = blocks[inner.mem_id] = Block(inner, tag, block, [])
            text = inner.text() if tag in _OPAQUE_TAGS else _read_inside(inner, child, blocks, with_fields)
            _finish(child, text_length(text) if text else 0)
            _adopt(block, child)
    return "".join(texts)


def _adopt(block: Block, child: Block) -> None:
    block.children.append(child)
    if child.has_field:
        block.has_field = True
    if child.has_button:
        block.has_button = True
    if not child.length:
        return
    block.length += child.length
    block.prose += child.prose
    if child.links:
        block.linked += child.linked
        block.links += child.links
    if child.heading:
        block.teasing += child.teasing
        block.heading = block.heading or child.heading
        block.has_title |= child.has_title
    if child.has_code:
        block.has_code = True
    if child.has_substance:
        block.has_substance = True


def _finish(block: Block, own: int) -> None:
    """Count the text that is in none of its children, as its tag says."""
    block.length += own
    if own < _SHORTEST_PARAGRAPH and not block.heading and block.tag not in _TELLING_TAGS:
        return
    if block.tag == "a":
        if _is_a_link(block):
            block.linked, block.prose, block.links = block.length, 0, 1
            block.has_button |= not block.length
    elif block.tag == "button":
        block.has_button = True
    elif block.tag in HEADING_TAGS:
        block.heading, block.has_title = block, block.tag == "h1"
        if own or block.links > 1:  # It only mentions other pages, as a signature does.
            block.linked = block.links = 0
    elif block.tag == "pre":
        block.prose, block.has_code = own, True
    elif block.tag in _SUBSTANTIAL_TAGS:
        block.has_substance = True
    if own >= _SHORTEST_PARAGRAPH and block.tag not in ("a", "label", "button", "pre", *HEADING_TAGS):
        block.prose += own
    if block.heading and block.length <= _LONGEST_TEASER and (block.heading.linked or not block.unlinked):
        block.teasing = block.length


def _is_a_link(anchor: Block) -> bool:
    """A heading that links to itself is still only a heading."""
    address = anchor.node.attrs.get("href")
    if address is None:
        return False
    is_heading = anchor.heading or (anchor.parent and anchor.parent.tag in HEADING_TAGS)
    return not (is_heading and address.startswith("#"))


def text_length(text: str) -> int:
    return len(text.encode().translate(None, b" \t\r\n"))
