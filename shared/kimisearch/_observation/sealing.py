"""Keeping outside text in its place: it may neither pose as a result nor swallow the next in a code block."""

import re

# Patterns start at the line feed before a line, which is much faster to find than `^`.
_LABEL = re.compile(r"\n(Title|URL):")
_CLOSER = r"\n(?P=indent)?[ ]{0,3}(?P=fence)(?P=tick)*+[ \t]*+(?![^\n])"
CODE_BLOCK = rf"""
    (?P<opener>(?P<indent>[ \t]{{0,24}}+)(?=(?P<tick>[`~]))(?P<fence>`{{3,}}+(?!.*`)|~{{3,}}+).*+)
    (?P<code>(?:(?!{_CLOSER})\n.*+)*+)
    (?P<closer>{_CLOSER})?"""
_FENCED = re.compile(rf"\n{CODE_BLOCK}", re.VERBOSE)


def seal(text: str) -> str:
    """Escape lines that would start a result, in a way that Markdown displays unchanged, and close fences."""
    text = _LABEL.sub(r"\n\1\\:", "\n" + text)[1:]
    _, closer = open_fence(text)
    return f"{text}\n{closer}" if closer else text


def open_fence(text: str) -> tuple[str, str]:
    """The opening line of a code block that the text leaves open, and the line that would close it."""
    if "`" in text or "~" in text:
        for match in _FENCED.finditer("\n" + text):
            if match["closer"] is None:
                return match["opener"], match["indent"] + match["fence"]
    return "", ""
