"""Markdown without its syntax, for comparing a quotation with a page."""

import html
import re

from kimisearch._document.document import Document
from kimisearch._document.inline import INLINE_MARKUP, as_text

BLOCK_BREAK = "\n\n"
CODE_MARK = "\x03"
"""It takes the place of each character of code. Clean text never holds it."""

_QUOTE_MARGIN = r"[ \t]*+(?:(?:[-*+]|\d{1,3}[.)])[ ]++)?>"
QUOTE_MARK = re.compile(rf"(?m)^{_QUOTE_MARGIN}")
BLOCK_QUOTE = re.compile(rf"(?m)^{_QUOTE_MARGIN}.*+\n?(?:[ \t]*+>.*+\n?)*+")
_NOT_A_LINE_FEED = re.compile(r"[^\n]")
_TITLE_OF_A_REFERENCE = re.compile(r"""(?m)(\]:[ ]\S++[ ])("[^"\n]*+"|'[^'\n]*+')$""")
_QUOTE_MARKS = re.compile(r"\n[ \t]*+(?:>[ \t]*+)++(?<![>]=)")
_LINE_MARKS = re.compile(  # What starts a block, or is a line of markup.
    r"\n[ \t]*+(?:(?:[-*+•:]|\#{1,6}|\d{1,3}[.)])[ \t]++"
    r"|(?:```|~~~)[^`\n]*+(?![^\n])|[-=|: ]{3,}+(?![^\n]))++"
)
_ROW = re.compile(r"\n[ \t]*+\|.*+")
_CELL_END = re.compile(r"(?<!\\)\|")
_TAG = re.compile(
    r"</?(?:b|i|u|em|strong|code|kbd|span|mark|sub|a)(?:[ ][a-z]++=[^<>\n]*+)?>|<(https?://[^<>\s]++)>"
)
_BREAK = re.compile(r"<br ?/?>")
_ENTITY = re.compile(r"&#?\w{2,8};")
_RAISED = re.compile(r"<sup>([^<>]{1,20})</sup>|\^([^\s^]{1,20})\^")
_STRUCK_OR_LOWERED = re.compile(r"~~|~([^\s~]{1,20})~")
# A star is emphasis, unless it stands between spaces or between digits.
_EMPHASIS = re.compile(r"\*(?<!\*\*)(?!(?<=[ ]\*)\*?[ ]|(?<=\d\*)\*?\d)\**+")


def without_syntax(markdown: str) -> str:
    """A blank line stands between paragraphs, items and cells. A caret marks what is raised."""
    text = _QUOTE_MARKS.sub("\n", "\n" + as_text(markdown))
    text = _TAG.sub(r"\1", _BREAK.sub(BLOCK_BREAK, text))
    text = _LINE_MARKS.sub(BLOCK_BREAK, text)
    text = _ROW.sub(lambda row: _CELL_END.sub(BLOCK_BREAK, row[0]), text)
    text = _RAISED.sub(r"^\1\2", text)
    text = _STRUCK_OR_LOWERED.sub(r"\1", text)
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return _EMPHASIS.sub("", text.replace("`", "").replace("\\", ""))


def without_code(markdown: str) -> str:
    """The text with its code and the titles of its links masked, at the same length."""
    page = Document(markdown)
    spans = [(block.start, block.end) for block in page.code]
    for found in (one for span in page.prose() for one in INLINE_MARKUP.finditer(page.text, *span)):
        if found["code"] or found["title"]:
            spans.append(found.span() if found["code"] else (found.start("title") + 1, found.end("title")))
    pieces, done = [], len("\n")
    for start, end in sorted(spans):
        pieces += [page.text[done:start], _NOT_A_LINE_FEED.sub(CODE_MARK, page.text[start:end])]
        done = end
    masked = "".join([*pieces, page.text[done:]])
    return _TITLE_OF_A_REFERENCE.sub(lambda found: found[1] + CODE_MARK * len(found[2]), masked)


def link_pattern(target: str) -> str:
    """For text without code, a link or an image that has a `target`, or the `name` of a reference."""
    return rf"""(?P<image>!)?\[(?P<label>(?:[^\[\]\n]++|\[[^\[\]\n]*+\])*+)\]
        (?:\(<?(?P<target>{target})>?(?:[ ](?:{CODE_MARK}++|'[^'\n]*+'))?\)
          |\[(?P<name>[^\[\]\n\d^][^\[\]\n]*+)\])"""
