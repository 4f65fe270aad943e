"""A login from `site_headers` opens one origin, and shows nowhere else."""

import asyncio
import copy
import json
import logging
import pickle
import time
import traceback

import pytest

from kimisearch import ConfigurationError, InvalidRequestError, KimiSearchClient, LocalFetcher
from kimisearch.testing._server import Answer
from langchain_kimisearch import KimiFetchTool, KimiSiteLoader
from tests.core.test_mcp import server
from tests.support import KEY, command

SECRET = "c2VjcmV0OnRpZGVz"
BEARER = {"Authorization": f"Bearer {SECRET}"}
LOGINS = [BEARER, {"Authorization": f"Basic {SECRET}"}, {"Cookie": f"theme=dark; session={SECRET}"}]
WIKI = "https://wiki.acme.example"
HTML = "<title>Tides</title><p>The tide is <a href='/high'>high</a> today.</p>"


def locked(site, login=BEARER):
    """A small site, of which every file needs the login."""
    pages = {
        "/": HTML,
        "/high": "<title>High</title><p>High water comes at noon.</p>",
        "/low": "<title>Low</title><p>Only the sitemap lists the ebb.</p>",
        "/robots.txt": Answer(200, f"Sitemap: {site.url}/map.xml"),
        "/map.xml": Answer(200, f"<urlset><url><loc>{site.url}/low</loc></url></urlset>"),
    }
    for path, page in pages.items():
        site.serves(path, lambda r, page=page: page if login.items() <= sent(r, login) else Answer(401))
    return site.url + "/"


def sent(request, names):
    return {name: request.headers[name] for name in names}.items()


def signed_in(site, login=BEARER, **options):
    return KimiSearchClient(fetcher=LocalFetcher(site_headers={site.url: login}), **options)


def report_of(error):
    """What an error reporter shows, less the frame of the test."""
    report = traceback.TracebackException(
        type(error), error, error.__traceback__.tb_next, capture_locals=True
    )
    return "".join(report.format())


@pytest.mark.parametrize("login", LOGINS)
def test_a_login_opens_fetches_maps_questions_and_loads(site, login):
    url, client = locked(site, login), signed_in(site, login)
    assert client.fetch(url).title == "Tides"
    assert f"{site.url}/low" in [link.url for link in client.map(url)]
    assert client.crawl(url, "high water").results[0].title == "High"
    titles = {document.metadata["title"] for document in KimiSiteLoader(url, client=client).load()}
    assert titles == {"Tides", "High", "Low"}
    assert all(login.items() <= sent(request, login) for request in site.requests)


@pytest.mark.parametrize("login", LOGINS)
@pytest.mark.parametrize("how", ["location", "meta", "host"])
def test_no_redirect_takes_a_login_or_its_session_to_another_origin(sites, login, how):
    site, other = sites
    away = other.serves("/", HTML)
    if how == "host":
        other, away = site, site.serves("/", HTML).replace("127.0.0.1", "localhost")
    session = {"Set-Cookie": f"renewed={SECRET}"}
    page = Answer(302, "", {"Location": away} | session)
    if how == "meta":
        meta = f"<meta http-equiv=refresh content='0; url={away}'>"
        page = Answer(200, meta, {"Content-Type": "text/html"} | session)
    fetcher = LocalFetcher(allow_hosts=[other.host, "localhost"], site_headers={site.url: login})
    assert KimiSearchClient(fetcher=fetcher).fetch(site.serves("/go", page)).title == "Tides"
    assert SECRET in str(site.requests[0].headers)
    assert SECRET not in str(other.requests[-1].headers)


def test_a_login_for_https_is_not_sent_over_http(site):
    client = KimiSearchClient(fetcher=LocalFetcher(site_headers={f"https://{site.host}": BEARER}))
    with pytest.raises(InvalidRequestError, match="wants a login"):
        client.fetch(locked(site))


def test_a_cookie_that_the_site_renews_replaces_only_its_namesake(site):
    site.serves("/", HTML)
    url = site.serves("/go", Answer(302, "", {"Location": "/", "Set-Cookie": "session=new"}))
    signed_in(site, LOGINS[2]).fetch(url)
    assert site.requests[-1].headers["cookie"] == "theme=dark; session=new"


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_says_whether_a_login_is_missing_or_has_expired(site, fetcher, status):
    url = site.serves("/", Answer(status))
    with pytest.raises(InvalidRequestError, match=f"HTTP {status}.*site_headers gives"):
        KimiSearchClient(fetcher=fetcher).fetch(url)
    with pytest.raises(InvalidRequestError, match=f"HTTP {status}.*refused or has expired"):
        signed_in(site).fetch(url)


@pytest.mark.parametrize("read", [lambda client, url: client.fetch(url), lambda c, url: c.crawl(url, "tide")])
def test_its_pages_reach_no_client_with_another_login_or_none_and_no_store(site, tmp_path, read):
    url, store = locked(site), tmp_path / "store"
    assert "Tides" in repr(read(signed_in(site, store=store), url))
    assert read(signed_in(site, store=store), url).cached
    others = [LocalFetcher(allow_hosts=[site.host]), LocalFetcher(site_headers={site.url: LOGINS[1]})]
    for fetcher in others:
        with pytest.raises(InvalidRequestError, match="HTTP 401"):
            read(KimiSearchClient(fetcher=fetcher, store=store), url)
    stored = b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file())
    assert b"Tides" not in stored
    assert SECRET.encode() not in stored


def test_a_page_that_another_origin_redirects_to_stays_out_of_the_store(sites, tmp_path):
    site, other = sites
    url = other.serves("/", Answer(302, "", {"Location": locked(site)}))
    fetcher = LocalFetcher(allow_hosts=[other.host], site_headers={site.url: BEARER})
    assert KimiSearchClient(fetcher=fetcher, store=tmp_path).fetch(url).title == "Tides"
    assert not any(b"Tides" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


async def test_calls_at_once_with_different_logins_get_their_own_pages(site):
    url = site.serves("/", lambda request: time.sleep(0.2) or f"<p>For {request.headers['x-user']}.</p>")
    pages = await asyncio.gather(*(signed_in(site, {"X-User": user}).afetch(url) for user in ("ann", "bo")))
    assert [page.markdown.strip() for page in pages] == ["For ann.", "For bo."]


def test_not_even_a_service_on_this_machine_is_asked_for_its_pages(site, service, monkeypatch):
    url, options = locked(site), {"api_key": KEY, "base_url": service.url}
    assert signed_in(site, **options).fetch(url).provider == "local"
    monkeypatch.setenv("KIMISEARCH_SITE_HEADERS", json.dumps({site.url: BEARER}))
    with pytest.raises(InvalidRequestError, match="turn the fetcher on"):
        KimiSearchClient(**options).fetch(url)
    assert not service.requests


def test_a_search_does_not_tell_a_service_of_the_host():
    fetcher = LocalFetcher(site_headers={WIKI: BEARER})
    with pytest.raises(InvalidRequestError, match="private host"):
        KimiSearchClient(api_key=KEY, base_url="https://service.invalid", fetcher=fetcher).search(f"{WIKI}/a")


@pytest.mark.parametrize("page", [Answer(401), Answer(200, b"x", {"Content-Type": "image/png"}), None])
def test_no_error_or_log_shows_it(site, caplog, page):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(InvalidRequestError) as raised:
        signed_in(site).fetch(site.serves("/", page))
    assert SECRET not in report_of(raised.value) + caplog.text


def test_a_copy_has_the_login_and_a_pickle_looks_it_up_on_arrival(site, monkeypatch):
    url, fetcher = locked(site), LocalFetcher(site_headers={site.url: BEARER})
    assert KimiSearchClient(fetcher=copy.deepcopy(fetcher)).fetch(url).title == "Tides"
    tool = KimiFetchTool(client=KimiSearchClient(fetcher=fetcher))
    pickled = pickle.dumps(tool)
    assert (
        SECRET not in f"{pickled} {fetcher!r} {vars(fetcher)} {tool!r} {tool.to_json()} {tool.model_dump()}"
    )
    with pytest.raises(ConfigurationError, match=r"A pickle holds no login\. Set KIMISEARCH_SITE_HEADERS"):
        pickle.loads(pickled).client.fetch(url)
    monkeypatch.setenv("KIMISEARCH_SITE_HEADERS", json.dumps({site.url: BEARER}))
    assert pickle.loads(pickled).client.fetch(url).title == "Tides"


def test_the_command_signs_in_by_config_toml_and_doctor_shows_only_the_origin(site, home):
    config = (
        f'version = 1\nfetcher = "local"\n[site_headers."{site.url}/"]\nAuthorization = "Bearer {SECRET}"\n'
    )
    (home / "config.toml").write_text(config, encoding="utf-8-sig")
    assert "The tide is" in command("fetch", locked(site)).output
    shown = command("doctor").output
    assert f"site_headers    {site.url}  (from site_headers in" in shown
    assert SECRET not in shown


async def test_the_mcp_server_signs_in_by_the_variable(site, monkeypatch):
    monkeypatch.setenv("KIMISEARCH_FETCHER", "local")
    monkeypatch.setenv("KIMISEARCH_SITE_HEADERS", f"\ufeff'{json.dumps({site.url: BEARER})}'\r")
    async with server() as session:
        (name,) = [tool.name for tool in (await session.list_tools()).tools if "fetch" in tool.name]
        assert "The tide is" in (await session.call_tool(name, {"url": locked(site)})).content[0].text


@pytest.mark.parametrize(
    "origin", [f"{WIKI}/", "HTTPS://Wiki.ACME.example", f"{WIKI}:443", f"\ufeff {WIKI}\n"]
)
def test_an_origin_and_its_headers_are_read_as_people_type_them(origin):
    fetcher = LocalFetcher(site_headers={origin: {" AUTHORIZATION": f"\ufeffBearer {SECRET}\r\n"}})
    assert fetcher == LocalFetcher(site_headers={WIKI: BEARER})
    assert fetcher.is_signed_in(WIKI)
    assert not fetcher.is_signed_in(f"{WIKI}:8443")


BAD = [
    ({f"{WIKI}/docs": BEARER}, "no path"),
    ({f"{WIKI}/?token={SECRET}": BEARER}, "whole origins"),
    ({"wiki.acme.example": BEARER}, "such as https://"),
    ({"https://*.acme.example": BEARER}, "whole origins"),
    ({f"https://me:{SECRET}@wiki.acme.example": BEARER}, "login"),
    (BEARER, "each origin its headers"),
    ({WIKI: f"Bearer {SECRET}"}, "each origin its headers"),
    ({WIKI: {}}, "each origin its headers"),
    ({WIKI: {"X-Id": 7} | BEARER}, "not text"),
    ({WIKI: {"Cookie": " "}}, "empty"),
    ({WIKI: {"Cookie": f"{SECRET}\nX-More: 1"}}, "one line"),
    ({WIKI: {f"Cookie: {SECRET}": "1"}}, "legal header name"),
    ({WIKI: BEARER | {"fetcher": "local"}}, "as an option"),
    ({WIKI: BEARER | {"User-Agent": "AcmeBot"}}, "as an option"),
    ({WIKI: BEARER, f"{WIKI}/": LOGINS[1]}, "two logins"),
]


@pytest.mark.parametrize(("given", "cause"), BAD)
def test_a_bad_login_is_refused_with_its_cause_and_without_its_secret(monkeypatch, given, cause):
    with pytest.raises(ConfigurationError, match=f"site_headers argument.*{cause}") as raised:
        LocalFetcher(site_headers=given)
    assert SECRET not in str(raised.value)
    monkeypatch.setenv("KIMISEARCH_SITE_HEADERS", json.dumps(given))
    with pytest.raises(ConfigurationError, match=f"KIMISEARCH_SITE_HEADERS.*{cause}") as raised:
        KimiSearchClient(fetcher="local")
    assert SECRET not in report_of(raised.value)


def test_an_error_reporter_sees_no_value_of_a_bad_argument():
    with pytest.raises(ConfigurationError) as raised:
        LocalFetcher(site_headers={"wiki.acme.example": BEARER})
    assert SECRET not in report_of(raised.value)


def test_an_error_of_syntax_quotes_nothing(home, monkeypatch):
    monkeypatch.setenv("KIMISEARCH_SITE_HEADERS", f'{{"{WIKI}": {{"Cookie": {SECRET}}}}}')
    with pytest.raises(ConfigurationError, match="not valid JSON at character 42") as of_json:
        KimiSearchClient(fetcher="local")
    (home / "config.toml").write_text(f'[site_headers."{WIKI}"]\nCookie = {SECRET}\n')
    with pytest.raises(ConfigurationError, match=r"not valid TOML.*line 2") as of_toml:
        KimiSearchClient(fetcher="local")
    assert SECRET not in report_of(of_json.value) + report_of(of_toml.value)
