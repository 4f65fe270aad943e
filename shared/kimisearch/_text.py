"""Cleaning and measuring text. Outside text passes through `clean` once, where it enters."""

import re
import unicodedata
from typing import Literal

DEFAULT_MAX_TOKENS = 4000
BYTES_A_TOKEN = 4

# These work on UTF-8, where one quick search for a first byte rules out most of them.
_ASCII_CONTROLS = bytes([*range(9), *range(14, 32), 127])
_ASCII_BREAKS = bytes.maketrans(b"\r\v\f", b"\n\n\n")
_UNICODE_REPAIRS = [
    (b"\xc2", re.compile(rb"\xc2\x85"), b"\n"),  # next line
    (b"\xc2", re.compile(rb"\xc2[\x80-\x9f]"), b""),  # C1 controls, which terminals obey
    (b"\xe2", re.compile(rb"\xe2\x80[\xa8\xa9]"), b"\n"),  # line and paragraph separators
    (b"\xe2", re.compile(rb"\xe2(?:\x80[\xaa-\xae]|\x81[\xa6-\xa9])"), b""),  # direction overrides
    (b"\xf3", re.compile(rb"\xf3\xa0[\x80\x81][\x80-\xbf]"), b""),  # tags: text hidden from people
]
_NORMALIZED_AT_ONCE = 2000  # Characters.
_NOT_LETTERS = re.compile(r"[\W_]++")
_ASCII_MARKS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_ROUND_BRACKETS = str.maketrans("[]", "()")


def clean(text: str) -> str:
    """Drop what a database, a terminal or an encoder chokes on, and make every line end a line feed."""
    if text.isprintable():
        return text
    data = text.encode(errors="ignore")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    data = data.translate(_ASCII_BREAKS, _ASCII_CONTROLS)
    for first_byte, pattern, replacement in _UNICODE_REPAIRS:
        if first_byte in data:
            data = pattern.sub(replacement, data)
    return data.decode()


def one_line(text: str, most: int) -> str:
    """Clean text as a single line of at most `most` characters."""
    text = clean(text)
    if "\n" in text:
        text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def size(text: str) -> int:
    """The length in UTF-8 bytes, which is what budgets count."""
    return len(text) if text.isascii() else len(text.encode())


def shortened(text: str, room: int) -> str:
    """The text if it fits in `room` bytes, or else its first words and an ellipsis."""
    if size(text) <= room:
        return text
    start = clip(text, room - size("…"))
    words = start.rpartition(" ")[0]
    start = (words if 2 * len(words) > len(start) else start).rstrip()
    return f"{start}…" if start else ""


def clip(text: str, room: int) -> str:
    """The longest start of the text that fits in `room` bytes."""
    room = max(room, 0)
    return text[:room].encode()[:room].decode(errors="ignore")


def in_pages(count: int) -> str:
    return "1 page" if count == 1 else f"{count:,} pages"


def normalized(form: Literal["NFKC", "NFKD"], text: str) -> str:
    """It works in slices, because a long run of accents would take quadratic time."""
    if len(text) <= _NORMALIZED_AT_ONCE:
        return unicodedata.normalize(form, text)
    starts = range(0, len(text), _NORMALIZED_AT_ONCE)
    return "".join([unicodedata.normalize(form, text[i : i + _NORMALIZED_AT_ONCE]) for i in starts])


def letters(text: str) -> bytes:
    """The text without ASCII marks and spaces. It is much faster than `folded`, and keeps the case."""
    return text.replace("\u3000", "").replace("\xa0", "").encode().translate(None, _ASCII_MARKS)


def folded(text: str) -> str:
    """Its letters and digits without case, for comparing two spellings."""
    return _NOT_LETTERS.sub("", text).casefold()


def for_a_note(text: str, longest: int) -> str:
    """On one line, and with no square bracket that could end the note."""
    return one_line(text, longest).translate(_ROUND_BRACKETS)
