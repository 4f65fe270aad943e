"""When more passages are unlikely to help, so that an excerpt can end before its budget does."""

import math
import re
from collections.abc import Collection

from kimisearch._passages import weights
from kimisearch._text import BYTES_A_TOKEN, DEFAULT_MAX_TOKENS

_DEFAULT_ROOM = BYTES_A_TOKEN * DEFAULT_MAX_TOKENS

# The scores are the odds of holding the one answer. These questions have no one answer.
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
    """Whether the query asks for a summary, a list or an account, and not for a fact."""
    return bool(_BROAD.search(query[:_LONGEST_QUESTION]))


def least_worth(scores: Collection[float], best: float, room: int, reports: float) -> float:
    """The worth below which a passage does not earn its bytes, among passages with these scores.

    Worth is the log of its odds for each byte. The bar rises with the odds of all, and with the `best`
    worth: a clear winner leaves little to look for. A budget above the default lowers it, and so does the
    share of the pages that are `reports`, since any sentence of those may answer, whatever its words.
    """
    of_all = math.log(sum(map(math.exp, scores)))
    for_room = 2 * math.log(max(room / _DEFAULT_ROOM, 1))
    return (of_all + best) / 2 - weights.STOP_MARGIN - weights.STOP_MARGIN_WITH_REPORTS * reports - for_room
