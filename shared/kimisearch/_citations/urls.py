"""Finding URLs in text."""

import re
from collections.abc import Iterator

from kimisearch._urls.url import without_logins

_IN_PARENTHESES = r"""\((?:[^\s<>"()]++|\([^\s<>"()]*+\))*+\)"""
_IN_BRACKETS = r"\[\]|\[\w++\](?=[=\[])|(?<=//)\[[0-9a-fA-F:]++\]"  # ?filter[name]=, or an IPv6 address
# Chinese sets no space after a URL, but its punctuation ends one.
URL = (
    r"""https?://(?:[^\s<>"`\x03()\[\]|,;“”，。、；：！？（）「」『』【】《》]++|[,;](?!https?://)"""
    rf"|{_IN_PARENTHESES}|{_IN_BRACKETS})++"
)
TARGET = rf"""https?://(?:[^\s<>"\x03()]++|{_IN_PARENTHESES})++"""
"""A Markdown link says where its URL ends, so there it may hold any punctuation."""
_URL = re.compile(URL, re.IGNORECASE)
_TRAILING = ".,;:!?'’*_~…\\"
_MOST_TRAILING = 6
_ESCAPE = re.compile(r"\\(?=[^\w\s]|_)")
# Words that follow a URL with no space: after a dash, as in "the page's", or in Chinese or Japanese.
_RUN_ONS = [
    re.compile(r"—.*+|['’]s\Z"),
    re.compile(r"(?<=[A-Za-z0-9/])[\u3040-\u30ff\u3400-\u9fff].*+"),
    re.compile(r"[中里上]?的(?:说明|说法|介绍|描述|内容|记载)\Z"),
]


def urls_in(text: str) -> Iterator[str]:
    return (found[0] for found in _URL.finditer(text))


def readings(url: str) -> list[str]:
    """What a URL in prose may be, the longest first: its last marks may be its own, or the sentence's."""
    url = _ESCAPE.sub("", url).replace("&amp;", "&")
    shortest = len(url.rstrip(_TRAILING))
    found = [url[:end] for end in range(min(len(url), shortest + _MOST_TRAILING), shortest - 1, -1)]
    return list(dict.fromkeys([*found, *(run_on.sub("", found[-1]) for run_on in _RUN_ONS)]))


def likeliest(url: str) -> str:
    """The reading of a URL that no source has."""
    return without_logins(_ESCAPE.sub("", url).rstrip(_TRAILING))
