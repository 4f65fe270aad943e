"""What a search or a fetch returns. Text is cleaned as it enters these models, and nowhere else."""

import re
from typing import Annotated
from urllib.parse import quote

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from kimisearch._observation.notebook import render_html
from kimisearch._observation.pages import render_page
from kimisearch._observation.results import DEFAULT_MAX_TOKENS, render_results
from kimisearch._text import clean, one_line

_SPACE = re.compile(r"\s")


def _text(value: object) -> str:
    """Services send null, and now and then a number, where text belongs."""
    return value if isinstance(value, str) else str(value) if type(value) in (int, float) else ""


def _address(value: object) -> str:
    return _SPACE.sub(lambda space: quote(space[0]), clean(_text(value)).strip())


Text = Annotated[str, BeforeValidator(lambda value: clean(_text(value)))]
# A runaway title must not push the other results out of the budget.
Line = Annotated[str, BeforeValidator(lambda value: one_line(_text(value), 500))]
Address = Annotated[str, BeforeValidator(_address)]


class SearchResult(BaseModel):
    """One hit. What the service does not know is an empty string."""

    model_config = ConfigDict(frozen=True)

    site_name: Line = ""
    title: Line = ""
    url: Address
    snippet: Text = ""
    content: Text = Field(default="", repr=False)
    """The page as Markdown, when it was asked for."""
    date: Line = ""
    icon: Address = ""
    mime: Line = ""


class SearchResponse(BaseModel):
    """The results of one search, best first."""

    model_config = ConfigDict(frozen=True)

    query: Text = ""
    results: list[SearchResult]
    provider: str = ""
    """The provider that answered, which is the fallback's when it stepped in."""
    request_id: str = ""
    cached: bool = False
    """True when this call sent no request of its own."""
    note: Line = ""
    """What a reader should know about these results. It ends the observation."""

    def to_markdown(self, max_tokens: int | None = DEFAULT_MAX_TOKENS) -> str:
        """The observation for a model, in at most `4 * max_tokens` bytes. None means no limit."""
        return render_results(self, max_tokens)[0]

    def _repr_html_(self) -> str:
        return render_html(self)


class Page(BaseModel):
    """A fetched page."""

    model_config = ConfigDict(frozen=True)

    url: Address
    title: Line = ""
    markdown: Text = Field(default="", repr=False)

    def to_markdown(
        self, max_tokens: int | None = DEFAULT_MAX_TOKENS, *, query: str | None = None, page: int = 1
    ) -> str:
        """The passages that match `query` or, without one, part number `page` of the whole text."""
        return render_page(self, max_tokens, query, page)
