"""What a session asks for the key of each request."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import SecretStr

from kimisearch._exceptions import ConfigurationError, KimiSearchError
from kimisearch._options import check_key


@dataclass(frozen=True)
class Auth:
    key: SecretStr | None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


class Credential(Protocol):
    async def get(self, rejected: Sequence[SecretStr]) -> Auth:
        """The key to use now. `rejected` are those that met a 401 in this call: it may have another."""


@dataclass(frozen=True)
class FixedKey:
    auth: Auth

    async def get(self, rejected: Sequence[SecretStr]) -> Auth:
        return self.auth


@dataclass(frozen=True)
class KeyFunction:
    ask: Callable[[], object]

    async def get(self, rejected: Sequence[SecretStr]) -> Auth:
        return await asyncio.to_thread(self._auth)

    def _auth(self) -> Auth:
        try:
            key = self.ask()
        except KimiSearchError:
            raise
        except Exception as error:  # Its message goes to the developer alone, since it may hold a secret.
            raise ConfigurationError(f"The api_key function raised {type(error).__name__}.") from error
        return Auth(check_key(key, "the api_key function"))
