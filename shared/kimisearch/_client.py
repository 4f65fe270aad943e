"""The client: the public face of a session, for sync and async callers, with fallback."""

import asyncio
import logging
import math
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Mapping
from typing import Any, Self, TypeVar
from urllib.parse import quote
from weakref import WeakValueDictionary

from kimisearch import _operations
from kimisearch._exceptions import (
    ConfigurationError,
    KimiSearchError,
    QuotaExceededError,
    RateLimitError,
    ServiceError,
    reworded,
)
from kimisearch._loop import arun, run
from kimisearch._models import Page, SearchResponse
from kimisearch._providers import service_of
from kimisearch._providers.base import Provider
from kimisearch._search.arguments import DEFAULT_LIMIT, Search, check_search, check_url
from kimisearch._search.filters import SearchFilters
from kimisearch._session import Call, Session
from kimisearch._settings import ApiKey, resolve
from kimisearch._transport import close_idle

T = TypeVar("T", SearchResponse, Page)
logger = logging.getLogger("kimisearch")

# With another client to ask, a service that refuses everything is not worth the whole timeout.
_PATIENCE_WITH_FALLBACK = 5.0


class KimiSearchClient:
    """Searches the web and fetches pages. One client serves any number of threads and event loops.

    An option that is left out comes from the environment, then from config.toml, then from its default.

    Args:
        api_key: The key, or a function that is asked for it on each request.
        provider: "moonshot", "kimi-code", "brave", "searxng" or your own `Provider`.
            By default, the Kimi service that the key belongs to.
        region: "global" or "cn". moonshot defaults to global, and kimi-code to cn.
        base_url: The service's address, such as https://api.moonshot.cn/v1.
        headers: Extra request headers.
        pro: On moonshot, use search_pro for `include_content=True`. Default False.
        timeout: Seconds for a call and its retries, not counting the wait for its turn. Default 90.
        max_retries: Retries after transient faults. Default 3.
        rate_limit: Calls a second. By default it is learnt from the service.
        cache_ttl: Seconds to keep answers; 0 turns the cache off. Default 120.
        fallback: A client to ask when this one is out of quota, rate limited or down.
    """

    def __init__(
        self,
        *,
        api_key: ApiKey | None = None,
        provider: str | Provider | None = None,
        region: str | None = None,
        base_url: str | None = None,
        headers: Mapping[str, str] | None = None,
        pro: bool | None = None,
        timeout: float | None = None,
        max_retries: int | None = None,
        rate_limit: float | None = None,
        cache_ttl: float | None = None,
        fallback: "KimiSearchClient | None" = None,
    ) -> None:
        if not isinstance(fallback, KimiSearchClient | None):
            raise ConfigurationError(f"fallback must be a KimiSearchClient, not {type(fallback).__name__}.")
        arguments: dict[str, Any] = {
            "api_key": api_key,
            "provider": provider,
            "region": region,
            "base_url": base_url,
            "headers": headers,
            "pro": pro,
            "timeout": timeout,
            "max_retries": max_retries,
            "rate_limit": rate_limit,
            "cache_ttl": cache_ttl,
        }
        self._settings = resolve(**arguments)
        # A key function's keys tell the service, so with no provider named it may be either.
        undecided = callable(api_key) and not self._settings.sources["provider"]
        self._if_kimi_code = resolve(**{**arguments, "provider": "kimi-code"}) if undecided else None
        self._fallback = fallback
        # What a pickle holds. Secrets are wrapped, so that no dump shows them.
        self._arguments = {**arguments, "fallback": fallback}
        if headers:
            self._arguments["headers"] = dict(self._settings.headers)
        if api_key is not None:
            self._arguments["api_key"] = self._settings.key.value
        self._loop: asyncio.AbstractEventLoop | None = None
        self._sessions: list[Session] = []

    @property
    def base_url(self) -> str:
        """The address that the settings came to."""
        return self._settings.address.base_url

    def search(
        self,
        query: str,
        limit: int = DEFAULT_LIMIT,
        include_content: bool = False,
        filters: SearchFilters | None = None,
        *,
        call_id: str | None = None,
    ) -> SearchResponse:
        """Up to `limit` results, with their pages if `include_content`. `call_id` is a tool call's id."""
        return run(self._search(check_search(query, limit, include_content, filters), call_id))

    async def asearch(
        self,
        query: str,
        limit: int = DEFAULT_LIMIT,
        include_content: bool = False,
        filters: SearchFilters | None = None,
        *,
        call_id: str | None = None,
    ) -> SearchResponse:
        """Like `search`."""
        return await arun(self._search(check_search(query, limit, include_content, filters), call_id))

    def fetch(self, url: str, *, call_id: str | None = None) -> Page:
        """One page as Markdown. The service visits it; this machine never does."""
        return run(self._answer(_operations.fetch, check_url(url), call_id))

    async def afetch(self, url: str, *, call_id: str | None = None) -> Page:
        """Like `fetch`."""
        return await arun(self._answer(_operations.fetch, check_url(url), call_id))

    def close(self) -> None:
        """Close the idle connections and empty the cache. A later call starts afresh."""
        run(self._close())

    async def aclose(self) -> None:
        """Like `close`."""
        await arun(self._close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"KimiSearchClient(provider={self._settings.provider.name!r}, base_url={self.base_url!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A key from the environment or a login is looked up on arrival.

        A secret that travels takes its address along, so that a worker's settings cannot send it elsewhere.
        """
        if self._arguments["api_key"] is None and not self._arguments["headers"]:
            return shared_client, (self._arguments,)
        provider = self._arguments["provider"] or (
            None if self._if_kimi_code else self._settings.provider.name
        )
        other = self._if_kimi_code and self._if_kimi_code.address.base_url
        return shared_client, ({**self._arguments, "provider": provider, "base_url": self.base_url}, other)

    def __deepcopy__(self, memo: object) -> Self:
        """A copy of a tool keeps to the pace of the original."""
        return self

    async def _search(self, search: Search, call_id: str | None) -> SearchResponse:
        response = await self._answer(_operations.search, search, call_id)
        return response.model_copy(update={"results": list(response.results)})

    async def _answer(
        self, operation: Callable[[Session, Any, Call], Awaitable[T]], subject: Hashable, call_id: str | None
    ) -> T:
        """The answer of this client, or else of its fallback."""
        call = Call(quote(str(call_id)[:200], safe=":", errors="replace")) if call_id else Call()
        session = await self._session(call)
        if self._fallback is None:
            return await operation(session, subject, call)
        answer: T | None = session.memo.recall(("fallback", subject))
        if isinstance(answer, SearchResponse):
            return answer.model_copy(update={"cached": True})
        if answer is not None:
            return answer
        try:
            return await operation(session, subject, call)
        except (QuotaExceededError, RateLimitError, ServiceError) as error:
            logger.warning("Asking the fallback, %r. %s", self._fallback, error)
            try:
                answer = await self._fallback._answer(operation, subject, call_id)
            except KimiSearchError as also:
                raise reworded(error, f"{error} The fallback failed too: {also}") from None
        if self._fallback._settings.cache_ttl:
            session.memo.keep(("fallback", subject), answer)
        return answer

    async def _session(self, call: Call) -> Session:
        loop = asyncio.get_running_loop()
        if self._loop is not loop:  # The first call, or the first after a fork.
            patience = min(self._settings.timeout, _PATIENCE_WITH_FALLBACK if self._fallback else math.inf)
            self._sessions = [Session(s, patience) for s in (self._settings, self._if_kimi_code) if s]
            self._loop = loop
        if self._if_kimi_code:
            key = (await self._sessions[0].key_for(call)).key
            if key and service_of(key.get_secret_value()) == "kimi-code":
                return self._sessions[1]
        return self._sessions[0]

    async def _close(self) -> None:
        if self._loop is asyncio.get_running_loop():
            for session in self._sessions:
                session.memo.clear()
                await close_idle(session.settings.address)
        if self._fallback:
            await self._fallback._close()


_shared: WeakValueDictionary[Hashable, KimiSearchClient] = WeakValueDictionary()
# These are kept alive for tools that are built anew for each request.
_last_shared: deque[KimiSearchClient] = deque(maxlen=16)
_sharing = threading.Lock()


def shared_client(arguments: Mapping[str, Any], kimi_code_url: str | None = None) -> KimiSearchClient:
    """The process's one client for these settings, so that those who use it share one pace and cache."""
    client = KimiSearchClient(**arguments)
    if kimi_code_url:
        alike = {name: value for name, value in arguments.items() if name != "fallback"}
        client._if_kimi_code = resolve(**{**alike, "provider": "kimi-code", "base_url": kimi_code_url})
    with _sharing:
        client = _shared.setdefault((client._settings, client._if_kimi_code, client._fallback), client)
        if client not in _last_shared:
            _last_shared.append(client)
    return client


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_sharing.acquire, after_in_parent=_sharing.release, after_in_child=_sharing.release
    )
