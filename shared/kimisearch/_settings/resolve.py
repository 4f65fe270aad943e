"""Working out a client's settings: from arguments, then the environment, then config.toml."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from pydantic import SecretStr

from kimisearch._exceptions import ConfigurationError
from kimisearch._http.proxy import Route, route_to
from kimisearch._providers import BUILT_IN, KIMI, issuer_of
from kimisearch._providers.base import Provider, Setup
from kimisearch._providers.kimi_code import at_endpoint
from kimisearch._settings.config import Login, config_path, read_config
from kimisearch._settings.keys import Key, find_key
from kimisearch._settings.layers import Layers, Setting, checked
from kimisearch._settings.options import SiteHeaders
from kimisearch._urls.hosts import allowed_host

ApiKey = str | SecretStr | Callable[[], str | SecretStr]

_OF_THE_FETCHER = ("html_to_markdown", "pypdfium2", "selectolax", "urllib3", "w3lib")
_REDIS_TIMEOUTS = ("socket_timeout", "socket_connect_timeout")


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
    """Where this user's processes share their pace."""
    sources: Mapping[str, str] = field(compare=False)
    """Where each setting came from, if not from its default."""
    pro: bool = False
    timeout: float = 90.0
    max_retries: int = 3
    rate_limit: float | None = None
    cache_ttl: float = 120.0
    store: Path | SecretStr | None = None
    max_paid_calls: int | None = None
    fetcher: str = "none"
    allow_hosts: tuple[str, ...] = ()
    user_agent: str | None = None
    site_headers: SiteHeaders | None = field(default=None, hash=False)

    @property
    def service(self) -> Service:
        return self.services[0]

    def service_for(self, key: SecretStr | None) -> Service:
        if key is None or len(self.services) == 1:
            return self.service
        return self.services[KIMI.index(issuer_of(key.get_secret_value()))]


DEFAULTS = {option.name: option.default for option in fields(Settings) if option.default is not MISSING}


def resolve(api_key: ApiKey | None = None, pinned: Sequence[str] = (), **arguments: Any) -> Settings:
    """`pinned` are the addresses that the services had where the client was pickled."""
    own = arguments.pop("provider") if isinstance(arguments.get("provider"), Provider) else None
    config = read_config(path := config_path())
    layers = Layers.read(arguments, config, path)
    name, named_by = layers.get("provider")
    named = BUILT_IN.get(name)
    if own:  # A user's provider takes no variable or login.
        named, named_by = Setup("", lambda: own), "the provider argument"
    key = find_key(api_key, named, config.login)
    if key.missing and layers.get("fetcher").value != "local":
        raise ConfigurationError(key.missing)
    if named and named not in KIMI and key.looks_like_kimis and not (own or arguments.get("provider")):
        raise ConfigurationError(
            f"The key from {key.source} looks like Kimi's, but {named_by} would send it to {named.name}. "
            "Pass provider= beside it."
        )
    chosen = named or key.issuer
    setups = (chosen,) if chosen else KIMI

    for_the_first = layers.for_service(setups[0], key.address_variable)
    found = {option: for_the_first.get(option, default) for option, default in DEFAULTS.items()}
    values: dict[str, Any] = {option: setting.value for option, setting in found.items()}
    if values["store"]:
        values["store"] = _store(values["store"], path.parent if values["store"] is config.store else Path())
    values["allow_hosts"] = _allow_hosts(found["allow_hosts"], *values["site_headers"] or ())
    if values["fetcher"] == "local":
        require("The local fetcher", "local", *_OF_THE_FETCHER)

    services = []
    for i, setup in enumerate(setups):
        if pinned:
            layers.arguments["base_url"] = Setting(pinned[i], "the pickled client")
        provider = setup.provider(**{option: values[option] for option in setup.options})
        if key.value is None and setup.keyless:
            provider = setup.keyless
        services.append(_service(layers, setup, provider, key))
    sources = {option: setting.source for option, setting in found.items()} | dict(services[0].sources)
    sources["provider"] = named_by or (key.source if key.issuer else "")
    pace_folder = user_cache_path("kimisearch", appauthor=False)
    return Settings(tuple(services), key, path, pace_folder, sources, **values)


def _service(layers: Layers, setup: Setup, provider: Provider, key: Key) -> Service:
    layers = layers.for_service(setup, key.address_variable)
    address, headers = layers.address(setup), layers.get("headers", {})
    if isinstance(login := key.value, Login):
        saved_for = login.base_url
        if login.storage == "kimi-cli":
            provider, saved_for = at_endpoint(login.base_url)
        if address.value and address.value != saved_for:
            raise ConfigurationError(
                f"The saved login is for {saved_for} and is sent nowhere else, but {address.source} points "
                f"at {address.value}. Remove that setting, give a key, or run `kimisearch login` again."
            )
        address = Setting(saved_for, key.source)
    route = route_to(setup.base_of(address.value) or _default_address(setup, provider))
    variant = f"{type(provider).__qualname__} {vars(provider)}"
    sources = {"base_url": address.source, "headers": headers.source}
    return Service(provider, route, tuple(headers.value.items()), variant, sources)


def _default_address(setup: Setup, provider: Provider) -> str:
    if setup.regions:
        return next(iter(setup.regions.values()))
    if provider.base_url:
        return check_base_url(provider.base_url, "the provider's base_url")
    advice = "Give it a base_url"
    if setup.address_variables:
        advice = f"Pass base_url=, or set {setup.address_variables[0]}"
    raise ConfigurationError(f"The provider {provider.name} has no address. {advice}.")


def _allow_hosts(setting: Setting, *with_a_login: str) -> tuple[str, ...]:
    try:
        return tuple(map(allowed_host, (*setting.value, *with_a_login)))
    except ConfigurationError as error:
        raise ConfigurationError(f"{error} It came from {setting.source}.") from None


def _store(place: SecretStr, relative_to: Path) -> Path | SecretStr:
    if "://" not in place.get_secret_value():
        return (relative_to / os.path.expanduser(place.get_secret_value())).absolute()
    require("A store in Redis", "redis", "redis")
    if problem := _redis_problem(place):
        raise ConfigurationError(f"The store's URL has an option that Redis cannot use. {problem}")
    return place


def _redis_problem(url: SecretStr) -> str:
    """What the library would trip on in the first call. It is not raised, as these frames hold a password."""
    import redis  # It needs an extra. Loading it now also keeps the first call from holding up the loop.

    try:
        pool = redis.ConnectionPool.from_url(url.get_secret_value())
        pool.make_connection()  # This does not connect.
    except Exception as error:  # Each option fails in its own way.
        return str(error)
    are_positive = all(pool.connection_kwargs.get(name, 1) > 0 for name in _REDIS_TIMEOUTS)
    return "" if are_positive else f"{' and '.join(_REDIS_TIMEOUTS)} must be above 0."


def require(what: str, extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise ConfigurationError(
            f'{what} needs the {extra} extra. Run `pip install "kimisearch[{extra}]"` where kimisearch is '
            f'installed, or `pip install ".[{extra}]"` in a clone.'
        )


def check_base_url(url: str, source: str) -> str:
    return str(checked({"base_url": url}, {"base_url": source})["base_url"].value)
