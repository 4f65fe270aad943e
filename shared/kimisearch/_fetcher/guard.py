"""Which addresses a URL that a model chose may lead to."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx
from cachetools import TTLCache

from kimisearch._exceptions import ConfigurationError, InvalidRequestError
from kimisearch._http.loop import in_background, per_process

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some versions of Python call these global.
_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # Azure's service for its virtual machines
    ip_network("192.0.0.0/24"),  # protocol assignments, and Oracle Cloud's metadata
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("2002::/16"),  # 6to4, which can wrap any IPv4 address
    ip_network("3fff::/20"),  # documentation
]
_FAKE_IPS = ip_network("198.18.0.0/15")  # Set aside for benchmarks, and used by proxies for every name.
_SUBNET = {4: 32, 6: 64}  # By version, the prefix to suggest for another address of such a proxy.
_LOOKUPS_KEPT, _LOOKUP_TTL = 1024, 10
DEFAULT_PORTS = {"http": 80, "https": 443}


def is_public(address: str) -> bool:
    """Whether an IP address is that of one host on the internet."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _NOT_PUBLIC)


def allowed_host(given: object) -> str:
    """An entry of `allow_hosts` as `host`, `host:port` or a network, from any form that people type."""
    if isinstance(given, str):
        text = given.strip().rstrip("/")
        if "/" in text and "://" not in text:
            with suppress(ValueError):
                return str(ip_network(text, strict=False))
        with suppress(ValueError):
            text = f"[{IPv6Address(text)}]"
        with suppress(httpx.InvalidURL, ValueError):
            url = httpx.URL("host://" + text.split("://", 1)[-1])
            is_plain = url.raw_path == b"/" and not url.userinfo and not set(url.raw_host) & set(b"*%,")
            if url.host and not url.host.startswith(".") and is_plain:
                return _name(url) if url.port is None else f"{_name(url)}:{url.port}"
    raise ConfigurationError(
        "allow_hosts takes whole host names and networks, such as wiki.internal, localhost:8080 or "
        f"10.1.0.0/16, not {given!r:.80}."
    )


async def checked_addresses(url: httpx.URL, allow_hosts: Sequence[str]) -> list[str]:
    """The addresses to connect to, IPv4 first. The name must not be looked up again after this."""
    port = url.port or DEFAULT_PORTS[url.scheme]
    if (lookup := _lookups().get((url.raw_host, port))) is None:
        lookup = _lookups()[url.raw_host, port] = in_background(_look_up(url.raw_host, port))
    try:
        addresses = lookup.result() if lookup.done() else await asyncio.shield(lookup)
    except OSError:
        _lookups().pop((url.raw_host, port), None)
        raise InvalidRequestError(f"The host {_name(url):.200} was not found. Check the URL.") from None
    if not names_host(allow_hosts, url):
        check_addresses(_name(url), addresses, allow_hosts)
    return addresses


@per_process
def _lookups() -> TTLCache[tuple[bytes, int], asyncio.Task[list[str]]]:
    """The requests of a crawl share a lookup. Its addresses are checked anew for each of them."""
    return TTLCache(_LOOKUPS_KEPT, _LOOKUP_TTL)


async def _look_up(host: bytes, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return sorted(dict.fromkeys(str(entry[4][0]) for entry in found), key=lambda one: ":" in one)


def host_key(url: httpx.URL) -> str:
    """One name for a host however it is spelt. A server on another port than the usual two has its own."""
    return _name(url) if url.port in (None, *DEFAULT_PORTS.values()) else f"{_name(url)}:{url.port}"


def names_host(allow_hosts: Sequence[str], url: httpx.URL) -> bool:
    port = url.port or DEFAULT_PORTS[url.scheme]
    return _name(url) in allow_hosts or f"{_name(url)}:{port}" in allow_hosts


def check_addresses(host: str, addresses: Sequence[str], allow_hosts: Sequence[str]) -> None:
    """Raise unless each address is public or lies in a network that is allowed."""
    networks = [ip_network(entry) for entry in allow_hosts if "/" in entry]
    refused = [
        ip
        for ip in map(_plain_address, addresses)
        if not is_public(str(ip)) and not any(ip in network for network in networks)
    ]
    if not refused:
        return
    is_looked_up = host.strip("[]") not in addresses
    if is_looked_up and any(_plain_address(address) in _FAKE_IPS for address in addresses):
        ranges = dict.fromkeys(
            str(_FAKE_IPS if ip in _FAKE_IPS else ip_network((ip, _SUBNET[ip.version]), strict=False))
            for ip in refused
        )
        raise InvalidRequestError(
            f"{host:.200} was looked up as {refused[0]}, a made-up address such as a fake-IP proxy gives. "
            f"If you run Clash or the like, set KIMISEARCH_ALLOW_HOSTS={','.join(ranges)}. That hands the "
            "check to the proxy, so a page's name can then lead to any private host that the proxy reaches."
        )
    raise InvalidRequestError(
        f"{host:.200} is not a public address, and the fetcher's allow_hosts does not name it. "
        "Use another source."
    )


def _plain_address(address: str) -> IPv4Address | IPv6Address:
    ip = ip_address(address)
    return (ip.ipv4_mapped or ip) if isinstance(ip, IPv6Address) else ip


def _name(url: httpx.URL) -> str:
    host = url.raw_host.decode().lower().rstrip(".")
    return f"[{host}]" if ":" in host else host


async def is_private_to_us(url: str, allow_hosts: Sequence[str]) -> bool:
    """Whether `allow_hosts` names the host of a URL, or a network that it is in, fake addresses aside."""
    with suppress(httpx.InvalidURL, ValueError, InvalidRequestError):
        if names_host(allow_hosts, target := httpx.URL(url)):
            return True
        if any("/" in entry and entry != str(_FAKE_IPS) for entry in allow_hosts):
            addresses = await checked_addresses(target, allow_hosts)
            return not any(is_public(one) or _plain_address(one) in _FAKE_IPS for one in addresses)
    return False


def is_nearby(base_url: str) -> bool:
    """Whether a service is on this machine or has a private IP address, as a gateway may."""
    host = httpx.URL(base_url).host
    with suppress(ValueError):
        return not is_public(host)
    return host == "localhost"
