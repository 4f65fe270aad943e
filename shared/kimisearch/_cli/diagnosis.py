"""`kimisearch doctor`: the settings with their sources, and whether they work."""

from dataclasses import replace

import click
from pydantic import SecretStr

from kimisearch._client.call import Call, ClientState
from kimisearch._client.client import KimiSearchClient
from kimisearch._exceptions import ConfigurationError
from kimisearch._fetcher.fetcher import LocalFetcher, with_settings
from kimisearch._http.loop import run
from kimisearch._http.proxy import without_login
from kimisearch._providers import BUILT_IN
from kimisearch._providers.base import KeyCheck
from kimisearch._settings.config import config_path
from kimisearch._settings.resolve import DEFAULTS, Settings, resolve
from kimisearch._text import clean
from kimisearch._version import __version__

_KEY_CHECK_TIMEOUT = 15.0  # Someone is watching, and the check is a small request.


def diagnose(with_search: bool) -> None:
    _row("version", __version__)
    _row("config", path := config_path(), "" if path.exists() else "no such file")
    settings = resolve()
    service, sources, proxy = settings.service, settings.sources, settings.service.route.proxy
    setup = BUILT_IN[service.provider.name]
    _row("provider", service.provider.name, _origin(sources["provider"]))
    _row("address", service.route.base_url, _origin(sources["base_url"]))
    if settings.key.missing:
        _row("key", "none, so pages can be read and the web cannot be searched")
    elif settings.key.source:
        _row("key", f"from {settings.key.source}")
    elif setup.keyless:
        _row("key", f"none, so the keyless mode is used, at a low rate. {setup.key_advice}")
    else:
        _row("key", "none needed")
    proxy_origin = "from the environment or the system" if proxy else ""
    _row("proxy", without_login(proxy) if proxy else "none", proxy_origin)
    _row("headers", ", ".join(dict(service.headers)) or "none", _origin(sources["headers"]))
    fetcher = with_settings(LocalFetcher(), settings)  # It checks its options, and spells them its own way.
    for option in DEFAULTS:
        value = getattr(fetcher if hasattr(fetcher, option) else settings, option)
        if isinstance(value, tuple):
            value = ", ".join(value) or None
        if value is None:
            value = "learnt from the service" if option == "rate_limit" else "none"
        shown = without_login(value) if isinstance(value, SecretStr) else value
        _row(option, shown, _origin(sources[option]))
    if settings.key.missing and with_search:
        raise ConfigurationError(settings.key.missing)
    if settings.key.source and setup.key_check:
        _row("key check", try_key(settings, setup.key_check))
    elif settings.key.source:
        run(_call(settings))
        _row("key check", "The key is at hand. This service has no free check: use --search.")
    if with_search:
        found = KimiSearchClient(cache_ttl=0, fetcher="none").search("Python programming language", 3)
        _row("search", f"It found {len(found.results)} results (request id {found.request_id or 'none'}).")


def try_key(settings: Settings, check: KeyCheck) -> str:
    impatient = replace(settings, timeout=min(settings.timeout, _KEY_CHECK_TIMEOUT))
    return run(run(_call(impatient)).send(check.request, check.read))


async def _call(settings: Settings) -> Call:
    """A call that has found its key."""
    call = Call(ClientState(settings))
    await call.identify()
    return call


def _origin(source: str) -> str:
    return f"from {source}" if source else "default"


def _row(name: str, value: object, remark: str = "") -> None:
    line = f"{name:<16}{value}"
    click.echo(clean(f"{line}  ({remark})" if remark else line))
