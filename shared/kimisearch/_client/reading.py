"""A caller's fetch: which client of the chain is asked, and the page's place in a reading by parts."""

from functools import partial

from kimisearch._client.call import Call
from kimisearch._client.fallback import answer_or_fall_back
from kimisearch._client.fetch import fetch
from kimisearch._client.outcomes import count_answer, counting_failure
from kimisearch._models import Page
from kimisearch._search.arguments import check_url


async def read(
    first: Call, url: str, part: tuple[int, int | None] | None, *, patient: bool
) -> tuple[Page, bool]:
    """The page and, for a `part` at some `max_tokens`, whether it has changed since the part before."""
    asked, (number, max_tokens) = check_url(url), part or (1, None)
    address = asked.page
    operation = partial(fetch, url=address, is_continued=number > 1, patient=patient)
    call = first
    while not (call.can_fetch or call.fetcher) and call.client.fallback:
        call = Call(call.client.fallback, parent=call)
    with counting_failure("fetch", first):
        if call.can_fetch:
            page = await answer_or_fall_back(call, operation, address)
        else:  # The service has no part in this call, so its outages do not matter.
            page = await call.answer(operation)
    count_answer("fetch", first, page)
    has_changed = False
    if part and call.name:
        has_changed = call.account.record_part((address, max_tokens), page.markdown, number)
    if asked != address:
        page = page.model_copy(update={"fragment": asked.fragment})
    return page, has_changed
