"""Each address is loaded, skipped with a reason, failed or not reached, and "complete" can be trusted."""

import itertools
import random

import pytest

from kimisearch import InvalidRequestError, KimiSearchClient, LocalFetcher
from kimisearch.testing._server import Answer
from kimisearch.tools import SiteLoader
from tests.core.crawler.conftest import asked, loaded, page, sitemap, text

PATHS = [f"/p{number}" for number in range(12)]
FORM = '<title>Acme</title><form><input name="user"><input type="password"><button>Weiter</button></form>'
REQUEST_IDS = itertools.count(70_000_001)


def for_now(to):
    return Answer(302, b"", {"Location": to})


def notice(request):
    return f"<title>Wartung</title><p>Bald sind wir wieder da. Anfrage {next(REQUEST_IDS)}."


def by_another_name(request):
    return for_now(f"http://{request.headers['host'].replace('127.0.0.1', 'localhost')}/authorize")


OUTAGES = {
    "a redirect to a form": for_now("/tor"),
    "a redirect to the front page": for_now("/"),
    "a redirect to another origin": by_another_name,
    "a form": FORM,
    "nothing": "",
    "a refresh to a form": lambda request: (
        f'<meta http-equiv="refresh" content="0; url=/tor?next={request.path}">'
    ),
    "a script's redirect": '<script>location = "/tor"</script><p>Redirecting…',
    "a form that names the page": lambda request: (
        f'<title>Acme</title><p>For {request.path}: <input name="a">'
    ),
    "an error in JSON": lambda request: text(
        f'{{"error": "expired", "path": "{request.path}"}}', "text/json"
    ),
    "a notice": notice,
    "an error": Answer(500),
    "a refusal": Answer(403),
}


@pytest.mark.parametrize("outage", OUTAGES)
def test_a_page_that_is_not_what_was_asked_for_is_a_failure(client, site, outage):
    site.pages = {"/": page("Home", *PATHS), "/tor": FORM, **dict.fromkeys(PATHS, OUTAGES[outage])}
    site.pages["/p0"] = page("Up")
    loader = SiteLoader(client)
    assert loaded(loader, site) == ["/", "/p0"]
    assert {site.url + path for path in PATHS[1:]} <= loader.failures.keys()
    assert "could not be read" in loader.incomplete


@pytest.mark.parametrize("outage", ["a redirect to a form", "a form", "nothing", "a notice"])
def test_at_the_start_it_is_an_error(client, site, outage):
    site.pages = Everywhere(OUTAGES[outage], {"/tor": FORM, "/robots.txt": Answer(404)})
    with pytest.raises(InvalidRequestError):
        loaded(SiteLoader(client), site, "/docs/")


def test_a_start_that_redirects_for_now_to_a_notice_is_an_error(client, site):
    site.pages = {"/docs/": for_now("/wartung.html"), "/wartung.html": page("Wartung", "/")}
    with pytest.raises(InvalidRequestError, match="outage"):
        loaded(SiteLoader(client), site, "/docs/")


def test_a_front_page_that_leads_to_a_sign_in_with_no_form_is_an_error(client, site):
    site.pages = {"/": for_now("/sso?next=%2F"), "/sso?next=%2F": page("Acme", "/sso/okta")}
    site.pages["/sso"] = site.pages["/sso?next=%2F"]
    with pytest.raises(InvalidRequestError, match="site_headers"):
        loaded(SiteLoader(client), site)


def test_a_lone_short_page_is_not_called_a_complete_site(client, site):
    site.pages, loader = {"/": notice}, SiteLoader(client)
    assert (loaded(loader, site), "may be a notice" in loader.incomplete) == (["/"], True)


def test_one_page_that_redirects_for_now_out_of_the_manual_is_reported(client, site):
    site.pages = {"/docs/": page("Home", "faq"), "/docs/faq": for_now("/wartung.html")}
    loader = SiteLoader(client)
    assert (loaded(loader, site, "/docs/"), "redirects for now" in loader.incomplete) == (["/docs/"], True)


def test_a_chapter_may_have_a_page_on_searching(client, site):
    site.pages = {"/docs/guide/": page("Guide", "search/"), "/docs/guide/search/": page("Search")}
    assert loaded(SiteLoader(client), site, "/docs/guide/") == sorted(site.pages)


class Everywhere(dict):
    def __init__(self, answer, pages):
        super().__init__(pages)
        self.answer = answer

    def get(self, path, default):
        return super().get(path, self.answer)


def test_exact_copies_are_only_skipped(client, site):
    long = page("Licence") + "<p>" + "You may copy this. " * 200
    site.pages = {"/": page("Home", *PATHS), **dict.fromkeys(PATHS, long)}
    loader = SiteLoader(client)
    assert (loaded(loader, site), loader.incomplete) == (["/", "/p0"], "")
    assert set(loader.skipped.values()) == {"a copy of another page"}


@pytest.mark.parametrize(
    "answer", [Answer(403), "<p>Welcome.", text("<urlset><url><loc>/a</loc></url><url><lo"), "elsewhere"]
)
def test_a_sitemap_that_was_named_and_cannot_be_read_is_reported(client, sites, answer):
    site, other = sites
    where = other if answer == "elsewhere" else site
    site.pages = {"/": page("Home"), "/robots.txt": text(f"Sitemap: {where.url}/map"), "/map": answer}
    loader = SiteLoader(client)
    loaded(loader, site)
    assert f"the sitemap at {where.url}/map could not be read" in loader.incomplete
    assert client.map(site.url).is_partial


@pytest.mark.parametrize("path", ["/llms.txt", "/guides/Node.js"])
def test_a_file_that_fails_is_reported(client, site, path):
    site.pages = {"/": page("Home", "/guides/Node.js"), path: Answer(500)}
    loader = SiteLoader(client)
    loaded(loader, site)
    assert "could not be read" in loader.incomplete


def test_an_archive_whose_pages_have_one_text_leads_to_all_its_posts(client, site):
    site.pages = {"/": page("Home", "/archive/0")}
    for number in range(20):
        posts = [f"/post/{number}-{one}" for one in range(3)]
        site.pages[f"/archive/{number}"] = page("Archive", f"/archive/{number + 1}", *posts)
        site.pages |= {post: page(post) for post in posts}
    loader = SiteLoader(client)
    assert (sum("/post/" in path for path in loaded(loader, site)), loader.incomplete) == (60, "")


def test_a_dead_spelling_does_not_hide_a_good_one(client, site):
    site.pages = {"/": page("Home", "/guide/index.html", "/guide/"), "/guide/": page("Guide")}
    assert loaded(SiteLoader(client), site) == ["/", "/guide/"]


def test_a_name_only_tips_the_balance(client, site):
    paths = ["/404.html", "/api/search", "/print"]
    site.pages = {"/": page("Home", *paths), **{path: page(f"How to use {path}") for path in paths}}
    assert loaded(SiteLoader(client), site) == ["/", *paths]


def test_listed_pages_come_first_and_an_endless_series_is_cut_off(client, site):
    site.pages = {"/": page("Home", "/day/0"), "/sitemap.xml": sitemap(site, *PATHS)}
    site.pages |= {path: page(f"Page {path}") for path in PATHS}
    site.pages |= {f"/day/{day}": page(f"Day {day}", f"/day/{day + 1}") for day in range(500)}
    loader = SiteLoader(client)
    assert set(PATHS) <= set(loaded(loader, site))
    assert len(asked(site)) < 60
    assert "endless" in loader.incomplete


def test_digests_and_pages_that_need_javascript_are_skipped_with_the_reason(client, site):
    site.pages = {
        "/": page("Home", "_llms-txt/all.txt", "llms-full.txt", "toc.html", "slides"),
        "/toc.html": '<ol><li><a href="/">Home</a><li><a href="slides">Slides</a></ol>',
        "/slides": '<div id="root"></div><script src="deck.js"></script>',
    }
    loader = SiteLoader(client)
    assert (loaded(loader, site), loader.incomplete) == (["/"], "")
    assert {url.removeprefix(site.url): reason for url, reason in loader.skipped.items()} == {
        "/_llms-txt/all.txt": "not a document",
        "/llms-full.txt": "not a document",
        "/toc.html": "an index, a search page or a source view",
        "/slides": "needs JavaScript",
    }


def test_pages_beyond_the_limit_are_not_reached(client, site):
    site.pages = {"/": page("Home", "a", "b"), "/a": page("A"), "/b": page("B")}
    loader = SiteLoader(client, limit=2)
    assert (loaded(loader, site), loader.skipped) == (["/", "/a"], {f"{site.url}/b": "not reached"})


def test_one_load_does_not_hide_another_that_runs_beside_it(client, sites):
    broken, whole = sites
    broken.pages, whole.pages = {"/": page("Home", "a"), "/a": Answer(500)}, {"/": page("Other", "/")}
    loader = SiteLoader(client)
    first, second = loader.load(broken.url), loader.load(whole.url)
    next(first), next(second), list(first), list(second)
    assert list(loader.failures) == [f"{broken.url}/a"]
    assert loader.incomplete.startswith(broken.url)


def test_a_long_crawl_delay_is_said_with_the_time_that_it_would_take(client, site):
    site.pages = {"/": page("Home", "a"), "/robots.txt": text("User-agent: *\nCrawl-delay: 86400")}
    with pytest.raises(InvalidRequestError, match="would take 100 days"):
        loaded(SiteLoader(client), site)


@pytest.mark.parametrize("seed", range(40))
def test_a_page_that_exists_is_loaded_or_rightly_skipped_or_the_load_is_incomplete(client, site, seed):
    chance = random.Random(seed)
    paths = ["/", *(f"/{chance.choice(['', 'a/', 'a/b/', 'dev/', 'de/'])}{name}" for name in "cfghjklmnqrs")]
    links = {path: chance.sample([*paths, "/dead", "/logo.png"], 2) for path in paths}
    listed = []
    for number, path in enumerate(paths[1:], 1):  # Each page is linked from an earlier one, or listed.
        (listed if chance.random() < 0.2 else links[chance.choice(paths[:number])]).append(path)
    site.pages = {path: page(f"Page {path}", *links[path]) for path in paths}
    site.pages |= {"/tor": FORM, "/sitemap.xml": sitemap(site, *listed)}
    site.pages["/robots.txt"] = text(f"Sitemap: {site.url}/sitemap.xml")
    # One redirect or one notice cannot be told from a page that has moved or is short.
    outage = chance.choice(list(OUTAGES))
    down = chance.sample(paths[1:], chance.choice([0, 0, 1, 6]))
    if len(down) == 1 or chance.random() < 0.3:
        outage = chance.choice(["a form", "a redirect to a form", "nothing", "an error", "a refusal"])
    elif down:
        site.pages["/"] = page("Page /", *links["/"], *down)
    site.pages |= dict.fromkeys(down, OUTAGES[outage])
    excluded = chance.sample(paths[1:], chance.choice([0, 1]))
    for path in excluded:
        site.pages["/"] += "".join(f'<a href="{one}">More</a>' for one in links[path])
    limit = chance.choice([5, 100, 100, 100])

    loader = SiteLoader(client, limit=limit, exclude=excluded)
    documents = [site.url + path for path in loaded(loader, site)]
    states = [*documents, *loader.skipped, *loader.failures]
    assert len(states) == len(set(states))
    assert {site.url + link for path in paths if site.url + path in documents for link in links[path]} <= {
        *states
    }
    assert not {site.url + path for path in down} & {*documents} or limit < len(paths)
    if not loader.incomplete:
        assert documents == sorted(site.url + path for path in paths if path not in excluded)
        assert all(loader.skipped[site.url + path] == "excluded" for path in excluded)
    elif limit > len(paths):
        assert down


def behind_a_login(site, pages, requests=float("inf")):
    """A loader that is signed in to the site. The login lasts for so many pages."""
    answered = itertools.count()

    def gate(request):
        is_valid = request.headers.get("cookie") == "session=s3cret" and next(answered) < requests
        return pages[request.path] if is_valid else for_now(f"/tor?next={request.path}")

    site.pages = {**dict.fromkeys(pages, gate), "/tor": FORM}
    fetcher = LocalFetcher(site_headers={site.url: {"Cookie": "session=s3cret"}})
    return SiteLoader(KimiSearchClient(fetcher=fetcher))


def test_signed_in_it_follows_no_link_that_signs_out_or_is_marked_nofollow(site):
    links = '<a href="/bye">Sign out</a> <a href="/a/delete" rel="nofollow noopener">Delete</a>'
    home = page("Home", "/a", "/users/log_out", "/?action=logout") + links
    loader = behind_a_login(site, {"/": home, "/a": page("A")})
    assert (loaded(loader, site), loader.incomplete, asked(site)) == (["/", "/a"], "", ["/", "/a"])
    assert loader.skipped[f"{site.url}/bye"] == "a link that signs out"
    assert loader.skipped[f"{site.url}/a/delete"] == "marked nofollow"


@pytest.mark.parametrize(
    ("path", "label"),
    [("/doLogout", ""), ("/x", "Log out (alice)"), ("/x", "ログアウト"), ("/session/destroy", "Bye")],
)
def test_a_link_signs_out_by_its_address_or_its_text(site, path, label):
    loader = behind_a_login(site, {"/": page("Home", "/catalogout") + f'<a href="{path}">{label}</a>'})
    loaded(loader, site)
    assert asked(site) == ["/", "/catalogout"]


def test_a_page_on_signing_out_is_missed_aloud_until_include_names_it(site):
    loader = behind_a_login(site, {"/": page("Home", "/logout.html"), "/logout.html": page("Leaving")})
    assert (loaded(loader, site), "may sign out" in loader.incomplete) == (["/"], True)
    assert loaded(SiteLoader(loader.client, include=["*", "/logout.html"]), site) == ["/", "/logout.html"]


def test_a_question_follows_no_nofollow_link_of_a_page_that_was_fetched_before(site):
    pages = {"/": page("Home", "/a"), "/a": page("A") + '<a href="/delete" rel="nofollow">Delete</a>'}
    client = behind_a_login(site, pages).client
    client.fetch(f"{site.url}/a")
    client.crawl(site.url, "delete")
    assert "/delete" not in asked(site)


def test_a_login_that_expires_half_way_leaves_failures(site):
    loader = behind_a_login(site, {"/": page("Home", *PATHS), **{path: page(path) for path in PATHS}}, 7)
    assert (len(loaded(loader, site)), len(loader.failures)) == (7, 6)
    assert all("site_headers" in str(error) for error in loader.failures.values())
    assert loader.incomplete == "6 pages could not be read"
