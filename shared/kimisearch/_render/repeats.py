"""Leaving out of an observation what earlier ones have already shown of the same page."""

import re
import threading
from array import array
from bisect import bisect, bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from cachetools import RRCache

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
_TEXT = (Kind.PROSE, Kind.MENU, Kind.ROW)

_ITEM_SIZE, _ENTRY_SIZE = 8, 200  # Bytes for an integer, and for an array with its key.
# Each prompt of a run holds all the observations of the one before. Only hashes and offsets are kept, and
# this is room for those of about 10,000 full observations. They are read in the same order again and again,
# so with one too many, evicting the least recently used would miss every time.
_memo: "RRCache[int, array[int]]" = RRCache(
    16 * 2**20, getsizeof=lambda kept: _ENTRY_SIZE + _ITEM_SIZE * len(kept)
)
_memo_lock = threading.Lock()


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
    observation = _Observation(text)
    keys = _memoised(text, lambda: {one.key for one in chain(*observation.pages) if one.key is not None})
    repeated = frozenset(seen.intersection(keys))
    seen.update(keys)
    if not repeated:
        return text
    edges = _memoised((text, repeated), lambda: observation.edges(repeated))
    return SHOWN_ABOVE.join([text[edges[i] : edges[i + 1]] for i in range(0, len(edges), 2)])


class _Observation:
    """Where marks can stand in one observation, so that its code stays code and its prose stays prose."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _document(self) -> Document:
        return Document(self._text)

    @cached_property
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

    def edges(self, repeated: frozenset[int]) -> Iterable[int]:
        """Where each piece that stays starts and ends."""
        spans = [span for passages in self.pages for span in self._spans(passages, repeated)]
        return chain([0], *spans, [len(self._text)])

    def _spans(self, passages: list[_Shown], repeated: frozenset[int]) -> list[tuple[int, int]]:
        """The parts of one page's text that each give way to a mark."""
        skipped = {i for i, passage in enumerate(passages) if passage.key in repeated}
        while True:
            groups = groupby(range(len(passages)), skipped.__contains__)
            runs = [
                run
                for is_skipped, group in groups
                if is_skipped
                for run in self._safe_runs(passages, list(group))
                if self._is_replaceable(passages[run[0]].start, passages[run[-1]].end)
            ]
            skipped = set(chain(*runs))
            needed = {j for i, one in enumerate(passages) if i not in skipped for j in one.passage.context}
            if skipped.isdisjoint(needed):
                return [(passages[run[0]].start, passages[run[-1]].end) for run in runs]
            skipped -= needed

    def _safe_runs(self, passages: list[_Shown], run: list[int]) -> Iterator[list[int]]:
        """Any blocks can go if a fresh start follows them. Otherwise, only text that shares a margin can."""
        starts = [n for n, i in enumerate(run) if not self._is_in_code(passages[i].start)]
        if not starts:
            return
        ends = [n + 1 for n in range(starts[0], len(run)) if self._ends_afresh(passages[run[n]].end)]
        if ends:
            yield run[starts[0] : ends[-1]]
        rest = run[ends[-1] :] if ends else run
        for width, group in groupby(rest, lambda i: self._text_margin(passages[i])):
            if width is not None:
                yield list(group)

    def _text_margin(self, shown: _Shown) -> int | None:
        """The column at which a passage's paragraph or table starts, or None for any other block."""
        if shown.passage.kind not in _TEXT or self._is_in_code(shown.start) or self._is_in_code(shown.end):
            return None
        return shown.passage.block.margin.width

    def _is_replaceable(self, start: int, end: int) -> bool:
        splits_inline_code = self._text.count("`", start, end) % 2
        return end - start >= _WORTH_A_MARK and not splits_inline_code

    def _ends_afresh(self, end: int) -> bool:
        return bool(_FRESH_START.match(self._text, end)) and not self._is_in_code(end)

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
        context = (" ".join(page.passages[j].text.split()) for j in _telling_context(page, i))
        start, end = start - len("\n"), end - len("\n")
        first, last = removed[bisect(places, start)], removed[bisect_left(places, end)]
        if i + 1 == len(page.passages) and re.search(COUNTED_CUT, excerpt[end + last :]):
            last = removed[-1]  # Without the list, its count would be a riddle.
        yield _Shown(hash((url, exact, *context)), offset + start + first, offset + end + last, passage)


def _telling_context(page: Document, i: int) -> list[int]:
    """The passages that tell this one from the same words elsewhere: its headings, and what is nearest."""
    kind, _, _, context, _ = page.passages[i]
    headings = [j for j in context if page.passages[j].kind is Kind.HEADING]
    nearest = 2 if kind in (Kind.ROW, *CODE) else 1  # A header or a fence, and its introduction.
    return [*headings, *[j for j in context if j < i][-nearest:]]


def _memoised(key: Hashable, work: Callable[[], Iterable[int]]) -> "array[int]":
    with suppress(KeyError):  # `get` looks twice, and another thread may evict it in between.
        return _memo[hash(key)]
    numbers = array("q", work())
    if _memo_lock.acquire(blocking=False):  # A process that was forked while it was held must not hang.
        try:
            with suppress(ValueError):  # It is larger than the whole cache.
                _memo[hash(key)] = numbers
        finally:
            _memo_lock.release()
    return numbers
