"""Filling a budget with the best passages of some pages, in page order and with the cuts marked."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from kimisearch._observation import blocks, weights
from kimisearch._observation.joining import CUT_SIZE, added_size, join, relinked
from kimisearch._observation.markup import LINK_END, letters, without_payloads
from kimisearch._observation.outline import Kind, Outline
from kimisearch._observation.ranking import Place, Ranking
from kimisearch._observation.sealing import seal
from kimisearch._observation.skim import skim
from kimisearch._observation.terms import Query
from kimisearch._text import shortened, size

MAX_CHARACTERS = 2_000_000
"""The most that is read of one page."""
TOO_LONG = "\n\n[The page is too long to be read past this point.]"
LONG_SNIPPET = 240  # Characters.

_SHORT_PASSAGE = 30  # Bytes. Text this short repeats by chance.
_LEAD_SENTENCE = 60  # Bytes. Shorter lines at the top of a report are bylines and buttons.
_FOLLOWERS = 3  # A heading brings a subheading, which brings a term, which brings its first sentence.


class Source(NamedTuple):
    text: str
    title: str = ""
    snippet: str = ""
    """What the reader sees of it anyway."""
    held: int = 0
    """Bytes of the room that go to something else, unless this source gets a passage."""


class Excerpts:
    """Some pages, parsed and ranked for a query.

    With `links_from`, the address of the one page, passages that match keep their links, and the rest
    of the page is left out even if there is room for it.
    """

    def __init__(
        self, query: str, sources: Sequence[Source], room: int, links_from: str | None = None
    ) -> None:
        self._sources, self._room, self._url = sources, room, links_from
        wanted, titles = Query(query), [source.title for source in sources]
        texts = [without_payloads(source.text) for source in sources]
        lines = ["\n" + text[:MAX_CHARACTERS].rstrip() for text in texts]
        flat = list(map(blocks.is_flat, lines))
        lines = [
            blocks.restore_breaks(text) if is_flat else text
            for text, is_flat in zip(lines, flat, strict=True)
        ]
        skimmed = skim(wanted, lines, titles, room)
        self.pages = [
            Outline(page.text, title, is_flat=is_flat, note_links=links_from is not None)
            for page, title, is_flat in zip(skimmed, titles, flat, strict=True)
        ]
        self.ranking = Ranking(wanted, self.pages, skimmed, with_menus=links_from is not None)
        self.endings = [
            TOO_LONG * (len(text) > MAX_CHARACTERS or page.is_cut_short)
            for text, page in zip(texts, self.pages, strict=True)
        ]
        """For each page, the note that it was not read to its end, or nothing."""
        self._links_before = [
            list(accumulate((text.count(LINK_END) for text in page.passages), initial=0))
            if page.links
            else []
            for page in self.pages
        ]

    def texts(self, order: Sequence[Place] | None = None) -> list[str]:
        """An excerpt of each page, within the room in all. A page that gets no passage has an empty one."""
        order, reserve = self.best_first() if order is None else order, 0
        while reserve < self._room:
            picks = self._pick(order, self._room - reserve)
            found = [
                seal(join(page, picked)) + ending if picked else ""
                for page, picked, ending in zip(self.pages, picks, self.endings, strict=True)
            ]
            taken = sum(size(text) or source.held for text, source in zip(found, self._sources, strict=True))
            if taken <= self._room:
                return found
            reserve = 2 * reserve + taken - self._room  # Sealing took more, as it does on unusual pages.
        return [""] * len(self.pages)

    def best_first(self) -> list[Place]:
        """Passages by their odds of holding the answer for each byte that they cost."""
        scores = self.ranking.scores(self._room)
        if self._url is None and not any(self.ranking.subject):  # Every page from the top, taking turns.
            return sorted(scores, key=lambda place: place[::-1])
        if self._url is not None:
            scores = {place: score for place, score in scores.items() if self.ranking.is_near_a_term(place)}
        worth = {
            (p, i): score
            - math.log(sum(size(self.pages[p].passages[j]) + CUT_SIZE for j in self.needs(p, i)))
            for (p, i), score in scores.items()
        }
        best = sorted(worth, key=worth.__getitem__, reverse=True)
        return best if self._url is not None else [*best[:2], *self._leads(), *best[2:]]

    def needs(self, p: int, i: int) -> set[int]:
        """The passage with all that must be shown beside it."""
        page = self.pages[p]
        needed = {i, *page.blocks[i].context}
        if page.title_at is not None and i < page.title_at and len(needed) > 1:
            needed.add(page.title_at)  # Or the page's text would seem to stand under a heading of its menu.
        for j in range(i + 1, min(i + 1 + _FOLLOWERS, len(page.passages))):
            opens = page.blocks[j - 1].kind is Kind.NAME or page.passages[j - 1].endswith(blocks.COLONS)
            if not opens or j - 1 not in page.blocks[j].context or page.blocks[j].kind is Kind.GAP:
                break
            needed.update((j, *page.blocks[j].context))
        return needed

    def _leads(self) -> Iterator[Place]:
        for p, (page, source, share) in enumerate(
            zip(self.pages, self._sources, weights.LEAD_SHARES, strict=False)
        ):
            is_short = (
                len(source.text) <= weights.LONGEST_REPORT and size(source.text) <= weights.LONGEST_REPORT
            )
            if len(self.pages) > 1 and is_short and self.ranking.subject[p] >= weights.ON_THE_SUBJECT:
                room = share * self._room
                for i, (text, block) in enumerate(zip(page.passages, page.blocks, strict=True)):
                    if room > 0 and block.kind is Kind.PROSE and size(text) > _LEAD_SENTENCE:
                        room -= size(text)
                        yield p, i

    def _pick(self, order: Sequence[Place], room: int) -> list[dict[int, str]]:
        """For each page, the text of its chosen passages by index."""
        picks: list[dict[int, str]] = [{} for _ in self.pages]
        room -= sum(source.held for source in self._sources)
        snippets = [letters(source.snippet) for source in self._sources]
        said: set[tuple[str, ...]] = set()
        repeats: list[Place] = []  # What another page has said waits until there is nothing better to show.
        for turn, (p, i) in enumerate(chain(order, repeats)):
            page, picked, source = self.pages[p], picks[p], self._sources[p]
            text, block = page.passages[i].strip(), page.blocks[i]
            if i in picked or (picked and len(text) > room):
                continue
            saying = (text, *(page.passages[j].strip() for j in block.context[-1:]))
            if block.kind is Kind.PROSE:
                adds_context = block.context and len(source.snippet) <= LONG_SNIPPET
                if size(text) > _SHORT_PASSAGE and not adds_context and letters(text) in snippets[p]:
                    continue
                if saying in said and turn < len(order):
                    repeats.append((p, i))
                    continue
            needed = self.needs(p, i)
            new = {j: self._text(p, j) for j in needed if j not in picked}
            to_start = 0 if picked else CUT_SIZE + size(self.endings[p]) - source.held
            if not turn and needed == {i} and block.kind is Kind.PROSE and size(text) > room:
                # Some of the best passage is worth more than the whole of a short, poor one.
                start = shortened(
                    text.replace(LINK_END, ""), room - to_start - CUT_SIZE - len(block.opening) - 2
                )
                new = {i: (block.opening if i == block.first else " ") + start} if start else new
            if (cost := to_start + added_size(page, new, picked)) <= room:
                room -= cost
                picked.update(new)
                said.add(saying)
        return picks

    def _text(self, p: int, i: int) -> str:
        """The passage as it is shown."""
        page = self.pages[p]
        if not (page.links and self._url and self.ranking.has_term((p, i))):
            return page.passages[i].replace(LINK_END, "")
        *linked, rest = page.passages[i].split(LINK_END)
        links = page.links[self._links_before[p][i] : self._links_before[p][i + 1]]
        return (
            "".join(relinked(text, *link, self._url) for text, link in zip(linked, links, strict=True)) + rest
        )
