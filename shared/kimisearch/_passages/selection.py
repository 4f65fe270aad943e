"""The passages of some pages in the order in which they deserve room, what each needs, and when to stop."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, takewhile
from operator import mul

from kimisearch._document.blocks import NAMES, Kind
from kimisearch._document.document import Document
from kimisearch._document.labels import COLONS
from kimisearch._document.sections import end_of
from kimisearch._passages import weights
from kimisearch._passages.ranking import Place, Ranking
from kimisearch._passages.scraps import asks_for, is_stamp
from kimisearch._passages.skim import skim
from kimisearch._passages.terms import Query
from kimisearch._text import BYTES_A_TOKEN, DEFAULT_MAX_TOKENS, size

_MARK = 6  # Bytes for the cut beside a passage.
_LEAST_COST = 60  # Bytes. Or scraps would come before sentences for being cheap.
_LEAST_SHOWN, _LEAST_SHARE = 2400, 0.15  # Bytes, and a share of the room, that come before any stop.
_ASKED_SECTIONS_SHARE = 2  # A section whose heading the query names gets up to half of the room.
_PARAGRAPH, _PARAGRAPHS_SHARE = 300, 25  # Bytes, or this small a part of the room if that is more.
_SHORT_SERIES, _LONGEST_SHORT_SERIES, _SERIES_SHARE = 480, 1000, 10  # Bytes, and a tenth of the room.
_BEST = 2  # Passages that come with the rest of their paragraph.
_FOLLOWERS = 4  # A heading brings a term, which brings an introduction, a table's header and its first row.

_DEFAULT_ROOM = BYTES_A_TOKEN * DEFAULT_MAX_TOKENS

# The scores are the odds of holding the one answer. A request for a summary or a list has no one answer.
_BROAD_IN_ENGLISH = r"""
    \b(?:summar(?:y|ies|i[sz]\w++)|overview|tl;?dr|recap|everything|comprehensive|exhaustive|enumerate
      |in\ (?:full|depth|detail)|in-depth|tutorial|walkthrough|cheat\ ?sheet|timeline|step.by.step
      |pros\ and\ cons|advantages\ and\ disadvantages|comparison\ (?:of|between)|differences\ between
      |(?:full|complete|whole|entire)\ (?:list|guide|reference|table|text|history|page|article)
      |(?:key|main)\ (?:points|ideas|features|findings|takeaways|changes|arguments)
      |(?:list|name|show|give|what\ are)(?:\ me)?\ (?:all|every|each)
      |(?:all|every|^list)(?:\ [\w-]++){0,3}?\ (?:option|setting|flag|parameter|method|command|feature)s?
      |tell\ me\ about|what(?:'s|\ is)\ new|introduction\ to|getting\ started)\b
    | ^\W*+(?:please\ )?(?:list\ (?:the|of|some)|all|describe|explain|outline|compare|history\ of)\b
    | ^\W*+what\ are\ the(?:\ [\w-]++){0,2}?\ (?:option|setting|flag|parameter|feature|step|type|kind)s\b
"""
_BROAD_IN_CHINESE = r"""
    [总總][结結]|概[述括览覽]|[综綜]述|摘要|[归歸][纳納]|梳理|[汇匯彙][总總]|[盘盤][点點]|列[出举舉]|[罗羅]列
    |[有含括]哪些|大全|一[览覽]|[详詳][解细細]|全面|教程|攻略|[优優]缺[点點]|介[绍紹]|要[点點]|主要[内內]容
    |(?:所有|全部|完整).{0,12}?(?:[选選][项項]|[参參][数數]|命令|功能|方法|配置|列表|[内內]容|步[骤驟])
"""
_BROAD_IN_OTHERS = r"""
    \b(?:zusammenfass|überblick|résum[eé][rz]|resumen\b|resumir|alle\ optionen|toutes\ les\ options
      |todas\ las\ opciones|обзор|перечисли)|要約|まとめ|一覧|요약
"""
_BROAD = re.compile(f"{_BROAD_IN_ENGLISH}|{_BROAD_IN_CHINESE}|{_BROAD_IN_OTHERS}", re.IGNORECASE | re.VERBOSE)
_LONGEST_QUESTION = 1000  # Characters that are read.


def is_broad(query: str) -> bool:
    return bool(_BROAD.search(query[:_LONGEST_QUESTION]))


class Selection:
    def __init__(
        self, query: str, pages: Sequence[Document], room: int, snippets: list[str], *, is_fetch: bool
    ) -> None:
        """`snippets` are a search engine's. A fetch shows only what is near a word of the query."""
        self._query, self._room, self._is_fetch = query, room, is_fetch
        self._short_series = min(max(_SHORT_SERIES, room // _SERIES_SHARE), _LONGEST_SHORT_SERIES, room)
        self.pages, counts = skim(wanted := Query(query), pages, room)
        self.ranking = Ranking(wanted, self.pages, counts, snippets, with_menus=self._is_fetch)

    def best_first(self, *, may_stop: bool) -> list[Place]:
        """Passages by their odds of holding the answer for the bytes that they cost."""
        features = self.ranking.features(self._room)
        scores = {place: sum(map(mul, one, weights.WEIGHTS)) for place, one in features.items()}
        if self._is_fetch:
            scores = {(p, i): score for (p, i), score in scores.items() if self.ranking.matches[p].nearby[i]}
        elif not self.ranking.has_a_term:  # Every page from the top, taking turns.
            return sorted(scores, key=lambda place: (place[1], place[0]))
        worth = {place: score - math.log(self._cost(*place)) for place, score in scores.items()}
        best = sorted(worth, key=worth.__getitem__, reverse=True)
        if may_stop and best and not is_broad(self._query):
            least = _least_worth(scores.values(), worth[best[0]], self._room)
            best = best[: self._count_worth(best, worth, least)]
        first, rest = best[:_BEST], best[_BEST:]
        first += [(p, j) for p, i in first for j in _rest_of_paragraph(self.pages[p], i, self._room)]
        if asked := self.ranking.asked_section():
            first += self._section(*asked)
        return first + rest

    def _section(self, p: int, i: int) -> Iterator[Place]:
        """As much of what a heading governs as fits in its share of the room."""
        room = self._room // _ASKED_SECTIONS_SHARE
        for j in range(i + 1, end_of(self.pages[p], i)):
            kind, text, *_ = self.pages[p].passages[j]
            if (room := room - size(text)) < 0 or kind is Kind.GAP:
                return
            if kind is not Kind.FENCE:
                yield p, j

    def _count_worth(self, best: list[Place], worth: dict[Place, float], least: float) -> int:
        """How many of the best passages are worth at least this, or are needed to show anything much."""
        left = max(_LEAST_SHOWN, _LEAST_SHARE * self._room)
        for count, (p, i) in enumerate(best):
            if left < 0 and worth[p, i] < least:
                return count
            left -= size(self.pages[p].passages[i].text)
        return len(best)

    def _cost(self, p: int, i: int) -> int:
        """The bytes that the passage takes if nothing else of its page is shown."""
        passages = self.pages[p].passages
        return max(sum(size(passages[j].text) + _MARK for j in self._with_context(p, i)), _LEAST_COST)

    def needs(self, p: int, i: int) -> set[int]:
        """The passage with all that must be shown beside it. A short list or table is whole or absent."""
        needed = self._with_context(p, i)
        for series in {one for j in needed for one in self.pages[p].series[j]}:
            if series.size <= self._short_series:
                needed.update(range(series.edges[0], series.edges[-1]))
        return needed

    def _with_context(self, p: int, i: int) -> set[int]:
        """With what governs it and the start of what it opens, or nothing if that would be a mere stamp."""
        page, passages = self.pages[p], self.pages[p].passages
        needed = {i, *passages[i].context}
        if page.title_at is not None and i < page.title_at and len(needed) > 1:
            needed.add(page.title_at)  # Or the page's text would seem to stand under a heading of its menu.
        last = i
        for j in range(i + 1, min(i + 1 + _FOLLOWERS, len(passages))):
            if passages[j].kind is Kind.GAP or not self._leads_into(page, last):
                break
            needed.update((last := j, *passages[j].context))
        return set() if is_stamp(passages[last]) and not asks_for(passages[last], self._query) else needed

    def _leads_into(self, page: Document, i: int) -> bool:
        """Whether a passage means little without the next."""
        passage, context = page.passages[i], page.passages[i + 1].context
        if is_stamp(passage):
            return bool(passage.context) and passage.context[-1] in context
        opens = passage.kind in NAMES or passage.text.endswith(COLONS)
        return (opens and i in context) or page.introduces_a_series(i)


def _rest_of_paragraph(page: Document, i: int, room: int) -> list[int]:
    """The sentences after it and then those before it, as far as a paragraph of ordinary length goes."""
    passages, first = page.passages, page.passages[i].first
    if passages[i].kind in NAMES and i + 1 < len(passages) and i in passages[i + 1].context:
        i = first = i + 1
    if passages[i].kind is not Kind.PROSE:
        return []
    after = takewhile(lambda j: passages[j].first == first, range(i + 1, len(passages)))
    found, left = [], max(_PARAGRAPH, room // _PARAGRAPHS_SHARE)
    for j in chain(after, range(i - 1, first - 1, -1)):
        if left < 0:
            break
        left -= size(passages[j].text)
        found.append(j)
    return found


def _least_worth(scores: Collection[float], best: float, room: int) -> float:
    """The worth below which a passage does not earn its bytes, among passages with these scores.

    Worth is the log of its odds for each byte. The bar rises with the odds of all, and with the `best`
    worth: a clear winner leaves little to look for. A budget above the default lowers it.
    """
    of_all = math.log(sum(map(math.exp, scores)))
    for_room = 2 * math.log(max(room / _DEFAULT_ROOM, 1))
    return (of_all + best) / 2 - weights.STOP_MARGIN - for_room
