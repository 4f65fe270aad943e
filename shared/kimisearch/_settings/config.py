"""config.toml: the user's settings and a reference to the saved login. It holds no key."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_config_path
from pydantic import BeforeValidator, Field

from kimisearch._exceptions import ConfigurationError
from kimisearch._settings.files import parse_toml, read_text, write_text
from kimisearch._settings.options import (
    BaseUrl,
    Invalid,
    Options,
    ProviderName,
    Strict,
    Trimmed,
    lowered,
    parse,
    trim,
)

VERSION = 1
_NEVER_HEADERS = ("fetcher", "allow_hosts", "user_agent", "site_headers")  # "region" may be a gateway's.
_EMPTY_LOGIN = re.compile(
    r"""^[ \t]*(\[[\s"']*login[\s"']*\]|["']?login["'\s]*=\s*\{[\s,]*\})[ \t]*\n?""", re.M
)


class Login(Strict):
    """Where the secrets are, and the one address that they may be sent to."""

    provider: ProviderName
    base_url: BaseUrl
    storage: Annotated[Literal["keyring", "file", "kimi-cli"], BeforeValidator(lowered)]
    entry: Annotated[str, Trimmed]
    """The name of this login in the keyring, or the folder of the Kimi CLI."""


class Config(Options):
    version: Annotated[int, Field(ge=1)] = VERSION
    login: Login | None = None


def variable(name: str) -> str:
    """An environment variable. Empty and unset are the same."""
    return trim(os.environ.get(name, ""))


def config_path() -> Path:
    home = variable("KIMISEARCH_HOME") or user_config_path("kimisearch", appauthor=False)
    return Path(os.path.expanduser(home), "config.toml").absolute()


def read_config(path: Path) -> Config:
    values = parse_toml(read_text(path) or "", path)
    if (version := trim(str(values.get("version")))).isdecimal() and int(version) > VERSION:
        raise ConfigurationError(f"{path} is in format version {version}. Upgrade kimisearch to read it.")
    try:
        _refuse_options_among_headers(values.get("headers"))
        return parse(Config, {name: value for name, value in values.items() if trim(str(value))})
    except Invalid as invalid:
        name = ".".join(invalid.path)
        advice = " Keys do not go in this file: run `kimisearch login`." if "key" in name.lower() else ""
        raise ConfigurationError(f"{path}: {name} {invalid.problem}.{advice}") from None


def write_login(path: Path, login: Login | None) -> None:
    """Set or remove the `[login]` table, keeping the user's other settings and comments."""
    import tomlkit  # Only `login` and `logout` need it.

    document = tomlkit.parse(read_text(path) or "")
    document.setdefault("version", VERSION)
    if login:
        if not isinstance(document.get("login"), dict):
            document.pop("login", None)
        document.setdefault("login", {}).update(login.model_dump())
        text = tomlkit.dumps(document)
    else:
        # Removing the table itself would take along the comments that stand above the next one.
        for name in Login.model_fields:
            document["login"].pop(name)
        text = _EMPTY_LOGIN.sub("", tomlkit.dumps(document))
    write_text(path, text)


def _refuse_options_among_headers(headers: object) -> None:
    """TOML puts a line that is added at the end of the file into the last table."""
    for option in _NEVER_HEADERS:
        if isinstance(headers, dict) and option in headers:
            raise Invalid(("headers", option), "is an option and not a header. Move it above [headers]")
