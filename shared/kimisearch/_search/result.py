"""One search result, and the field types that clean outside text as it enters a model."""

import re
from typing import Annotated
from urllib.parse import quote

from pydantic import BaseModel, BeforeValidator, Field

from kimisearch._text import clean, one_line
from kimisearch._urls.url import MAX_URL, without_logins

MAX_LINE = 500  # A runaway title must not push the other results out of the budget.
_SPACE = re.compile(r"\s")
# A scheme that runs or embeds something, or that names no host: `javascript://…`, `mailto:…`.
_NOT_A_PAGE = re.compile(r"(?:javascript|vbscript|data|file):|[a-z][a-z+-]*+:(?!//|\d)", re.IGNORECASE)


def _text(value: object) -> str:
    """Services send null, and now and then a number, where text belongs."""
    return value if isinstance(value, str) else str(value) if type(value) in (int, float) else ""


def _address(value: object) -> str:
    address = _SPACE.sub(lambda space: quote(space[0]), clean(_text(value)).strip())
    return without_logins(address)


Text = Annotated[str, BeforeValidator(lambda value: clean(_text(value)))]
Line = Annotated[str, BeforeValidator(lambda value: one_line(_text(value), MAX_LINE))]
UrlText = Annotated[str, BeforeValidator(_address)]


class SearchResult(BaseModel, frozen=True):
    """One hit. What the service does not know is an empty string."""

    site_name: Line = ""
    title: Line = ""
    url: UrlText
    snippet: Text = ""
    content: Text = Field(default="", repr=False)
    """The page as Markdown, when it was asked for."""
    date: Line = ""
    icon: UrlText = ""
    mime: Line = ""
    authority: Line = ""
    """The Kimi Open Platform's rating of the source, such as "S". Its scale is not published."""


def is_citable(url: str) -> bool:
    """Whether a result's URL is fit to show to a model, and to turn into a link."""
    return len(url) <= MAX_URL and not _NOT_A_PAGE.match(url)
