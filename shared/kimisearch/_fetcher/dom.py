"""Small edits of a parsed page."""

from selectolax.lexbor import LexborNode

HEADINGS = "h1, h2, h3, h4, h5, h6"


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


def empty(element: LexborNode) -> None:
    while (child := element.first_child) is not None:
        child.decompose(recursive=False)


def replace_by_text(element: LexborNode, text: str, tag: str = "span") -> None:
    """Its id stays, since links may lead there."""
    holder = element.parser.create_node(tag)
    if element.id:
        holder.attrs["id"] = element.id
    holder.insert_child(text)
    element.insert_before(holder, move=True)
    element.decompose(recursive=False)


def inside(root: LexborNode, outer: str, inner: str) -> list[LexborNode]:
    """The descendants that match `inner`. The parser's own `:is(...) :is(...)` misses some."""
    holders = outermost(root, outer)
    return [
        one
        for holder in filter(_has_children, holders)
        for one in holder.css(inner)
        if one.mem_id != holder.mem_id
    ]


def outermost(root: LexborNode, selector: str) -> list[LexborNode]:
    """The elements that match, without those that lie in another."""
    found: list[LexborNode] = []
    inner: set[int] = set()
    for element in root.css(f":is({selector})"):
        if element.mem_id not in inner and element.mem_id != root.mem_id:
            found.append(element)
            if _has_children(element):
                inner.update(one.mem_id for one in element.css(selector))
    return found


def _has_children(element: LexborNode) -> bool:
    """Whether it holds more than one text, which is far quicker to see than a selector is to parse."""
    child = element.first_child
    return child is not None and (child.is_element_node or child.next is not None)
