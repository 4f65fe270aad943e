"""One client's side of a call: find the key and so the account, then the cache, the meter and the request."""

import asyncio
import logging
import math
import uuid
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

from cachetools import LRUCache
from pydantic import SecretStr

from kimisearch._auth.credential import Auth, Credential, FixedKey, KeyFunction
from kimisearch._client.account import Account, account_of, digest
from kimisearch._client.cache import Cache
from kimisearch._client.exchange import Exchange
from kimisearch._client.local_pages import LocalPages
from kimisearch._client.operations import Answer, Asker, NotCached, Operation
from kimisearch._client.retries import Attempts
from kimisearch._client.usage import Meter, Usage
from kimisearch._exceptions import KimiSearchError
from kimisearch._fetcher.fetcher import LocalFetcher
from kimisearch._http.connections import pool
from kimisearch._http.loop import per_process
from kimisearch._http.messages import Reply, Request
from kimisearch._models import Page
from kimisearch._settings.config import Login
from kimisearch._settings.resolve import Service, Settings
from kimisearch._stores.store import Ledger, open_store

T = TypeVar("T")

_MAX_KEYS_A_CALL = 3  # A token, the token after a refresh, and the API key beside them.
_PATIENCE_WITH_FALLBACK = 5.0  # With another client to ask, a service that refuses all is not worth more.
_LONGEST_TEST = 20.0  # Seconds. Kimi Code answers 95% of searches in 12.
_UNSAFE_REMEMBERED = 4096
_KEY_FUNCTIONS_AT_ONCE = 64  # Each takes a thread when its caller is async.


class Identity(NamedTuple):
    """Who makes a call, and where."""

    auth: Auth
    service: Service
    account: Account


@dataclass
class Call:
    """One search or fetch, through every client that it reaches."""

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    meters: tuple[Meter, ...] = ()
    """Those of the clients that fell back on the one at work."""
    is_a_test: bool = False
    """Whether it tests a service that was down. Its caller may not wait for it."""
    fetcher: LocalFetcher | None = None
    """That of a client that fell back on the one at work, for use if this one has none."""
    unsafe: Container[str] = ()
    """The pages that a service has refused, which the fetcher must not visit."""
    identities: dict["Session", Identity] = field(default_factory=dict)
    attempts: dict["Session", Attempts] = field(default_factory=dict)


@per_process
def _key_function_places() -> asyncio.Semaphore:
    return asyncio.Semaphore(_KEY_FUNCTIONS_AT_ONCE)


class Session:
    """What one process holds for one client. It lives on the background loop."""

    def __init__(
        self,
        settings: Settings,
        fetcher: LocalFetcher | None = None,
        fallback: "Session | None" = None,
        usage: Usage | None = None,
    ) -> None:
        self.settings, self._fetcher, self.fallback = settings, fetcher, fallback
        self.unsafe: LRUCache[str, None] = LRUCache(_UNSAFE_REMEMBERED)
        self.meter = Meter(settings.max_paid_calls, usage or Usage())
        self._credential = _credential(settings)
        self._patience = min(settings.timeout, _PATIENCE_WITH_FALLBACK if fallback else math.inf)
        stores = (open_store(settings.store),) if settings.store else ()
        self.cache = Cache(settings.cache_ttl, stores[0] if stores else None)
        self._ledger = Ledger((*stores, open_store(settings.pace_folder, logging.INFO)))

    def fetcher_for(self, call: Call) -> LocalFetcher | None:
        return self._fetcher or call.fetcher

    async def identify(self, call: Call, rejected: tuple[SecretStr, ...] = ()) -> Identity:
        """The call's key is asked for once, and again only after a 401."""
        if rejected or self not in call.identities:
            if isinstance(self._credential, FixedKey):
                auth = self._credential.auth
            else:
                async with _key_function_places():
                    auth = await self._attempts(call).retry(lambda: self._credential.get(rejected))
            service = self.settings.service_for(auth.key)
            call.identities[self] = Identity(auth, service, account_of(service, auth))
        return call.identities[self]

    async def answer(self, operation: Operation[Answer], call: Call) -> Answer:
        identity = await self.identify(call)
        rejected: tuple[SecretStr, ...] = ()
        while True:
            try:
                return await operation.answer(self._asker(identity, call))
            except KimiSearchError as error:
                if error.status_code != 401 or identity.auth.key is None or call.is_a_test:
                    raise
                if len(rejected := (*rejected, identity.auth.key)) == _MAX_KEYS_A_CALL:
                    raise
                if (identity := await self.identify(call, rejected)).auth.key in rejected:
                    raise

    async def recall(self, operation: Operation[Answer], call: Call) -> Answer | None:
        """The answer, if the cache has it."""
        try:
            return await operation.answer(self._asker(await self.identify(call), call, is_cache_only=True))
        except NotCached:
            return None

    async def send(self, request: Request, read: Callable[[Reply], T], call: Call) -> tuple[T, str]:
        """What `read` makes of the answer, and its request id. An empty answer is free."""
        auth, service, account = await self.identify(call)
        exchange = Exchange(self.settings, service, request, auth, call.id)
        pacer = account.pacer(
            service.provider.quota(request), self._ledger, self.settings.rate_limit, self._patience
        )
        price, is_paid = service.provider.price(request), False
        reserved: list[Meter] = []
        try:
            for meter in (*call.meters, self.meter) if price != 0 else ():
                await meter.reserve()
                reserved.append(meter)
            answer = await self._attempts(call).send(exchange, read, pacer)
            is_paid = bool(answer.markdown.strip() if isinstance(answer, Page) else answer)
            return answer, exchange.request_id
        except asyncio.CancelledError:
            is_paid = exchange.is_under_way  # The service may finish it all the same.
            raise
        finally:
            for meter in reserved:
                meter.settle(is_paid=is_paid, price=price)

    async def close(self) -> None:
        self.cache.clear()
        for service in self.settings.services:
            await pool().close_idle(service.route)
        if self.fallback:
            await self.fallback.close()

    def _asker(self, identity: Identity, call: Call, *, is_cache_only: bool = False) -> Asker:
        # Headers and a provider's own settings can change an answer, so they are part of its name.
        _, service, account = identity
        name = digest(account.name, service.variant, [(h, v.get_secret_value()) for h, v in service.headers])
        local = None
        if fetcher := self.fetcher_for(call):
            local = LocalPages(fetcher, digest(name, fetcher), self.cache, self.settings.timeout, call.unsafe)
        return Asker(name, service, account, self.cache, partial(self.send, call=call), local, is_cache_only)

    def _attempts(self, call: Call) -> Attempts:
        if self not in call.attempts:
            timeout, retries = self.settings.timeout, self.settings.max_retries
            service = call.identities[self].service if self in call.identities else self.settings.service
            if call.is_a_test:
                timeout, retries = min(timeout, _LONGEST_TEST), 0
            call.attempts[self] = Attempts(service.route.base_url, timeout, retries)
        return call.attempts[self]


def _credential(settings: Settings) -> Credential:
    key = settings.key.value
    if not isinstance(key, Login):
        return KeyFunction(key) if callable(key) else FixedKey(Auth(key))
    # Imported here so that a program with a plain key does not load them.
    from kimisearch._auth.kimi_cli import BorrowedLogin
    from kimisearch._auth.saved import SavedLogin

    return BorrowedLogin(key) if key.storage == "kimi-cli" else SavedLogin(settings.config, key.base_url)
