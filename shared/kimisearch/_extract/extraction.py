"""What a worker makes of a page's bytes."""

from dataclasses import dataclass, field

NEEDS_JAVASCRIPT = "This page needs JavaScript, which the local fetcher does not run. Use another source."
SIGN_IN = "The site shows a sign-in form in place of the page. Give its login, or a new one, in site_headers."


@dataclass
class Extraction:
    title: str = ""
    markdown: str = ""
    """Clean text, so that offsets into it hold."""
    date: str = ""
    links: list[tuple[str, str]] | None = None
    """The address and the text of each link. None leaves them to be read from the Markdown."""
    nofollow: dict[str, None] = field(default_factory=dict)
    anchors: dict[str, int] = field(default_factory=dict)
    """By the name that a fragment gives it, where the line of each place starts in the Markdown."""
    refresh: str = ""
    """The address that the page sends a browser on to, if that is all it does."""
    obstacle: str = ""
    """Why a page that has links has no text to read. A fetch fails with it, and a crawl takes the links."""
