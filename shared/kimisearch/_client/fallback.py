"""Asking the fallback when a service is down, and going back to the service once it has recovered."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace

from kimisearch._client.account import Outage
from kimisearch._client.operations import Answer, Operation
from kimisearch._client.session import Call, Session
from kimisearch._client.usage import SpendingLimitError
from kimisearch._exceptions import (
    KimiSearchError,
    PageFailedError,
    QuotaExceededError,
    RateLimitError,
    ServiceError,
    reworded,
)
from kimisearch._http.loop import in_background

logger = logging.getLogger("kimisearch")

_HEAD_START = 0.25  # Seconds that the test of a service has before the fallback is asked too.


async def answer_or_fall_back(session: Session, operation: Operation[Answer], call: Call) -> Answer:
    """The answer of this client, or else of its fallback."""
    if (spare := session.fallback) is None:
        return await session.answer(operation, call)
    fetcher = session.fetcher_for(call)
    spare_call = replace(call, meters=(*call.meters, session.meter), fetcher=fetcher)
    if not any(operation.is_offered_by(one.provider) for one in session.settings.services):
        # The service has no part in this call, so its outages do not matter.
        return await (
            session.answer(operation, call) if fetcher else answer_or_fall_back(spare, operation, spare_call)
        )
    outage = Outage()
    try:
        outage = (await session.identify(call)).account.outage
        was_down = outage.error or time.monotonic() < outage.ended_at + spare.settings.cache_ttl
        if was_down and (found := await _recall(session, operation, call)):
            return found
        if outage.error is None:
            return await session.answer(operation, call)
    except KimiSearchError as error:
        if not _is_an_outage(error):
            raise
        logger.warning("Asking the fallback, %s. %s", spare.settings.service.provider.name, error)
        is_down = error.transient or isinstance(error, QuotaExceededError) or operation.name == "search"
        if is_down and not isinstance(error, PageFailedError):  # One page's failure says nothing of the rest.
            outage.note(error)
        try:
            return await answer_or_fall_back(spare, operation, spare_call)
        except KimiSearchError as also:
            raise _both(error, also) from None

    if outage.claim_a_test():
        test = in_background(_test(session, operation, replace(call, is_a_test=True, attempts={}), outage))
        if (await asyncio.wait([test], timeout=_HEAD_START))[0] and not test.exception():
            return test.result()
    try:
        return await answer_or_fall_back(spare, operation, spare_call)
    except SpendingLimitError:
        raise
    except KimiSearchError as also:
        try:  # With nothing else left, the service is worth the wait.
            return await _test(session, operation, call, outage)
        except KimiSearchError as error:
            raise _both(error, also) from None


async def _recall(session: Session | None, operation: Operation[Answer], call: Call) -> Answer | None:
    """What the client or any of its fallbacks has already paid for."""
    while session:
        with suppress(KimiSearchError):
            if found := await session.recall(operation, call):
                return found
        call = replace(call, fetcher=session.fetcher_for(call))
        session = session.fallback
    return None


async def _test(session: Session, operation: Operation[Answer], call: Call, outage: Outage) -> Answer:
    try:
        found = await session.answer(operation, call)
    except KimiSearchError as error:
        if _is_an_outage(error):
            outage.note(error)
        else:
            outage.end()
        raise
    outage.end()
    return found


def _is_an_outage(error: KimiSearchError) -> bool:
    is_ours = isinstance(error, SpendingLimitError)
    return not is_ours and isinstance(error, QuotaExceededError | RateLimitError | ServiceError)


def _both(error: KimiSearchError, also: KimiSearchError) -> KimiSearchError:
    return (
        also
        if isinstance(also, SpendingLimitError)
        else reworded(error, f"{error} The fallback failed too: {also}")
    )
