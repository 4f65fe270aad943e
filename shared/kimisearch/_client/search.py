"""A search: which requests it takes, what the cache may answer, and what the caller gets of the replies."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, zip_longest

from kimisearch._client.account import digest
from kimisearch._client.call import Call
from kimisearch._client.fetch import fetch_locally
from kimisearch._client.privacy import without_private_sites
from kimisearch._dates import day
from kimisearch._exceptions import ConfigurationError, KimiSearchError, NotInPlanError
from kimisearch._fetcher.fetcher import LocalFetcher
from kimisearch._http.messages import Reply, Request
from kimisearch._models import SearchResponse, noted
from kimisearch._providers.base import Provider, with_sites
from kimisearch._render.notes import Note, Position
from kimisearch._search.arguments import MAX_LIMIT, MAX_REQUESTS, Search, check_url
from kimisearch._search.result import SearchResult, is_citable
from kimisearch._stores.protocol import Question
from kimisearch._text import for_a_note, in_pages
from kimisearch._urls.url import page_key

logger = logging.getLogger("kimisearch")

SEARCH_DEADLINE = 10.0
"""Seconds for the local fetcher to read all the pages of one search."""
_MOST_REASONS, _LONGEST_REASON = 4, 90
_MAX_ROWS = 200  # Ten times what is ever shown. Reading more would only hold up other calls.
_MAX_PAGES = 3
_FULL_PAGE = 5  # A page of results with fewer is taken to be the last.
_NO_PAGES = "[The service sent no page text for this search; these are only extracts.]"
_INCOMPLETE = "[Part of this search failed, so there may be more results.]"


async def search(call: Call, wanted: Search) -> SearchResponse:
    if call.settings.key.missing:
        raise ConfigurationError(call.settings.key.missing)
    wanted = await without_private_sites(call, wanted)
    provider = first = call.account.lower_plans.get(call.provider.name, call.provider)
    while True:
        try:
            answers = await _ask_page_by_page(call, provider, wanted)
            break
        except NotInPlanError:
            if (lower := provider.on_a_lower_plan()) is None:
                raise
            if not wanted.include_content and lower.search_request(wanted) == provider.search_request(wanted):
                raise
            provider = lower
    if provider is not first:
        call.account.lower_plans[provider.name] = provider
    results, notes = _filtered(answers, wanted, provider)
    notes += map(Note, dict.fromkeys(answer.note for answer in answers))
    notes += [Note(note, Position.BEFORE) for note in wanted.notes]
    base_url = call.service.route.base_url
    if not wanted.include_content:
        results = [r.model_copy(update={"content": ""}) if r.content else r for r in results]
    elif call.fetcher:
        bare = [r for r in results if provider.lacks_its_page(r, base_url)]
        outcomes = await asyncio.gather(*(_with_its_page(call, call.fetcher, one, wanted) for one in bare))
        by_url = {result.url: outcome for result, outcome in zip(bare, outcomes, strict=True)}
        results = [filled if isinstance(filled := by_url.get(r.url), SearchResult) else r for r in results]
        if reasons := [why for why in outcomes if isinstance(why, str)]:
            causes = "; ".join(list(dict.fromkeys(reasons))[:_MOST_REASONS])
            notes.append(Note(f"[{in_pages(len(reasons))} could not be read: {causes}.]"))
    elif results and not provider.has_pages:
        notes.append(Note(f"[Full pages are not available from {provider.name}; these are only extracts.]"))
    elif results and all(provider.lacks_its_page(r, base_url) for r in results):
        notes.append(Note(_NO_PAGES))
    return SearchResponse(
        query=wanted.query,
        results=results,
        provider=provider.name,
        request_id=answers[0].request_id,
        cached=all(answer.cached for answer in answers),
        **noted(notes),
    )


async def _ask_page_by_page(call: Call, provider: Provider, wanted: Search) -> list[SearchResponse]:
    """One answer for each page of results that it takes to reach the limit."""
    asked = wanted
    if wanted.filters:  # They may drop results, and a longer list costs the same.
        query = wanted.query if provider.filters_sites else with_sites(wanted.query, wanted.named_sites)
        asked = replace(wanted, query=query, limit=MAX_LIMIT)
    ask = _ask_site_by_site if 1 < len(provider.split(asked)) <= MAX_REQUESTS else _ask
    answers = [await ask(call, provider, asked, wanted)]
    while provider.has_result_pages and len(answers) < _MAX_PAGES:
        earlier = {result.url for answer in answers[:-1] for result in answer.results}
        is_last = len({result.url for result in answers[-1].results} - earlier) < _FULL_PAGE
        if is_last or len(_filtered(answers, wanted, provider)[0]) == wanted.limit:
            break
        try:
            answers.append(await ask(call, provider, replace(asked, page=len(answers) + 1), wanted))
        except KimiSearchError:
            answers.append(SearchResponse(results=[], note=_INCOMPLETE))
    return answers


async def _ask_site_by_site(call: Call, provider: Provider, asked: Search, wanted: Search) -> SearchResponse:
    """Where it takes several requests to name all the sites, their results take turns."""
    parts = provider.split(asked)
    requests = (_ask(call, provider, part, wanted) for part in parts)
    outcomes = await asyncio.gather(*requests, return_exceptions=True)
    answers = [outcome for outcome in outcomes if isinstance(outcome, SearchResponse)]
    rounds = zip_longest(*(answer.results for answer in answers))
    results = [result for result in chain.from_iterable(rounds) if result]
    for outcome in outcomes:
        if isinstance(outcome, BaseException) and not (results and isinstance(outcome, KimiSearchError)):
            raise outcome
    return SearchResponse(
        results=results,
        request_id=answers[0].request_id,
        cached=all(answer.cached for answer in answers),
        note=_INCOMPLETE if len(answers) < len(parts) else max(answer.note for answer in answers),
    )


async def _ask(call: Call, provider: Provider, asked: Search, wanted: Search) -> SearchResponse:
    """The answer to one request, which the cache may have."""
    request = provider.search_request(asked)
    send = partial(call.send, request, partial(read_response, provider))
    answer = await call.cached(_question(call, provider, request, asked, wanted), send)
    return provider.revise_response(answer, asked, call.service.route.base_url)


def _question(
    call: Call, provider: Provider, request: Request, asked: Search, wanted: Search
) -> Question[SearchResponse]:
    """What the cache may answer with. A provider's scope says where to look, and the answer there decides."""
    plain = replace(asked, include_content=False) if asked.include_content else asked
    scope, plain_scope = provider.scope(asked), provider.scope(plain)
    base_url = call.service.route.base_url

    def name(scope: Search, content: str) -> str:
        return digest(call.name, scope.query, scope.filters or None, scope.page, content)

    def holds_enough(answer: SearchResponse) -> bool:
        """Whether each result that the caller would get of a plain answer has its content."""
        shown, _ = _filtered([provider.revise_response(answer, asked, base_url)], wanted, provider)
        if not provider.has_pages:
            return request == plain_request or all(map(_has_content, shown))
        return all(_has_content(result) and not provider.lacks_its_page(result, base_url) for result in shown)

    content = "pages" if provider.has_pages else "extracts"
    if plain_scope.include_content:
        plain_name, full_name = name(plain_scope, content), name(scope, f"{content}, as asked")
    else:
        plain_name, full_name = name(plain_scope, "none"), name(scope, content)
    size = asked.limit
    if scope.limit != size and request == provider.search_request(replace(asked, limit=scope.limit)):
        size = scope.limit  # The request names no limit.
    if not asked.include_content:
        return Question(SearchResponse, [plain_name, full_name], size, widest=scope.limit)
    plain_request = provider.search_request(plain)
    # What another endpoint calls content is another thing, as Brave's extra snippets are.
    is_comparable = plain_scope.include_content or request.path == plain_request.path
    return Question(
        SearchResponse,
        [full_name],
        size,
        widest=scope.limit,
        lesser=plain_name if is_comparable else "",
        holds_enough=holds_enough,
        awaits_lesser=plain_scope.include_content,
    )


def _has_content(result: SearchResult) -> bool:
    return result.content.strip() not in ("", result.snippet.strip())


def _filtered(
    answers: Sequence[SearchResponse], wanted: Search, provider: Provider
) -> tuple[list[SearchResult], list[Note]]:
    """The first pages that the filters allow, and a note on those that they passed over."""
    filters, is_recent = wanted.filters, provider.keeps_to_recent(wanted)
    kept: dict[str, SearchResult] = {}
    removed: Counter[str] = Counter()
    for result in chain.from_iterable(answer.results for answer in answers):
        if len(kept) == wanted.limit:
            break
        if not filters.allows_site(result.url):
            removed["from other sites"] += 1
        elif not filters.allows_date(result.date, undated=provider.filters_dates or is_recent):
            removed["outside the dates" if day(result.date) else "undated"] += 1
        else:
            kept.setdefault(page_key(result.url), result)
    results, notes = list(kept.values()), []
    causes = ", ".join(f"{count} {cause}" for cause, count in removed.items())
    if removed and not results:
        text = f"[The filters removed all of the {removed.total()} found: {causes}."
        notes.append(Note(f"{text} Try other words or wider limits.]", Position.INSTEAD))
    elif removed:
        notes.append(Note(f"[The filters removed {removed.total()} of the results: {causes}.]"))
    if is_recent and not all(day(result.date) for result in results):
        text = f"[Undated results are recent, but may be from before {filters.after}.]"
        notes.append(Note(text, Position.BEFORE))
    return results, notes


def read_response(provider: Provider, reply: Reply) -> SearchResponse:
    """The usable rows. A reply that has rows and none usable is of another shape, not empty."""
    rows = [
        row if isinstance(row, SearchResult) else SearchResult.model_validate({"url": "", **row})
        for row in islice(provider.read_search(reply), _MAX_ROWS)
    ]
    results = [result for result in rows if result.url]
    if rows and not results:
        raise LookupError("no result has a URL")
    results = [result for result in results if is_citable(result.url)]
    return SearchResponse(results=results, note=provider.note(reply, results))


async def _with_its_page(
    call: Call, fetcher: LocalFetcher, result: SearchResult, wanted: Search
) -> SearchResult | str:
    """The result with its page as this machine reads it, or the reason why it has none."""
    try:
        page = await fetch_locally(call, fetcher, check_url(result.url).page, within=SEARCH_DEADLINE)
    except KimiSearchError as error:
        logger.info("A result's page was not read. %s", error)
        first_sentence = str(error).partition(". ")[0].removesuffix(".")
        return for_a_note(first_sentence, _LONGEST_REASON)
    if not page.markdown.strip():
        return "The page has no text"
    if not wanted.filters.allows_site(page.url):
        return "The page has moved off the wanted sites"
    return result.model_copy(update={"content": page.markdown, "title": result.title or page.title})
