"""Dividing a long page without parsing it, so that only some stretches of it need be.

A stretch starts where no list, table, definition or code block is open. So of the text that is skipped,
only headings and labels can govern what follows, and those are kept.
"""

import re
from bisect import bisect
from itertools import chain, pairwise

from kimisearch._document.blocks import UNDERLINE, underlined_level
from kimisearch._document.document import Document, Span
from kimisearch._document.fences import code_blocks
from kimisearch._document.inline import as_text, between_web_targets
from kimisearch._document.labels import COLON, NAME_THEN_TEXT, RUN_IN_NAME, is_run_in_label, label_style

STRETCH = 1200  # Characters, at least.
_LABELS_READ, _KEPT_OF_A_STYLE = 64, 2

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


class Stretches:
    def __init__(self, page: Document) -> None:
        self._page, self._text = page, page.text
        self._code = [edge for block in code_blocks(page.text) for edge in block.span()]
        edges, at = [0], STRETCH
        while found := _SAFE_START.search(page.text, at + 1):
            at = found.start()
            if (edge := bisect(self._code, at)) % 2:
                at = self._code[edge]
            else:
                edges.append(at - 1 if page.text[at - 1] == "\n" else at)
                at += STRETCH
        self.spans = list(pairwise([*edges, len(page.text)]))

    def texts(self) -> list[str]:
        """Roughly the words of each, which are much quicker to get than the exact ones."""
        written = (self._text[start:end] for start, end in self.spans)
        return ["]".join(between_web_targets(text)) if "]" in text else text for text in written]

    def only(self, wanted: set[int]) -> Document:
        kept = [(0, 0)]
        for start, end in map(self.spans.__getitem__, sorted(wanted)):
            if kept[-1][1] == start:
                start = kept.pop()[0]
            else:
                kept += self._governors(kept[-1][1], start)
            kept.append((start, end))
        return self._page.only(kept)

    def _governors(self, start: int, end: int) -> list[Span]:
        """The headings and labels of a skipped part that are still in force at its end."""
        headings: dict[int, Span] = {}
        for found in self._outside_code(_HEADING, start, end):
            level = len(found["hashes"]) if found["hashes"] else underlined_level(found["underline"])
            line_start = found.start() if found["hashes"] else self._text.rfind("\n", 0, found.start())
            if found["hashes"] or (line_start >= start and self._text[line_start : found.start()].strip()):
                headings = {outer: span for outer, span in headings.items() if outer < level}
                headings[level], start = (line_start, found.end()), found.end()
        labels: dict[str, list[Span]] = {}
        for found in reversed(self._outside_code(_MAYBE_LABEL, start, end)[-_LABELS_READ:]):
            if (style := _style(found)) and len(latest := labels.setdefault(style, [])) < _KEPT_OF_A_STYLE:
                latest.append(found.span())
        return [*headings.values(), *sorted(chain.from_iterable(labels.values()))]

    def _outside_code(self, pattern: re.Pattern[str], start: int, end: int) -> list[re.Match[str]]:
        found = pattern.finditer(self._text, start, end + 1)
        return [match for match in found if match.end() <= end and not bisect(self._code, match.start()) % 2]


def _style(found: re.Match[str]) -> str | None:
    """That of the first line, if it is a label. One with a colon has usually ended with its list."""
    first, *rest = as_text(found[0]).strip().split("\n", 2)
    style = label_style(first) if first else None
    if rest:
        return f"run-in {style}" if is_run_in_label(first, rest[0]) or rest[0].startswith("  ") else None
    if RUN_IN_NAME.match(first):
        return "run-in name"
    return None if style == COLON else style
