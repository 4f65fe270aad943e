"""Leaving out of an observation what earlier ones have already shown of the same page."""

import re
import threading
from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from cachetools import RRCache, cached

from kimisearch._document.blocks import CODE, FRESH_BLOCK, Kind
from kimisearch._document.document import Document
from kimisearch._document.passages import Passage
from kimisearch._render.writer import COUNTED_CUT
from kimisearch._urls.url import without_fragment

SHOWN_ABOVE = "[Shown above.]"
_WORTH_A_MARK = 2 * len(SHOWN_ABOVE)  # Characters.

# The head of a result, perhaps after notes, or of a fetched page with any lines about its part.
_HEAD = re.compile(
    r"(?:\A(?:\[.*\]\n\n)?|\n\n---\n\n)Title: (?P<title>.*)\n"
    r"(?:Date: .*\nURL: (?P<url>.*)\nSummary: |URL: (?P<page>.*)\n(?:.+\n)*\n)"
)
_SITE_MAP = re.compile(r"URL: (?P<url>https?://\S++)\n(?:\n.++)*+")
_NOTES = re.compile(r"\n\n\[[^\n]*[. ]\]\Z")
_CUT_LINE = rf"\n\n?[ >]*+(?:\[…\]|{COUNTED_CUT})"
_CUT = re.compile(rf"{_CUT_LINE}(?=\n|\Z)|\[…\] | \[…\]|\A(?:\[…\]|{COUNTED_CUT})")
_FRESH_START = re.compile(rf"(?: \[…\])?[ \t]*+(?:{_CUT_LINE})*+(?:{FRESH_BLOCK}|\s*+\Z)")

# Each prompt of a run holds all the observations of the one before. Only hashes and offsets are kept. They
# are read in the same order again and again, so evicting the least recently used could miss every time.
_memoised = cached(RRCache(8192), key=lambda *arguments: hash(arguments), lock=threading.Lock())


class _Shown(NamedTuple):
    key: int | None
    """A hash of the page, the text and what it stands under. None if it cannot be left out."""
    start: int
    end: int
    passage: Passage


def skip_repeats(observations: Sequence[str]) -> list[str]:
    """Each observation, with a short mark for passages that an earlier one shows for the same URL.

    An observation depends only on those before it, so adding one never changes the others. What is left keeps
    its headings, labels and introductions, and a code block is whole or absent. Text that is not an
    observation is returned as it is.
    """
    seen: set[int] = set()
    return [_shortened(text, seen) if _HEAD.match(text) else text for text in observations]


def sources_in(text: str) -> list[dict[str, str]]:
    """The sources of an observation that came without them, as by MCP. Any other text has none."""
    if site_map := _SITE_MAP.match(text):
        return [{"url": site_map["url"], "title": "", "text": site_map[0]}]
    excerpts = _Observation(text).excerpts() if _HEAD.match(text) else ()
    return [
        {"url": head["url"] or head["page"], "title": head["title"], "text": one} for head, one in excerpts
    ]


def _shortened(text: str, seen: set[int]) -> str:
    """The observation without the passages in `seen`, to which it adds its own."""
    keys = _keys(text)
    repeated = frozenset(seen.intersection(keys))
    seen.update(keys)
    if not repeated:
        return text
    edges = _edges(text, repeated)
    return SHOWN_ABOVE.join([text[edges[i] : edges[i + 1]] for i in range(0, len(edges), 2)])


@_memoised
def _keys(text: str) -> list[int]:
    return [one.key for one in chain(*_Observation(text).pages()) if one.key is not None]


@_memoised
def _edges(text: str, repeated: frozenset[int]) -> list[int]:
    """Where each piece that stays starts and ends."""
    observation = _Observation(text)
    spans = [span for passages in observation.pages() for span in observation.spans(passages, repeated)]
    return [0, *chain(*spans), len(text)]


class _Observation:
    """Where marks can stand in one observation, so that its code stays code and its prose stays prose."""

    def __init__(self, text: str) -> None:
        self._text, self._document = text, Document(text)

    def pages(self) -> list[list[_Shown]]:
        """The passages of each page that it shows."""
        return [list(_passages(head, excerpt)) for head, excerpt in self.excerpts()]

    def excerpts(self) -> Iterator[tuple[re.Match[str], str]]:
        """The head of each page that it shows, and the text below it."""
        text = self._text
        heads = [head for head in _HEAD.finditer(text) if not self._document.code_at(head.start("title"))]
        notes = _NOTES.search(text)
        ends = [*(head.start() for head in heads[1:]), notes.start() if notes else len(text)]
        return ((head, text[head.end() : end]) for head, end in zip(heads, ends, strict=False))

    def spans(self, passages: list[_Shown], repeated: frozenset[int]) -> list[tuple[int, int]]:
        """The parts of one page's text that each give way to a mark."""
        skipped = {i for i, passage in enumerate(passages) if passage.key in repeated}
        while True:
            skipped -= {j for i, one in enumerate(passages) if i not in skipped for j in one.passage.context}
            groups = groupby(range(len(passages)), skipped.__contains__)
            runs = [self._safe_part(passages, list(run)) for is_skipped, run in groups if is_skipped]
            if skipped == set(chain(*runs)):
                return [(passages[run[0]].start, passages[run[-1]].end) for run in runs]
            skipped = set(chain(*runs))

    def _safe_part(self, passages: list[_Shown], run: list[int]) -> Sequence[int]:
        """Passages outside code can go if they are of one paragraph, or a fresh start follows them."""
        starts = [i for i in run if not self._is_in_code(passages[i].start)]
        ends = [i for i in run if starts and self._may_end(passages[starts[0]], passages[i])]
        if not ends:
            return ()
        text = self._text[passages[starts[0]].start : passages[ends[-1]].end]
        splits_inline_code = text.count("`") % 2
        return () if splits_inline_code or len(text) < _WORTH_A_MARK else range(starts[0], ends[-1] + 1)

    def _may_end(self, first: _Shown, last: _Shown) -> bool:
        is_one_paragraph = last.passage.kind is Kind.PROSE and last.passage.block is first.passage.block
        ends_afresh = bool(_FRESH_START.match(self._text, last.end))
        return (is_one_paragraph or ends_afresh) and not self._is_in_code(last.end)

    def _is_in_code(self, at: int) -> bool:
        """Whether the place is inside a block of code, and not at either of its edges."""
        block = self._document.code_at(at := at + len("\n"))
        return block is not None and (
            block.kind is Kind.INDENTED_CODE or at > block.start + len(block.margin.written)
        )


def _passages(head: re.Match[str], excerpt: str) -> Iterator[_Shown]:
    """Parse the excerpt without its cut marks, and find each passage again in the text that has them."""
    cuts = list(_CUT.finditer(excerpt))
    removed = list(accumulate((len(cut[0]) for cut in cuts), initial=0))
    places = [cut.start() - before for cut, before in zip(cuts, removed, strict=False)]
    page = Document(_CUT.sub("", excerpt).rstrip(), head["title"])
    url, offset = without_fragment(head["url"] or head["page"] or ""), head.end()
    for i, (passage, (start, end)) in enumerate(zip(page.passages, page.spans, strict=True)):
        if (text := page.as_written(i)) is None:
            yield _Shown(None, 0, 0, passage)
            continue
        exact = text if passage.block.kind in CODE else " ".join(text.split())
        context = (" ".join(page.passages[j].text.split()) for j in passage.context if j < i)
        start, end = start - len("\n"), end - len("\n")
        first, last = removed[bisect(places, start)], removed[bisect_left(places, end)]
        if i + 1 == len(page.passages) and re.search(COUNTED_CUT, excerpt[end + last :]):
            last = removed[-1]  # Without the list, its count would be a riddle.
        yield _Shown(hash((url, exact, *context)), offset + start + first, offset + end + last, passage)
