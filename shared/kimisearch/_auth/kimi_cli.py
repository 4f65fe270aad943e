"""Borrowing the login of a Kimi CLI. Its files are only ever read: a refresh would log the CLI out."""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, SecretStr

from kimisearch._auth.credential import Auth, Credential
from kimisearch._auth.storage import read_keyring
from kimisearch._exceptions import AuthenticationError, ConfigurationError, KimiSearchError
from kimisearch._settings.config import Login, variable
from kimisearch._settings.files import parse_toml, read_text
from kimisearch._settings.options import BaseUrl, Headers, Invalid, check_key, parse
from kimisearch._settings.resolve import check_base_url

_HOMES = {"KIMI_CODE_HOME": "~/.kimi-code", "KIMI_SHARE_DIR": "~/.kimi"}
_ADDRESS_VARIABLE, _KEY_VARIABLE = "KIMI_WEB_SEARCH_BASE_URL", "KIMI_WEB_SEARCH_API_KEY"
_MANAGED = "managed:kimi-code"
_IDENTITY = ("x-msh-platform", "x-msh-version", "x-msh-device-", "x-msh-os-")
_EXPIRED = "has expired. Send it a prompt to renew it for 15 minutes."
_API_KEY_LASTS = "An API key does not expire: see `kimisearch login`."


class _TokenPlace(BaseModel):
    storage: str = "file"
    key: str


class _Service(BaseModel):
    base_url: BaseUrl
    api_key: SecretStr = SecretStr("")
    custom_headers: Headers = {}
    oauth: _TokenPlace | None = None


class _Provider(_Service):
    """A provider of models that has its own search endpoint."""

    base_url: BaseUrl = Field(alias="search_url")
    api_key_env: str = ""
    env: dict[str, SecretStr] = {}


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
            state = _EXPIRED if token.access_token else "is logged out. Run `kimi login`."
            raise AuthenticationError(f"The Kimi CLI's login in {home} {state} {_API_KEY_LASTS}")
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
    path = home / "config.toml"
    try:
        return _configured_service(parse_toml(read_text(path) or "", path), path, key)
    except Invalid as invalid:
        raise ConfigurationError(f"{path}: {'.'.join(invalid.path)} {invalid.problem}.") from None


def _configured_service(config: dict[str, Any], path: Path, key: SecretStr) -> _Service:
    """In the CLI's order: a section that needs no login, the default model's `search_url`, then the login."""
    section = _table(config, "services", "moonshot_search")
    model = _table(config, "models", config.get("default_model"))
    provider_name = model.get("provider_id") or model.get("provider") or config.get("default_provider")
    provider, managed = _table(config, "providers", provider_name), _table(config, "providers", _MANAGED)
    has_a_section = bool(section.get("base_url"))
    section_is_first = has_a_section and (bool(key) or "oauth" not in section)
    if provider.get("search_url") and not section_is_first:
        return _providers_service(provider, model)
    if has_a_section:
        service = parse(_Service, section)
    elif managed.get("search_url"):
        return _providers_service(managed, {})
    elif managed:
        service = parse(_Service, managed)
        service.base_url += "/search"
    else:
        raise AuthenticationError(f"{path} has no Kimi Code login. Run `kimi login`. {_API_KEY_LASTS}")
    return service.model_copy(update={"api_key": key, "oauth": None}) if key else service


def _providers_service(table: dict[str, Any], model: dict[str, Any]) -> _Service:
    """A `search_url` gets the secret of its own model or provider, and no other."""
    if model.get("api_key") or model.get("oauth"):
        secrets = {"api_key": model.get("api_key", ""), "oauth": model.get("oauth")}
        table = table | secrets | {"api_key_env": "", "env": {}}
    provider = parse(_Provider, table)
    key = provider.api_key or provider.env.get("KIMI_API_KEY", SecretStr(""))
    if provider.api_key_env and not (key := SecretStr(variable(provider.api_key_env))):
        raise ConfigurationError("The variable that the Kimi CLI's api_key_env names is not set. Set it.")
    return provider.model_copy(update={"api_key": key})


def _table(config: dict[str, Any], group: str, name: object) -> dict[str, Any]:
    tables = config.get(group)
    table = tables.get(str(name)) if isinstance(tables, dict) else None
    return table if isinstance(table, dict) else {}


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
