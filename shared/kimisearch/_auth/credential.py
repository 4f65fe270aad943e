"""What a call asks for the key of each request: a key, a function, or a login."""

import asyncio
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import SecretStr

from kimisearch._exceptions import ConfigurationError, KimiSearchError
from kimisearch._http.loop import caller_waits, in_callers_place, per_process
from kimisearch._settings.options import check_key

_KEY_FUNCTIONS_AT_ONCE = 64  # Each takes a thread when its caller is async.
_threads = per_process(lambda: asyncio.Semaphore(_KEY_FUNCTIONS_AT_ONCE))


@dataclass(frozen=True)
class Auth:
    key: SecretStr | None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    login: SecretStr | None = None
    """For a token, what names its login, which is one account whatever its current token."""


class Credential(Protocol):
    async def get(self, rejected: Sequence[SecretStr]) -> Auth:
        """The key to use now. `rejected` are those that met a 401 in this call: it may have another."""

    def may_hang(self) -> bool:
        """Whether `get` needs the call's deadline, as it does if it waits for a network or a keyring."""
        return True


@dataclass(frozen=True)
class KeyFunction(Credential):
    ask: Callable[[], object]

    async def get(self, rejected: Sequence[SecretStr]) -> Auth:
        if caller_waits():
            return await in_callers_place(self._auth)
        async with _threads():
            return await in_callers_place(self._auth)

    def may_hang(self) -> bool:
        """A sync caller runs the function itself, and the reader of a lazy load may be slow to get to it."""
        return not caller_waits()

    def _auth(self) -> Auth:
        try:
            key = self.ask()
        except KimiSearchError:
            raise
        except Exception as error:  # Its message and its frames may hold a secret, so neither is passed on.
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise ConfigurationError(
                f"The api_key function raised {type(error).__name__} in {place.name}, at line {place.lineno}."
            ) from None
        return Auth(check_key(key, "the api_key function"))
