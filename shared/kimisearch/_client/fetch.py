"""A fetch: by the service or, where it cannot read the page, by the local fetcher."""

import asyncio
import math
from dataclasses import replace
from functools import partial

from kimisearch._client.account import digest
from kimisearch._client.cache import PrivateQuestion
from kimisearch._client.call import Call
from kimisearch._client.fallback import answer_or_fall_back
from kimisearch._client.privacy import has_a_login, is_kept_from_the_service
from kimisearch._exceptions import (
    ConfigurationError,
    InvalidRequestError,
    PageFailedError,
    UnreadablePageError,
    UnsafeRequestError,
    reworded,
)
from kimisearch._fetcher.download import Downloader
from kimisearch._fetcher.fetcher import LocalFetcher
from kimisearch._fetcher.politeness import Clock
from kimisearch._fetcher.visit import visit
from kimisearch._http.messages import Request
from kimisearch._models import Page
from kimisearch._search.arguments import check_url
from kimisearch._settings.options import SiteHeaders
from kimisearch._stores.protocol import Question
from kimisearch._urls.url import Url, page_key

_GRACE = 0.1  # Seconds, in which a visit that has run out of time says why.


async def read(
    first: Call, url: str, part: tuple[int, int | None] | None, *, patient: bool
) -> tuple[Page, bool]:
    """The page and, for a `part` at some `max_tokens`, whether it has changed since the part before."""
    asked, (number, max_tokens) = check_url(url), part or (1, None)
    address = asked.page
    operation = partial(_fetch, url=address, is_continued=number > 1, patient=patient)
    call = first
    while not (call.can_fetch or call.fetcher) and call.client.fallback:
        call = Call(call.client.fallback, parent=call)
    # Where the service has no part in the call, its outages do not matter.
    is_local = not call.can_fetch or has_a_login(call, address)
    work = call.answer(operation) if is_local else answer_or_fall_back(call, operation, address)
    page = await first.counted("fetch", work)
    has_changed = False
    if part and call.name:
        has_changed = call.account.record_part((address, max_tokens), page.markdown, number)
    if asked != address:
        page = page.model_copy(update={"fragment": asked.fragment})
    return page, has_changed


async def _fetch(call: Call, url: Url, *, is_continued: bool = False, patient: bool = False) -> Page:
    """`is_continued` says that the caller wants a later part of a page that it has begun to read.

    A `patient` caller waits for a site's turn beyond its timeout.
    """
    request = None if call.settings.key.missing else call.provider.fetch_request(str(url))
    if request is None or await is_kept_from_the_service(call, url):
        if call.fetcher is None and request:
            raise InvalidRequestError(
                "This URL may name a private host, so the service is not told of it. To read it from this "
                'machine, turn the fetcher on: set fetcher="local" and KIMISEARCH_ALLOW_HOSTS, or '
                "fetcher=LocalFetcher(allow_hosts=[...])."
            )
        if call.fetcher is None:
            raise ConfigurationError(
                f"This {call.provider.name} service cannot fetch pages, so use its search results. "
                'To read pages from this machine, set fetcher="local".'
            )
        question = visit_question(call, str(url), is_continued)
        return await _visit_once(call, call.fetcher, url, question, patient)
    if call.fetcher is None:
        return await _ask_the_service(call, request, url, is_continued)
    # A page that was read for a search has another name, since the service has not judged its URL.
    taken_over = visit_question(call, str(url), is_continued, " after the service")
    if page := await call.cache.recall(taken_over, call.deadline):
        return page
    failure = None
    try:
        page = await _ask_the_service(call, request, url, is_continued)
        if page.markdown.strip():
            return page
    except (UnreadablePageError, PageFailedError) as error:
        failure = error
    try:
        return await _visit_once(call, call.fetcher, url, taken_over, patient)
    except InvalidRequestError as error:
        if failure is None:
            raise
        raise reworded(failure, f"{failure} The local fetcher failed too: {error}") from None


async def fetch_locally(call: Call, fetcher: LocalFetcher, url: Url, *, within: float) -> Page:
    """`within` is the seconds that it may take, if they are fewer than the call has."""
    return await _visit_once(call, fetcher, url, replace(visit_question(call, str(url)), timeout=within))


def visit_question(call: Call, url: str, is_continued: bool = False, occasion: str = "") -> Question[Page]:
    """Any address may redirect to a site with a login, so all of a fetcher's logins are part of each name."""
    logins = (call.fetcher and call.fetcher.site_headers) or SiteHeaders()
    secrets = [(at, name, value.get_secret_value()) for at in logins for name, value in logins[at].items()]
    name = digest(digest(call.name, call.fetcher, *secrets) + occasion, url)
    return (PrivateQuestion if logins else Question)(Page, [name], is_continued=is_continued)


async def _ask_the_service(call: Call, request: Request, url: Url, is_continued: bool) -> Page:
    ask = partial(call.send, request, lambda reply: call.provider.read_page(reply, str(url)), is_a_fetch=True)
    question = Question(Page, [digest(call.name, str(url))], is_continued=is_continued)
    try:
        return await call.cached(question, ask)
    except UnsafeRequestError:
        call.unsafe[page_key(str(url))] = None
        raise


async def _visit_once(
    call: Call, fetcher: LocalFetcher, url: Url, question: Question[Page], patient: bool = False
) -> Page:
    """The page from the cache, from another call's visit, or else from a visit of this call's own."""
    _vet(call, str(url))  # The cache may have it from before it was refused.
    seconds = min(call.deadline.left, question.timeout or math.inf)
    clock = Clock(round(seconds, 1), patient=patient, on_wait=call.deadline.queued)
    ask = partial(visit, Downloader(fetcher, clock, partial(_vet, call)), str(url))
    if patient:
        return await call.cached(replace(question, timeout=math.inf), ask)
    try:
        async with asyncio.timeout(seconds + _GRACE):  # It may join the visit of a call that is patient.
            return await call.cached(question, ask)
    except TimeoutError:
        raise clock.error() from None


def _vet(call: Call, url: str) -> None:
    if page_key(url) in call.unsafe:
        raise UnsafeRequestError("The service has refused this URL as unsafe. Use another source.")
