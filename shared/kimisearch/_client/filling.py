"""Reading, from this machine, the pages of results that came without them."""

import asyncio
import logging
from collections.abc import Sequence

from kimisearch._client.call import Call
from kimisearch._client.fetch import fetch_locally
from kimisearch._exceptions import KimiSearchError
from kimisearch._fetcher.fetcher import LocalFetcher
from kimisearch._search.arguments import check_url
from kimisearch._search.filters import SearchFilters
from kimisearch._search.result import SearchResult
from kimisearch._text import for_a_note, one_line
from kimisearch._urls.url import host_of

logger = logging.getLogger("kimisearch")

SEARCH_DEADLINE = 10.0
"""Seconds for all the pages of one search."""
_MOST_NAMED, _LONGEST_HOST, _LONGEST_REASON = 4, 40, 90


async def fill(
    call: Call, fetcher: LocalFetcher, results: Sequence[SearchResult], filters: SearchFilters
) -> tuple[dict[str, SearchResult], str]:
    """By URL, each result whose page could be read in time, and a note on the others."""
    outcomes = await asyncio.gather(*(_filled(call, fetcher, result, filters) for result in results))
    filled, reasons = {}, {}
    for result, outcome in zip(results, outcomes, strict=True):
        if isinstance(outcome, SearchResult):
            filled[result.url] = outcome
        else:
            reasons[result.url] = outcome
    return filled, _note(reasons) if reasons else ""


async def _filled(
    call: Call, fetcher: LocalFetcher, result: SearchResult, filters: SearchFilters
) -> SearchResult | str:
    """The result with its page, or the reason why it has none."""
    try:
        page = await fetch_locally(call, fetcher, check_url(result.url).page, within=SEARCH_DEADLINE)
    except KimiSearchError as error:
        logger.info("A result's page was not read. %s", error)
        first_sentence = str(error).partition(". ")[0].removesuffix(".")
        return for_a_note(first_sentence, _LONGEST_REASON)
    if not page.markdown.strip():
        return "The page has no text"
    if not filters.allows_site(page.url):
        return "The page has moved off the wanted sites"
    return result.model_copy(update={"content": page.markdown, "title": result.title or page.title})


def _note(reasons: dict[str, str]) -> str:
    """What the model is told, from the reason for each URL."""
    causes = list(
        dict.fromkeys(
            f"{one_line(host_of(url), _LONGEST_HOST) or 'no host'}: {why}" for url, why in reasons.items()
        )
    )
    named = "; ".join(causes[:_MOST_NAMED])
    if len(causes) > _MOST_NAMED:
        named += "; and others"
    if len(reasons) == 1:
        return f"[1 page could not be read ({named}); its result shows only an extract.]"
    return f"[{len(reasons)} pages could not be read ({named}); their results show only extracts.]"
