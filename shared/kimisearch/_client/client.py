"""The client, for sync and async callers."""

import os
import threading
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, Self
from weakref import WeakValueDictionary

from kimisearch._client.call import Call, ClientState
from kimisearch._client.fallback import answer_or_fall_back
from kimisearch._client.fetch import read
from kimisearch._client.search import search
from kimisearch._client.usage import Usage, lasting_meter
from kimisearch._exceptions import ConfigurationError, reworded
from kimisearch._fetcher.fetcher import LocalFetcher, with_settings
from kimisearch._http.connections import pool
from kimisearch._http.loop import arun, run
from kimisearch._models import Page, SearchResponse, SiteMap
from kimisearch._providers.base import Provider
from kimisearch._search.arguments import DEFAULT_LIMIT, DEFAULT_PAGES, check_search
from kimisearch._search.filters import SearchFilters
from kimisearch._search.operators import narrow
from kimisearch._settings.options import hidden
from kimisearch._settings.resolve import ApiKey, resolve
from kimisearch._urls.url import without_login


class KimiSearchClient:
    """Searches the web and fetches pages. One client serves any number of threads and event loops.

    An option that is left out comes from the environment, then from config.toml, then from its default.

    Args:
        api_key: The key, or a function that is asked for it once a call.
        provider: "moonshot", "kimi-code", "brave", "searxng", "tavily" or your own `Provider`.
            By default, the Kimi service that the key belongs to.
        region: "global" or "cn". moonshot defaults to global, and kimi-code to cn.
        base_url: The service's address, such as https://api.moonshot.cn/v1.
        headers: Extra request headers.
        pro: On moonshot, use search_pro for `include_content=True`. Default False.
        timeout: Seconds for a call and its retries, not counting the wait for its turn. Default 90.
        max_retries: Retries after transient faults. Default 3.
        rate_limit: Calls a second. By default it is learnt from the service.
        cache_ttl: Seconds to keep answers; 0 turns the cache off. Default 120.
        store: A folder or a redis:// URL, through which processes share the cache and the pace.
        max_paid_calls: Beyond this many, calls raise `QuotaExceededError` before any request.
        fetcher: "local" or a `LocalFetcher`, to read pages from this machine where the service cannot.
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
        store: str | os.PathLike[str] | None = None,
        max_paid_calls: int | None = None,
        fetcher: str | LocalFetcher | None = None,
        fallback: "KimiSearchClient | None" = None,
    ) -> None:
        # Error reporters show the locals of each frame, so the secrets are wrapped before anything can fail.
        api_key, headers, store = hidden(api_key), hidden(headers), hidden(store)
        arguments = dict(locals())
        del arguments["self"]
        self._configure(**arguments)

    def _configure(self, pinned: Sequence[str] = (), **arguments: Any) -> None:
        self._arguments = dict(arguments)  # What a pickle holds.
        self._fallback: KimiSearchClient | None = arguments.pop("fallback", None)
        if not isinstance(self._fallback, KimiSearchClient | None):
            raise ConfigurationError(
                f"fallback must be a KimiSearchClient, not {type(self._fallback).__name__}."
            )
        given = arguments.get("fetcher")
        if isinstance(given, LocalFetcher):
            arguments["fetcher"] = "local"
        try:
            self._settings = settings = resolve(pinned=pinned, **arguments)
            fetcher = None
            if settings.fetcher == "local":
                fetcher = given if isinstance(given, LocalFetcher) else LocalFetcher()
                fetcher = with_settings(fetcher, settings)
            spare = self._fallback._state if self._fallback else None
            self._state: ClientState = ClientState(settings, fetcher, spare)
            return
        except ConfigurationError as error:
            failure = reworded(error, str(error))  # Without the frames that looked at the secrets.
        raise failure

    @property
    def base_url(self) -> str:
        """The address that the settings came to."""
        return self._settings.service.route.base_url

    @property
    def can_fetch(self) -> bool:
        """Whether the service, the local fetcher or a fallback can read pages."""
        by_a_fallback = self._fallback is not None and self._fallback.can_fetch
        return self._settings.service.provider.can_fetch or self.can_crawl or by_a_fallback

    @property
    def can_search(self) -> bool:
        """False for a client that has the local fetcher and no key."""
        return not self._settings.key.missing

    @property
    def can_crawl(self) -> bool:
        """Whether the local fetcher is on, which `map` and `crawl` need."""
        return self._state.fetcher is not None

    @property
    def usage(self) -> Usage:
        """The calls so far, and what they have cost."""
        return self._state.meter.usage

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
        return run(self._search(query, limit, include_content, filters, call_id))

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
        return await arun(self._search(query, limit, include_content, filters, call_id))

    def fetch(self, url: str, *, call_id: str | None = None) -> Page:
        """One page as Markdown. This machine visits it only if `fetcher` is set."""
        url = without_login(url)
        return run(self._fetch(url, call_id))[0]

    async def afetch(self, url: str, *, call_id: str | None = None) -> Page:
        """Like `fetch`."""
        url = without_login(url)
        return (await arun(self._fetch(url, call_id)))[0]

    def map(self, url: str) -> SiteMap:
        """The pages of the site that starts at `url`, found in at most 20 requests. It needs `fetcher`."""
        url = without_login(url)
        return run(self._map(url))

    async def amap(self, url: str) -> SiteMap:
        """Like `map`."""
        url = without_login(url)
        return await arun(self._map(url))

    def crawl(self, url: str, query: str, limit: int = DEFAULT_PAGES) -> SearchResponse:
        """Up to `limit` pages of the site at `url`, best for `query` first. It needs `fetcher`."""
        url = without_login(url)
        return run(self._crawl(url, query, limit))

    async def acrawl(self, url: str, query: str, limit: int = DEFAULT_PAGES) -> SearchResponse:
        """Like `crawl`."""
        url = without_login(url)
        return await arun(self._crawl(url, query, limit))

    def close(self) -> None:
        """Close the idle connections, and forget the answers in memory that this client asked for.

        A later call starts afresh."""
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
        if not hasattr(self, "_settings"):  # An error reporter is looking at a constructor that failed.
            return "KimiSearchClient()"
        provider = self._settings.service.provider.name
        return f"KimiSearchClient(provider={provider!r}, base_url={self.base_url!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A key from the environment or a login is looked up on arrival.

        A secret that travels takes its address along, so that a worker's settings cannot send it elsewhere.
        """
        if self._arguments.get("api_key") is None and not self._arguments.get("headers"):
            return shared_client, (self._arguments,)
        services = self._settings.services
        only_provider = services[0].provider.name if len(services) == 1 else None
        arguments = {**self._arguments, "provider": self._arguments.get("provider") or only_provider}
        return shared_client, (arguments, [service.route.base_url for service in services])

    def __deepcopy__(self, memo: object) -> Self:
        """A copy of a tool counts towards the usage of the original."""
        return self

    async def _search(
        self,
        query: str,
        limit: int,
        include_content: bool,
        filters: SearchFilters | None,
        call_id: str | None,
    ) -> SearchResponse:
        """This and `_fetch` run on the background loop, for the methods above and for `tools`."""
        wanted = narrow(check_search(query, limit, include_content, filters))
        call, operation = Call(self._state, call_id), partial(search, wanted=wanted)
        subject = wanted.query, wanted.filters
        return await call.counted("search", answer_or_fall_back(call, operation, subject))

    async def _fetch(
        self, url: str, call_id: str | None, part: tuple[int, int | None] | None = None, patient: bool = False
    ) -> tuple[Page, bool]:
        return await read(Call(self._state, call_id), url, part, patient=patient)

    async def _map(self, url: str, filters: SearchFilters | None = None) -> SiteMap:
        fetcher = self._crawling_fetcher()
        from kimisearch._client.sites import map_at  # It needs the extra.

        return await map_at(Call(self._state), fetcher, url, filters)

    async def _crawl(
        self, url: str, query: str, limit: int, filters: SearchFilters | None = None
    ) -> SearchResponse:
        fetcher = self._crawling_fetcher()
        from kimisearch._client.sites import ask_at  # It needs the extra.

        return await ask_at(Call(self._state), fetcher, url, query, limit, filters)

    def _crawling_fetcher(self) -> LocalFetcher:
        if self._state.fetcher is None:
            raise ConfigurationError('Sites are read from this machine, so the client needs fetcher="local".')
        return self._state.fetcher

    async def _close(self) -> None:
        Call(self._state).cache.clear()
        for service in self._settings.services:
            await pool().close_idle(service.route)
        if self._fallback:
            await self._fallback._close()


_shared: WeakValueDictionary[Hashable, KimiSearchClient] = WeakValueDictionary()
_sharing = threading.Lock()


def shared_client(arguments: Mapping[str, Any], pinned: Sequence[str] = ()) -> KimiSearchClient:
    """The client with these settings that is in use already, if any, so that its users share one `usage`."""
    client = KimiSearchClient.__new__(KimiSearchClient)
    client._configure(pinned, **arguments)
    with _sharing:
        if client._settings.max_paid_calls is not None:
            client._state.meter = lasting_meter(client._settings)
        return _shared.setdefault((client._settings, client._state.fetcher, client._fallback), client)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_sharing.acquire, after_in_parent=_sharing.release, after_in_child=_sharing.release
    )
