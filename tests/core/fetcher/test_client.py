"""When a client uses the local fetcher."""

import pickle
import sys
import threading

import pytest

from kimisearch import (
    AuthenticationError,
    ConfigurationError,
    InvalidRequestError,
    KimiSearchClient,
    SearchFilters,
    ServiceError,
)
from tests.support import Answer, failure, python


def results(*urls):
    return Answer(200, {"results": [{"url": url, "title": "", "content": "Snippet."} for url in urls]})


def test_it_is_off_unless_it_is_set(service, site):
    client = service.says(results(site.serves("/", "<p>Page."))).client("searxng")
    assert client.search("q", include_content=True).results[0].content == ""
    with pytest.raises(ConfigurationError, match='fetcher="local"'):
        client.fetch(site.url)
    assert (client.can_fetch, site.requests) == (False, [])


def test_it_is_set_by_the_environment_or_the_file(service, home, monkeypatch):
    (home / "config.toml").write_text('fetcher = "Local"')
    assert service.client("searxng").can_fetch
    monkeypatch.setenv("KIMISEARCH_FETCHER", "none")
    assert not service.client("searxng").can_fetch
    with pytest.raises(ConfigurationError, match="fetcher argument should be 'local'"):
        service.client(fetcher=True)


def test_a_missing_extra_is_named_at_once(service, monkeypatch):
    monkeypatch.setitem(sys.modules, "selectolax", None)
    with pytest.raises(ConfigurationError, match=r"kimisearch\[local\]"):
        service.client(fetcher="local")


def test_a_search_reads_its_pages_at_once_and_caches_them(service, site, client):
    everyone = threading.Barrier(6, timeout=20)
    urls = [
        site.serves(f"/{i}", lambda request: (everyone.wait(), f"<title>T</title>At {request.path}")[1])
        for i in range(12)
    ]
    service.says(results(*urls))
    assert client.search("q", 12).results[0].content == ""
    response = client.search("q", 12, include_content=True)
    assert [(r.title, r.content) for r in response.results] == [("T", f"At /{i}") for i in range(12)]
    assert response.note == ""
    assert client.search("other", 12, include_content=True).results == response.results
    assert client.fetch(urls[0] + "#top").cached
    assert (len(site.requests), client.usage.paid) == (12, 0)


def test_a_page_that_fails_leaves_its_snippet_and_a_note(service, sites, fetcher):
    client = service.client("searxng", fetcher=fetcher, timeout=3)
    site, private = sites
    client.fetch(good := site.serves("/good", "<p>Page."))
    hanging = site.serves("/hanging", lambda request: site.closed.wait() and None)
    service.says(results(hanging, good, site.url + "/gone", site.serves("/blank", "<p>"), private.url))
    response = client.search("q", include_content=True)
    assert [r.content for r in response.results] == ["", "Page.", "", "", ""]
    assert {r.snippet for r in response.results} == {"Snippet."}
    assert response.note.startswith("[4 pages could not be read: ")
    for reason in ("not read within ", "HTTP 404", "no text", "not a public address"):
        assert reason in response.note
    assert private.requests == []


def test_a_page_that_moves_off_the_wanted_sites_is_not_shown(service, site, fetcher):
    elsewhere = site.serves("/new", "<p>Page.").replace("127.0.0.1", "localhost")
    service.says(results(site.serves("/", Answer(301, "", {"Location": elsewhere}))))
    client = service.client("searxng", fetcher=type(fetcher)(allow_hosts=["127.0.0.1", "localhost"]))
    assert client.search("q", 1, True, SearchFilters(sites=["127.0.0.1"])).results[0].content == ""
    assert client.search("q", 1, True).results[0].content == "Page."


def test_only_results_without_a_page_are_filled_in(service, site, fetcher):
    contents = ["The service's page.", "", "Snippet.", "Snip...Read more"]
    rows = [
        {"url": site.serves(f"/{i}", "<p>Local."), "snippet": "Snippet.", "content": content}
        for i, content in enumerate(contents)
    ]
    client = service.says(Answer(200, {"search_results": rows})).client("kimi-code", fetcher=fetcher)
    found = client.search("q", include_content=True).results
    assert [r.content for r in found] == ["The service's page.", "Local.", "Local.", "Local."]


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("moonshot", failure(404, "markdown_not_found")),
        ("moonshot", Answer(200, {"markdown": " "})),
        ("moonshot", failure(504, "timeout")),
        ("kimi-code", failure(500, "", "The service failed to process the request")),
        ("kimi-code", Answer(200, b"%PDF-1.4", {"Content-Type": "text/markdown"})),
    ],
)
def test_it_takes_over_a_page_that_the_service_cannot_read(service, site, fetcher, provider, reply):
    client = service.says(reply).client(provider, fetcher=fetcher, max_retries=0)
    url = site.serves("/", "<p>Local.")
    pages = [client.fetch(url), client.fetch(url)]
    assert [(p.markdown, p.provider, p.cached) for p in pages] == [
        ("Local.", "local", c) for c in (False, True)
    ]
    assert len(service.requests) == len(site.requests) == 1


def test_when_both_fail_the_error_tells_of_both(service, site, fetcher):
    with pytest.raises(InvalidRequestError, match=r"no text.*local fetcher failed too.*HTTP 404"):
        service.says(failure(404, "markdown_not_found")).client(fetcher=fetcher).fetch(site.url)


@pytest.mark.parametrize(
    ("reply", "error"), [(Answer(401), AuthenticationError), (Answer(503), ServiceError)]
)
def test_it_does_not_hide_a_fault_of_the_service(service, site, fetcher, reply, error):
    with pytest.raises(error):
        service.says(reply).client(fetcher=fetcher, max_retries=0).fetch(site.url)
    assert site.requests == []


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("moonshot", failure(403, "security_risk")),
        ("moonshot", failure(400, "content_filter")),
        ("kimi-code", failure(403, "", "blocked for safety reasons")),
    ],
)
def test_it_never_visits_a_url_that_the_service_refused(service, site, fetcher, provider, refusal):
    url = site.serves("/bad", "<p>Unsafe.")
    detour = site.serves("/detour", Answer(302, "", {"Location": url}))
    service.says(refusal, Answer(200, {"search_results": [{"url": url}, {"url": detour}]}), Answer(503))
    spare = service.client("searxng", fetcher=fetcher)
    client = service.client(provider, fetcher=fetcher, fallback=spare, max_retries=0)
    with pytest.raises(InvalidRequestError, match="refuses this query or URL"):
        client.fetch(url)
    assert [r.content for r in client.search("q", include_content=True).results] == ["", ""]
    with pytest.raises(ServiceError, match="refused this URL as unsafe"):
        client.fetch(url)
    assert [request.path for request in site.requests] == ["/detour"]


def test_a_fallback_uses_the_fetcher_of_the_client_that_fell_back(service, sandbox, site, fetcher):
    spare = service.says(results(site.serves("/", "<p>Local."))).client("searxng")
    sandbox.fail(402)
    client = sandbox.client(fetcher=fetcher, fallback=spare)
    assert client.search("q", include_content=True).results[0].content == "Local."
    assert spare.search("q", include_content=True).results[0].content == ""


def test_a_private_page_is_not_in_the_cache_of_a_client_that_may_not_read_it(service, site, client):
    client.fetch(url := site.serves("/", "<p>Private."))
    with pytest.raises(InvalidRequestError, match="not a public address"):
        service.client("searxng", fetcher="local").fetch(url)
    assert pickle.loads(pickle.dumps(client)).fetch(url).cached


def test_a_worker_that_cannot_start_is_not_blamed_on_the_page(site):
    code = """
import sys, kimisearch
sys.executable = "no-such-python"
fetcher = kimisearch.LocalFetcher(allow_hosts=["127.0.0.1"])
try:
    kimisearch.KimiSearchClient(provider="searxng", base_url=sys.argv[1], fetcher=fetcher).fetch(sys.argv[1])
except kimisearch.ConfigurationError as error:
    print(error)"""
    assert "sys.executable" in python(code, site.serves("/", "<p>Page."))


@pytest.mark.parametrize(
    "first", ["", "from gevent import monkey; monkey.patch_all()"], ids=["plain", "gevent"]
)
def test_a_program_that_has_read_pages_ends_quietly(site, first):
    code = f"""{first}
import sys, kimisearch
fetcher = kimisearch.LocalFetcher(allow_hosts=["127.0.0.1"])
client = kimisearch.KimiSearchClient(provider="searxng", base_url=sys.argv[1], fetcher=fetcher)
print(*(client.fetch(sys.argv[1] + query).markdown for query in ("", "?again")))"""
    assert python(code, site.serves("/", "<p>Page.")) == "Page. Page.\n"


def test_a_client_that_cannot_fetch_asks_its_fallback(service, sandbox):
    client = KimiSearchClient(provider="searxng", base_url=service.url, fallback=sandbox.client())
    assert client.can_fetch
    assert client.fetch("https://docs.python.example/lambda").provider == "moonshot"
    assert (client.usage.paid, service.requests) == (1, [])


def test_an_outage_of_a_service_that_never_fetches_does_not_bypass_the_fetcher(
    service, sandbox, site, fetcher
):
    client = service.says(Answer(402)).client("brave", fetcher=fetcher, fallback=sandbox.client())
    assert client.search("class").provider == "moonshot"
    assert client.fetch(site.serves("/", "<p>Page.")).provider == "local"
    assert len(sandbox.requests) == 1
