"""Which proxy, if any, the environment or the system names for an address."""

from contextlib import suppress
from fnmatch import fnmatch
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from pydantic import SecretStr

from kimisearch._exceptions import ConfigurationError

DIRECT: set[str] = set()
"""The `host:port` of each running sandbox, which no proxy on another machine could reach."""


class Route(NamedTuple):
    """Where requests go, and by which way."""

    base_url: str
    proxy: SecretStr | None
    ip: str | None = None
    """The address to connect to, whatever the host's name resolves to."""


def route_to(base_url: str) -> Route:
    """The route has the proxy's address in a form that httpx takes. It may hold a password."""
    target, proxies = urlsplit(base_url), getproxies()
    kind = target.scheme if proxies.get(target.scheme) else "all"
    proxy = proxies.get(kind, "").strip()
    exemptions = (_exempts(rule.strip(), target.hostname or "") for rule in proxies.get("no", "").split(","))
    if not proxy or target.netloc in DIRECT or proxy_bypass(target.netloc) or any(exemptions):
        return Route(base_url, None)
    scheme, _, rest = proxy.rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())
    with suppress(ValueError):
        parts = urlsplit(f"//{rest}")
        if scheme in ("http", "https", "socks5", "socks5h") and parts.hostname and parts.port != 0:
            return Route(base_url, SecretStr(f"{scheme}://{rest}"))
    raise ConfigurationError(
        f"{kind.upper()}_PROXY must look like http://host:port or socks5://host:port, "
        "with any special characters in its password percent-encoded."
    )


def _exempts(rule: str, host: str) -> bool:
    """The forms of NO_PROXY that desktops write and urllib does not read: wildcards and networks."""
    try:
        return ip_address(host) in ip_network(rule, strict=False)
    except ValueError:
        return fnmatch(host, rule.lower())


def without_login(url: SecretStr) -> str:
    """The address of a proxy or a store, safe to show."""
    scheme, _, rest = url.get_secret_value().partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"
