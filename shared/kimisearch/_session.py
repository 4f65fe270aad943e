"""Getting one request answered: its key, its turn, its retries and its deadline."""

import asyncio
import logging
import time
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import SecretStr

from kimisearch._auth.credential import Auth, Credential, FixedKey, KeyFunction
from kimisearch._config import Login
from kimisearch._exceptions import KimiSearchError, RateLimitError, ServiceError
from kimisearch._exchange import Exchange
from kimisearch._memo import Memo
from kimisearch._pacing import Pacer, Turn, back_off
from kimisearch._settings import Settings
from kimisearch._transport import StaleConnection
from kimisearch._wire import Reply, Request

T = TypeVar("T")
logger = logging.getLogger("kimisearch")

_MAX_KEYS_A_CALL = 3  # A token, the token after a refresh, and the API key beside them.
# A 429 that names no limit may be about this request alone. After a few it lets other calls pass,
# and after many it fails even though they are served.
_STEP_ASIDE_AFTER, _GIVE_UP_AFTER = 3, 30


@dataclass
class Call:
    """One search or fetch, through all its requests."""

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    auth: Auth | None = None
    """The key for the next request, if it is already at hand."""
    arrival: float = field(default_factory=time.monotonic)
    rejected: list[SecretStr] = field(default_factory=list)
    failures: list[KimiSearchError] = field(default_factory=list)
    spent: float = 0
    """The seconds of its timeout that went on finding its key, before the first attempt."""
    refusal: KimiSearchError | None = None
    refused_for: float = 0
    """The seconds that went on requests which the rate limit refused."""
    unexplained_refusals: int = 0
    met_stale_connection: bool = False


class Session:
    """What one process holds for one client. It lives on the background loop."""

    def __init__(self, settings: Settings, patience: float) -> None:
        self.settings = settings
        self.memo = Memo(settings.cache_ttl)
        self._credential = _credential(settings)
        self._pacers: defaultdict[str, Pacer] = defaultdict(lambda: Pacer(settings.rate_limit, patience))

    async def ask(self, request: Request, read: Callable[[Reply], T], call: Call) -> tuple[T, str]:
        """Send the request until it is answered. Returns what `read` makes of that, and the request id."""
        async with self._deadline(call) as deadline:
            while (answer := await self._attempt(request, read, call, deadline)) is None:
                pass
            return answer

    async def key_for(self, call: Call) -> Auth:
        """The key that the call's first request will use."""
        async with self._deadline(call):
            call.auth = await self._credential.get(())
            call.spent = time.monotonic() - call.arrival
            return call.auth

    @asynccontextmanager
    async def _deadline(self, call: Call) -> AsyncIterator[asyncio.Timeout]:
        try:
            async with asyncio.timeout(self.settings.timeout - call.spent) as deadline:
                yield deadline
        except TimeoutError:
            if call.refusal and call.refused_for >= self.settings.timeout / 2:
                raise call.refusal from None
            earlier = f" Before that: {call.failures[-1]}" if call.failures else ""
            raise ServiceError(
                f"The call to {self.settings.address.base_url} timed out after {self.settings.timeout:g} s. "
                f"Try again, or raise timeout.{earlier}"
            ) from None

    async def _attempt(
        self, request: Request, read: Callable[[Reply], T], call: Call, deadline: asyncio.Timeout
    ) -> tuple[T, str] | None:
        """The answer, or None when it is time to try again."""
        try:
            auth, call.auth = call.auth or await self._credential.get(call.rejected), None
        except ServiceError as error:
            await self._pause_or_raise(error, 0, call, deadline)
            return None

        pacer, exchange = self._pacers[request.path], Exchange(self.settings, request, auth, call.id)
        turn = await _off_the_clock(deadline, pacer, call)
        fresh, call.met_stale_connection = call.met_stale_connection, False
        try:
            return await exchange.make(read, fresh=fresh), exchange.request_id
        except StaleConnection:  # This costs no retry, and cannot happen twice in a row.
            call.met_stale_connection = True
            return None
        except KimiSearchError as error:
            failure, reply = error, exchange.reply
            if reply and isinstance(error, RateLimitError) and (limit := self.settings.provider.limit(reply)):
                pacer.refused(turn, limit, error)  # Nor does this: the call goes back to its place.
                call.refusal = error
                call.refused_for += time.monotonic() - turn.at
                call.unexplained_refusals += limit.calls is None
                if call.unexplained_refusals < _GIVE_UP_AFTER:
                    return None
                raise
        finally:
            pacer.done(turn)

        if not (reply and reply.status == 401 and await self._has_another_key(auth, call)):
            await self._pause_or_raise(failure, reply.retry_after if reply else 0, call, deadline)
        return None

    async def _has_another_key(self, rejected: Auth, call: Call) -> bool:
        if rejected.key is None or len(call.rejected) + 1 == _MAX_KEYS_A_CALL:
            return False
        call.rejected.append(rejected.key)
        try:
            call.auth = await self._credential.get(call.rejected)
        except ServiceError:  # The next attempt asks again, and counts it as a failure.
            return True
        return call.auth.key not in call.rejected

    async def _pause_or_raise(
        self, error: KimiSearchError, retry_after: float, call: Call, deadline: asyncio.Timeout
    ) -> None:
        call.failures.append(error)
        count, allowed = len(call.failures), self.settings.max_retries
        pause = retry_after + back_off(0 if retry_after else count)
        if not error.transient or count > allowed or pause >= _time_left(deadline):
            raise error
        logger.info("Retry %d of %d in %.1f s. %s", count, allowed, pause, error)
        await asyncio.sleep(pause)


def _time_left(deadline: asyncio.Timeout) -> float:
    return (deadline.when() or 0) - asyncio.get_running_loop().time()


async def _off_the_clock(deadline: asyncio.Timeout, pacer: Pacer, call: Call) -> Turn:
    """Wait for a turn with the deadline stopped."""
    left = _time_left(deadline)
    deadline.reschedule(None)
    turn = await pacer.turn(call.arrival, at_the_back=call.unexplained_refusals >= _STEP_ASIDE_AFTER)
    deadline.reschedule(asyncio.get_running_loop().time() + left)
    return turn


def _credential(settings: Settings) -> Credential:
    key = settings.key.value
    if not isinstance(key, Login):
        return KeyFunction(key) if callable(key) else FixedKey(Auth(key))
    # Imported here so that a program with a plain key does not load them.
    from kimisearch._auth.kimi_cli import BorrowedLogin
    from kimisearch._auth.saved import SavedLogin

    return BorrowedLogin(key) if key.storage == "kimi-cli" else SavedLogin(settings.config, key.base_url)
