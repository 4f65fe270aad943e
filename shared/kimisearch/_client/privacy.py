"""A service on the internet is never told of a private host: it cannot reach one, and need not know of it."""

import re
from dataclasses import replace

from kimisearch._client.call import Call
from kimisearch._exceptions import InvalidRequestError
from kimisearch._fetcher.guard import look_up
from kimisearch._search.arguments import Search
from kimisearch._urls.hosts import PRIVATE_DOMAINS, is_an_address, is_private, names_host, networks
from kimisearch._urls.url import Url, parse_url

_URL = re.compile(r"(?i)https?://[^\s\"'<>(),;]++")
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")  # Error messages name them, and everybody has them.


async def is_kept_from_the_service(call: Call, url: Url) -> bool:
    if _is_nearby(call.service.route.base_url):
        return False
    if is_private(url, call.allow_hosts):
        return True
    if not networks(call.allow_hosts):  # A lookup tells a name server which page the model wants.
        return False
    try:
        async with call.deadline.running():
            return is_private(url, call.allow_hosts, await look_up(url))
    except InvalidRequestError:
        return True


def without_private_sites(call: Call, wanted: Search) -> Search:
    """The search as the service may see it, or an error if it is about a private site."""
    filters, query = wanted.filters, wanted.query
    if not (filters or "://" in query) or _is_nearby(call.service.route.base_url):
        return wanted
    for url in filter(None, map(parse_url, _URL.findall(query))):
        if names_host(call.allow_hosts, url) and url.name not in _LOOPBACK:
            raise _not_searched(url.name)
    sites, excluded, named = (
        tuple(site for site in each if not _is_a_private_site(call, site))
        for each in (filters.sites, filters.exclude_sites, wanted.named_sites)
    )
    if filters.sites and not sites:
        raise _not_searched(filters.sites[0])
    return replace(wanted, filters=replace(filters, sites=sites, exclude_sites=excluded), named_sites=named)


def _is_a_private_site(call: Call, site: str) -> bool:
    if "." not in site and site not in (*PRIVATE_DOMAINS, *call.allow_hosts):  # A domain, as in site:gov.
        return False
    url = parse_url(f"https://{site}")
    return url is not None and is_private(url, call.allow_hosts)


def _not_searched(host: str) -> InvalidRequestError:
    return InvalidRequestError(
        f"{host:.200} is a private host, so the search service is not told of it. "
        "Fetch or crawl its pages, or search without it."
    )


def _is_nearby(base_url: str) -> bool:
    """Whether a service is on this machine or has a private IP address, and so may read private pages."""
    url = parse_url(base_url)
    return url is not None and (url.name == "localhost" or is_an_address(url.host)) and is_private(url, ())
