"""Inline markup that costs tokens and says little: `data:` payloads, images, link targets and anchors.

Repeats in these patterns are bounded or possessive, so that no page takes more than linear time.
"""

import re
from typing import NamedTuple

from kimisearch._document.fences import code_blocks

LINK_END = "\x01"
"""Stands after the label of each link that `as_text` took note of. Clean text never holds it."""

# What either of the next two needs. It starts at the colon, which is the fastest part to find.
_DATA_ADDRESS = re.compile(r":(?<=data:)(?:(?<=\(data:)|(?<=\([ <]data:)|[\w/+.;=-]{0,100}+,)")
_DATA_TARGET = re.compile(r"\]\([ <]?data:")
# ![Chart](data:image/png;base64,iVBOR…), or a link to such an address
_EMBEDDED = re.compile(r"(?:!\[|\[)([^\[\]\n]*+)\]\([ <]?data:(?:[^()]++|\([^()\n]*+\))*+\)")
# src="data:image/png;base64,iVBOR…", perhaps wrapped over lines
_PAYLOAD = re.compile(
    r"(data:[\w/+.;=-]{0,100}+,)"
    r"(?:<svg[^\n]{0,100000}?(?:</svg>|(?=data:)|$)|[^\s\"'<>)]{48,}+(?:\n[\w+/=]{60,}+)*+)",
    re.MULTILINE,
)

# Brackets count as a link only before an address, and never in inline code.
_TARGET = r"\((?=[^()\s/.#:]*+[/.#:])(?P<target>(?:[^()\n]++|\([^()\n]*+\))*+)\)"
_INLINE_CODE = r"`[^`\n]++`"
# ![Not included](no.svg)
_IMAGE = re.compile(rf"({_INLINE_CODE})|!\[(?P<alt>[^\[\]\n]*+)\]\((?:[^()\n]++|\([^()\n]*+\))*+\)")
# [label](/page "Title"). Straight after a name, as in handlers[i](event.data), it must be beyond doubt.
_LINK = re.compile(
    rf"{_INLINE_CODE}|\[(?P<after_name>(?<=[A-Za-z0-9_\])]\[))?+(?P<label>(?:[^\[\]]++|\[[^\[\]\n]*+\])*+)\]"
    rf"(?(after_name)(?=\((?:https?:|[/#]))){_TARGET}"
)
_EDGE = "\x02"  # Where a bracket stood around a label with code.
# `f(`[`T`](t.html)`)` without its link is one span of code. As three, its inner backticks would read as code.
_SEAM = re.compile(rf"`(?<!``){_EDGE}({LINK_END}?){_EDGE}?`(?!`)")
# <a name="usage"></a>
_ANCHOR = re.compile(rf"({_INLINE_CODE})|<a (?:name|id)=\"[^\"\n]*+\"></a>")
_TITLE = re.compile(r"^# +(.+)", re.MULTILINE)
_TITLE_WITHIN = 2000  # Characters.
PERMALINKS = ("¶", "#", "§", "🔗", "\u200b")
_NOT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalnum())


class Link(NamedTuple):
    label: str
    target: str


def letters(text: str) -> bytes:
    """The text without ASCII marks and white space, for comparing two forms of it."""
    return text.encode().translate(None, _NOT_LETTERS)


def title_of(markdown: str) -> str:
    """The first top-level heading near the start. A comment in a code block looks like one, and is not."""
    opening = "\n" + markdown[:_TITLE_WITHIN]
    code = [range(*block.span()) for block in code_blocks(opening)]
    headings = (found for found in _TITLE.finditer(opening) if not any(found.start() in one for one in code))
    return next((as_text(found[1]).strip() for found in headings), "")


def without_payloads(text: str) -> str:
    """The text with embedded images as their alt text, and any other `data:` payload as an ellipsis."""
    if not _DATA_ADDRESS.search(text):
        return text
    if _DATA_TARGET.search(text):
        text = _EMBEDDED.sub(r"\1", text)
    return _PAYLOAD.sub(r"\1…", text)


def as_text(markdown: str, links: list[Link] | None = None) -> str:
    """Images as their alt text, and links as their label. Given a list, it notes each link there."""
    if "]" not in markdown and "<" not in markdown:
        return markdown
    if "</a>" in markdown:
        markdown = _ANCHOR.sub(lambda found: found[1] or "", markdown)
    if "](" not in markdown:
        return markdown
    if "![" in markdown:
        markdown = _IMAGE.sub(lambda found: found[1] or found["alt"], markdown)

    def label(link: re.Match[str]) -> str:
        if (text := link["label"]) is None:
            return link[0]
        if text in PERMALINKS:
            return ""
        shown = f"{_EDGE}{text}{_EDGE}" if "`" in text else text
        if links is None or not text.strip():
            return shown
        links.append(Link(text, link["target"].partition(' "')[0].strip("<> ")))
        return shown + LINK_END

    markdown = _LINK.sub(label, markdown)
    return _SEAM.sub(r"\1", markdown).replace(_EDGE, "") if _EDGE in markdown else markdown
