"""Working out a client's settings: from arguments, then the environment, then config.toml."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import SecretStr

from kimisearch._exceptions import ConfigurationError
from kimisearch._http.proxy import Route, route_to
from kimisearch._providers import BUILT_IN, KIMI, service_of
from kimisearch._providers.base import Provider
from kimisearch._providers.kimi_code import KimiCode
from kimisearch._providers.moonshot import Moonshot
from kimisearch._settings.config import Config, Login, config_path, pace_folder, read_config, variable
from kimisearch._settings.options import Invalid, Options, check_key, parse

ApiKey = str | SecretStr | Callable[[], str | SecretStr]

DEFAULTS: dict[str, Any] = {
    "pro": False,
    "timeout": 90.0,
    "max_retries": 3,
    "rate_limit": None,
    "cache_ttl": 120.0,
    "store": None,
    "max_paid_calls": None,
    "fetcher": "none",
}
_OF_ONE_SERVICE = {"region", "base_url", "headers", "rate_limit"}
_OF_THE_FETCHER = ("charset_normalizer", "html_to_markdown", "pypdfium2", "selectolax", "w3lib")
_VARIABLES = {name: f"KIMISEARCH_{name.upper()}" for name in Options.model_fields if name != "headers"}


class Key(NamedTuple):
    value: SecretStr | Callable[[], object] | Login | None
    source: str
    service: str = ""
    """The service that the key implies, if any."""


_NO_KEY = Key(None, "")


@dataclass(frozen=True)
class Service:
    """A provider at an address."""

    # A user's provider need not be hashable. Equality still tells two apart.
    provider: Provider = field(hash=False)
    route: Route
    headers: tuple[tuple[str, SecretStr], ...]
    variant: str = field(repr=False)
    """The provider's class and attributes as they were at the start, which can change what it answers."""
    sources: Mapping[str, str] = field(compare=False)
    """Where the address and the headers came from."""


@dataclass(frozen=True)
class Settings:
    services: tuple[Service, ...]
    """One, or both of Kimi's when only a key function's keys will tell which it is."""
    key: Key = field(hash=False)
    config: Path
    pace_folder: Path
    pro: bool
    timeout: float
    max_retries: int
    rate_limit: float | None
    cache_ttl: float
    store: Path | SecretStr | None
    max_paid_calls: int | None
    fetcher: str
    sources: Mapping[str, str] = field(compare=False)
    """Where each setting came from, if not from its default."""

    @property
    def service(self) -> Service:
        return self.services[0]

    def service_for(self, key: SecretStr | None) -> Service:
        if key is None or len(self.services) == 1:
            return self.service
        return self.services[KIMI.index(service_of(key.get_secret_value()))]


class _Layer(NamedTuple):
    values: dict[str, Any]
    sources: dict[str, str]


def resolve(api_key: ApiKey | None = None, pinned: Sequence[str] = (), **arguments: Any) -> Settings:
    """`pinned` are the addresses that the services had where the client was pickled."""
    custom = arguments.pop("provider") if isinstance(arguments.get("provider"), Provider) else None
    config = read_config(path := config_path())
    layers = _layers(arguments, config, path)
    named, named_by = ("", "the provider argument") if custom else _first(layers, "provider")
    key = _key(api_key, named, config.login) if not custom or api_key is not None else _NO_KEY
    name = "" if custom else named or key.service or "moonshot"
    like_kimis = isinstance(key.value, SecretStr) and key.value.get_secret_value().startswith("sk-")
    if like_kimis and name not in (*KIMI, "") and not arguments.get("provider"):
        raise ConfigurationError(
            f"The key from {key.source} looks like Kimi's, but {named_by} would send it to {name}. "
            "Pass provider= beside it."
        )
    found = {option: _first(_for_service(layers, name, key), option) for option in DEFAULTS}
    values = {option: found[option][0] if found[option][1] else usual for option, usual in DEFAULTS.items()}
    if values["store"]:
        values["store"] = _store(values["store"], path.parent if values["store"] is config.store else Path())
    if values["fetcher"] == "local":
        require("The local fetcher", "local", *_OF_THE_FETCHER)
    services = []
    for i, one in enumerate(KIMI if callable(api_key) and not named_by else [name]):
        provider = custom or (Moonshot(values["pro"]) if one == "moonshot" else BUILT_IN[one].provider())
        if pinned:
            layers[0].values["base_url"], layers[0].sources["base_url"] = pinned[i], "the pickled client"
        services.append(_service(_for_service(layers, one, key), one, provider, key))
    sources = {option: source for option, (_, source) in found.items()}
    sources |= {"provider": named_by or (key.service and key.source), **services[0].sources}
    return Settings(tuple(services), key, path, pace_folder(), sources=sources, **values)


def service_named(name: str, region: str | None, base_url: str | None) -> Service:
    """Where a built-in provider would be reached with these arguments, whatever the key."""
    path, arguments = config_path(), {"provider": name, "region": region, "base_url": base_url}
    layers = _for_service(_layers(arguments, read_config(path), path), name, _NO_KEY)
    return _service(layers, name, BUILT_IN[name].provider(), _NO_KEY)


def _service(layers: list[_Layer], name: str, provider: Provider, key: Key) -> Service:
    base_url, address_source = _address(layers, name)
    if isinstance(login := key.value, Login):
        saved_for = login.base_url
        if login.storage == "kimi-cli":  # Its address is a whole endpoint.
            saved_for = saved_for.removesuffix("/search")
            provider = KimiCode(search_path=login.base_url[len(saved_for) :])
        if base_url and base_url != saved_for:
            raise ConfigurationError(
                f"The saved login is for {saved_for} and is sent nowhere else, but {address_source} "
                f"points at {base_url}. Remove that setting, give a key, or run `kimisearch login` again."
            )
        base_url, address_source = saved_for, key.source
    if name == "searxng":  # People paste the address of its results page.
        base_url = base_url.removesuffix("/search") if urlsplit(base_url).path else base_url
    route = route_to(base_url or _default_address(provider, name))
    headers, headers_source = _first(layers, "headers")
    variant = f"{type(provider).__qualname__} {vars(provider)}"
    sources = {"base_url": address_source, "headers": headers_source}
    return Service(provider, route, tuple((headers or {}).items()), variant, sources)


def _store(place: SecretStr, relative_to: Path) -> Path | SecretStr:
    if "://" not in place.get_secret_value():
        return (relative_to / os.path.expanduser(place.get_secret_value())).absolute()
    require("A store in Redis", "redis", "redis")
    import_module("redis")  # Now, since the first call would hold up the loop with it.
    return place


def require(what: str, extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise ConfigurationError(
            f'{what} needs the {extra} extra. Run `pip install "kimisearch[{extra}]"` where kimisearch is '
            f'installed, or `pip install ".[{extra}]"` in a clone.'
        )


def check_base_url(url: str, source: str) -> str:
    return str(_layer({"base_url": url}, {"base_url": source}).values["base_url"])


def _layer(values: Mapping[str, object], sources: dict[str, str]) -> _Layer:
    try:
        options = parse(Options, values)
    except Invalid as invalid:
        source = sources[invalid.path[0]]
        raise ConfigurationError(f"{source[0].upper()}{source[1:]} {invalid.problem}.") from None
    return _Layer({name: value for name, value in options if value is not None}, sources)


def _layers(arguments: Mapping[str, object], config: Config, path: Path) -> list[_Layer]:
    in_file = {name: value for name, value in config if value is not None}
    return [
        _layer(arguments, {name: f"the {name} argument" for name in arguments}),
        _layer({name: variable(holder) or None for name, holder in _VARIABLES.items()}, dict(_VARIABLES)),
        _Layer(in_file, {name: f"{name} in {path}" for name in in_file}),
    ]


def _first(layers: list[_Layer], option: str) -> tuple[Any, str]:
    given = ((layer.values[option], layer.sources[option]) for layer in layers if option in layer.values)
    return next(given, (None, ""))


def _key(api_key: ApiKey | None, named: str | None, login: Login | None) -> Key:
    if callable(api_key):
        return Key(api_key, "the api_key function")
    if api_key is not None:
        return _fixed_key(api_key, "the api_key argument")
    wanted = [named] if named else KIMI
    holders = [BUILT_IN[name].key_variable for name in wanted]
    if not any(holders):
        return _NO_KEY
    for holder in holders + ["KIMI_API_KEY"] * (wanted[0] in KIMI):
        if value := variable(holder):
            key = _fixed_key(value, holder)
            return key._replace(service="kimi-code") if holder == "KIMI_CODE_API_KEY" else key
    if login and login.provider in wanted:
        return Key(login, f"the saved login ({login.storage})", login.provider)
    if named == "brave":
        raise ConfigurationError("No Brave key was found. Pass api_key=, or set BRAVE_API_KEY.")
    raise ConfigurationError(
        f"No {named or 'Kimi'} key was found. Run `kimisearch login`, pass api_key=, or set "
        f"{', '.join(holders)} or KIMI_API_KEY. Open Platform keys come from platform.kimi.ai or, in China, "
        "platform.kimi.com. To try things without a key, use kimisearch.testing.Sandbox."
    )


def _fixed_key(value: object, source: str) -> Key:
    key = check_key(value, source)
    return Key(key, source, service_of(key.get_secret_value()))


def _for_service(layers: list[_Layer], name: str, key: Key) -> list[_Layer]:
    """The layers with the service's own address variable, less what was meant for another service.

    A Kimi gateway in config.toml must not get a Brave fallback's key, nor another address its headers.
    """
    kept = layers[:1]
    for depth, layer in enumerate(layers[1:], 1):
        meant_for = _first(layers[depth:], "provider")[0]
        fits = meant_for == name if meant_for else name in KIMI
        values = {
            option: value for option, value in layer.values.items() if fits or option not in _OF_ONE_SERVICE
        }
        kept.append(_Layer(values, layer.sources))
    holders = ["KIMI_BASE_URL"] if key.source == "KIMI_API_KEY" else []
    holders += BUILT_IN[name].address_variables if name else ()
    if (holder := next(filter(variable, holders), None)) and "base_url" not in kept[1].values:
        values, sources = kept[1]
        kept[1] = _Layer(
            values | {"base_url": check_base_url(variable(holder), holder)}, sources | {"base_url": holder}
        )
    if (gateway := kept[2].values.get("base_url")) and gateway != _address(kept, name)[0]:
        kept[2].values.pop("headers", None)
    return kept


def _address(layers: list[_Layer], name: str) -> tuple[str, str]:
    """The address from the first layer that has a base_url or a region."""
    regions = BUILT_IN[name].regions if name else {}
    for values, sources in layers:
        if "base_url" in values:
            return values["base_url"], sources["base_url"]
        if "region" in values and regions:
            return regions[values["region"]], sources["region"]
    return "", ""


def _default_address(provider: Provider, name: str) -> str:
    if name in KIMI:
        return next(iter(BUILT_IN[name].regions.values()))
    if not provider.base_url:
        advice = "Pass base_url=, or set SEARXNG_URL" if name else "Give it a base_url"
        raise ConfigurationError(f"The provider {provider.name} has no address. {advice}.")
    return check_base_url(provider.base_url, "the provider's base_url")
