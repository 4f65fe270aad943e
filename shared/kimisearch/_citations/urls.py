"""Where a text names a source: links, bare URLs and numbered references."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from kimisearch._document.links import links_in
from kimisearch._document.plain import link_pattern
from kimisearch._urls.url import page_key, without_logins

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
]

_NUMBERS = r"\^?\d{1,3}(?:[ ]?[,，、;–-][ ]?\^?\d{1,3}){0,20}+"
_NUMBER_SIGN = "[⁰¹²³⁴-⁹]{1,3}+|[①-⑳]"
_MENTION = re.compile(
    rf"""{link_pattern(TARGET)}
    | <?(?P<bare>{URL})>?
    | \\?[\[【［](?:(?:Source|来源)[ ]?)?(?P<numbers>{_NUMBERS})(?:\^|†[^\[\]【】\n]*+)?\\?[\]】］]
    | <sup>(?P<raised>{_NUMBERS})</sup> | (?<![A-Za-z0-9])(?P<sign>{_NUMBER_SIGN})
    | \[(?P<note>\^[\w-]++)\]""",
    re.VERBOSE | re.IGNORECASE,
)
# What starts an entry of a list of references: [1]   [^1]:   [name]:   1.   | 1 |   Source 1:   ①
_LABEL = re.compile(
    rf"""^[ \t>|]*+(?:[-*][ ])?\**+
    (?:\\?[\[【［]{{1,2}}\^?(?P<bracketed>\d{{1,3}})\^?\\?[\]】］] | \[\^?(?P<named>[^\[\]\n]++)\]:
      | (?:Source|来源)[ ]?(?P<source>\d{{1,3}})\**+[:：] | (?P<sign>{_NUMBER_SIGN})
      | [(（]?(?P<listed>\d{{1,3}})(?:[.．)）、]|[ ]?\|))
    | [\[【](?P<inline>\d{{1,3}})[\]】]:?[ ]?(?=<?https?://)""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_URL_OF_AN_ENTRY = re.compile(rf"(?i)(?:(?!https?://|\n[ \t]*+\n)[\s\S])*+({URL})")
_NAME_BEFORE = re.compile(r"[A-Za-z_]")
_RANGE = re.compile(r"(\d++)(?:[ ]?[–-][ ]?\^?(\d++))?")
_LONGEST_RANGE = 20


def urls_in(text: str, base: str = "") -> list[str]:
    """With a `base`, the text is that page's Markdown, whose links may be relative."""
    return [*(links_in(text, base) if base else ()), *_URL.findall(text)]


def by_page(urls: Iterable[str]) -> dict[str, str]:
    """Each reading of the URLs, without its login, by the key of its page."""
    found: dict[str, str] = {}
    for url in urls:
        for reading in reversed(readings(url)):
            found.setdefault(page_key(reading), without_logins(reading))
    return found


def readings(url: str) -> list[str]:
    """What a URL in prose may be, the longest first: its last marks may be its own, or the sentence's."""
    url = _ESCAPE.sub("", url).replace("&amp;", "&")
    shortest = len(url.rstrip(_TRAILING))
    found = [url[:end] for end in range(min(len(url), shortest + _MOST_TRAILING), shortest - 1, -1)]
    return list(dict.fromkeys([*found, *(run_on.sub("", found[-1]) for run_on in _RUN_ONS)]))


def likeliest(url: str) -> str:
    """The reading of a URL that no source has."""
    return without_logins(_ESCAPE.sub("", url).rstrip(_TRAILING))


class Mention(NamedTuple):
    """A link, a URL or the mark of a reference."""

    start: int
    end: int
    urls: list[str | None]
    """None stands for a number that the list of references lacks."""
    is_a_link: bool


def references_in(prose: str, numbered: Mapping[str, str]) -> dict[str, str | None]:
    """By its label, the URL of each reference, or None for one that has none, such as a book.

    An ordinary numbered list counts only for numbers that no reference has. The last one wins.
    """
    unlinked: dict[str, str | None] = {}
    listed: dict[str, str] = {}
    labelled: dict[str, str] = {}
    labels = list(_LABEL.finditer(prose))
    ends = [*(label.start() for label in labels), len(prose)][1:]
    for label, end in zip(labels, ends, strict=True):
        name = unicodedata.normalize("NFKC", "".join(label.groups(""))).lower()
        if url := _URL_OF_AN_ENTRY.match(prose, label.end(), end):
            (listed if label["listed"] else labelled)[name] = url[1]
        elif label["bracketed"] and not numbered:
            unlinked[name] = None
    return {**unlinked, **listed, **numbered, **labelled}


def mentions_in(prose: str, references: Mapping[str, str | None]) -> Iterator[Mention]:
    for found in _MENTION.finditer(prose):
        urls: list[str | None] = []
        if url := found["target"] or found["bare"]:
            urls = [url]
        elif written := found["numbers"] or found["raised"] or found["sign"]:
            numbers = list(_numbers(unicodedata.normalize("NFKC", written)))
            # In argv[5], [0, 100] and 10<sup>9</sup>, a number that no reference has is no citation.
            follows_a_name = _NAME_BEFORE.fullmatch(prose[found.start() - 1 : found.start()])
            is_in_doubt = follows_a_name or not found["numbers"]
            if references and "0" not in numbers and (not is_in_doubt or references.keys() >= {*numbers}):
                urls = [references.get(one) for one in numbers if references.get(one, "") is not None]
        elif name := found["name"] or found["note"]:
            urls = [url] if (url := references.get(name.lstrip("^").lower())) else []
        if urls and not found["image"]:
            end = found.start() + len(found[0].rstrip(".!?")) if found["bare"] else found.end()
            yield Mention(found.start(), end, urls, bool(found["target"]))


def _numbers(written: str) -> Iterator[str]:
    for first, last in _RANGE.findall(written):
        end = min(max(int(last or first), int(first)), int(first) + _LONGEST_RANGE)
        yield from map(str, range(int(first), end + 1))
