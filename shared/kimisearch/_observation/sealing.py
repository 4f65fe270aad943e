"""Keeping outside text in its place: it may neither pose as a result nor swallow the next in a code block."""

import re

# Patterns start at the line feed before a line, which is much faster to find than `^`.
_LABEL = re.compile(r"\n(Title|URL):")
_MARGIN = r"(?:[ \t]{1,24}+|(?:[-*+]|[0-9]{1,9}[.)])[ ]){1,6}+"  # Indentation and list markers.
_CLOSER = r"\n(?(margin)[ \t]*+|[ ]{0,3})(?P=fence)(?P=tick)*+[ \t]*+(?![^\n])"
CODE_BLOCK = rf"""
    (?P<margin>{_MARGIN})?+(?=(?P<tick>[`~]))(?P<opener>(?P<fence>`{{3,}}+(?!.*`)|~{{3,}}+).*+)
    (?P<code>(?:(?!{_CLOSER})\n.*+)*+)
    (?P<closer>{_CLOSER})?"""
_FENCED = re.compile(rf"\n{CODE_BLOCK}", re.VERBOSE)


def seal(text: str) -> str:
    """Escape lines that would start a result, in a way that Markdown displays unchanged, and close fences."""
    text = _LABEL.sub(r"\n\1\\:", "\n" + text)
    return (_FENCED.sub(_closed, text) if "`" in text or "~" in text else text)[1:]


def _closed(block: re.Match[str]) -> str:
    """The block, closed for every reader.

    In a list, a line that is indented less would end it early and turn its closer into an opener.
    Such a block has its fences moved to the edge.
    """
    margin, closer = block["margin"] or "", block["closer"]
    indent = re.sub(r"\S", " ", margin)
    if closer and (not margin or closer.startswith(f"\n{indent}{block['tick']}")):
        lines = block["code"].split("\n") if margin else ()
        if all(line.startswith(indent) or not line.strip(" \t") for line in lines):
            return block[0]
    markers = f"\n{margin.rstrip()}" if margin.strip() else ""
    return f"{markers}\n{block['opener']}{block['code']}\n{closer.lstrip() if closer else block['fence']}"


def starts_with_code(text: str) -> bool:
    return bool(_FENCED.match("\n" + text))


def open_fence(text: str) -> tuple[str, str]:
    """The opening line of a code block that the text leaves open, and the line that would close it."""
    if "`" in text or "~" in text:
        for block in _FENCED.finditer("\n" + text):
            if block["closer"] is None:
                return " " * len(block["margin"] or "") + block["opener"], block["fence"]
    return "", ""
