"""A service on the internet is never told of a private host: it cannot reach one, and need not know of it."""

import re
from dataclasses import replace
from urllib.parse import unquote

from kimisearch._client.call import Call
from kimisearch._exceptions import InvalidRequestError
from kimisearch._fetcher.guard import look_up
from kimisearch._search.arguments import Search
from kimisearch._urls.hosts import PRIVATE_DOMAINS, is_an_address, is_private, named_hosts, networks
from kimisearch._urls.url import Url, parse_url, without_logins

# A URL, or what may be one without its scheme.
_ADDRESS = re.compile(
    r"""(?P<scheme>https?://)?(?P<host>(?(scheme)(?:[\w.-]++|\[[\da-f:.]++\])|(?<![\w.-])[\w-]++(?:\.[\w-]++)++))
    (?::\d++)?(?:[/?#][^\s"'<>()，。]*+)?""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
# Error messages name these.
_EVERYBODYS = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]", "host.docker.internal")
_LEFT_OUT = "[Private addresses were left out of this search. Fetch or crawl those.]"


def has_a_login(call: Call, url: Url) -> bool:
    return call.fetcher is not None and call.fetcher.is_signed_in(url.origin)


async def is_kept_from_the_service(call: Call, url: Url) -> bool:
    """A link that is wrapped for tracking has another in its query, perhaps with that one's login."""
    if has_a_login(call, url) or url.origin in (call.settings.site_headers or ()):
        return True
    if _is_nearby(call.service.route.base_url):
        return False
    wrapped = unquote(url.query)
    has_a_secret = without_logins(wrapped) != wrapped or bool(await _private_addresses(call, wrapped))
    return has_a_secret or await _is_private(call, url)


async def without_private_sites(call: Call, wanted: Search) -> Search:
    """The search as the service may see it, or an error if it is about a private site alone."""
    filters, query = wanted.filters, wanted.query
    if not (filters or call.allow_hosts or "://" in query) or _is_nearby(call.service.route.base_url):
        return wanted
    addresses = await _private_addresses(call, query)
    for address in sorted(addresses, key=len, reverse=True):
        query = " ".join(query.replace(address, " ").split())
    named = (*filters.sites, *filters.exclude_sites)
    private = [site for site in named if await _is_private_site(call, site)]
    sites = [site for site in filters.sites if site not in private]
    if not query or (filters.sites and not sites) or set(private).intersection(wanted.named_sites):
        raise InvalidRequestError(
            "This search is about a private host, which the service is not told of. "
            "Fetch or crawl its pages, or search without it."
        )
    excluded = [site for site in filters.exclude_sites if site not in private]
    notes = (*wanted.notes, _LEFT_OUT) if addresses else wanted.notes
    filters = replace(filters, sites=sites, exclude_sites=excluded)
    return replace(wanted, query=query, filters=filters, notes=notes)


async def _is_private(call: Call, url: Url) -> bool:
    if is_private(url, call.allow_hosts):
        return True
    if not networks(call.allow_hosts):  # A lookup tells a name server which page the model wants.
        return False
    try:
        async with call.deadline.running():
            return is_private(url, call.allow_hosts, await look_up(url))
    except InvalidRequestError:
        return True


async def _private_addresses(call: Call, text: str) -> list[str]:
    """Without a scheme, `threading.local` looks like a host, so only those in `allow_hosts` count."""
    private = []
    for found in _ADDRESS.finditer(without_logins(text)):
        url = parse_url(f"https://{found['host']}")
        if url is None or url.name in _EVERYBODYS:
            continue
        if (found["scheme"] or url.name in named_hosts(call.allow_hosts)) and await _is_private(call, url):
            private.append(found[0])
    return private


async def _is_private_site(call: Call, site: str) -> bool:
    if "." not in site and site not in (*PRIVATE_DOMAINS, *named_hosts(call.allow_hosts)):  # As in site:gov.
        return False
    url = parse_url(f"https://{site}")
    return url is not None and await _is_private(call, url)


def _is_nearby(base_url: str) -> bool:
    """Whether a service is on this machine or has a private IP address, and so may read private pages."""
    url = parse_url(base_url)
    return url is not None and (url.name == "localhost" or is_an_address(url.host)) and is_private(url, ())
