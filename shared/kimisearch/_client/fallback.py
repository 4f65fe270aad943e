"""Asking the fallback when a service is down, and going back to the service once it has recovered."""

import asyncio
import logging
from collections.abc import Hashable
from contextlib import suppress

from kimisearch._client.call import Call, Operation, is_an_outage
from kimisearch._client.usage import SpendingLimitError
from kimisearch._exceptions import KimiSearchError, reworded
from kimisearch._http.loop import in_background
from kimisearch._stores.protocol import Answer

logger = logging.getLogger("kimisearch")

_HEAD_START = 0.25  # Seconds that the probe of a service has before the fallback is asked too.


async def answer_or_fall_back(call: Call, operation: Operation[Answer], subject: Hashable) -> Answer:
    """The answer of the call's own service or else of its fallback. `subject` is what the call is about."""
    if call.client.fallback is None:
        return await call.answer(operation)
    spare = Call(call.client.fallback, parent=call)
    try:
        await call.identify()
        if (spare.settings.service.route.base_url, subject) in call.breaker.diverted:
            with suppress(KimiSearchError):  # The fallback has been paid for this, and has it in its cache.
                return await answer_or_fall_back(spare, operation, subject)
        if not call.breaker.is_open:
            return await call.answer(operation)
    except KimiSearchError as error:
        if not is_an_outage(error):
            raise
        logger.warning("Asking the fallback, %s. %s", spare.settings.service.provider.name, error)
        try:
            return await _divert(call, spare, operation, subject)
        except KimiSearchError as also:
            raise _both(error, also) from None
    return await _during_an_outage(call, spare, operation, subject)


async def _during_an_outage(
    call: Call, spare: Call, operation: Operation[Answer], subject: Hashable
) -> Answer:
    """The call ends at once in the cache or at the breaker, unless it is the probe. Nobody waits for that."""
    own = in_background(call.answer(operation))
    await asyncio.wait([own], timeout=_HEAD_START)
    if own.done() and not is_an_outage(own.exception()):
        return own.result()
    try:
        return await _divert(call, spare, operation, subject)
    except SpendingLimitError:
        raise
    except KimiSearchError as also:
        try:  # With nothing else left, the service is worth the wait.
            if not own.done() or not own.exception():
                return await own
            call.obeys_the_breaker = False
            return await call.answer(operation)
        except KimiSearchError as error:
            raise _both(error, also) from None


async def _divert(call: Call, spare: Call, operation: Operation[Answer], subject: Hashable) -> Answer:
    answer = await answer_or_fall_back(spare, operation, subject)
    if call.name and not answer.cached:
        call.breaker.diverted[spare.settings.service.route.base_url, subject] = spare.settings.cache_ttl
    return answer


def _both(error: KimiSearchError, also: KimiSearchError) -> KimiSearchError:
    if isinstance(also, SpendingLimitError):
        return also
    return reworded(error, f"{error} The fallback failed too: {also}")
