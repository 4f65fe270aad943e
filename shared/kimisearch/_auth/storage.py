"""The secrets of a saved login, in the system keyring or in a private file."""

import logging
import os
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import quote

from filelock import FileLock
from pydantic import PlainSerializer, SecretStr, ValidationError

from kimisearch._exceptions import AuthenticationError, ConfigurationError
from kimisearch._http.loop import in_thread
from kimisearch._settings.config import Login, read_config, write_login
from kimisearch._settings.files import delete, delete_leftovers, read_text, write_text
from kimisearch._settings.options import Strict

T = TypeVar("T")
logger = logging.getLogger("kimisearch")

_SERVICE = "kimisearch"
_KEYRING_WAIT = 5  # A locked keyring waits for a password that nobody may be there to type.
_LOCK_WAIT = 60  # Longer than the slowest refresh by another process.
_BUS_VARIABLE = "DBUS_SESSION_BUS_ADDRESS"  # On Linux, the keyring is reached through this bus.
# Without a bus, an unlocked keyring looks like a missing one.
_NO_BUS = f" The keyring is reached through {_BUS_VARIABLE}, which is not set for this process."
_RUNTIME_ROOT = Path("/run/user")

Secret = Annotated[SecretStr, PlainSerializer(SecretStr.get_secret_value, when_used="json")]


class Tokens(Strict):
    host: str
    client_id: str
    device_id: str
    access_token: Secret
    refresh_token: Secret
    refresh_at: float
    expires_at: float


class Secrets(Strict):
    version: Literal[1] = 1
    base_url: str
    """Kept beside the secrets, so that an edit of config.toml cannot send them elsewhere."""
    api_key: Secret | None = None
    oauth: Tokens | None = None


def secrets_file(config: Path) -> Path:
    return config.with_name("credentials.json")


@contextmanager
def locked(config: Path) -> Iterator[None]:
    """Keep other threads and processes from changing the login."""
    try:
        config.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(config.with_name("login.lock"), timeout=_LOCK_WAIT):
            yield
    except OSError as error:
        raise ConfigurationError(f"The login in {config.parent} cannot be changed: {error}") from None


def read(config: Path, login: Login) -> Secrets:
    path, is_in_keyring = secrets_file(config), login.storage == "keyring"
    place = f"The keyring entry {login.entry}" if is_in_keyring else path
    text = read_keyring(_SERVICE, login.entry) if is_in_keyring else read_text(path)
    if text is None:
        raise AuthenticationError(f"{place} is missing. Run `kimisearch login`.")
    with suppress(ValidationError):  # It quotes the secret.
        secrets = Secrets.model_validate_json(text)
        if secrets.base_url == login.base_url:
            return secrets
        raise ConfigurationError(
            f"The login was saved for {secrets.base_url} and is sent nowhere else, but {config} now says "
            f"{login.base_url}. Change it back, or run `kimisearch login`."
        )
    raise ConfigurationError(
        f"{place} is damaged or from a newer kimisearch. Upgrade, or run `kimisearch logout` and log in."
    )


def write(config: Path, login: Login, secrets: Secrets) -> None:
    text = secrets.model_dump_json(exclude_none=True)
    if login.storage == "file":
        write_text(secrets_file(config), text)
        return
    _keyring(lambda keyring: keyring.set_password(_SERVICE, login.entry, text))
    if read_keyring(_SERVICE, login.entry) != text:
        raise ConfigurationError("The system keyring did not keep the secret. Use --storage file.")


def save(config: Path, provider: str, secrets: Secrets, storage: str | None) -> Login:
    """Make this the login. An API key and OAuth tokens for one address are kept side by side."""
    with locked(config):
        old = read_config(config).login
        if old and old.storage != "kimi-cli" and old.base_url == secrets.base_url:
            secrets = _merged(config, old, secrets)
        fields = {"provider": provider, "base_url": secrets.base_url, "entry": uuid.uuid4().hex}
        login = Login.model_validate({**fields, "storage": storage or "keyring"})
        _clean_up_after_a_kill(config, old)
        old_entry = old.entry if old and old.storage == "keyring" else ""
        write_text(_pending_file(config), f"{login.entry} {old_entry}")
        try:
            write(config, login, secrets)
        except ConfigurationError as error:
            if storage:
                delete(_pending_file(config))
                raise
            logger.info("Using a file instead of the keyring. %s", error)
            write(config, login := login.model_copy(update={"storage": "file"}), secrets)
        _switch(config, old, login)
        delete(_pending_file(config))
        return login


def borrow(config: Path, login: Login) -> None:
    """Make a login that we do not store the login, and delete our own."""
    with locked(config):
        _switch(config, read_config(config).login, login)


def forget(config: Path) -> Login | None:
    """Delete the login, and return what it was."""
    with locked(config):
        _clean_up_after_a_kill(config, old := read_config(config).login)
        if old and old.storage == "keyring":
            _delete_from_keyring(old.entry)  # First, so that a locked keyring leaves a logout to try again.
        if old:
            write_login(config, None)
        delete(secrets_file(config))
        return old


def read_keyring(service: str, user: str) -> str | None:
    text: str | None = _keyring(lambda keyring: keyring.get_password(service, user))
    return text


def _pending_file(config: Path) -> Path:
    """While a login is being saved, this names the keyring entries that config.toml may not."""
    return config.with_name("login.pending")


def _clean_up_after_a_kill(config: Path, login: Login | None) -> None:
    delete_leftovers(secrets_file(config))
    for entry in (read_text(_pending_file(config)) or "").split():
        if login is None or entry != login.entry:
            with suppress(ConfigurationError):  # With no keyring, the entry was never made.
                _delete_from_keyring(entry)
    delete(_pending_file(config))


def _merged(config: Path, old: Login, new: Secrets) -> Secrets:
    try:
        kept = read(config, old)
    except AuthenticationError:
        return new
    except ConfigurationError:
        if old.storage == "file":
            raise  # A damaged file is not overwritten.
        return new
    return Secrets(base_url=new.base_url, api_key=new.api_key or kept.api_key, oauth=new.oauth or kept.oauth)


def _switch(config: Path, old: Login | None, new: Login) -> None:
    write_login(config, new)
    if new.storage != "file":
        delete(secrets_file(config))
    if old and old.storage == "keyring":
        try:
            _delete_from_keyring(old.entry)
        except ConfigurationError:
            logger.warning("The earlier login is still in the keyring, as %s under %s.", old.entry, _SERVICE)


def _delete_from_keyring(entry: str) -> None:
    if read_keyring(_SERVICE, entry) is not None:
        _keyring(lambda keyring: keyring.delete_password(_SERVICE, entry))


def _keyring(use: Callable[[Any], T]) -> T:
    import keyring  # Slow to import, and only a login that is kept there needs it.

    try:
        return in_thread(lambda: use(keyring)).result(_KEYRING_WAIT)
    except TimeoutError:
        cause = f"no answer in {_KEYRING_WAIT} s"
    except Exception as error:  # Backends raise what they like, and may quote the secret.
        cause = type(error).__name__
    raise ConfigurationError(
        f"The system keyring is locked or missing ({cause}). Unlock it, give the key in a variable, "
        f"or run `kimisearch login --storage file`.{_NO_BUS if bus_is_unnamed() else ''}"
    )


def find_session_bus() -> None:
    """Name the user's bus in the environment, for a process whose parent did not pass the variable on."""
    if bus_is_unnamed():
        runtime = os.environ.get("XDG_RUNTIME_DIR") or _RUNTIME_ROOT / str(os.getuid())
        if os.path.exists(bus := os.path.join(runtime, "bus")):
            os.environ[_BUS_VARIABLE] = f"unix:path={quote(bus)}"


def bus_is_unnamed() -> bool:
    return sys.platform == "linux" and not os.environ.get(_BUS_VARIABLE)
