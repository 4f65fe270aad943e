"""Where an answer names a source: links, bare URLs and numbered references."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kimisearch._citations.urls import URL
from kimisearch._observation.blocks import code_spans

_CODE_MARK = "\x03"  # It takes the place of each character of code.
_INLINE_CODE = re.compile(r"(`{1,8}+)(?!`)(?:[^`\n]++|(?!\1(?!`))`++)++\1")
_LINK_TITLE = re.compile(rf'(\]\(<?{URL}>?[ ])("[^"\n]*+")(?=\))')
_NOT_A_LINE_FEED = re.compile(r"[^\n]")
_NUMBERS = r"\^?\d{1,3}(?:[ ]?[,，、;–-][ ]?\^?\d{1,3}){0,20}+"
_MENTION = re.compile(
    rf"""(?P<image>!)?\[(?P<label>(?:[^\[\]\n]++|\[[^\[\]\n]*+\])*+)\]
         (?:\(<?(?P<target>{URL})>?(?:[ ]{_CODE_MARK}++)?\)|\[(?P<name>[^\[\]\n\d^][^\[\]\n]*+)\])
    | <?(?P<bare>{URL})>?
    | [\[【](?:(?:Source|来源)[ ]?)?(?P<numbers>{_NUMBERS})[\]】]
    | \[(?P<note>\^[\w-]++)\]""",
    re.VERBOSE | re.IGNORECASE,
)
# [1] Title, URL   [^1]: URL   1. [Title](URL)   [name]: URL, perhaps with the URL on a line of its own
_REFERENCE = re.compile(
    rf"""^[ \t]*+(?:[-*][ ])?\**+
    (?:[\[【]\^?(?P<bracketed>\d{{1,3}})[\]】](?!\()|\[\^?(?P<named>[^\[\]\n]++)\]:|[(（]?(?P<listed>\d{{1,3}})[.)）、])
    (?=(?:(?!https?://).)*+(?:\n[ \t]*+(?:[-*][ ])?(?:URL:[ ])?<?)?(?P<url>{URL}))""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_RANGE = re.compile(r"(\d++)(?:[ ]?[–-][ ]?\^?(\d++))?")
_LONGEST_RANGE = 20


class Mention(NamedTuple):
    """A link, a URL or the mark of a reference."""

    start: int
    end: int
    urls: list[str | None]
    """None stands for a number that the list of references lacks."""


def without_code(answer: str) -> str:
    """The answer at the same length, so that offsets hold."""
    lines, done = "\n" + answer, 0
    pieces: list[str] = []
    for start, end in code_spans(lines):
        pieces += lines[done:start], _NOT_A_LINE_FEED.sub(_CODE_MARK, lines[start:end])
        done = end
    prose = _INLINE_CODE.sub(_masked, "".join([*pieces, lines[done:]]))[1:]
    return _LINK_TITLE.sub(lambda link: link[1] + _CODE_MARK * len(link[2]), prose)


def _masked(code: re.Match[str]) -> str:
    return _CODE_MARK * len(code[0])


def references_in(prose: str) -> dict[str, str]:
    """An ordinary numbered list counts only for numbers that no reference has. The last one wins."""
    found = list(_REFERENCE.finditer(prose))
    listed = {line["listed"]: line["url"] for line in found if line["listed"]}
    return listed | {
        (line["bracketed"] or line["named"]).lower(): line["url"] for line in found if not line["listed"]
    }


def mentions_in(prose: str, references: Mapping[str, str]) -> Iterator[Mention]:
    for found in _MENTION.finditer(prose):
        urls: list[str | None] = []
        if url := found["target"] or found["bare"]:
            urls = [url]
        elif found["numbers"] and references:
            urls = [references.get(number) for number in _numbers(found["numbers"])]
        elif name := found["name"] or found["note"]:
            urls = [references[key]] if (key := name.lstrip("^").lower()) in references else []
        if urls and not found["image"]:
            end = found.start() + len(found[0].rstrip(".!?")) if found["bare"] else found.end()
            yield Mention(found.start(), end, urls)


def _numbers(written: str) -> Iterator[str]:
    for first, last in _RANGE.findall(written):
        end = min(max(int(last or first), int(first)), int(first) + _LONGEST_RANGE)
        yield from (str(number) for number in range(int(first), end + 1) if number)
