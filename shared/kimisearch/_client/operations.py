"""What a session and an operation, which is a search or a fetch, need of each other."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from kimisearch._client.account import Account
from kimisearch._client.cache import Ask, Cache, Question
from kimisearch._client.local_pages import LocalPages
from kimisearch._http.messages import Reply, Request
from kimisearch._models import Page, SearchResponse
from kimisearch._providers.base import Provider
from kimisearch._settings.resolve import Service

Answer = TypeVar("Answer", SearchResponse, Page)
_Outcome = TypeVar("_Outcome", covariant=True)
Send = Callable[[Request, Callable[[Reply], Any]], Awaitable[tuple[Any, str]]]
"""Gets a request answered, and returns what the reader makes of the reply, and the request id."""


class NotCached(Exception):
    """An asker that may only use the cache would have to send a request."""


@dataclass(frozen=True)
class Asker:
    """One account's means of answering one call."""

    name: str
    """What the names of its questions in the cache start from."""
    service: Service
    account: Account
    cache: Cache
    send: Send
    local: LocalPages | None
    is_cache_only: bool

    async def once(self, question: Question[Answer], ask: Ask[Answer]) -> tuple[Answer, bool]:
        """The answer, and whether it came from the cache."""
        if not self.is_cache_only:
            return await self.cache.once(question, ask)
        if (found := await self.cache.recall(question)) is None:
            raise NotCached
        return found, True


class Operation(Protocol[_Outcome]):
    @property
    def name(self) -> str: ...

    def is_offered_by(self, provider: Provider) -> bool: ...

    async def answer(self, asker: Asker) -> _Outcome: ...
