"""Small edits of a parsed page."""

from collections.abc import Callable, Iterable
from itertools import filterfalse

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


def drop_attributes(element: LexborNode, *names: str) -> None:
    for name in names:
        if name in element.attrs:
            del element.attrs[name]


def replace_by_text(element: LexborNode, text: str, tag: str = "span") -> None:
    """Its id stays, since links may lead there."""
    empty(element)
    rename(element, tag).insert_child(text)


def inside(root: LexborNode, outer: str, inner: str) -> list[LexborNode]:
    """The elements that match `inner` and lie in one that matches `outer`, both beneath the root."""
    candidates = _beneath(root, inner)
    if not candidates:
        return []
    return list(filter(_lies_in(candidates if outer == inner else _beneath(root, outer)), candidates))


def outermost(root: LexborNode, selector: str) -> list[LexborNode]:
    """The elements that match, without those that lie in another."""
    matches = _beneath(root, selector)
    return list(filterfalse(_lies_in(matches), matches))


def _beneath(root: LexborNode, selector: str) -> list[LexborNode]:
    """Each match once. The parser gives one for each selector of a bare list, and may give the root."""
    matches = root.css(f":is({selector})")
    return matches[1:] if matches and matches[0].mem_id == root.mem_id else matches


def _lies_in(holders: list[LexborNode]) -> Callable[[LexborNode], bool]:
    """A test that climbs through no element twice, which is far quicker than a search in each holder."""
    is_held = {holder.mem_id: True for holder in holders}

    def test(element: LexborNode) -> bool:
        passed, parent = [], element.parent
        while parent is not None and parent.mem_id not in is_held:
            passed.append(parent.mem_id)
            parent = parent.parent
        answer = parent is not None and is_held[parent.mem_id]
        for mem_id in passed:
            is_held[mem_id] = answer
        return answer

    return test
