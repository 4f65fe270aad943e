"""What a session asks for the key of each request."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import SecretStr

from kimisearch._exceptions import ConfigurationError, KimiSearchError
from kimisearch._http.loop import in_callers_place
from kimisearch._settings.options import check_key


@dataclass(frozen=True)
class Auth:
    key: SecretStr | None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    login: SecretStr | None = None
    """For a token, what names its login, which is one account whatever its current token."""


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
        return await in_callers_place(self._auth)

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
