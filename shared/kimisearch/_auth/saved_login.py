"""Our own saved login as a credential, whose tokens are renewed once for all processes."""

import asyncio
import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import SecretStr

from kimisearch._auth import oauth, storage
from kimisearch._auth.credential import Auth, Credential
from kimisearch._auth.storage import Secrets, Tokens
from kimisearch._exceptions import AuthenticationError, ConfigurationError, ServiceError
from kimisearch._http.loop import in_background, in_thread
from kimisearch._settings.config import Login, read_config
from kimisearch._settings.options import check_key

logger = logging.getLogger("kimisearch")

_EARLY_WAIT = 2  # Seconds that calls wait for a refresh while the old token still works.
_AFTER_FAILED_REFRESH = 30  # Seconds to make do with what we have before asking again.


class _Held(NamedTuple):
    auth: Auth
    renew_at: float
    expires_at: float


class SavedLogin(Credential):
    """Reads the store once, and again when the login changes, a token is due or a key is rejected."""

    def __init__(self, config: Path, base_url: str) -> None:
        self._config, self._base_url = config, base_url
        self._held = _Held(Auth(None), 0, 0)
        self._stamp: object = None
        self._loading: asyncio.Task[None] | None = None
        self._loading_since = 0.0
        self._unsaved: dict[SecretStr, Tokens] = {}  # By the spent refresh token that the store still has.

    async def get(self, rejected: Sequence[SecretStr]) -> Auth:
        while (stamp := self._config_stamp()) != self._stamp:
            await asyncio.shield(self._load(self._as_stored, stamp))
        while self._held.auth.key in rejected or time.time() >= self._held.renew_at:
            joined = self._loading is not None
            loading = self._load(lambda: self._renewed(rejected), stamp)
            if self._held.auth.key not in rejected and time.time() < self._held.expires_at - _EARLY_WAIT:
                await asyncio.wait([loading], timeout=self._loading_since + _EARLY_WAIT - time.monotonic())
                break
            await asyncio.shield(loading)
            if not joined:  # Otherwise that was another call's renewal, which may not serve this one.
                break
        return self._held.auth

    def _load(self, work: Callable[[], _Held], stamp: object) -> asyncio.Task[None]:
        """The load that is under way, or else a new one."""

        async def load() -> None:
            # Neither a cancelled caller nor the end of the process may stop a refresh before it is saved.
            try:
                self._held = await asyncio.wrap_future(in_thread(work, daemon=False))
                self._stamp = stamp
            finally:
                self._loading = None

        if self._loading is None:
            self._loading = in_background(load())  # Its callers may all have gone on.
            self._loading_since = time.monotonic()
        return self._loading

    def _config_stamp(self) -> object:
        try:
            status = os.stat(self._config)
        except OSError:
            return "missing"
        return status.st_ino, status.st_mtime_ns

    def _as_stored(self) -> _Held:
        secrets = self._read()[1]
        return _token(secrets.oauth) if secrets.oauth else _api_key(secrets, math.inf)

    def _renewed(self, rejected: Sequence[SecretStr]) -> _Held:
        secrets, failure = self._read()[1], None
        if _due(secrets.oauth, rejected):
            try:
                secrets = self._refresh(rejected)
            except (ServiceError, ConfigurationError) as error:  # The latter when the home is read-only.
                failure = error
        if (tokens := secrets.oauth) is None:
            return _api_key(secrets, math.inf)
        soon = time.time() + _AFTER_FAILED_REFRESH
        unusable = tokens.access_token in rejected or (failure and tokens.expires_at < time.time())
        if unusable and secrets.api_key:
            return _api_key(secrets, soon)
        if unusable and failure:
            raise failure
        return _token(tokens)._replace(renew_at=min(soon, tokens.expires_at)) if failure else _token(tokens)

    def _read(self) -> tuple[Login, Secrets]:
        login = read_config(self._config).login
        if login is None:
            raise AuthenticationError("The saved login was removed. Run `kimisearch login`.")
        if login.base_url != self._base_url or login.storage == "kimi-cli":
            raise ConfigurationError("The saved login is now for another service. Restart this program.")
        secrets = storage.read(self._config, login)
        if secrets.oauth and (newer := self._unsaved.get(secrets.oauth.refresh_token)):
            secrets = secrets.model_copy(update={"oauth": newer})
        return login, secrets

    def _refresh(self, rejected: Sequence[SecretStr]) -> Secrets:
        """A refresh token works once, so look again under the lock: another process may have used it."""
        with storage.locked(self._config):
            login, secrets = self._read()
            if secrets.oauth is None or not _due(secrets.oauth, rejected):
                return secrets
            spent = [*self._unsaved, secrets.oauth.refresh_token]
            secrets = secrets.model_copy(update={"oauth": oauth.refresh(secrets.oauth)})
            try:
                storage.write(self._config, login, secrets)
                self._unsaved = {}
            except (ConfigurationError, OSError) as error:
                logger.warning(
                    "The renewed login could not be saved, and will end with this process. %s", error
                )
                self._unsaved = dict.fromkeys(spent, secrets.oauth) if secrets.oauth else {}
            return secrets


def _due(tokens: Tokens | None, rejected: Sequence[SecretStr]) -> bool:
    """Whether to refresh: when half the lifetime is gone, and once a call after a 401."""
    return tokens is not None and (
        time.time() >= tokens.refresh_at or list(rejected) == [tokens.access_token]
    )


def _token(tokens: Tokens) -> _Held:
    key = check_key(tokens.access_token, "the saved login")
    auth = Auth(key, oauth.device_headers(tokens.device_id), login=SecretStr(tokens.device_id))
    return _Held(auth, tokens.refresh_at, tokens.expires_at)


def _api_key(secrets: Secrets, until: float) -> _Held:
    if secrets.api_key is None:
        raise AuthenticationError("The saved login has expired. Log in again: `kimisearch login`.")
    return _Held(Auth(check_key(secrets.api_key, "the saved login")), until, math.inf)
