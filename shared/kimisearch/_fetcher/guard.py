"""Which addresses a URL that a model chose may lead to."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from kimisearch._exceptions import ConfigurationError, InvalidRequestError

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
    """An entry of `allow_hosts` as `host` or `host:port`, from any form that people type."""
    if isinstance(given, str):
        text = given.strip().rstrip("/")
        with suppress(ValueError):
            text = f"[{IPv6Address(text)}]"
        with suppress(httpx.InvalidURL, ValueError):
            url = httpx.URL("host://" + text.split("://", 1)[-1])
            is_plain = url.raw_path == b"/" and not url.userinfo and not set(url.raw_host) & set(b"*%,")
            if url.host and is_plain:
                return _name(url) if url.port is None else f"{_name(url)}:{url.port}"
    raise ConfigurationError(
        f"allow_hosts takes whole host names, such as wiki.internal or localhost:8080, not {given!r:.80}."
    )


async def checked_addresses(url: httpx.URL, allow_hosts: Sequence[str]) -> list[str]:
    """The addresses to connect to, IPv4 first. The name must not be looked up again after this."""
    port = url.port or DEFAULT_PORTS[url.scheme]
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, port, type=socket.SOCK_STREAM)
    except OSError:
        raise InvalidRequestError(f"The host {_name(url):.200} was not found. Check the URL.") from None
    addresses = sorted(dict.fromkeys(str(entry[4][0]) for entry in found), key=lambda one: ":" in one)
    is_exempt = _name(url) in allow_hosts or f"{_name(url)}:{port}" in allow_hosts
    if not is_exempt and not all(map(is_public, addresses)):
        raise InvalidRequestError(
            f"{_name(url):.200} is not a public address, and the fetcher's allow_hosts does not name it. "
            "Use another source."
        )
    return addresses


def _name(url: httpx.URL) -> str:
    host = url.raw_host.decode().lower().rstrip(".")
    return f"[{host}]" if ":" in host else host
