"""The credential that a client's settings call for."""

from kimisearch._auth.credential import Auth, Credential, FixedKey, KeyFunction
from kimisearch._settings.config import Login
from kimisearch._settings.resolve import Settings


def credential_for(settings: Settings) -> Credential:
    key = settings.key.value
    if not isinstance(key, Login):
        return KeyFunction(key) if callable(key) else FixedKey(Auth(key))
    # Imported here so that a program with a plain key does not load them.
    from kimisearch._auth.kimi_cli import BorrowedLogin
    from kimisearch._auth.saved import SavedLogin

    return BorrowedLogin(key) if key.storage == "kimi-cli" else SavedLogin(settings.config, key.base_url)
