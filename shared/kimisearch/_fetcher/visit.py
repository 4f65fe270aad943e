"""Visiting a page from this machine: a download, its conversion, and the `Page` that they make."""

from contextlib import AsyncExitStack
from functools import partial

from kimisearch._document.markup import title_of
from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.extraction import Extraction
from kimisearch._extract.formats import declared_format, format_of
from kimisearch._fetcher.clock import Clock
from kimisearch._fetcher.download import Download, Downloader, web_address
from kimisearch._fetcher.guard import host_key
from kimisearch._fetcher.request import Wanted
from kimisearch._fetcher.worker import Outcome, Reader, read_page
from kimisearch._fetcher.workers import workers
from kimisearch._http.loop import in_real_thread
from kimisearch._http.messages import Reply
from kimisearch._models import Page

NAME = "local"
MAX_TEXT, MAX_PDF = 10 * 2**20, 30 * 2**20
_TOO_LARGE = (
    f"This page is over the limit of {MAX_TEXT >> 20} MB, or {MAX_PDF >> 20} MB for a PDF. "
    "Use another source."
)


def _check_type(head: Reply) -> None:
    declared_format(head.headers.get("content-type", ""))


PAGE = Wanted(
    accept="text/markdown, text/html;q=0.9, application/xhtml+xml;q=0.9, application/pdf;q=0.8, "
    "text/*;q=0.8, */*;q=0.1",
    max_bytes=MAX_PDF,
    check_head=_check_type,
    too_large=_TOO_LARGE,
)


async def visit(downloader: Downloader, url: str, wanted: Wanted = PAGE) -> Page:
    """The page as Markdown, or the one that it sends a browser on to."""
    address = url
    while True:
        async with downloader.download(address, wanted) as download:
            extraction, target = await convert(download, downloader.clock), download.url
        if not extraction.refresh:
            break
        address = str(web_address(extraction.refresh, target))
    if extraction.obstacle:
        raise InvalidRequestError(extraction.obstacle)
    return await page_from(extraction, str(target.page))


async def page_from(extraction: Extraction, url: str) -> Page:
    return await in_real_thread(partial(_page_from, extraction, url))


def _page_from(extraction: Extraction, url: str) -> Page:
    return Page(
        url=url,
        title=extraction.title or title_of(extraction.markdown),
        markdown=extraction.markdown,
        date=extraction.date,
        anchors=extraction.anchors,
        html_links=extraction.links,
        provider=NAME,
    )


async def convert(
    download: Download, clock: Clock, *, only_links: bool = False, skim_to: int | None = None
) -> Extraction:
    """What a worker makes of a download. Call it inside the download's block, where its clock runs.

    With `only_links`, HTML gives no Markdown, which is most of the work.
    """
    url, body = download.url, download.reply.body
    content_type = download.reply.headers.get("content-type", "")
    kind = format_of(content_type, url.path, body)
    if kind != "pdf" and len(body) > MAX_TEXT:
        raise InvalidRequestError(_TOO_LARGE)
    read = partial(
        read_page, kind=kind, content_type=content_type, url=str(url), only_links=only_links, skim_to=skim_to
    )
    return Extraction(**await in_a_worker(read, body, host_key(url), clock))


async def in_a_worker(read: Reader, body: bytes, host: str, clock: Clock) -> Outcome:
    """Call it while the clock runs."""
    async with AsyncExitStack() as held:
        with clock.stopped():
            await held.enter_async_context(workers().slots.held(host))
        return await workers().run(read, body)
