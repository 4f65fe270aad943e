"""Counting and logging how each call ends."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from kimisearch._client.call import Call
from kimisearch._exceptions import KimiSearchError
from kimisearch._models import Page, SearchResponse

logger = logging.getLogger("kimisearch")


@contextmanager
def counting_failure(operation: str, call: Call) -> Iterator[None]:
    try:
        yield
    except KimiSearchError as error:
        call.client.meter.count_failed()
        _log(operation, f"failed with {type(error).__name__}", call, error.request_id)
        raise


def count_answer(operation: str, call: Call, answer: SearchResponse | Page) -> None:
    if answer.cached:
        call.client.meter.count_cached()
    outcome = "cached from" if answer.cached else "answered by"
    _log(operation, f"{outcome} {answer.provider}", call, answer.request_id)


def _log(operation: str, outcome: str, call: Call, request_id: str) -> None:
    """The query and the URL are private, so the line has neither."""
    taken = time.monotonic() - call.deadline.started_at
    logger.debug("%s %s in %.3f s, request id %s", operation, outcome, taken, request_id or "none")
