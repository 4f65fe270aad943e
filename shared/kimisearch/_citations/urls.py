"""Finding URLs in text, and telling when two are one page."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from kimisearch._search.result import page_of

# Chinese sets no space after a URL, but its punctuation ends one.
URL = r"""https?://(?:[^\s<>"`\x03()\[\]|“”，。、；：！？（）「」『』【】《》]++|\([^\s<>"()]*+\)|\[\])++"""
_URL = re.compile(URL, re.IGNORECASE)
_TRAILING = ".,;:!?'’*_~…\\"
_MOST_TRAILING = 6
_ESCAPE = re.compile(r"\\(?=[^\w\s]|_)")
_RUN_ON = re.compile(r"(?<=[A-Za-z0-9/])[\u3040-\u30ff\u3400-\u9fff].*+")


def urls_in(text: str) -> Iterator[str]:
    return (found[0] for found in _URL.finditer(text))


def readings(url: str) -> list[str]:
    """What a URL in prose may be, the longest first: its last marks may be its own, or the sentence's."""
    url = _ESCAPE.sub("", url).replace("&amp;", "&")
    shortest = len(url.rstrip(_TRAILING))
    found = [url[:end] for end in range(min(len(url), shortest + _MOST_TRAILING), shortest - 1, -1)]
    return [*found, _RUN_ON.sub("", found[-1])] if _RUN_ON.search(found[-1]) else found


def likeliest(url: str) -> str:
    """The reading of a URL that no source has."""
    return _ESCAPE.sub("", url).rstrip(_TRAILING)


def page_key(url: str) -> str:
    """The same for each way to write one page's address."""
    host, slash, rest = page_of(url.strip()).partition("/")
    return host.lower() + slash + unquote(rest)
