"""A quick first pass over long pages, so that only their promising stretches are parsed and ranked.

A stretch starts where no list, table, definition or code block is open. So of the text that is skipped,
only headings and labels can govern what follows, and those are kept.
"""

import math
import re
from bisect import bisect
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from kimisearch._document.blocks import (
    GAP,
    NAME_THEN_TEXT,
    UNDERLINE,
    is_run_in_label,
    label_style,
    starts_with_a_name,
    underlined_level,
)
from kimisearch._document.fences import code_blocks
from kimisearch._document.markup import as_text
from kimisearch._document.scopes import COLON
from kimisearch._passages.terms import Query, occurrences

_STRETCH = 1200  # Characters, at least.
_LEAST_READ, _READ_A_BYTE_SHOWN = 90_000, 6  # Characters to parse, at least and for each byte of room.
_LEAST_STRETCHES = 25  # A huge table or list counts as this small a part of that.
_LABELS_KEPT = 8
_FOLLOWER_DIVISOR = 3  # A term counts this much less for the stretch after the one that holds it.
_TITLE_BONUS, _OPENING_BONUS = 1.0, 0.5  # Beside 1 for a stretch that holds every term.

# A paragraph or a heading at the left edge, after a blank line or a finished sentence.
_SAFE_START = re.compile(r"\n(?<=[\n.。]\n)(?=(?:[^\W\d]|[#\[]|\*+[^\s*]|`[^`])(?![^|\n]*+\|))")
# What may be a label: an unfinished line at the left edge, with any text that it runs into.
_MAYBE_LABEL = re.compile(
    rf"""\n(?={NAME_THEN_TEXT}).++  # in flattened text
    | \n(?<=[\n.。]\n)(?![-*+:>][ ]|[\s|\#]|\d++[.)]|```|~~~)
    .{{1,400}}+(?<![^.]\.)(?<!。)(?=\n(?!:))(?:\n(?![ ]*+(?:[-*+][ ]|[|\#]|```|~~~)).++){{0,4}}+""",
    re.VERBOSE,
)
_HEADING = re.compile(rf"\n(?:(?P<hashes>\#{{1,6}}) .*+|(?P<underline>{UNDERLINE}))")
_LINK_TARGET = re.compile(r"\]\((?:https?:|[/#])[^()\n]*+\)")


class Skimmed(NamedTuple):
    text: str
    """The page, with a `GAP` for each run of stretches that was skipped."""
    length: int
    """The characters of the whole page."""
    counts: list[int]
    """How often the whole page holds each term."""


class _Stretches:
    def __init__(self, text: str) -> None:
        self.text = text
        self._code = [edge for block in code_blocks(text) for edge in block.span()]
        self.edges = [0]
        at = _STRETCH
        while found := _SAFE_START.search(text, at + 1):
            at = found.start()
            if (edge := bisect(self._code, at)) % 2:
                at = self._code[edge]
            else:
                self.edges.append(at - 1 if text[at - 1] == "\n" else at)
                at += _STRETCH
        self.edges.append(len(text))
        self.texts = [text[start:end] for start, end in zip(self.edges, self.edges[1:], strict=False)]

    def only(self, wanted: set[int]) -> str:
        kept: list[str] = []
        done = 0
        for i in sorted(wanted):
            kept += self._governors(done, self.edges[i]), self.texts[i]
            done = self.edges[i + 1]
        return "".join(kept) + (GAP if done < len(self.text) else "")

    def _governors(self, start: int, end: int) -> str:
        """The headings and labels of a skipped part that are still in force at its end."""
        if start == end:
            return ""
        headings: dict[int, str] = {}
        for found in self._outside_code(_HEADING, start, end):
            level = len(found["hashes"]) if found["hashes"] else underlined_level(found["underline"])
            line_start = found.start() if found["hashes"] else self.text.rfind("\n", 0, found.start())
            if found["hashes"] or self.text[line_start : found.start()].strip():
                headings = {outer: line for outer, line in headings.items() if outer < level}
                headings[level], start = self.text[line_start : found.end()], found.end()
        latest = (
            found[0] for found in reversed(self._outside_code(_MAYBE_LABEL, start, end)) if _is_label(found)
        )
        labels = reversed(list(islice(latest, _LABELS_KEPT)))
        return "".join(f"{GAP}\n{line}" for line in (*headings.values(), *labels)) + GAP + "\n"

    def _outside_code(self, pattern: re.Pattern[str], start: int, end: int) -> list[re.Match[str]]:
        found = pattern.finditer(self.text, start, end + 1)
        return [match for match in found if not bisect(self._code, match.start()) % 2]


def _is_label(found: re.Match[str]) -> bool:
    """Whether the first line is a label. One with a colon has usually ended with its list."""
    first, *rest = as_text(found[0]).strip().split("\n", 2)
    if rest:
        return is_run_in_label(first, rest[0]) or rest[0].startswith("  ")
    return starts_with_a_name(first) or (bool(first) and label_style(first) not in (None, COLON))


def _without_targets(text: str) -> str:
    return _LINK_TARGET.sub("]", text) if "]" in text else text


def skim(
    query: Query, texts: Sequence[str], titles: Sequence[str], room: int, depth: int = 1
) -> list[Skimmed]:
    """The pages without what stands no chance of being shown in `room` bytes. Each starts a new line.

    `depth` multiplies the text that is kept.
    """
    pages = [_Stretches(text) for text in texts]
    hits = [
        occurrences(query.terms, [*map(_without_targets, page.texts), title])
        for page, title in zip(pages, titles, strict=True)
    ]
    counts = [[len(places) for places in found] for found in hits]
    to_read = depth * max(_LEAST_READ, _READ_A_BYTE_SHOWN * room)
    if sum(map(len, texts)) > to_read:
        wanted: list[set[int]] = [{0} for _ in pages]
        left = to_read
        for p, i in _best_first(query, pages, hits):
            wanted[p].add(i)
            left -= min(len(pages[p].texts[i]), to_read // _LEAST_STRETCHES)
            if left < 0:
                break
        texts = [page.only(stretches) for page, stretches in zip(pages, wanted, strict=True)]
    return [
        Skimmed(text, len(page.text), count) for text, page, count in zip(texts, pages, counts, strict=True)
    ]


def _best_first(query: Query, pages: list[_Stretches], hits: list[list[list[int]]]) -> list[tuple[int, int]]:
    """The page and the index of each stretch. Within a page, the earlier wins a tie."""
    holders = [[set(places) for places in found] for found in hits]
    total = sum(len(page.texts) + 1 for page in pages)
    counts = [sum(map(len, term)) for term in zip(*holders, strict=True)]
    rarity = [w * math.log(1 + total / n) if n else 0 for w, n in zip(query.weights, counts, strict=True)]
    whole = sum(rarity) or 1
    shares = [weight / whole for weight in rarity]
    scored = [
        (score, p, -i)
        for p, (page, found) in enumerate(zip(pages, holders, strict=True))
        for i, score in enumerate(_scores(len(page.texts), found, shares))
    ]
    return [(p, -negated) for _, p, negated in sorted(scored, reverse=True)]


def _scores(count: int, holders: list[set[int]], shares: list[float]) -> list[float]:
    """The score of each of a page's `count` stretches. In `holders`, its title comes after them."""
    scores = [0.0] * (count + 1)
    for places, share in zip(holders, shares, strict=True):
        for i in places:
            scores[i] += share
            if i + 1 < count and i + 1 not in places:  # What follows may stand under it.
                scores[i + 1] += share / _FOLLOWER_DIVISOR
    title = _TITLE_BONUS * scores.pop()
    return [score + title + _OPENING_BONUS / (1 + i) for i, score in enumerate(scores)]
