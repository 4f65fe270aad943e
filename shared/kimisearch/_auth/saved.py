"""Using our own saved login: its OAuth token, renewed when due, or else its API key."""

import asyncio
import logging
import math
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr

from kimisearch._auth import oauth, store
from kimisearch._auth.credential import Auth
from kimisearch._auth.store import Secrets, Tokens
from kimisearch._config import Login, read_config
from kimisearch._exceptions import AuthenticationError, ConfigurationError, ServiceError
from kimisearch._loop import in_thread
from kimisearch._options import check_key

logger = logging.getLogger("kimisearch")

_AFTER_FAILED_REFRESH = 30  # Seconds to make do with what we have before asking again.


class SavedLogin:
    """Reads the store once, and again when the login changes, a token is due or a key is rejected."""

    def __init__(self, config: Path, base_url: str) -> None:
        self._config, self._base_url = config, base_url
        self._auth = Auth(None)
        self._good_until = 0.0
        self._stamp: object = None
        self._loading: asyncio.Future[tuple[Auth, float]] | None = None
        self._unsaved: dict[SecretStr, Tokens] = {}  # By the spent refresh token that the store still has.

    async def get(self, rejected: Sequence[SecretStr]) -> Auth:
        while self._loading and not self._loading.done():
            await asyncio.shield(self._loading)
        stamp = self._config_stamp()
        if stamp != self._stamp or time.time() >= self._good_until or self._auth.key in rejected:
            # Neither a cancelled caller nor the end of the process may stop a refresh before it is saved.
            self._loading = asyncio.wrap_future(in_thread(lambda: self._load(rejected), daemon=False))
            self._loading.add_done_callback(lambda loading: self._remember(loading, stamp))
            return (await asyncio.shield(self._loading))[0]
        return self._auth

    def _remember(self, loading: asyncio.Future[tuple[Auth, float]], stamp: object) -> None:
        if not loading.exception():
            (self._auth, self._good_until), self._stamp = loading.result(), stamp

    def _config_stamp(self) -> object:
        with suppress(OSError):
            status = os.stat(self._config)
            return status.st_ino, status.st_mtime_ns
        return None

    def _load(self, rejected: Sequence[SecretStr]) -> tuple[Auth, float]:
        """The key to use, and the time until which it needs no second look."""
        _, secrets = self._read()
        failure = None
        if _due(secrets.oauth, rejected):
            try:
                secrets = self._refresh(rejected)
            except ServiceError as error:
                failure = error
        soon, tokens = time.time() + _AFTER_FAILED_REFRESH, secrets.oauth
        if (
            tokens
            and tokens.access_token not in rejected
            and not (failure and tokens.expires_at < time.time())
        ):
            return _auth(tokens), min(soon, tokens.expires_at) if failure else tokens.refresh_at
        if secrets.api_key:
            return Auth(check_key(secrets.api_key, "the saved login")), soon if tokens else math.inf
        if tokens and not failure:
            return _auth(tokens), 0  # Rejected even when new, so the caller reports the 401.
        raise failure or AuthenticationError("The saved login has expired. Log in again: `kimisearch login`.")

    def _read(self) -> tuple[Login, Secrets]:
        login = read_config(self._config).login
        if login is None:
            raise AuthenticationError("The saved login was removed. Run `kimisearch login`.")
        if login.base_url != self._base_url or login.storage == "kimi-cli":
            raise ConfigurationError("The saved login is now for another service. Restart this program.")
        secrets = store.read(self._config, login)
        if secrets.oauth and (newer := self._unsaved.get(secrets.oauth.refresh_token)):
            secrets = secrets.model_copy(update={"oauth": newer})
        return login, secrets

    def _refresh(self, rejected: Sequence[SecretStr]) -> Secrets:
        """A refresh token works once, so look again under the lock: another process may have used it."""
        with store.locked(self._config):
            login, secrets = self._read()
            if secrets.oauth is None or not _due(secrets.oauth, rejected):
                return secrets
            spent = [*self._unsaved, secrets.oauth.refresh_token]
            secrets = secrets.model_copy(update={"oauth": oauth.refresh(secrets.oauth)})
            try:
                store.write(self._config, login, secrets)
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


def _auth(tokens: Tokens) -> Auth:
    return Auth(check_key(tokens.access_token, "the saved login"), oauth.device_headers(tokens.device_id))
