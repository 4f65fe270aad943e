"""Asking the fallback when a service is down, and going back to the service once it has recovered."""

import logging
from collections.abc import Hashable
from contextlib import suppress

from kimisearch._client.call import Call, Operation, is_an_outage
from kimisearch._client.usage import SpendingLimitError
from kimisearch._exceptions import KimiSearchError, reworded
from kimisearch._stores.protocol import Answer

logger = logging.getLogger("kimisearch")


async def answer_or_fall_back(call: Call, operation: Operation[Answer], subject: Hashable) -> Answer:
    """The answer of the call's own service or else of its fallback. `subject` is what the call is about."""
    if call.client.fallback is None:
        return await call.answer(operation)
    spare = Call(call.client.fallback, parent=call)
    was_down = False
    try:
        await call.identify()
        if (spare.settings.service.route.base_url, subject) in call.breaker.diverted:
            with suppress(KimiSearchError):  # The fallback has been paid for this, and has it in its cache.
                return await answer_or_fall_back(spare, operation, subject)
        was_down = call.breaker.is_open
        return await call.answer(operation)
    except KimiSearchError as error:
        if not is_an_outage(error):
            raise
        failure = error
    if not was_down:
        logger.warning("Asking the fallback, %s. %s", spare.settings.service.provider.name, failure)
    try:
        answer = await answer_or_fall_back(spare, operation, subject)
    except SpendingLimitError:
        raise
    except KimiSearchError as also:
        if was_down:  # With nothing else left, the service is worth a try.
            call.obeys_the_breaker = False
            try:
                return await call.answer(operation)
            except KimiSearchError as error:
                failure = error
        raise reworded(failure, f"{failure} The fallback failed too: {also}") from None
    if call.name and not answer.cached:
        call.breaker.diverted[spare.settings.service.route.base_url, subject] = spare.settings.cache_ttl
    return answer
