"""The options that arguments, variables and config.toml share, and the forms that people type them in."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError

from kimisearch._exceptions import ConfigurationError
from kimisearch._providers import BUILT_IN
from kimisearch._urls.url import parse_url

M = TypeVar("M", bound=BaseModel)

_SPACES, _QUOTES = " \t\r\n\xa0\u200b\u3000\ufeff", "\"'“”‘’"
_AROUND = _SPACES + _QUOTES  # What env files and copying leave around a value.
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_REDIS_SCHEMES = ("redis", "rediss", "unix")
_HOST_AND_PORT = re.compile(r"\w:\d{2,5}(?:/\d*)?$")  # cache.internal:6379/0
_BETWEEN_ITEMS = re.compile(r"[\s,;，；、]")
_QUOTED_LIST = re.compile(r"""\[\s*["'\]]""")  # As opposed to an IPv6 address in brackets.
_FRAMING_HEADERS = ("content-length", "transfer-encoding", "connection")
_ORIGIN = re.compile(r"https?://(?!\.)[^\s/\\?#@*%,]+/*", re.IGNORECASE)
_LOGINS = 'must give each origin its headers, as in {"https://wiki.example": {"Cookie": "id=1"}}'


class SiteHeaders(dict[str, dict[str, SecretStr]]):
    """The logins for sites, by origin. A repr and a pickle have only the origins."""

    def __repr__(self) -> str:
        return ", ".join(self) or "none"

    def __reduce__(self) -> tuple[Any, ...]:
        return SiteHeaders, ({origin: {} for origin in self},)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def trim(value: str) -> str:
    return value.strip(_AROUND)


def check_key(key: object, source: str) -> SecretStr:
    """A key that can go into a header. One that cannot is refused without being shown."""
    if isinstance(key, SecretStr):
        key = key.get_secret_value()
    if not isinstance(key, str):
        raise ConfigurationError(f"The key from {source} must be text, not {type(key).__name__}.")
    if not re.fullmatch(r"[!-~]+", key := trim(key).removeprefix("Bearer ")):
        fault = "has a space, a line break or a character outside ASCII" if key else "is empty"
        raise ConfigurationError(f"The key from {source} {fault}. Copy it again.")
    return SecretStr(key)


def hidden(value: Any) -> Any:
    """Text, or the values of a mapping, in a form that no repr shows."""
    if isinstance(value, Mapping) and not isinstance(value, SiteHeaders):
        return {name: hidden(item) for name, item in value.items()}
    return SecretStr(value) if isinstance(value, str) else value


def _trimmed(value: object) -> object:
    return trim(value) if isinstance(value, str) else value


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return _trimmed(value)


def lowered(value: object) -> object:
    return trim(value).lower().replace("_", "-") if isinstance(value, str) else value


def one_of(names: Iterable[str]) -> str:
    """The names as a choice in a sentence: "a, b or c"."""
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last


def _choice(value: object, choices: Collection[str]) -> str:
    if isinstance(name := lowered(value), str) and name in choices:
        return name
    raise ValueError(f"should be {one_of(map(repr, choices))}")


def _region(value: object) -> str:
    return _choice(value, dict.fromkeys(region for setup in BUILT_IN.values() for region in setup.regions))


def _base_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = not re.search(r"[\x00-\x20\x7f?#]", url) and "@" not in parts.netloc
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"
    raise ValueError("must be an http:// or https:// address with no login or query in it")


def _headers(headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
    checked = {}
    for given, secret in headers.items():
        name, value = trim(given).lower(), secret.get_secret_value().strip(_SPACES)
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("has a name that is not a legal header name")
        if name in _FRAMING_HEADERS:
            raise ValueError(f"cannot set {name}")
        if not re.fullmatch(r"[ -~]*", value):
            raise ValueError(f"has a value for {name} that is not one line of ASCII")
        checked[name] = SecretStr(value)
    return checked


def _site_headers(given: object) -> SiteHeaders | None:
    """From a mapping or JSON. An error quotes nothing but a sound origin, since the rest may be secret."""
    if isinstance(given, SiteHeaders | None):
        return given
    if isinstance(given := hidden(given), SecretStr):
        try:
            given = hidden(json.loads(trim(given.get_secret_value())))
        except json.JSONDecodeError as error:
            raise ValueError(f"is not valid JSON at character {error.pos + 1}. It {_LOGINS}") from None
    if not isinstance(given, dict) or not all(isinstance(one, dict) and one for one in given.values()):
        raise ValueError(_LOGINS)
    logins = SiteHeaders()
    for key, headers in given.items():
        if not (_ORIGIN.fullmatch(origin := trim(str(key))) and (url := parse_url(origin))):
            raise ValueError("takes whole origins such as https://wiki.example, with no path, login or *")
        if not all(isinstance(one, SecretStr) and trim(one.get_secret_value()) for one in headers.values()):
            raise ValueError(f"has a value for {url.origin} that is empty or is not text in quotes")
        login = _headers({str(name): value for name, value in headers.items()})
        # TOML puts an option that is added at the end of the file into the last table.
        if option := next((name for name in login if name.replace("-", "_") in Options.model_fields), ""):
            raise ValueError(f"has {option} among its headers. Set that as an option, above any table")
        if logins.setdefault(url.origin, login) != login:
            raise ValueError(f"has two logins for {url.origin}")
    return logins


def _store(value: object) -> str:
    """A folder or a Redis URL, which may hold a password."""
    if isinstance(value, SecretStr):
        value = value.get_secret_value()
    if not isinstance(value, str | os.PathLike) or not (place := trim(str(os.fspath(value)))):
        raise ValueError("must be a folder or a redis:// URL")
    scheme, is_url, rest = place.partition("://")
    if not is_url:
        if _HOST_AND_PORT.search(place):
            raise ValueError("looks like a server's address. Put redis:// before it")
        return place
    with suppress(ValueError):
        if scheme.lower() in _REDIS_SCHEMES and urlsplit(place).port != 0:
            return f"{scheme.lower()}://{rest}"
    raise ValueError(
        "must be a folder or a URL such as redis://host:6379/0, with any password percent-encoded"
    )


def _items(value: object) -> object:
    """A list, which a variable gives as one text: a, b or ["a", "b"]. An item may hold several too."""
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        value = ",".join(value)
    if not isinstance(value, str):
        return value
    text = trim(value)
    if _QUOTED_LIST.match(text):
        text = text[1:].removesuffix("]")
    return [item for item in map(trim, _BETWEEN_ITEMS.split(text)) if item]


Trimmed = BeforeValidator(_trimmed)
_Number = BeforeValidator(_number)
BaseUrl = Annotated[str, Trimmed, AfterValidator(_base_url)]
Headers = Annotated[dict[str, SecretStr], AfterValidator(_headers)]
Region = Annotated[str, BeforeValidator(_region)]
ProviderName = Annotated[str, BeforeValidator(lambda value: _choice(value, BUILT_IN))]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False)


class Options(Strict):
    """One layer of settings. None means that the layer does not say."""

    provider: ProviderName | None = None
    region: Region | None = None
    base_url: BaseUrl | None = None
    headers: Headers | None = None
    pro: Annotated[bool, Trimmed] | None = None
    timeout: Annotated[float, Field(gt=0), _Number] | None = None
    max_retries: Annotated[int, Field(ge=0), _Number] | None = None
    rate_limit: Annotated[float, Field(gt=0), _Number] | None = None
    cache_ttl: Annotated[float, Field(ge=0), _Number] | None = None
    store: Annotated[SecretStr, BeforeValidator(_store)] | None = None
    max_paid_calls: Annotated[int, Field(ge=0), _Number] | None = None
    fetcher: Annotated[Literal["local", "none"], BeforeValidator(lowered)] | None = None
    allow_hosts: Annotated[tuple[str, ...], BeforeValidator(_items)] | None = None
    user_agent: Annotated[str, Trimmed] | None = None
    site_headers: Annotated[Any, AfterValidator(_site_headers)] = None


class Invalid(Exception):
    """A bad option. It holds no value, since any value may be a key in the wrong place."""

    def __init__(self, path: tuple[str, ...], problem: str) -> None:
        self.path, self.problem = path, problem


def parse(model: type[M], values: Mapping[str, object]) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
    problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
    problem = {"extra_forbidden": "is not an option", "missing": "is missing"}.get(first["type"], problem)
    path = tuple(map(str, first["loc"]))
    raise Invalid(path[:1] if path[0] == "headers" else path, problem)
