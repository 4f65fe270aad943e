"""The passages of some pages in the order in which they deserve room, and what each must come with."""

from collections.abc import Sequence
from enum import Enum, auto

from kimisearch._document.blocks import NAMES, Kind
from kimisearch._document.document import Document
from kimisearch._document.labels import COLONS
from kimisearch._passages import stopping
from kimisearch._passages.leads import leads
from kimisearch._passages.ranking import Place, Ranking
from kimisearch._passages.skim import skim
from kimisearch._passages.terms import Query
from kimisearch._text import size

_MARK = 6  # Bytes for the cut beside a passage.
_SHORT_SECTION = 1000  # Bytes.
_BEFORE_THE_LEADS = 2  # The best passages, which come first.
_FOLLOWERS = 3  # A heading brings a subheading, which brings a term, which brings its first sentence.


class Mode(Enum):
    SEARCH = auto()
    """The pages compete for the room, and where none matches each shows its opening."""
    FETCH = auto()
    """Of the one page, only what is near a word of the query is shown, even if there is room for more."""


class Selection:
    def __init__(
        self,
        query: str,
        pages: Sequence[Document],
        room: int,
        mode: Mode,
        snippets: Sequence[str] = (),
        depth: int = 1,
    ) -> None:
        """`snippets` are those that a search engine chose for the query."""
        self._query, self._room, self._mode = query, room, mode
        skimmed = skim(wanted := Query(query), pages, room, depth)
        self.pages = [one.page for one in skimmed]
        self.ranking = Ranking(wanted, skimmed, with_menus=mode is Mode.FETCH, snippets=snippets)

    def best_first(self, *, may_stop: bool) -> list[Place]:
        """Passages by their odds of holding the answer for the bytes that they cost."""
        scores = self.ranking.scores(self._room)
        if self._mode is Mode.SEARCH and not any(
            self.ranking.subject
        ):  # Every page from the top, taking turns.
            return sorted(scores, key=lambda place: (place[1], place[0]))
        if self._mode is Mode.FETCH:
            scores = {place: score for place, score in scores.items() if self.ranking.is_near_a_term(place)}
        costs = {place: self._cost(*place) for place in scores}
        worth = {place: stopping.worth(score, costs[place]) for place, score in scores.items()}
        best = sorted(worth, key=worth.__getitem__, reverse=True)
        if may_stop and best and not stopping.is_broad(self._query):
            least = stopping.least_worth(scores.values(), worth[best[0]], self._room, self.ranking.reports)
            best = best[: self._count_worth(best, worth, least)]
        first, rest = best[:_BEFORE_THE_LEADS], best[_BEFORE_THE_LEADS:]
        if self._mode is Mode.FETCH:
            first += [place for p, i in first for place in self._short_section(p, i)]
        elif best:  # Among several pages, the best passage is less surely the answer.
            rest += self._short_section(*best[0])
        return [*first, *leads(self.pages, self.ranking, self._room), *rest]

    def _short_section(self, p: int, i: int) -> list[Place]:
        """All of the section that a passage opens or stands in, if that is short."""
        found = self.pages[p].passages
        names = [j for j in (*found[i].context, i) if j <= i and found[j].kind in NAMES]
        if not names:
            return []
        section, left = [], _SHORT_SECTION
        for j in range(names[-1] + 1, len(found)):
            if names[-1] not in found[j].context:
                break
            left -= size(found[j].text)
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
            left -= size(self.pages[p].passages[i].text)
        return len(best)

    def _cost(self, p: int, i: int) -> int:
        """The bytes that the passage takes if nothing else of its page is shown."""
        passages, cost = self.pages[p].passages, 0
        for j in self.needs(p, i):
            cost += size(passages[j].text) + _MARK
        return cost

    def needs(self, p: int, i: int) -> set[int]:
        """The passage with all that must be shown beside it."""
        page = self.pages[p]
        needed = {i, *page.passages[i].context}
        if page.title_at is not None and i < page.title_at and len(needed) > 1:
            needed.add(page.title_at)  # Or the page's text would seem to stand under a heading of its menu.
        for j in range(i + 1, i + 1 + _FOLLOWERS):
            opens = page.passages[j - 1].kind in NAMES or page.passages[j - 1].text.endswith(COLONS)
            if not opens or j == len(page.passages):
                break
            if j - 1 not in page.passages[j].context or page.passages[j].kind is Kind.GAP:
                break
            needed.update((j, *page.passages[j].context))
        return needed
