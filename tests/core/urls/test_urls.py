"""A URL is read as a browser reads it, and a service on the internet is never told of a private host."""

import socket

import pytest

from kimisearch import InvalidRequestError, KimiSearchClient, LocalFetcher, SearchFilters
from kimisearch.tools import KnownUrls
from tests.support import FOUND, KEY, Answer

PAGE = Answer(200, {"markdown": "Text."})


@pytest.fixture
def names(monkeypatch):
    """The address of each name that exists. No test connects to any but the service's."""
    known = {"service.example": "127.0.0.1", "127.0.0.1": "127.0.0.1"}
    known["asked"] = asked = []

    def resolve(host, port, *_, **__):
        asked.append(host := host.decode() if isinstance(host, bytes) else host)
        if host not in known:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (known[host], port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return known


@pytest.fixture
def remote(service, names):
    """A client of the service, which has the name of one on the internet."""
    service.says(lambda request: PAGE if "url" in request.body else FOUND)
    base_url = service.url.replace("127.0.0.1", "service.example")
    return lambda **options: KimiSearchClient(api_key=KEY, base_url=base_url, **options)


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("https://me:p@ss@Example.org:443/a/./b/../c#top", "https://example.org/a/c"),
        ("https://example.org\\@wiki.internal/", "https://example.org/@wiki.internal/"),
        ("https://straße.de/a b", "https://xn--strae-oqa.de/a%20b"),
        ("https://example.org", "https://example.org"),
        ("https://example.org/北京/%E4%B8%8A?q=é#/route", "https://example.org/北京/%E4%B8%8A?q=é#/route"),
    ],
)
def test_the_service_gets_the_url_that_a_browser_would_visit(service, remote, given, sent):
    assert remote().fetch(given).url == sent
    assert service.requests[0].body == {"url": sent}


PRIVATE = """localhost:8080 app.localhost 127.1 0x7f000001 10.1.2.3 [::1] [::ffff:10.0.0.1] wiki wiki.
wiki.internal. printer.local nas.home.arpa ｗｉｋｉ。ｉｎｔｅｒｎａｌ wiki.%69nternal
WIKI.Internal example.org@wiki.internal wiki.internal\\@example.org docs.acme.example docs.acme.example.:81"""


@pytest.mark.parametrize("host", PRIVATE.split())
def test_a_private_host_is_not_told_or_looked_up(service, remote, names, monkeypatch, host):
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", "https://Docs.acme.example:8443/")
    with pytest.raises(InvalidRequestError, match=r"private host.*turn the fetcher on"):
        remote().fetch(f"http://{host}/plans")
    assert service.requests == names["asked"] == []


@pytest.mark.parametrize(
    ("address", "is_told"), [("10.1.2.3", False), ("192.168.0.1", False), (None, False), ("1.1.1.1", True)]
)
def test_with_a_network_the_name_is_looked_up(service, remote, names, monkeypatch, address, is_told):
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", "10.1.0.0/16")
    host = f"at-{address}.example".lower()  # Lookups are remembered.
    if address:
        names[host] = address
    if is_told:
        remote().fetch(f"https://{host}/")
    else:
        with pytest.raises(InvalidRequestError, match="private host"):
            remote().fetch(f"https://{host}/")
    assert len(service.requests) == is_told


def test_without_a_network_no_name_is_looked_up(remote, names):
    remote(fetcher=LocalFetcher(allow_hosts=["wiki.internal"])).fetch("https://example.org/")
    assert "example.org" not in names["asked"]


def test_with_the_fetcher_on_a_private_host_is_not_told_either(service, remote):
    with pytest.raises(InvalidRequestError, match="was not found"):
        remote(fetcher=LocalFetcher(allow_hosts=["10.1.0.0/16"])).fetch("https://gone.example/")
    assert service.requests == []


def test_a_host_that_only_the_fallback_names_is_private_too(service, remote):
    spare = remote(fetcher=LocalFetcher(allow_hosts=["wiki.acme.example"]))
    with pytest.raises(InvalidRequestError, match="private host"):
        remote(fallback=spare).fetch("https://wiki.acme.example/")
    assert service.requests == []


@pytest.mark.parametrize(
    "query",
    [
        "plans site:wiki.internal",
        "plans site:docs.acme.example",
        "https://docs.acme.example/plans",
        "a site:wiki.internal/plans site:example.org",
    ],
)
def test_a_search_of_a_private_site_is_not_sent(service, remote, monkeypatch, query):
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", "docs.acme.example")
    with pytest.raises(InvalidRequestError, match="a private host"):
        remote().search(query)
    assert service.requests == []


def test_a_search_keeps_its_public_sites_and_the_addresses_that_everybody_has(service, remote, monkeypatch):
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", "localhost")
    query = "http://localhost:3000 cannot reach http://host.docker.internal"
    assert remote().search(query, filters=SearchFilters(sites=["wiki.internal", "org"])).results
    assert (service.requests[0].body["text_query"], service.requests[0].body["sites"]) == (query, ["org"])


@pytest.mark.parametrize(
    "url", ["https://a.org/secret/../tide", "https://a.org/x\\%2e%2e\\tide", "https://secret@a.org/tide"]
)
def test_what_a_browser_would_drop_does_not_make_a_url_known(url):
    with pytest.raises(InvalidRequestError, match="not given"):
        KnownUrls(["https://a.org/tide"]).check({"url": url})


@pytest.mark.parametrize(
    ("query", "sent"),
    [
        ("see https://me:pass#1@docs.acme.example/plans now", "see now"),
        ("see me:pass@Docs.acme.example/plans", "see"),
        ("请看https://me:pass@docs.acme.example，谢谢", "请看 ，谢谢"),
        ("see http://wiki.internal/plans and threading.local", "see and threading.local"),
        ("see postgres://me:pa/ss?@db.example.org/a", "see postgres://db.example.org/a"),
        ("see https://jo@acme.example:12/pass@example.org/a", "see https://example.org/a"),
        *[(same, same) for same in ["https://example.org:81/u/jo@acme.example from:jo@acme.example"]],
    ],
)
def test_a_query_loses_its_logins_and_private_addresses(service, remote, monkeypatch, query, sent):
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", "docs.acme.example")
    response = remote().search(query)
    assert service.requests[0].body["text_query"] == sent
    assert ("Private addresses were left out" in response.note) == ("://" not in sent)


@pytest.mark.parametrize("inner", ["http%3A%2F%2Fwiki.internal%2Fa", "https%3A%2F%2Fme%3Apass%40example.org"])
def test_a_link_that_wraps_a_private_one_is_not_told(service, remote, inner):
    with pytest.raises(InvalidRequestError, match="private host"):
        remote().fetch(f"https://links.example.org/?url={inner}")
    assert service.requests == []
