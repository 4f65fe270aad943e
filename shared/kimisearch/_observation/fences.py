"""Fenced code blocks: finding them, and closing them so that none swallows the next result."""

import re
from collections.abc import Iterator

# Indentation, quote marks and list markers: "  > 1. ", or ":   " before a definition.
MARGIN = r"(?P<margin>(?:[ \t]{1,64}+|>(?!>)|(?:[-*+]|[0-9]{1,3}[.)])[ \t]|:[ ]{3}){1,8}+)?+"
_CLOSER = r"\n(?(margin)[ \t>]*+|[ ]{0,3})(?P=fence)(?P=tick)*+[ \t]*+(?![^\n])"
# An opening line such as ```py, the code, and the closing line if there is one. It follows a MARGIN.
FENCED = rf"""
    (?=(?P<tick>[`~]))(?P<opener>(?P<fence>`{{3,}}+(?!.*`)|~{{3,}}+).*+)
    (?P<code>(?:(?!{_CLOSER})\n.*+)*+)
    (?P<closer>{_CLOSER})?"""
# Patterns start at the line feed before a line, which is much faster to find than `^`.
_CODE_BLOCK = re.compile(rf"\n{MARGIN}{FENCED}", re.VERBOSE)
_MARKER = re.compile(r"[^\s>]")


def code_blocks(lines: str) -> Iterator[re.Match[str]]:
    """The fenced blocks of a text that starts with a line feed."""
    return _CODE_BLOCK.finditer(lines) if "```" in lines or "~~~" in lines else iter(())


def indentation(margin: str) -> str:
    """The margin of the lines that follow one with this margin."""
    return _MARKER.sub(" ", margin)


def closed(block: re.Match[str]) -> str:
    """The block, closed for every reader.

    In a list, a line that is indented less would end it early and turn its closer into an opener.
    Such a block has its fences moved to the edge.
    """
    margin, closer = block["margin"] or "", block["closer"]
    indent = indentation(margin)
    if closer and (not margin or closer.startswith(f"\n{indent}{block['tick']}")):
        lines = block["code"].split("\n") if margin else ()
        if all(line.startswith(indent) or not line.strip(" \t>") for line in lines):
            return block[0]
    markers = f"\n{margin.rstrip()}" if margin.strip() else ""
    closer = closer.lstrip("\n \t>") if closer else block["fence"]
    return f"{markers}\n{block['opener']}{block['code']}\n{closer}"


def starts_with_code(text: str) -> bool:
    return bool(_CODE_BLOCK.match("\n" + text))


def open_fence(text: str) -> tuple[str, str]:
    """The opening line of a code block that the text leaves open, and the line that would close it."""
    for block in code_blocks("\n" + text):
        if block["closer"] is None:
            return indentation(block["margin"] or "") + block["opener"], block["fence"]
    return "", ""
