"""Borrowing the login of a Kimi CLI. Its files are only ever read: a refresh would log the CLI out."""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, SecretStr

from kimisearch._auth.credential import Auth, Credential
from kimisearch._auth.storage import read_keyring
from kimisearch._exceptions import AuthenticationError, ConfigurationError, KimiSearchError
from kimisearch._settings.config import Login, variable
from kimisearch._settings.files import parse_toml, read_text
from kimisearch._settings.options import BaseUrl, Headers, Invalid, check_key, parse
from kimisearch._settings.resolve import check_base_url

_HOMES = {"KIMI_CODE_HOME": "~/.kimi-code", "KIMI_SHARE_DIR": "~/.kimi"}
_ADDRESS_VARIABLE, _KEY_VARIABLE = "KIMI_WEB_SEARCH_BASE_URL", "KIMI_WEB_SEARCH_API_KEY"
_IDENTITY = ("x-msh-platform", "x-msh-version", "x-msh-device-", "x-msh-os-")
_API_KEY_LASTS = "An API key does not expire: see `kimisearch login`."


class _TokenPlace(BaseModel):
    storage: str = "file"
    key: str


class _Service(BaseModel):
    base_url: BaseUrl
    api_key: SecretStr = SecretStr("")
    custom_headers: Headers = {}
    oauth: _TokenPlace | None = None


class _Token(BaseModel):
    access_token: SecretStr = SecretStr("")
    expires_at: float = 0


@dataclass(frozen=True)
class BorrowedLogin(Credential):
    login: Login

    async def get(self, rejected: Sequence[SecretStr]) -> Auth:
        return await asyncio.to_thread(self.read, rejected)

    def read(self, rejected: Sequence[SecretStr] = ()) -> Auth:
        home = Path(self.login.entry)
        service = _service(home)
        if service.base_url != self.login.base_url:
            raise ConfigurationError(
                f"The Kimi CLI now searches at {service.base_url}, not {self.login.base_url}. "
                "To follow it, run `kimisearch login --from-cli`."
            )
        token = _token(home, service)
        expired = 0 < token.expires_at <= time.time()
        keys = [key for key in (None if expired else token.access_token, service.api_key) if key]
        if not keys:
            state = "has expired" if token.access_token else "is logged out"
            remedy = (
                "Send it a prompt to renew it for 15 minutes" if token.access_token else "Run `kimi login`"
            )
            raise AuthenticationError(f"The Kimi CLI's login in {home} {state}. {remedy}. {_API_KEY_LASTS}")
        checked = [check_key(key, f"the Kimi CLI in {home}") for key in keys]
        headers = {
            name: value.get_secret_value()
            for name, value in service.custom_headers.items()
            if not name.startswith(_IDENTITY)  # We never pass for another client.
        }
        key = next((key for key in checked if key not in rejected), checked[0])
        is_token = token.access_token and not expired and key is checked[0]
        return Auth(key, headers, SecretStr(f"the Kimi CLI in {home}") if is_token else None)


def find_login() -> Login:
    """The login of the first Kimi CLI that has a usable one, the current CLI before the archived one."""
    homes = [Path(os.path.expanduser(variable(name) or usual)).absolute() for name, usual in _HOMES.items()]
    problems: list[KimiSearchError] = []
    for home in homes:
        if (home / "config.toml").exists() or variable(_ADDRESS_VARIABLE):
            try:
                address = _service(home).base_url
                login = Login(provider="kimi-code", base_url=address, storage="kimi-cli", entry=str(home))
                BorrowedLogin(login).read()
                return login
            except KimiSearchError as problem:
                problems.append(problem)
    if problems:
        raise problems[0]
    raise ConfigurationError(f"No Kimi CLI login is in {homes[0]} or {homes[1]}. Run `kimi login` first.")


def _service(home: Path) -> _Service:
    """The CLI's search settings, with the whole endpoint as `base_url`.

    As in the CLI, an address from the environment gets none of the secrets in its files.
    """
    key = SecretStr(variable(_KEY_VARIABLE))
    if address := variable(_ADDRESS_VARIABLE):
        if not key:
            raise ConfigurationError(
                f"{_ADDRESS_VARIABLE} is set without {_KEY_VARIABLE}, and the Kimi CLI's own login is never "
                "sent to such an address. Set both, or neither."
            )
        return _Service(base_url=check_base_url(address, _ADDRESS_VARIABLE), api_key=key)
    service = _configured_service(home)
    return service.model_copy(update={"api_key": key, "oauth": None}) if key else service


def _configured_service(home: Path) -> _Service:
    path = home / "config.toml"
    try:
        match parse_toml(read_text(path) or "", path):
            case {"services": {"moonshot_search": dict(table)}} if table.get("base_url"):
                return parse(_Service, table)
            case {"providers": {"managed:kimi-code": dict(table)}}:
                service = parse(_Service, table)
                return service.model_copy(update={"base_url": f"{service.base_url}/search"})
    except Invalid as invalid:
        raise ConfigurationError(f"{path}: {'.'.join(invalid.path)} {invalid.problem}.") from None
    raise AuthenticationError(f"{path} has no Kimi Code login. Run `kimi login`. {_API_KEY_LASTS}")


def _token(home: Path, service: _Service) -> _Token:
    if service.oauth is None:
        return _Token()
    path = home / "credentials" / f"{Path(service.oauth.key).name}.json"
    text = read_text(path)
    if text is None and service.oauth.storage == "keyring":
        text = read_keyring("kimi-code", service.oauth.key)
    with suppress(ValueError):
        return _Token.model_validate_json(text or "{}")
    raise ConfigurationError(f"The Kimi CLI's token ({path}) is damaged. Run `kimi login`.")
