"""Small edits of a parsed page."""

from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborNode

HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
HEADINGS = ", ".join(HEADING_TAGS)


def wrap(element: LexborNode, tag: str) -> LexborNode:
    wrapper = element.parser.create_node(tag)
    element.insert_before(wrapper, move=True)
    wrapper.insert_child(element, move=True)
    return wrapper


def rename(element: LexborNode, tag: str) -> LexborNode:
    """Put an element with another tag in its place, with the same id and children."""
    renamed = wrap(element, tag)
    if element.id:
        renamed.attrs["id"] = element.id
    element.unwrap(delete_empty=True)
    return renamed


def remove(nodes: Iterable[LexborNode]) -> None:
    for node in list(nodes):
        node.decompose(recursive=False)


def empty(element: LexborNode) -> None:
    while (child := element.first_child) is not None:
        child.decompose(recursive=False)


def stated(elements: list[LexborNode], attributes: tuple[str, ...]) -> str:
    return next(filter(None, (element.attrs.get(name) for name in attributes for element in elements)), "")


def drop_attributes(element: LexborNode, *names: str) -> None:
    for name in names:
        if name in element.attrs:
            del element.attrs[name]


def replace_by_text(element: LexborNode, text: str) -> None:
    """Its id stays, since links may lead there."""
    empty(element)
    rename(element, "span").insert_child(text)


def inside(root: LexborNode, outer: str, inner: str) -> list[LexborNode]:
    return root.css(f"*:is({outer}) :is({inner})")  # Without the star, the parser looks only at children.


def outermost(root: LexborNode, selector: str) -> list[LexborNode]:
    """The matches beneath the root, without those that lie in another."""
    matches = {one.mem_id: one for one in root.css(f":is({selector})") if one.mem_id != root.mem_id}
    return [one for one in matches.values() if not any(up.mem_id in matches for up in lineage(one.parent))]


def lineage(element: LexborNode | None) -> Iterator[LexborNode]:
    """Itself, and then each element around it."""
    while element is not None and element.is_element_node:
        yield element
        element = element.parent
