"""One call to one service: who makes it, the time that it has, its cache, and its requests."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import cached_property, partial
from secrets import token_hex
from typing import Any, TypeVar
from urllib.parse import quote

from cachetools import LRUCache
from pydantic import SecretStr

from kimisearch._auth.credential import Auth, Credential, KeyFunction
from kimisearch._client.account import account_of, digest
from kimisearch._client.cache import Ask, Cache
from kimisearch._client.exchange import Exchange
from kimisearch._client.retries import Retries
from kimisearch._client.usage import Meter, SpendingLimitError, billed
from kimisearch._exceptions import (
    InvalidRequestError,
    KimiSearchError,
    PageFailedError,
    QuotaExceededError,
    RateLimitError,
    RiskControlError,
    ServiceError,
    TimedOutError,
)
from kimisearch._fetcher.fetcher import LocalFetcher
from kimisearch._http.deadline import Deadline
from kimisearch._http.messages import Reply, Request
from kimisearch._models import Page, SearchResponse
from kimisearch._pacing.queue import Pacer
from kimisearch._providers.base import Provider
from kimisearch._settings.config import Login
from kimisearch._settings.resolve import Settings
from kimisearch._stores.protocol import Answer, Question
from kimisearch._stores.store import records_for

logger = logging.getLogger("kimisearch")

T = TypeVar("T")
Operation = Callable[["Call"], Coroutine[Any, Any, T]]
"""`search` or `fetch`, with its arguments."""

_MAX_KEYS_A_CALL = 3  # A token, the token after a refresh, and the API key beside them.
_MAX_WAIT_WITH_FALLBACK = 5.0  # With another client to ask, a service that refuses all is not worth more.
_LONGEST_PROBE = 20.0  # Seconds. Kimi Code answers 95% of searches in 12.
_UNSAFE_REMEMBERED = 4096
_LONGEST_CALL_ID = 200


class ClientState:
    """What all the calls of one client start from."""

    def __init__(
        self, settings: Settings, fetcher: LocalFetcher | None = None, fallback: "ClientState | None" = None
    ) -> None:
        self.settings, self.fetcher, self.fallback = settings, fetcher, fallback
        self.meter = Meter(settings.max_paid_calls)
        self.allow_hosts: tuple[str, ...] = (
            *settings.allow_hosts,
            *(fetcher.allow_hosts or () if fetcher else ()),
            *(fallback.allow_hosts if fallback else ()),
        )
        """Every private host that is named anywhere, so that no service of the chain is told of one."""
        self._loop: asyncio.AbstractEventLoop | None = None

    def bind_to_the_loop(self) -> None:
        """Make what lives on the background loop, at the first call and at the first after a fork."""
        if self._loop is (loop := asyncio.get_running_loop()):
            return
        self.credential = _credential_for(self.settings)
        self.cache = Cache(self.settings.cache_ttl, self.settings.store)
        self.records = records_for(self.settings.store, self.settings.pace_folder)
        self.unsafe: LRUCache[str, None] = LRUCache(_UNSAFE_REMEMBERED)
        """The pages that a service has refused, which the fetcher must not visit."""
        self._loop = loop


class Call:
    """A search or a fetch by one client. A fallback gets a `Call` of its own, with this one as its `parent`.

    `auth`, `service`, `account`, `breaker` and `name` are there once `answer` has found the key.
    """

    def __init__(
        self, client: ClientState, call_id: str | None = None, *, parent: "Call | None" = None
    ) -> None:
        client.bind_to_the_loop()
        self.client, self.settings, self.cache = client, client.settings, client.cache
        self.given_id: str | None = parent.given_id if parent else call_id
        self.deadline = Deadline(client.settings.timeout, client.settings.service.route.base_url)
        self.fetcher: LocalFetcher | None = client.fetcher or (parent.fetcher if parent else None)
        self.allow_hosts: tuple[str, ...] = parent.allow_hosts if parent else client.allow_hosts
        self.unsafe: LRUCache[str, None] = parent.unsafe if parent else client.unsafe
        self.meters: tuple[Meter, ...] = (*(parent.meters if parent else ()), client.meter)
        self.obeys_the_breaker = client.fallback is not None
        self.name = ""
        """What the names of its questions in the cache start from."""

    @cached_property
    def id(self) -> str:
        """The caller's id as a header can hold it, or else a new one."""
        return quote(str(self.given_id or token_hex(16))[:_LONGEST_CALL_ID], safe=":", errors="replace")

    @property
    def provider(self) -> Provider:
        return self.service.provider

    @property
    def can_fetch(self) -> bool:
        """Whether the service itself reads pages."""
        return self.settings.service.provider.can_fetch and not self.settings.key.missing

    async def counted(self, kind: str, work: Awaitable[T]) -> T:
        """The outcome of a caller's work. A failure or an answer goes into the usage and the log."""
        try:
            answer = await work
        except KimiSearchError as error:
            self.client.meter.count(failed=1)
            self._log(kind, f"failed with {type(error).__name__}", error.request_id)
            raise
        if isinstance(answer, (SearchResponse, Page)):
            if answer.cached:
                self.client.meter.count(cached=1)
            outcome = "cached from" if answer.cached else "answered by"
            self._log(kind, f"{outcome} {answer.provider}", answer.request_id)
        return answer

    def _log(self, kind: str, outcome: str, request_id: str) -> None:
        """The query and the URL are private, so the line has neither."""
        taken = time.monotonic() - self.deadline.started_at
        logger.debug("%s %s in %.3f s, request id %s", kind, outcome, taken, request_id or "none")

    async def answer(self, operation: Operation[T]) -> T:
        """Find the key and run `search` or `fetch`. After a 401 it starts again, if there is another key."""
        await self.identify()
        rejected: tuple[SecretStr, ...] = ()
        while True:
            try:
                return await operation(self)
            except KimiSearchError as error:
                is_a_sites_answer = isinstance(error, InvalidRequestError)
                if error.status_code != 401 or is_a_sites_answer or self.auth.key is None:
                    raise
                rejected = (*rejected, self.auth.key)
                if len(rejected) == _MAX_KEYS_A_CALL:
                    raise
                await self.identify(rejected)
                if self.auth.key in rejected:
                    raise

    async def identify(self, rejected: tuple[SecretStr, ...] = ()) -> None:
        """The key is asked for once, and again only after a 401."""
        if self.name and not rejected:
            return
        self.auth = await self._find_the_key(rejected)
        self.service = service = self.settings.service_for(self.auth.key)
        self.account = account_of(service, self.auth)
        self.breaker = self.account.breakers[self.settings.timeout, self.settings.max_retries]
        self.deadline.base_url = service.route.base_url
        # Headers and a provider's own settings can change an answer, so they are part of its name.
        headers = [(header, value.get_secret_value()) for header, value in service.headers]
        self.name = digest(self.account.name, service.variant, headers)

    async def _find_the_key(self, rejected: tuple[SecretStr, ...]) -> Auth:
        if isinstance(credential := self.client.credential, Auth):
            return credential
        if not credential.may_hang():
            return await credential.get(rejected)
        retries = Retries(self.deadline, self.settings.max_retries)
        async with self.deadline.running() as timer:
            while True:
                try:
                    return await credential.get(rejected)
                except ServiceError as error:
                    await retries.pause_or_raise(error, timer)

    def cached(self, question: Question[Answer], ask: Ask[Answer]) -> Awaitable[Answer]:
        """The answer from the cache, from an identical call in flight, or else from `ask`."""
        return self.cache.once(question, ask, self.deadline)

    async def send(self, request: Request, read: Callable[[Reply], T], *, is_a_fetch: bool = False) -> T:
        """What `read` makes of the reply. The request waits its turn, is retried, and is billed."""
        self.deadline.check()
        self.account.raise_if_suspended()
        breaker, pacer = self.breaker, self._pacer(request)
        is_the_probe = self.obeys_the_breaker and breaker.admit()
        if is_the_probe:
            self.deadline.shorten(_LONGEST_PROBE)
        retries = Retries(self.deadline, 0 if is_the_probe else self.settings.max_retries)
        try:
            async with self.deadline.running() as timer:
                while True:
                    exchange = Exchange(self.settings, self.service, request, self.auth, self.id)
                    try:
                        turn = retries.turn(pacer, exchange, timer)
                        bill = billed(self.meters, exchange, partial(self.deadline.stopped, timer))
                        async with bill, turn as ready:
                            self.account.raise_if_suspended()
                            answer = await exchange.make(read, ready, fresh=retries.needs_a_new_connection)
                        breaker.close()
                        return answer
                    except KimiSearchError as error:
                        if self.fetcher and isinstance(error, PageFailedError):
                            raise  # The fetcher gets the time that is left.
                        if isinstance(error, RateLimitError) and not exchange.was_sent:
                            raise  # It has waited in the queue for as long as it may.
                        await retries.pause_or_raise(error, timer, exchange.reply)
        except KimiSearchError as error:
            if isinstance(error, RiskControlError) and exchange.reply:
                self.account.suspend(error)
            failure = retries.cause_of(error) if isinstance(error, TimedOutError) else error
            if self.obeys_the_breaker and _shows_an_outage(failure, exchange, is_a_fetch):
                breaker.open(failure, is_the_probe=is_the_probe)
            raise failure from None
        finally:
            if is_the_probe:
                breaker.end_probe()

    def _pacer(self, request: Request) -> Pacer:
        settings = self.settings
        max_wait = min(settings.timeout, _MAX_WAIT_WITH_FALLBACK if self.client.fallback else math.inf)
        quota = self.provider.quota(request)
        return self.account.pacer(quota, self.client.records, settings.rate_limit, max_wait)


def _credential_for(settings: Settings) -> Auth | Credential:
    key = settings.key.value
    if not isinstance(key, Login):
        return KeyFunction(key) if callable(key) else Auth(key)
    # Imported here so that a program with a plain key does not load them.
    from kimisearch._auth.kimi_cli import BorrowedLogin
    from kimisearch._auth.saved_login import SavedLogin

    return BorrowedLogin(key) if key.storage == "kimi-cli" else SavedLogin(settings.config, key.base_url)


def is_an_outage(error: BaseException | None) -> bool:
    """Whether another service might do better."""
    is_our_own_limit = isinstance(error, SpendingLimitError)
    return not is_our_own_limit and isinstance(error, QuotaExceededError | RateLimitError | ServiceError)


def _shows_an_outage(error: KimiSearchError, exchange: Exchange, is_a_fetch: bool) -> bool:
    """Whether other calls would fail too. Once the service has a fetch, its trouble may be the page's."""
    if is_a_fetch and not isinstance(error, QuotaExceededError):
        return isinstance(error, ServiceError) and not exchange.was_sent
    return is_an_outage(error)
