"""The date that a page states for itself, and its JSON-LD. No date is better than a comment's."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from kimisearch._dates import iso_date

Entity = dict[str, Any]
# The names of meta tags without their punctuation, the most trusted first.
_PUBLISHED = (
    "articlepublishedtime", "ogarticlepublishedtime", "ogpublishedtime", "citationpublicationdate",
    "citationdate", "prismpublicationdate", "dcdateissued", "dctermsissued", "datepublished",
    "parselypubdate", "pubdate", "publishdate", "publicationdate", "sailthrudate", "dcdatecreated",
    "dctermscreated",
)  # fmt: skip
_OTHERWISE = ("dcdate", "dctermsdate", "date", "articlemodifiedtime", "ogupdatedtime", "dctermsmodified")
_NOT_A_LETTER = re.compile("[^a-z]")
_DATED = ("Article", "Posting", "Report", "Recipe", "Question", "HowTo", "Page")
_MARKED = (
    "article:has(h1) :is([itemprop~=datePublished], time[pubdate], time.published, .dt-published)"
    ":not(article :is(article, aside, table, blockquote, [class*=comment], [class*=related]) *)"
)


def entities_of(tree: LexborHTMLParser) -> list[Entity]:
    """The things that the page is about. Those that it only lists or cites lie deeper, and are left out."""
    entities: list[Entity] = []
    for script in tree.css("script[type*='ld+json' i]"):
        with suppress(ValueError, RecursionError):
            entities += _top_level(json.loads(script.text().strip().removesuffix(";"), strict=False))
    return entities


def text_of(entity: Entity, name: str) -> str:
    value = entity.get(name)
    return value if isinstance(value, str) else ""


def _is_dated(entity: Entity) -> bool:
    """Types are told by their ending, since a NewsArticle and a TechArticle are both an Article."""
    types = entity.get("@type")
    return any(str(one).endswith(_DATED) for one in (types if isinstance(types, list) else [types]))


def _top_level(value: object) -> Iterator[Entity]:
    if isinstance(value, list):
        for item in value:
            yield from _top_level(item)
    elif isinstance(value, dict):
        yield value
        yield from _top_level(value.get("@graph"))
        yield from _top_level(value.get("mainEntity"))


def date_of(tree: LexborHTMLParser, entities: list[Entity]) -> str:
    """When the page was published or, failing that, changed, as YYYY-MM-DD or ""."""
    stated = (set(map(iso_date, statements)) - {""} for statements in _statements(tree, entities))
    return next((dates.pop() for dates in stated if len(dates) == 1), "")  # Several are a list's items'.


def _statements(tree: LexborHTMLParser, entities: list[Entity]) -> Iterator[list[str]]:
    """What each source says, the most trusted first."""
    tags: dict[str, list[str]] = {}
    for meta in tree.css("meta[content]"):
        name = meta.attrs.get("property") or meta.attrs.get("name") or ""
        tags.setdefault(_NOT_A_LETTER.sub("", name.lower()), []).append(meta.attrs.get("content") or "")
    articles = [one for one in entities if _is_dated(one)]
    yield [text_of(one, "datePublished") for one in articles]
    yield from (tags[name] for name in _PUBLISHED if name in tags)
    yield [one.attrs.get("datetime") or one.attrs.get("content") or one.text() for one in tree.css(_MARKED)]
    yield from (tags[name] for name in _OTHERWISE if name in tags)
    yield [text_of(one, "dateModified") for one in articles]
