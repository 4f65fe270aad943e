"""Which addresses a URL that a model chose may lead to."""

import asyncio
import socket
from collections.abc import Sequence

from kimisearch._exceptions import InvalidRequestError
from kimisearch._urls.hosts import (
    FAKE_IPS,
    is_an_address,
    is_in_a_network,
    is_public,
    names_host,
    plain_address,
)
from kimisearch._urls.url import DEFAULT_PORTS, Url


async def checked_addresses(url: Url, allow_hosts: Sequence[str]) -> list[str]:
    """The addresses to connect to, IPv4 first. The name must not be looked up again after this."""
    addresses = await look_up(url)
    if not names_host(allow_hosts, url):
        check_addresses(url.name, addresses, allow_hosts)
    return addresses


async def look_up(url: Url) -> list[str]:
    name = url.host.strip("[]").encode()  # Text would go through Python's older rules for names once more.
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, url.port, type=socket.SOCK_STREAM)
    except OSError:
        raise InvalidRequestError(f"The host {url.name:.200} was not found. Check the URL.") from None
    return sorted(dict.fromkeys(str(entry[4][0]) for entry in found), key=lambda one: ":" in one)


def host_key(url: Url) -> str:
    """One name for a host however it is spelt. A server on another port than the usual two has its own."""
    return url.name if url.port in DEFAULT_PORTS.values() else f"{url.name}:{url.port}"


def check_addresses(host: str, addresses: Sequence[str], allow_hosts: Sequence[str]) -> None:
    """Raise unless each address is public or lies in a network that is allowed."""
    refused = [
        plain_address(one) for one in addresses if not (is_public(one) or is_in_a_network(allow_hosts, one))
    ]
    if not refused:
        return
    if not is_an_address(host) and any(plain_address(address) in FAKE_IPS for address in addresses):
        raise InvalidRequestError(
            f"{host:.200} was looked up as {refused[0]}, a made-up address such as a fake-IP proxy gives. "
            f"If you run Clash or the like, put its ranges, such as {FAKE_IPS}, in KIMISEARCH_ALLOW_HOSTS. "
            "That hands the check to the proxy, so a page's name can lead to any private host it reaches."
        )
    raise InvalidRequestError(
        f"{host:.200} is not a public address, and the fetcher's allow_hosts does not name it. "
        "Use another source."
    )
