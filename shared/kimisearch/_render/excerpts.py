"""Filling a budget with the best passages of some pages."""

from collections.abc import Sequence
from typing import NamedTuple

from kimisearch._document.blocks import CODE, Kind
from kimisearch._document.document import Document
from kimisearch._document.inline import unlinked, without_payloads
from kimisearch._passages.ranking import Place
from kimisearch._passages.scraps import is_scrap, quotation_frame, statement
from kimisearch._passages.selection import Selection
from kimisearch._render.budget import LONG_SNIPPET
from kimisearch._render.escaping import escape
from kimisearch._render.writer import CUT_SIZE, added_size, write
from kimisearch._text import letters, shortened, size

MAX_CHARACTERS = 2_000_000
"""The most that is read of one page."""
TOO_LONG = "\n\n[The page is too long to be read past this point.]"
_SHORT_PASSAGE = 30  # Bytes. Text this short repeats by chance.


class Source(NamedTuple):
    text: str
    title: str = ""
    snippet: str = ""
    """What the reader sees of it anyway."""
    held: int = 0
    """Bytes of the room that go to something else, unless this source gets a passage."""
    evidence: str = ""
    """The snippet, if a search engine chose it for the query."""
    url: str = ""


class Excerpts:
    def __init__(self, query: str, sources: Sequence[Source], room: int, *, is_fetch: bool = False) -> None:
        self._sources, self._room, self._is_fetch = sources, room, is_fetch
        texts = [without_payloads(source.text) for source in sources]
        whole = [
            Document(text[:MAX_CHARACTERS].rstrip(), source.title, unflatten=True)
            for text, source in zip(texts, sources, strict=True)
        ]
        evidence = [one.evidence for one in sources if one.evidence]
        self.selection = Selection(query, whole, room, evidence, is_fetch=is_fetch)
        self.pages = self.selection.pages
        self._snippets = [letters(source.snippet) for source in sources]
        self._endings = [
            TOO_LONG if len(text) > MAX_CHARACTERS or page.is_cut_short else ""
            for text, page in zip(texts, self.pages, strict=True)
        ]

    def texts(self, *, may_stop: bool = True) -> list[str]:
        """An excerpt of each page, within the room in all. A page that gets no passage has an empty one."""
        order = self.selection.best_first(may_stop=may_stop)
        reserve = 0
        while reserve < self._room:
            picks = self._pick(order, self._room - reserve)
            found = [
                escape(write(page, picked)) + ending if picked else ""
                for page, picked, ending in zip(self.pages, picks, self._endings, strict=True)
            ]
            taken = sum(
                size(text) if text else source.held for text, source in zip(found, self._sources, strict=True)
            )
            if taken <= self._room:
                return found
            reserve = 2 * reserve + taken - self._room  # Escaping took more, as it does on unusual pages.
        return [""] * len(self.pages)

    def _pick(self, order: Sequence[Place], room: int) -> list[dict[int, str]]:
        """For each page, the text of its chosen passages by index."""
        picks: list[dict[int, str]] = [{} for _ in self.pages]
        room -= sum(source.held for source in self._sources)
        said: set[tuple[int, str]] = set()
        for p, i in order:
            page, picked, source = self.pages[p], picks[p], self._sources[p]
            kind, text = page.passages[i].kind, page.passages[i].text.strip()
            if i in picked or (picked and len(text) > room):
                continue
            if kind is Kind.PROSE and ((p, statement(page, i)) in said or self._is_in_snippet(p, i)):
                continue
            needed = self.selection.needs(p, i).union(quotation_frame(page, i) if kind is Kind.PROSE else ())
            missing = (j for j in needed if j not in picked and not is_scrap(page.passages[j]))
            new = {j: self._text(p, j) for j in missing}
            if i not in new:
                continue
            to_start = 0 if picked else CUT_SIZE + size(self._endings[p]) - source.held
            if not any(picks) and needed == {i} and kind is Kind.PROSE and size(text) > room:
                # Some of the best passage is worth more than the whole of a short, poor one.
                opening = page.passages[i].block.opening
                if start := shortened(page.passages[i].words, room - to_start - CUT_SIZE - len(opening) - 2):
                    new = {i: (opening if i == page.passages[i].first else " ") + start}
            if (cost := to_start + added_size(page, new, picked)) <= room:
                room -= cost
                picked.update(new)
                said.update((p, statement(page, j)) for j in new)
        return picks

    def _is_in_snippet(self, p: int, i: int) -> bool:
        """Whether the reader sees the sentence anyway, and would learn nothing from its context."""
        page, snippet = self.pages[p], self._sources[p].snippet
        if not snippet or (page.passages[i].context and len(snippet) <= LONG_SNIPPET):
            return False
        text = page.passages[i].text.strip()
        may_fit = len(text) <= 2 * len(snippet)
        return may_fit and size(text) > _SHORT_PASSAGE and letters(text) in self._snippets[p]

    def _text(self, p: int, i: int) -> str:
        """The passage as it is shown."""
        page, passage = self.pages[p], self.pages[p].passages[i]
        keeps_links = self._is_fetch and self.selection.ranking.matches[p].own[i]
        if not keeps_links or passage.block.kind in CODE:
            return passage.text
        if not (written := page.as_written(i)) or written == passage.words:
            return passage.text
        return passage.text.removesuffix(passage.words) + unlinked(written, self._sources[p].url)[0].strip()
