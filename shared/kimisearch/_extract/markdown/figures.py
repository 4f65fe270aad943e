"""Images, icons and diagrams as their text."""

import re

from selectolax.lexbor import LexborNode

from kimisearch._extract.content.boilerplate import FOR_SCREEN_READERS
from kimisearch._extract.dom import drop_attributes, inside, replace_by_text
from kimisearch._extract.markdown.marks import ANY_MARK

_DRAWINGS = """svg:not(a *, button *, label *, summary *, [aria-hidden=true], [role=presentation], [hidden],
    [class*=icon i], [class*=logo i], [class*=avatar i], [class*=spinner i], [class*=emoji i], svg *)"""
_FONT_ICONS = "span:empty:is([class*=icon], [class*=fa-], [role=img])"
_ICONS = f":is(svg, i:empty, {_FONT_ICONS}, img[alt='']):not(a *, button *, svg *)"
_TICK_OR_CROSS = re.compile(
    r"(?<![^\W_])(?:(check(?:mark|(?![_-]box))|tick|yes|done)|cross|xmark|times|close|cancel|(?<=-)x(?!-\d))"
    r"(?![^\W_])"
)
# Any other box is a form's field, or folds a menu.
_TASK_BOXES = "input[type=checkbox]:is([disabled], .task-list-item *, :not([id], [name]))"


def icons_as_text(body: LexborNode) -> None:
    """In a cell or an item, a box, a tick or a cross says whether the rest is true."""
    for box in inside(body, "li, td", _TASK_BOXES):
        replace_by_text(box, "[x] " if "checked" in box.attrs else "[ ] ")
    for label in inside(body, "li, td", f":is(svg, i) + {FOR_SCREEN_READERS}:not(a *)"):
        drop_attributes(label, "class")  # It is the icon's name.
    for icon in inside(body, "li, td", _ICONS):
        title = icon.css_first("title")
        name = icon.attrs.get("aria-label") or icon.attrs.get("title") or (title.text() if title else "")
        if not name and (sign := _TICK_OR_CROSS.search(icon.html or "")):
            name = "✓" if sign[1] else "✗"
        if name:
            replace_by_text(icon, f" {ANY_MARK.sub('', name)} ")
    numbers: dict[str | None, int] = {}  # Icons with no name can still be told apart.
    for cell in body.css("td:has(svg, i[class]:empty, span[class]:empty)"):
        for icon in () if cell.text(strip=True) else cell.css(f"{_ICONS}:is(svg, [class]):not(img)"):
            replace_by_text(icon, f" [Icon {numbers.setdefault(icon.html, len(numbers) + 1)}] ")


def diagrams_as_text(body: LexborNode) -> None:
    """Icons are left for the removal of boilerplate."""
    for drawing in body.css(_DRAWINGS):
        labels = [one for one in drawing.css("*") if one.tag in ("text", "foreignObject", "foreignobject")]
        if labels or (drawing.parent and drawing.parent.tag == "figure"):
            titles = [one for one in drawing.iter() if one.tag in ("title", "desc")]
            texts = [one.text(separator=" ") for one in titles + labels]
            texts.insert(0, "" if titles else ANY_MARK.sub("", drawing.attrs.get("aria-label") or ""))
            words = "; ".join(" ".join(text.split()) for text in texts if text.strip())
            replace_by_text(drawing, f" [Diagram: {words}] " if words else " [Diagram] ")


def images_as_text(content: LexborNode) -> None:
    for image in content.css("img"):
        replace_by_text(image, f" {ANY_MARK.sub('', image.attrs.get('alt') or '')} ")
