"""Which hosts are private, and the entries of `allow_hosts` that name some."""

import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from kimisearch._exceptions import ConfigurationError
from kimisearch._urls.url import Url, host_of, parse_url

FAKE_IPS = ip_network("198.18.0.0/15")
"""Set aside for benchmarks, and what proxies such as Clash answer for every name."""
PRIVATE_DOMAINS = (
    *("localhost", "local", "internal", "home.arpa"),  # These are reserved for it,
    *("localdomain", "lan", "corp", "home", "intranet", "private", "svc"),  # and these are used for it.
)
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
_HOST_AND_PORT = re.compile(r"(?:\[[^\]]++\]|[^\s./\\?#@*%,:][^\s/\\?#@*%,:]*+)(?P<port>:\d++)?")


def is_private(url: Url, allow_hosts: Sequence[str], addresses: Sequence[str] = ()) -> bool:
    """The one rule, with the fetcher on or off. `addresses` are those that a lookup of the name gave."""
    if url.name in named_hosts(allow_hosts):
        return True
    if is_an_address(url.host):
        addresses = [url.host.strip("[]")]
    elif "." not in url.name or is_within(url.name, PRIVATE_DOMAINS):
        return True
    elif any(plain_address(address) in FAKE_IPS for address in addresses):
        return False
    return any(not is_public(address) or is_in_a_network(allow_hosts, address) for address in addresses)


def is_public(address: str) -> bool:
    """Whether an IP address is that of one host on the internet."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _NOT_PUBLIC)


def is_an_address(host: str) -> bool:
    """A browser takes no name that ends in a number."""
    return host.startswith("[") or host.rpartition(".")[2].isdigit()


def is_within(host: str, domains: Sequence[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def plain_address(address: str) -> IPv4Address | IPv6Address:
    ip = ip_address(address)
    return (ip.ipv4_mapped or ip) if isinstance(ip, IPv6Address) else ip


def allowed_host(given: object) -> str:
    """An entry of `allow_hosts` as `host`, `host:port` or a network, from any form that people type."""
    if isinstance(given, str):
        text = given.strip().rstrip("/")
        if "/" in text and "://" not in text:
            with suppress(ValueError):
                return str(ip_network(text, strict=False))
        with suppress(ValueError):
            text = f"[{IPv6Address(text)}]"
        typed = _HOST_AND_PORT.fullmatch(text.split("://", 1)[-1])
        if typed and (url := parse_url(f"http://{typed[0]}")):
            return f"{url.name}:{url.port}" if typed["port"] else url.name
    shown = "one with a login" if "@" in str(given) else f"{given!r:.80}"
    raise ConfigurationError(
        "allow_hosts takes whole host names and networks, such as wiki.internal, localhost:8080 or "
        f"10.1.0.0/16, not {shown}."
    )


def names_host(allow_hosts: Sequence[str], url: Url) -> bool:
    return url.name in allow_hosts or f"{url.name}:{url.port}" in allow_hosts


def named_hosts(allow_hosts: Sequence[str]) -> list[str]:
    """Without their ports, since a host is no less private on another."""
    return [host_of(entry) for entry in allow_hosts if "/" not in entry]


def networks(allow_hosts: Sequence[str]) -> list[IPv4Network | IPv6Network]:
    return [ip_network(entry) for entry in allow_hosts if "/" in entry]


def is_in_a_network(allow_hosts: Sequence[str], address: str) -> bool:
    return any(plain_address(address) in network for network in networks(allow_hosts))
