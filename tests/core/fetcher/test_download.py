"""What the local fetcher sends, and how it reads redirects and bodies."""

import gzip
import zlib

import pytest

from kimisearch import InvalidRequestError, LocalFetcher, __version__
from tests.core.extract.test_reading import PDF
from tests.support import Answer

PLAIN = {"Content-Type": "text/plain"}
WORDS = b"One. Two."


def test_markdown_is_asked_for_first(client, site):
    client.fetch(site.serves("/", "<p>Page."))
    assert site.requests[0].headers["Accept"].startswith("text/markdown, text/html;q=0.9")
    assert site.requests[0].headers["User-Agent"] == f"kimisearch/{__version__}"


def test_the_user_agent_goes_to_sites_and_never_to_services(service, site):
    service.says(Answer(200, {"results": [{"url": site.serves("/", "<p>Page.")}]}))
    fetcher = LocalFetcher(allow_hosts=[site.host], user_agent="AcmeBot/1.0")
    service.client("searxng", fetcher=fetcher).search("q", include_content=True)
    assert site.requests[0].headers["User-Agent"] == "AcmeBot/1.0"
    assert service.requests[0].headers["User-Agent"] == f"kimisearch/{__version__}"


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        *((odd, WORDS) for odd in ("", "none", "UTF-8", "identity")),
        *((name, gzip.compress(WORDS)) for name in ("GZIP", "x-gzip", "identity, gzip")),
        ("gzip", gzip.compress(b"One. ") + gzip.compress(b"Two.")),
        ("gzip", gzip.compress(WORDS) + b"<!-- cached -->" * 200),
        ("gzip, gzip", gzip.compress(gzip.compress(WORDS))),
        ("deflate", zlib.compress(WORDS)),
        ("deflate", zlib.compress(WORDS, wbits=-15)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_is_read_as_a_browser_reads_it(client, site, encoding, body):
    url = site.serves("/", Answer(200, body, {**PLAIN, "Content-Encoding": encoding}))
    assert client.fetch(url).markdown == "One. Two."


def test_damaged_compression_is_named(client, site):
    with pytest.raises(InvalidRequestError, match="compressed data is damaged"):
        client.fetch(site.serves("/", Answer(200, WORDS, {**PLAIN, "Content-Encoding": "gzip"})))


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_half_of_a_compressed_page_is_not_taken_for_the_page(client, site, encoding, compress):
    half = compress(str(list(range(9000))).encode())[:5000]
    with pytest.raises(InvalidRequestError, match="cut short"):
        client.fetch(site.serves("/", Answer(200, half, {**PLAIN, "Content-Encoding": encoding})))


@pytest.mark.parametrize("packed", [False, True])
def test_a_page_may_have_ten_megabytes_and_no_more(client, site, packed):
    def serves(size):
        body = b"<p>Page.<!--".ljust(size, b"a")
        headers = {"Content-Type": "text/html", "Content-Encoding": "gzip" if packed else "identity"}
        return site.serves(f"/{size}", Answer(200, gzip.compress(body) if packed else body, headers))

    assert client.fetch(serves(10 * 2**20)).markdown == "Page."
    with pytest.raises(InvalidRequestError, match="limit of 10 MB"):
        client.fetch(serves(10 * 2**20 + 1))


def test_a_paper_of_16_mb_is_read(client, site):
    paper = PDF.replace(b"\n", b"\n%" + b"x" * 2**24 + b"\n", 1)
    url = site.serves("/", Answer(200, paper, {"Content-Type": "application/pdf"}))
    assert "High tide is at six." in client.fetch(url).markdown


def test_cookies_live_for_one_fetch_and_stay_with_their_host(service, site):
    def gate(request):
        if request.headers["Cookie"] == "a=1; b=2":
            return Answer(
                302, "", {"Location": site.serves("/end", "<p>In.").replace("127.0.0.1", "localhost")}
            )
        return Answer(302, "", {"Location": "/", "Set-Cookie": "a=1", "set-cookie": "b=2"})

    fetcher = LocalFetcher(allow_hosts=["127.0.0.1", "localhost"])
    client = service.client("searxng", fetcher=fetcher, cache_ttl=0)
    assert [client.fetch(site.serves("/", gate)).markdown for _ in range(2)] == ["In.", "In."]
    assert [request.headers["Cookie"] for request in site.requests] == [None, "a=1; b=2", None] * 2


@pytest.mark.parametrize("cookie", ["a=caf\xe9", "=", "a=1; Expires=never; Max-Age=x; Domain=..", "\xff"])
def test_an_odd_cookie_does_no_harm(client, site, cookie):
    site.serves("/b", "<p>Page.")
    url = site.serves("/a", Answer(302, "", {"Location": "b", "Set-Cookie": cookie}))
    assert client.fetch(url).markdown == "Page."


def test_a_redirect_with_no_location_is_one_request(client, site):
    with pytest.raises(InvalidRequestError, match="HTTP 302") as raised:
        client.fetch(site.serves("/", Answer(302)))
    assert (raised.value.status_code, len(site.requests)) == (302, 1)


def test_a_site_that_wants_a_login_does_not_reject_the_services_key(service, site, fetcher):
    keys = iter(["first-key-0123456789", "second-key-0123456789", "third-key-0123456789"])
    with pytest.raises(InvalidRequestError, match="HTTP 401"):
        service.client("brave", api_key=lambda: next(keys), fetcher=fetcher).fetch(
            site.serves("/", Answer(401))
        )
    assert len(site.requests) == 1


def meta_refresh(url):
    return f'<meta http-equiv="refresh" content="0; url={url}"><p>Redirecting...'


def test_a_meta_refresh_is_followed_with_its_cookie(client, site):
    new = site.serves("/new", lambda request: f"<p>With {request.headers['Cookie']}.")
    old = Answer(200, meta_refresh("new#top"), {"Content-Type": "text/html", "Set-Cookie": "a=1"})
    page = client.fetch(site.serves("/old", old))
    assert (page.url, page.markdown) == (new, "With a=1.")


def test_a_meta_refresh_is_guarded_and_counted_like_a_redirect(client, sites):
    site, private = sites
    with pytest.raises(InvalidRequestError, match="not a public address"):
        client.fetch(site.serves("/", meta_refresh(private.url)))
    assert private.requests == []
    site.serves("/b", meta_refresh("a"))
    with pytest.raises(InvalidRequestError, match="more than 10 times"):
        client.fetch(site.serves("/a", meta_refresh("b")))
