"""Filling a budget with the best passages of some pages, in page order and with the cuts marked."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from kimisearch._document import blocks
from kimisearch._document.markup import LINK_END, without_payloads
from kimisearch._document.outline import Kind, Outline
from kimisearch._passages import stopping, weights
from kimisearch._passages.leads import leads
from kimisearch._passages.ranking import Place, Ranking
from kimisearch._passages.scraps import is_boilerplate, is_stray_label, quotation_frame, wording
from kimisearch._passages.skim import skim
from kimisearch._passages.statements import Novelty, Statements
from kimisearch._passages.terms import Query
from kimisearch._render.budget import LONG_SNIPPET
from kimisearch._render.escaping import escape
from kimisearch._render.joining import CUT_SIZE, added_size, join, relinked
from kimisearch._text import shortened, size

MAX_CHARACTERS = 2_000_000
"""The most that is read of one page."""
TOO_LONG = "\n\n[The page is too long to be read past this point.]"
_SHORT_PASSAGE = 30  # Bytes. Text this short repeats by chance.
_SHORT_SECTION = 1000  # Bytes.
_BEFORE_THE_LEADS = 2  # The best passages, which come first.
_FOLLOWERS = 3  # A heading brings a subheading, which brings a term, which brings its first sentence.


class Source(NamedTuple):
    text: str
    title: str = ""
    snippet: str = ""
    """What the reader sees of it anyway."""
    held: int = 0
    """Bytes of the room that go to something else, unless this source gets a passage."""
    evidence: str = ""
    """The snippet, if a search engine chose it for the query."""
    head: int = 0
    """Bytes of the room that it takes beside its passages, if it gets any."""


class Excerpts:
    """Some pages, parsed and ranked for a query.

    With `links_from`, the address of the one page, passages that match keep their links, and the rest
    of the page is left out even if there is room for it.
    """

    def __init__(
        self,
        query: str,
        sources: Sequence[Source],
        room: int,
        links_from: str | None = None,
        weighting: weights.Features | None = None,
        depth: int = 1,
    ) -> None:
        self._query, self._sources, self._room, self._url = query, sources, room, links_from
        wanted, titles = Query(query), [source.title for source in sources]
        texts = [without_payloads(source.text) for source in sources]
        lines = ["\n" + text[:MAX_CHARACTERS].rstrip() for text in texts]
        flat = list(map(blocks.is_flat, lines))
        lines = [
            blocks.restore_breaks(text) if is_flat else text
            for text, is_flat in zip(lines, flat, strict=True)
        ]
        skimmed = skim(wanted, lines, titles, room, depth)
        self.pages = [
            Outline(page.text, title, is_flat=is_flat, note_links=links_from is not None)
            for page, title, is_flat in zip(skimmed, titles, flat, strict=True)
        ]
        snippets = [source.evidence for source in sources if source.evidence]
        self.ranking = Ranking(
            wanted,
            self.pages,
            skimmed,
            with_menus=links_from is not None,
            snippets=snippets,
            weighting=weighting or weights.WEIGHTS,
        )
        self._snippets = [wording(source.snippet) for source in sources]
        self.endings = [
            TOO_LONG if len(text) > MAX_CHARACTERS or page.is_cut_short else ""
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
        """An excerpt of each page, within the room in all. A page that gets no passage has an empty one.

        Passages are taken in `order` while there is room. Without one, the best are taken, until the next
        is unlikely to help.
        """
        if order is None:
            order = self.best_first(may_stop=not stopping.is_broad(self._query))
        reserve = 0
        while reserve < self._room:
            picks = self._pick(order, self._room - reserve)
            found = [
                escape(join(page, picked)) + ending if picked else ""
                for page, picked, ending in zip(self.pages, picks, self.endings, strict=True)
            ]
            taken = sum(
                size(text) + source.head if text else source.held
                for text, source in zip(found, self._sources, strict=True)
            )
            if taken <= self._room:
                return found
            reserve = 2 * reserve + taken - self._room  # Escaping took more, as it does on unusual pages.
        return [""] * len(self.pages)

    def best_first(self, *, may_stop: bool = False) -> list[Place]:
        """Passages by their odds of holding the answer for the bytes that they cost."""
        scores = self.ranking.scores(self._room)
        if self._url is None and not any(self.ranking.subject):  # Every page from the top, taking turns.
            return sorted(scores, key=lambda place: (place[1], place[0]))
        if self._url is not None:
            scores = {place: score for place, score in scores.items() if self.ranking.is_near_a_term(place)}
        costs = {place: self._cost(*place) for place in scores}
        worth = {place: stopping.worth(score, costs[place]) for place, score in scores.items()}
        best = sorted(worth, key=worth.__getitem__, reverse=True)
        if may_stop and best:
            least = stopping.least_worth(scores.values(), worth[best[0]], self._room, self.ranking.reports)
            best = best[: self._count_worth(best, worth, least)]
        first, rest = best[:_BEFORE_THE_LEADS], best[_BEFORE_THE_LEADS:]
        if self._url is not None:
            first += [place for p, i in first for place in self._short_section(p, i)]
        elif best:  # Among several pages, the best passage is less surely the answer.
            rest += self._short_section(*best[0])
        return [*first, *leads(self.pages, self.ranking, self._room), *rest]

    def _short_section(self, p: int, i: int) -> list[Place]:
        """All of the section that a passage opens or stands in, if that is short."""
        found = self.pages[p].blocks
        names = [j for j in (*found[i].context, i) if j <= i and found[j].kind is Kind.NAME]
        if not names:
            return []
        section, left = [], _SHORT_SECTION
        for j in range(names[-1] + 1, len(found)):
            if names[-1] not in found[j].context:
                break
            left -= size(self.pages[p].passages[j])
            if left < 0 or found[j].kind is Kind.GAP:
                return []
            if found[j].kind is not Kind.FENCE:
                section.append((p, j))
        return section

    def _count_worth(self, best: list[Place], worth: dict[Place, float], least: float) -> int:
        """How many of the best passages are worth at least this, or are needed to show anything much."""
        left = stopping.least_shown(self._room)
        for count, (p, i) in enumerate(best):
            if left < 0 and worth[p, i] < least:
                return count
            left -= size(self.pages[p].passages[i])
        return len(best)

    def _cost(self, p: int, i: int) -> int:
        """The bytes that the passage takes if nothing else of its page is shown."""
        passages, cost = self.pages[p].passages, 0
        for j in self.needs(p, i):
            cost += size(passages[j]) + CUT_SIZE
        return cost

    def needs(self, p: int, i: int) -> set[int]:
        """The passage with all that must be shown beside it."""
        page = self.pages[p]
        needed = {i, *page.blocks[i].context}
        if page.title_at is not None and i < page.title_at and len(needed) > 1:
            needed.add(page.title_at)  # Or the page's text would seem to stand under a heading of its menu.
        for j in range(i + 1, i + 1 + _FOLLOWERS):
            opens = page.blocks[j - 1].kind is Kind.NAME or page.passages[j - 1].endswith(blocks.COLONS)
            if not opens or j == len(page.passages):
                break
            if j - 1 not in page.blocks[j].context or page.blocks[j].kind is Kind.GAP:
                break
            needed.update((j, *page.blocks[j].context))
        return needed

    def _pick(self, order: Sequence[Place], room: int) -> list[dict[int, str]]:
        """For each page, the text of its chosen passages by index."""
        picks: list[dict[int, str]] = [{} for _ in self.pages]
        room -= sum(source.held for source in self._sources)
        said = Statements()
        waiting: list[Place] = []  # What may be a repeat comes when there is nothing better to show.
        for turn, (p, i) in enumerate(chain(order, waiting)):
            page, picked, source = self.pages[p], picks[p], self._sources[p]
            text, block = page.passages[i].strip(), page.blocks[i]
            if i in picked or (picked and len(text) > room):
                continue
            needed = self.needs(p, i)
            if block.kind is Kind.PROSE:
                if self._is_in_snippet(p, i) or is_boilerplate(text, self._query):
                    continue
                novelty = said.novelty(page, i)
                if novelty is Novelty.REPEAT:
                    continue
                if novelty is Novelty.DOUBTFUL and turn < len(order):
                    waiting.append((p, i))
                    continue
                needed.update(quotation_frame(page, i))
            new = {j: self._text(p, j) for j in needed if j not in picked and not is_stray_label(page, j)}
            if i not in new:
                continue
            to_start = 0 if picked else CUT_SIZE + size(self.endings[p]) + source.head - source.held
            if not any(picks) and needed == {i} and block.kind is Kind.PROSE and size(text) > room:
                # Some of the best passage is worth more than the whole of a short, poor one.
                new = _start_of(page, i, room - to_start) or new
            if (cost := to_start + added_size(page, new, picked)) <= room:
                room -= cost
                picked.update(new)
                said.add(page, new)
        return picks

    def _is_in_snippet(self, p: int, i: int) -> bool:
        """Whether the reader sees the sentence anyway, and would learn nothing from its context."""
        page, snippet = self.pages[p], self._sources[p].snippet
        if not snippet or (page.blocks[i].context and len(snippet) <= LONG_SNIPPET):
            return False
        text = page.passages[i].strip()
        may_fit = len(text) <= 2 * len(snippet)
        return may_fit and size(text) > _SHORT_PASSAGE and wording(text) in self._snippets[p]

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


def _start_of(page: Outline, i: int, room: int) -> dict[int, str]:
    """As much of a sentence as fits, by its index, or nothing."""
    block, text = page.blocks[i], page.passages[i].strip().replace(LINK_END, "")
    start = shortened(text, room - CUT_SIZE - len(block.opening) - 2)
    if not start:
        return {}
    return {i: (block.opening if i == block.first else " ") + start}
