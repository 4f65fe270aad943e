"""What stands inside a line: names from code, and markup such as links, images and `data:` payloads.

Repeats in these patterns are bounded or possessive, so that no page takes more than linear time.
"""

import re
from typing import NamedTuple

from kimisearch._document.fences import code_blocks
from kimisearch._urls.url import parse_url, without_fragment

PERMALINKS = ("¶", "#", "§", "🔗", "\u200b")
UNBROKEN = r"\[[^\[\]\n]{0,200}+\]\([^()\n]{0,400}+\)|`[^`\n]{1,200}+`"
"""A short link or span of code, in which no section ends. The ids of sections depend on this pattern."""
LONE_LINK = r"\[[^\]]*+\]\((\S+)\)"
QUALIFIER = re.compile(r"\.|::")
"""It joins the parts of a name, as in `str.split` and `std::vec`."""
IDENTIFIER = re.compile(
    r"""(?<![\w.\-/@:\\])(?:
          --?[A-Za-z][\w-]*+              # --force-with-lease
        | [A-Za-z_]\w*+(?:(?:\.|::)[A-Za-z_]\w++)++(?![/@])   # str.removeprefix
        | (?=[A-Za-z_]\w*?_|_)\w++        # work_mem
        | [a-z]{2,}+[A-Z][a-z]\w*+        # innerText
        | [A-Za-z]\w*+(?=\(\))            # zip()
    )""",
    re.VERBOSE | re.ASCII,
)

_SAME_PARAGRAPH = r"\n(?![ \t>]*+(?:[\n|#]|[-*+:][ ]|\d++[.)][ ]))"
# Escapes and inline code are matched only so that no link is found in them. Brackets are a link only before
# an address, and straight after a name, as in handlers[i](event.data), only before one that is beyond doubt.
INLINE_MARKUP = re.compile(
    rf"""\\.
    | `(?P<ticks>`{{0,7}}+)(?!`)
      (?P<code>(?:[^`\n]++|{_SAME_PARAGRAPH}|(?!`(?P=ticks)(?!`))`++){{0,64}}+)`(?P=ticks)
    | ``*+
    | \[(?P<image>(?<=!\[))?+(?P<after_name>(?<=[A-Za-z0-9_\]]\[))?+
      (?P<label>(?:[^\[\]\\`\n]++|\\[^\[]|`[^`\n]{{1,200}}+`|\n(?!\n)|(?<!\\)\[[^\[\]\n]*+\]|\\\[|`){{0,64}}+)\]
      \((?(after_name)(?=https?:|[/\#]))(?(image)|(?=[^()\s/.\#:]*+[/.\#:]))
      (?P<target><[^<>\n]*+>|(?:[^()\s]++|[ ](?!")|\([^()\n]*+\))*+)
      (?P<title>[ ]"(?:[^"\\\n]++|\\.|"(?!\))){{0,64}}+")?\)
    | <(?:(?P<autolink>https?://[^<>\s]++)|(?P<anchor>a[ ](?:name|id)="[^"\n]*+"></a))>""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(\W|_)")
_WEB_TARGET = re.compile(r"\]\((?:https?:|[/#])[^()\n]*+\)")
_BROKEN_LINK = re.compile(r"\]\([^()\s]*+(?: \"[^()]*+)?$")
_TITLE = re.compile(r"^# +(.+)", re.MULTILINE)
_TITLE_WITHIN = 2000  # Characters.

# ![Chart](data:image/png;base64,iVBOR…), or a link to such an address
_EMBEDDED = re.compile(r"(?:!\[|\[)([^\[\]\n]*+)\]\([ <]?data:(?:[^()]++|\([^()\n]*+\))*+\)")
# src="data:image/png;base64,iVBOR…", perhaps wrapped over lines
_PAYLOAD = re.compile(
    r"(data:[\w/+.;=-]{0,100}+,)"
    r"(?:<svg[^\n]{0,100000}?(?:</svg>|(?=data:)|$)|[^\s\"'<>)]{48,}+(?:\n[\w+/=]{60,}+)*+)",
    re.MULTILINE,
)


class Hyperlink(NamedTuple):
    """A link in the text that is left without links. An image or an anchor is one with no target."""

    start: int
    end: int
    target: str
    written_end: int
    """Where it ends in the Markdown."""


def as_text(markdown: str) -> str:
    """Images as their alt text, and links as their label."""
    return unlinked(markdown)[0] if "](" in markdown or "></a>" in markdown else markdown


def unlinked(markdown: str, page: str = "") -> tuple[str, list[Hyperlink]]:
    """The text without its links, and where they were. Given the page's URL, those to other pages stay."""
    pieces, links = [""], []
    length = done = 0
    for found in INLINE_MARKUP.finditer(markdown):
        label, target = found.group("label", "target")
        if label is None and found.lastgroup not in ("autolink", "anchor"):
            continue
        start = found.start()
        if label is None:
            label, target = found[0] if found["autolink"] else "", found["autolink"] or ""
        elif found["image"] is not None:
            start, target = start - len("!"), ""
        else:
            label = "" if label in PERMALINKS else as_text(label)
            target = _ESCAPE.sub(r"\1", target.strip("<> "))
            if page and label.strip() and (url := parse_url(target, page)):
                label = label if str(url.page) == without_fragment(page) else f"[{label}]({url})"
        length += _append(pieces, markdown[done:start])
        length += _append(pieces, label)
        links.append(Hyperlink(length - len(label), length, target, done := found.end()))
    _append(pieces, markdown[done:])
    return "".join(pieces), links


def _append(pieces: list[str], text: str) -> int:
    """Return the length that it adds. `f(`[`T`](t.html)`)` is one span of code, and not three."""
    last = pieces[-1]
    if text[:1] == last[-1:] == "`" and "`" not in (text[1:2], last[-2:-1]):
        pieces[-1:] = last[:-1], text[1:]
        return len(text) - 2
    if text:
        pieces.append(text)
    return len(text)


def between_web_targets(markdown: str) -> list[str]:
    """The text around the targets of its links. This is rough, and much quicker than `as_text`."""
    return _WEB_TARGET.split(markdown)


def snippet_as_text(snippet: str) -> str:
    """Like `as_text`, for a text that may end inside a link's target."""
    return _BROKEN_LINK.sub("]", as_text(snippet))


def title_of(markdown: str) -> str:
    """The first top-level heading near the start. A comment in a code block looks like one, and is not."""
    opening = "\n" + markdown[:_TITLE_WITHIN]
    code = [range(*block.span()) for block in code_blocks(opening)]
    headings = (found for found in _TITLE.finditer(opening) if not any(found.start() in one for one in code))
    return next((as_text(found[1]).strip() for found in headings), "")


def without_payloads(text: str) -> str:
    """The text with embedded images as their alt text, and any other `data:` payload as an ellipsis."""
    if "data:" not in text:
        return text
    return _PAYLOAD.sub(r"\1…", _EMBEDDED.sub(r"\1", text))
