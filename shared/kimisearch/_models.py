"""What a search or a fetch returns."""

from collections.abc import Iterable
from html import escape
from typing import Any

from pydantic import BaseModel, Field

from kimisearch._render.notes import Note, written
from kimisearch._render.results import Shown, quotation_note, render_results
from kimisearch._search.result import MAX_LINE, Line, SearchResult, Text, UrlText
from kimisearch._text import DEFAULT_MAX_TOKENS, one_line


class SearchResponse(BaseModel, frozen=True):
    """The results of one search, best first."""

    query: Text = ""
    results: list[SearchResult]
    provider: str = ""
    """The provider that answered, which is the fallback's when it stepped in."""
    request_id: str = ""
    cached: bool = False
    """True when this call sent no request of its own."""
    note: Line = ""
    """What a reader should know about these results."""
    notes: tuple[Note, ...] = Field(default=(), exclude=True, repr=False)
    """The parts of `note`, each with its place in the observation."""

    def to_markdown(self, max_tokens: int | None = DEFAULT_MAX_TOKENS) -> str:
        """The observation for a model, in at most `4 * max_tokens` bytes. None means no limit."""
        return render_response(self, max_tokens)[0]

    def _repr_html_(self) -> str:
        """A notebook shows the observation, as text."""
        return f'<pre style="white-space: pre-wrap">{escape(self.to_markdown())}</pre>'


class SiteResponse(SearchResponse, frozen=True):
    """The pages that a crawl read. Its observation shows their best sections."""

    provider: str = "local"
    sections: list[tuple[int, SearchResult]] = Field(exclude=True, repr=False)
    """Best first, each with its position in its page."""
    worth_showing: int = Field(exclude=True, repr=False)
    """How many of the first sections are."""
    unread: list[SearchResult] = Field(exclude=True, repr=False)


class Link(BaseModel, frozen=True):
    """A link on a page."""

    url: UrlText
    """The whole address."""
    text: Line = ""


class Page(BaseModel, frozen=True):
    """A fetched page."""

    url: UrlText
    title: Line = ""
    markdown: Text = Field(default="", repr=False)
    date: Line = ""
    """The date that the page states, as YYYY-MM-DD. Only the local fetcher finds one."""
    anchors: dict[str, int] = Field(default_factory=dict, repr=False)
    """By the name that a fragment gives it, the offset in `markdown` of each place that can be linked to."""
    fragment: UrlText = ""
    """What followed `#` in the URL that was asked for. `to_markdown` opens the page at that place."""
    provider: str = ""
    """The provider that answered, which is the fallback's when it stepped in."""
    request_id: str = ""
    cached: bool = False
    """True when this call sent no request of its own."""

    html_links: list[tuple[str, str]] | None = Field(default=None, repr=False)
    """The address and the text of each link, if the page was read from its HTML."""

    @property
    def links(self) -> list[Link]:
        """Each link of the page once, in page order. The local fetcher gives those of the menus too."""
        from kimisearch._document.links import links_in  # As in `render`.

        pairs = links_in(self.markdown, self.url).items() if self.html_links is None else self.html_links
        return [Link(url=url, text=text) for url, text in pairs]

    def to_markdown(
        self, max_tokens: int | None = DEFAULT_MAX_TOKENS, *, query: str | None = None, page: int = 1
    ) -> str:
        """The passages that match `query` or, without one, part number `page` of the whole text."""
        return render(self, max_tokens, query, page)[0]


class SiteMap(list[Link]):
    """A site's pages, each as a link with its title."""

    def __init__(self, links: Iterable[Link] = (), *, url: str = "", is_partial: bool = False) -> None:
        super().__init__(links)
        self.url = url
        """The start, after its redirects."""
        self.is_partial = is_partial
        """Whether the site may have pages that are not listed."""

    def to_markdown(self, max_tokens: int | None = DEFAULT_MAX_TOKENS) -> str:
        """As many of the pages as fit, those nearest to the start first."""
        return render_site_map(self, max_tokens)


def noted(notes: Iterable[Note]) -> dict[str, Any]:
    """The fields of a response that hold these notes."""
    kept = tuple(note for note in notes if note.text)
    return {"note": written(kept), "notes": kept}


def render_response(
    response: SearchResponse, max_tokens: int | None, note: str = ""
) -> tuple[str, list[Shown]]:
    """The observation, and what it shows of each result."""
    is_in_parts = one_line(written(response.notes), MAX_LINE) == response.note  # Unless a caller has set it.
    notes = [*(response.notes if is_in_parts else [Note(response.note)]), Note(note)]
    if not isinstance(response, SiteResponse):
        if not response.results:
            notes.append(Note(quotation_note(response.query)))
        return render_results(response.query, response.results, max_tokens, notes)
    from kimisearch._render.sites import render_sections  # As in `render`.

    return render_sections(
        response.query, response.sections, response.worth_showing, response.unread, max_tokens, notes
    )


def render_site_map(pages: SiteMap, max_tokens: int | None, note: str = "") -> str:
    from kimisearch._render.sites import render_map  # As in `render`.

    links = [(link.url, link.text) for link in pages]
    return render_map(pages.url, links, pages.is_partial, max_tokens, note)


def render(
    page: Page, max_tokens: int | None, query: str | None, part: int, note: str = ""
) -> tuple[str, str]:
    """The observation, and the text that it shows. A program that only searches never loads this code."""
    from kimisearch._render.pages import PageText, render_page

    text = PageText(page.title, page.url, page.markdown, page.fragment, page.anchors)
    return render_page(text, max_tokens, query=query, part=part, note=note)
