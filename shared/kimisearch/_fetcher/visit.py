"""Visiting a page from this machine: a download, its conversion, and the `Page` that they make."""

from functools import partial

from kimisearch._document.inline import title_of
from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.formats import Extraction, declared_format, format_of
from kimisearch._fetcher.body import Wanted
from kimisearch._fetcher.download import Download, Downloader, web_address
from kimisearch._fetcher.worker import read_page
from kimisearch._http.loop import in_real_thread
from kimisearch._models import Page

MAX_TEXT, MAX_FILE = 10 * 2**20, 30 * 2**20
_TOO_LARGE = (
    f"This page is over the limit of {MAX_TEXT >> 20} MB, or {MAX_FILE >> 20} MB for a PDF "
    "or an Office file. Use another source."
)
PAGE = Wanted(
    accept="text/markdown, text/html;q=0.9, application/xhtml+xml;q=0.9, application/pdf;q=0.8, "
    "text/*;q=0.8, */*;q=0.1",
    max_bytes=MAX_FILE,
    check_type=declared_format,
    too_large=_TOO_LARGE,
)


async def visit(downloader: Downloader, url: str) -> Page:
    """The page as Markdown, or the one that it sends a browser on to."""
    while True:
        async with downloader.download(url, PAGE) as download:
            extraction, target = await extract(download), download.url
        if not extraction.refresh:
            break
        url = str(web_address(extraction.refresh, target))
    if extraction.obstacle:
        raise InvalidRequestError(extraction.obstacle)
    return await in_real_thread(partial(page_from, extraction, str(target.page)))


def page_from(extraction: Extraction, url: str) -> Page:
    """It cleans the whole text, so call it in a thread."""
    return Page(
        url=url,
        title=extraction.title or title_of(extraction.markdown),
        markdown=extraction.markdown,
        date=extraction.date,
        anchors=extraction.anchors,
        html_links=extraction.links,
        provider="local",
    )


async def extract(download: Download, *, only_links: bool = False, skim_to: int | None = None) -> Extraction:
    """With `only_links`, HTML gives no Markdown, which is most of the work."""
    url, body, content_type = download.url, download.body, download.content_type
    kind = format_of(content_type, url.path, body)
    if kind not in ("office", "pdf") and len(body) > MAX_TEXT:
        raise InvalidRequestError(_TOO_LARGE)
    read = partial(
        read_page, kind=kind, content_type=content_type, url=str(url), only_links=only_links, skim_to=skim_to
    )
    return Extraction(**await download.in_a_worker(read))
