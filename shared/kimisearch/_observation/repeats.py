"""Leaving out of an observation what earlier ones have already shown of the same page."""

import re
from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

from kimisearch._observation.fences import code_blocks
from kimisearch._observation.outline import Kind, Outline

SHOWN_ABOVE = "[Shown above.]"
_WORTH_A_MARK = 2 * len(SHOWN_ABOVE)  # Characters.

# The head of a result, or of a fetched page with any lines about its part.
_HEAD = re.compile(
    r"(?:\A|\n\n---\n\n)Title: (?P<title>.*)\n"
    r"(?:Date: .*\nURL: (?P<url>.*)\nSummary: |URL: (?P<page>.*)\n(?:.+\n)*\n)"
)
_NOTES = re.compile(r"\n\n\[[^\n]*\.\]\Z")
_CUT = re.compile(r"\n[ >]*+\[…\](?=\n|\Z)|\[…\] | \[…\]|\A\[…\]")


class _Passage(NamedTuple):
    key: tuple[str, ...] | None
    """The page, the text and what it stands under. None if it cannot be left out."""
    start: int
    end: int
    context: tuple[int, ...]


def skip_repeats(observations: Sequence[str]) -> list[str]:
    """Each observation, with a short mark for passages that an earlier one shows for the same URL.

    An observation depends only on those before it, so adding one never changes the others. What is left keeps
    its headings, labels and introductions. Text that is not an observation is returned as it is.
    """
    seen: set[tuple[str, ...] | None] = set()
    shortened = []
    for text in observations:
        pages, pieces, done = _pages(text), [], 0
        for passages in pages:
            for start, end in _repeated_runs(passages, seen):
                pieces += [text[done:start], SHOWN_ABOVE]
                done = end
        shortened.append("".join(pieces) + text[done:])
        seen.update(passage.key for passages in pages for passage in passages if passage.key)
    return shortened


def _repeated_runs(passages: list[_Passage], seen: set[tuple[str, ...] | None]) -> list[tuple[int, int]]:
    kept = {i for i, passage in enumerate(passages) if passage.key not in seen}
    while True:
        needed = {j for i in kept for j in passages[i].context} - kept
        runs = [list(run) for is_kept, run in groupby(range(len(passages)), kept.__contains__) if not is_kept]
        spans = [(passages[run[0]].start, passages[run[-1]].end) for run in runs]
        short = {
            i
            for run, (start, end) in zip(runs, spans, strict=True)
            if end - start < _WORTH_A_MARK
            for i in run
        }
        if not (more := needed or short):
            return spans
        kept |= more


@lru_cache(maxsize=256)  # Each prompt of a run holds all the observations of the one before.
def _pages(text: str) -> list[list[_Passage]]:
    if not text.startswith("Title: "):
        return []
    code = [edge - 1 for block in code_blocks("\n" + text) for edge in block.span()]
    heads = [head for head in _HEAD.finditer(text) if not bisect(code, head.start("title")) % 2]
    notes = _NOTES.search(text)
    ends = [*(head.start() for head in heads[1:]), notes.start() if notes else len(text)]
    return [
        list(_passages(head["url"] or head["page"] or "", head["title"], text[head.end() : end], head.end()))
        for head, end in zip(heads, ends, strict=False)
    ]


def _passages(url: str, title: str, excerpt: str, offset: int) -> Iterator[_Passage]:
    """Parse the excerpt without its cut marks, and find each passage again in the text that has them."""
    cuts = list(_CUT.finditer(excerpt))
    removed = list(accumulate((len(cut[0]) for cut in cuts), initial=0))
    places = [cut.start() - before for cut, before in zip(cuts, removed, strict=False)]
    whole = _CUT.sub("", excerpt)
    page, at = Outline("\n" + whole.rstrip(), title, keep_markup=True), 0
    words = [" ".join(passage.split()) for passage in page.passages]
    for i, (passage, block) in enumerate(zip(page.passages, page.blocks, strict=True)):
        text = (passage[len(block.opening) :] if i == block.first else passage).strip()
        if (start := whole.find(text, at)) < 0:
            yield _Passage(None, 0, 0, block.context)
            continue
        at = start + len(text)
        headings = [words[j] for j in block.context if words[j].startswith("#")]
        above = [words[j] for j in block.context if j < i][
            -2 if block.kind in (Kind.ROW, Kind.CODE) else -1 :
        ]
        is_code = block.kind in (Kind.CODE, Kind.FENCE)
        key = url, text if is_code else " ".join(text.split()), *headings, *above
        first, last = removed[bisect(places, start)], removed[bisect_left(places, at)]
        yield _Passage(key, offset + start + first, offset + at + last, block.context)
