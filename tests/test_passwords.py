"""The password in a URL reaches no service, site, result, store, log or error, through any interface."""

import asyncio
import logging
import pickle

import pytest

import langchain_kimisearch as lc
import llamaindex_kimisearch as li
from kimisearch import KimiSearchClient, LocalFetcher
from kimisearch.testing._server import Server
from kimisearch.tools import FetchTool, KnownUrls, Loader, SiteLoader, check_citations
from tests.core.client.test_secrecy import as_reported
from tests.support import FOUND, KEY, Answer, command

PASSWORD = "hunter2"


def call(tool, **arguments):
    return tool.invoke({"type": "tool_call", "id": "1", "name": tool.name, "args": arguments})


def loaded(loader, *url):
    documents = loader.load_data(*url) if url else loader.load()
    return documents, vars(loader), loader.failures


def whole(page):
    return page.model_dump(), page.to_markdown(), page.links


INTERFACES = {
    "fetch": lambda url: whole(KimiSearchClient().fetch(url)),
    "afetch": lambda url: whole(asyncio.run(KimiSearchClient().afetch(url))),
    "search": lambda url: KimiSearchClient().search(f"why does {url} fail").model_dump(),
    "map": lambda url: vars(pages := KimiSearchClient().map(url)) | {"links": pages},
    "crawl": lambda url: KimiSearchClient().crawl(url, "tides").model_dump(),
    "langchain fetch": lambda url: call(lc.KimiFetchTool(), url=url),
    "langchain crawl": lambda url: call(lc.KimiCrawlTool(), url=url, query="tides"),
    "langchain pages": lambda url: loaded(lc.KimiPageLoader([url, f"{url}gone"], max_tokens=100)),
    "langchain site": lambda url: loaded(lc.KimiSiteLoader(url, limit=1)),
    "llamaindex fetch": lambda url: li.KimiFetchTool().call(url=url).raw_output.sources,
    "llamaindex crawl": lambda url: li.KimiCrawlTool().call(url=url).raw_output.sources,
    "llamaindex pages": lambda url: loaded(li.KimiPageReader(), [url, f"{url}gone"]),
    "llamaindex site": lambda url: loaded(li.KimiSiteReader(limit=1), url),
    "command fetch": lambda url: command("fetch", url, "--json").output,
    "command map": lambda url: command("map", url, "--json").output,
}


@pytest.fixture
def site():
    def answer(request):
        if request.path == "/":
            return Answer(302, "", {"Location": "/doc/"})
        html = '<p>The tides turn. See <a href="a">this</a>.'
        return Answer(200 if request.path.startswith("/doc/") else 404, html, {"Content-Type": "text/html"})

    running = Server(answer)
    yield running
    running.close()


@pytest.mark.parametrize("reader", ["the service", "the fetcher"])
@pytest.mark.parametrize("interface", INTERFACES)
def test_it_is_dropped_on_entry(service, site, tmp_path, monkeypatch, caplog, interface, reader):
    page = Answer(200, {"markdown": "The tides turn. See [this](a.html)." * (reader == "the service")})
    service.says(lambda request: page if "url" in request.body else FOUND)
    settings = {"FETCHER": "local", "ALLOW_HOSTS": site.host, "STORE": str(tmp_path / "store")}
    for name, value in {**settings, "BASE_URL": service.url}.items():
        monkeypatch.setenv(f"KIMISEARCH_{name}", value)
    monkeypatch.setenv("MOONSHOT_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)

    result = str(INTERFACES[interface](f"http://me:{PASSWORD}@{site.host}/"))

    assert site.host in result
    sent = [(one.path, one.body, dict(one.headers)) for one in (*service.requests, *site.requests)]
    stored = [file.read_bytes() for file in tmp_path.glob("store/*")]
    assert PASSWORD not in f"{result} {sent} {stored} {caplog.text}"
    assert not any("Authorization" in request.headers for request in site.requests)


@pytest.mark.parametrize(
    "url",
    [
        f"https://me:{PASSWORD}@wiki.example/",
        f"https://me:a/{PASSWORD}@wiki.example/",
        f"https://me:a#{PASSWORD}@wiki.example/",
        f"https://ACME\\me:{PASSWORD}@wiki.example/",
        f"ftp://me:{PASSWORD}@wiki.example/",
        f"me:{PASSWORD}@wiki.example/",
    ],
    ids=range(6),
)
def test_a_url_that_fails_does_not_show_it(service, caplog, url):
    client, given = service.says(Answer(400)).client(), url.strip
    assert PASSWORD not in as_reported(lambda: client.fetch(given()))
    loader = Loader(client)
    assert list(loader.load([url])) == []
    assert "wiki.example" in caplog.text
    assert PASSWORD not in f"{caplog.text} {loader.failures} {[one.body for one in service.requests]}"


def test_no_frame_of_a_tool_or_a_site_loader_holds_it(service):
    client = service.says(Answer(400)).client(fetcher="local")
    url = f"http://me:{PASSWORD}@{service.host}/".strip
    assert PASSWORD not in as_reported(lambda: FetchTool(client).run({"url": url()}))
    assert PASSWORD not in as_reported(lambda: next(SiteLoader(client).load(url())))


def test_a_url_that_the_user_gave_with_a_login_is_known_and_kept_without_it():
    known = KnownUrls()
    known.add_message(f"Read https://me:{PASSWORD}@wiki.example/doc now.")
    for url in (f"https://me:{PASSWORD}@wiki.example/doc", "https://wiki.example/doc"):
        known.check({"url": url})
    assert list(known) == ["https://wiki.example/doc"]
    assert PASSWORD.encode() not in pickle.dumps(known)


def test_a_pages_own_links_and_an_unknown_citation_lose_it(service):
    html = f'<p>The tides turn. See <a href="https://me:{PASSWORD}@e.org/a">this</a>.'
    service.says(Answer(200, html, {"Content-Type": "text/html"}))
    page = KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[service.host])).fetch(service.url)
    assert page.markdown == "The tides turn. See [this](https://e.org/a)."
    assert check_citations(f"See https://me:{PASSWORD}@e.org/a.", [])[0].url == "https://e.org/a"
