"""What a web page says of itself in JSON-LD."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from selectolax.lexbor import LexborHTMLParser

Entity = dict[str, Any]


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


def is_of_type(entity: Entity, endings: tuple[str, ...]) -> bool:
    """Types are told by their ending, since a NewsArticle and a TechArticle are both an Article."""
    types = entity.get("@type")
    return any(str(one).endswith(endings) for one in (types if isinstance(types, list) else [types]))


def _top_level(value: object) -> Iterator[Entity]:
    if isinstance(value, list):
        for item in value:
            yield from _top_level(item)
    elif isinstance(value, dict):
        yield value
        yield from _top_level(value.get("@graph"))
        yield from _top_level(value.get("mainEntity"))
