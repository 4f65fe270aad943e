"""What an answer cites in any of its forms: text, JSON, or the fields of structured output."""

import json
import re
from collections.abc import Iterator, Mapping

from pydantic_core import to_jsonable_python

from kimisearch._citations.answer import Cited, find_cited
from kimisearch._citations.quotations import is_more_than_a_term
from kimisearch._citations.urls import TARGET
from kimisearch._text import clean

_FENCED_TEXT = re.compile(r"(?s)\A`{3,}+(?:json|markdown|md|text|yaml|xml|(?=\n[{\[]))\s++(.*)\n`{3,}+\Z")
_JSON = re.compile(r'\{\s*+"|\[\s*+(?:\{|"[^\n]*?"\s*+(?:,|\]\Z))')
_HOLDS_A_QUOTATION = re.compile(
    r"(?i)(?:quote|quotation|excerpt|verbatim|passage|snippet)s?(?:_?text)?\Z|quoted|cited_?text|引文|原文"
)
_IN_MARKS = re.compile(r'["“「]([^"“”「」]++)["”」]')
_URL = re.compile(TARGET)


def cited_in(answer: object, numbered: Mapping[str, str]) -> list[Cited | None]:
    """None stands for an answer that cannot be read: an empty one, broken JSON, or an opaque object."""
    try:
        if not isinstance(answer, str):
            return list(_in_fields(to_jsonable_python(answer), "", [], numbered))
        text = _FENCED_TEXT.sub(r"\1", clean(answer).strip())
        if _JSON.match(text):
            value, end = json.JSONDecoder(strict=False).raw_decode(text)
            return list(_in_fields([value, text[end:]], "", [], numbered))
    except (ValueError, RecursionError):
        return [None]
    return list(find_cited(text, numbered)) if text else [None]


def _in_fields(
    value: object, name: str, urls: list[str | None], numbered: Mapping[str, str]
) -> Iterator[Cited]:
    """`urls` are those of the nearest object that has any. A field that is a quotation belongs to them."""
    if isinstance(value, dict):
        beside: list[str | None] = [one for field in value.values() for one in _urls_of(field)]
        for key, field in value.items():
            yield from find_cited(clean(key), numbered) if "://" in key else ()
            yield from _in_fields(field, key, [key] if _URL.fullmatch(key) else beside or urls, numbered)
    elif isinstance(value, list):
        for item in value:
            yield from _in_fields(item, name, urls, numbered)
    elif isinstance(value, str) and (text := clean(value).strip()):
        found, in_marks = find_cited(text, numbered), _IN_MARKS.fullmatch(text)
        names_its_source = any(one.quote and one.urls for one in found)
        is_a_quotation = (in_marks and urls) or (_HOLDS_A_QUOTATION.search(name) and not names_its_source)
        if is_a_quotation and is_more_than_a_term(text):
            yield Cited(in_marks[1] if in_marks else text, urls)
        else:
            yield from found


def _urls_of(field: object) -> list[str]:
    items = field if isinstance(field, list) else [field]
    return [one for one in items if isinstance(one, str) and _URL.fullmatch(one)]
