"""Where the local fetcher may go. Requests go only to this test's own servers on loopback."""

import select
import socket
import ssl

import pytest
import trustme

from kimisearch import ConfigurationError, InvalidRequestError, LocalFetcher
from tests.support import KEY, Answer, raw_server


@pytest.fixture
def lookups(monkeypatch):
    """Every name is this machine's. The list has each one that was looked up."""
    names = []

    def resolve(host, port, *_, **__):
        names.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return names


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "me@127.0.0.1"])
def test_a_private_address_gets_no_request(service, site, host):
    url = site.serves("/", "<p>Secret").replace("127.0.0.1", host)
    with pytest.raises(InvalidRequestError, match=r"not a public address.*allow_hosts"):
        service.client("searxng", fetcher="local").fetch(url)
    assert (site.requests, site.connections) == ([], set())


def test_a_name_is_judged_by_its_address(service, site, lookups):
    with pytest.raises(InvalidRequestError, match="not a public address"):
        service.client("searxng", fetcher="local").fetch(site.url.replace("127.0.0.1", "news.test"))
    assert site.requests == []


def test_the_address_that_was_checked_is_the_one_connected_to(service, site, lookups):
    url = site.serves("/", "<p>Hello").replace("127.0.0.1", "wiki.test")
    client = service.client("searxng", fetcher=LocalFetcher(allow_hosts=["wiki.test"]))
    assert client.fetch(url).markdown == "Hello"
    assert lookups == [b"wiki.test"]
    assert site.requests[0].headers["Host"].startswith("wiki.test:")


def test_each_redirect_is_checked(client, sites):
    allowed, other = sites
    url = allowed.serves("/", Answer(302, "", {"Location": other.serves("/admin", "<p>Secret")}))
    with pytest.raises(InvalidRequestError, match="not a public address"):
        client.fetch(url)
    assert other.requests == []


@pytest.mark.parametrize(
    ("location", "message"),
    [("file:///page.html", "not the address"), ("http://[", "not the address"), ("/", "more than 10 times")],
)
def test_a_redirect_that_leads_nowhere(client, site, location, message):
    with pytest.raises(InvalidRequestError, match=message):
        client.fetch(site.serves("/", Answer(301, "", {"Location": location})))


def test_no_key_header_or_login_goes_to_a_page(service, site, fetcher):
    site.serves("/b", "<p>Hello")
    url = site.serves("/a", Answer(307, "", {"Location": "b#top"}))
    client = service.client("brave", fetcher=fetcher, headers={"X-Team": "blue"})
    assert client.fetch(url.replace("//", "//me:hunter2@")).markdown == "Hello"
    for request in site.requests:
        assert sorted(request.headers) == ["accept", "accept-encoding", "host", "user-agent"]
        assert KEY not in str(request.headers)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_is_asked_for_the_checked_address(service, lookups, monkeypatch, tmp_path, scheme):
    authority, context, heard = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    authority.issue_cert("wiki.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def proxy_and_site(peer):
        heard.append(peer.recv(9999))
        peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with context.wrap_socket(peer, server_side=True) if scheme == "https" else peer as inner:
            heard.append(inner.recv(9999))
            inner.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 2\r\n\r\nHi")
            select.select([inner], [], [], 0.2)

    with raw_server(proxy_and_site) as host:
        monkeypatch.setenv("ALL_PROXY", f"http://{host}")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        client = service.client("searxng", fetcher=LocalFetcher(allow_hosts=["wiki.test"]))
        assert client.fetch(f"{scheme}://wiki.test/a").markdown == "Hi"
        with pytest.raises(InvalidRequestError, match="not a public address"):
            client.fetch(f"{scheme}://other.test/")
    connect, request = heard
    assert connect.startswith(b"CONNECT 127.0.0.1:443 " if scheme == "https" else b"CONNECT 127.0.0.1:80 ")
    assert request.startswith(b"GET /a HTTP/1.1\r\nhost: wiki.test\r\n")


@pytest.mark.parametrize(
    ("typed", "host"),
    [
        (" Wiki.Internal. ", "wiki.internal"),
        ("https://wiki.internal/", "wiki.internal"),
        ("localhost:80", "localhost:80"),
        ("::1", "[::1]"),
        ("维基.test", "xn--3jsx02g.test"),
    ],
)
def test_allowed_hosts_as_people_type_them(typed, host):
    assert LocalFetcher(allow_hosts=typed) == LocalFetcher(allow_hosts=[host])


@pytest.mark.parametrize(
    "typed", ["", "*.internal", "10.0.0.0/33", ".internal", "a.test, b.test", "wiki.test/docs", 7]
)
def test_an_ambiguous_allowed_host_is_refused(typed):
    with pytest.raises(ConfigurationError, match="allow_hosts takes whole host names"):
        LocalFetcher(allow_hosts=[typed])
