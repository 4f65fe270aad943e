"""Fenced code blocks: finding them, and mending them so that every reader sees the same code."""

import re
from collections.abc import Iterator

FENCE = "```"
# Indentation, quote marks and list markers: "  > 1. ", or ":   " before a definition.
MARGIN = r"(?P<margin>(?:[ \t]{1,64}+|>(?!>)|(?:[-*+]|[0-9]{1,3}[.)])[ \t]|:[ ]{3}){1,8}+)?+"
_FENCE = r"(?:`{3,}+(?!.*`)|~{3,}+)"
# A fence that lies deeper than the code's own margin is a line of the code.
_CLOSER = r"""\n(?(margin)(?!(?P=margin)(?:[ ]{4}|[ ]*+>)|(?P=inner)[ ]{4})[ \t>]*+|[ ]{0,3})
    (?P=fence)(?P=tick)*+[ \t]*+(?![^\n])"""
# In a list or a quotation, code ends with its container. But some converters write it at the left edge,
# so such lines count too if the closer follows them.
_CODE_IN_A_MARGIN = rf"""
    (?:(?!{_CLOSER})\n(?:[ \t>].*+|(?=\n[\n \t>]|\n{_CLOSER}|\Z)))*+
    (?:(?:\n(?![^`~\n]*+(?:```|~~~)).*+)++(?:(?<!\n)|(?=\n[ \t>]))(?={_CLOSER}))?+"""
# An opening line such as ```py, the code, and the closing line if there is one. It follows a MARGIN.
FENCED = rf"""
    (?=(?P<tick>[`~]))(?P<opener>(?P<fence>{_FENCE}).*+)
    (?(margin)(?=\n++(?P<inner>[ >]{{2,}}+))?+)  # The margin of the code, which has no list marker.
    (?P<code>(?(margin){_CODE_IN_A_MARGIN}|(?:(?!{_CLOSER})\n.*+)*+))
    (?P<closer>{_CLOSER})?"""
# Patterns start at the line feed before a line, which is much faster to find than `^`.
_CODE_BLOCK = re.compile(rf"\n{MARGIN}{FENCED}", re.VERBOSE)
_OPENER = re.compile(rf"(?m)^{MARGIN}(?={_FENCE})")
_BACKTICKS = re.compile("`+")
_MARKER = re.compile(r"[^\s>]")

# Raw HTML runs to the next blank line, and would hide a fence.
_HTML_LINE = re.compile(r"\n[ \t>]*+<")
# A list cannot start in a paragraph unless it starts at 1, so such a line would be read as its text.
_LATER_NUMBER = re.compile(r"[02-9][.)]|\d\d")


def has_fences(text: str) -> bool:
    """One character is found many times faster than three, and most texts have neither."""
    return ("`" in text and "```" in text) or ("~" in text and "~~~" in text)


def code_blocks(lines: str) -> Iterator[re.Match[str]]:
    """The fenced blocks of a text that starts with a line feed."""
    return _CODE_BLOCK.finditer(lines) if has_fences(lines) else iter(())


def indentation(margin: str) -> str:
    """The margin of the lines that follow one with this margin."""
    return _MARKER.sub(" ", margin)


def is_blank(code: str, margin: str) -> bool:
    return not code.strip(" \t\n>" if ">" in margin else None)


def fenced(code: str) -> str:
    """Lines that each start with a line feed, between fences that none of them can close."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in _BACKTICKS.findall(code))])
    return f"\n{fence}{code}\n{fence}"


def starts_with_code(text: str) -> bool:
    return bool(_OPENER.match(text))


def escape_fences(prose: str) -> str:
    """The prose with a backslash in each line that would open a code block."""
    return _OPENER.sub(r"\g<0>\\", prose)


def mend_fences(lines: str) -> str:
    """A text that starts with a line feed, with each code block closed and none empty."""
    mended: list[str] = []
    done, has_text = 0, False
    for block in code_blocks(lines):
        prose, done = lines[done : block.start()], block.end()
        has_text = has_text or bool(prose.strip())
        if is_blank(block["code"], block["margin"] or ""):
            mended += prose, _without_fences(block)
            continue
        paragraph = prose[max(prose.rfind("\n\n"), 0) :]
        if not paragraph.endswith("\n") and _HTML_LINE.search(paragraph):
            mended += prose, "\n", _closed(block, is_set_apart=True)
        else:
            mended += prose, _closed(block, is_set_apart=has_text and prose.endswith("\n"))
        has_text = True
    return "".join(mended) + lines[done:]


def _without_fences(block: re.Match[str]) -> str:
    """What is left of an empty block: any words on its opening line that are more than a language's name."""
    if len(block["opener"].removeprefix(block["fence"]).split()) > 1:
        return f"\n{block['margin'] or ''}\\{block['opener']}"
    return ""


def _closed(block: re.Match[str], *, is_set_apart: bool) -> str:
    """The block, closed for every reader.

    In a list, a line that is indented less would end it early and turn its closer into an opener.
    Such a block has its fences moved to the edge.
    """
    margin = block["margin"] or ""
    if block["closer"] and not margin:
        return block[0]
    indent = indentation(margin)
    closer = (block["closer"] or block["fence"]).lstrip("\n \t>")
    code = block["code"] if block["closer"] else block["code"].removesuffix("\n")
    lines = code.split("\n")[1:] if margin else ()
    if all(line.startswith(indent) or line.rstrip(" \t") == indent.rstrip() for line in lines):
        if not is_set_apart and _LATER_NUMBER.search(margin):
            margin = f"{margin.rstrip()}\n{indent}"
        return f"\n{margin}{block['opener']}{code}\n{indent}{closer}"
    markers = f"\n{margin.rstrip()}" if margin.strip() else ""
    return f"{markers}\n{block['opener']}{code}\n{closer}"
