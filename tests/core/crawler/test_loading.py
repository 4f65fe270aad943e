"""A load gives each document of a site once, stays inside it, and says when it is incomplete."""

import gzip

import pytest

from kimisearch import ConfigurationError, InvalidRequestError, KimiSearchClient
from kimisearch.testing._server import Answer
from kimisearch.tools import SiteLoader
from tests.core.crawler.conftest import asked, moved, page, text


def titles(loader, url):
    return [document.metadata["title"] for document in loader.load(url)]


def test_it_keeps_to_the_starts_origin_and_folder(client, sites):
    site, other = sites
    outside = [f"{other.url}/docs/a", "/blog/", "/docs-old/", "/docs/%2e%2e/secret", "/docs/..%2fsecret"]
    site.pages = {
        "/docs/": page("Home", "a", "away", "up", *outside),
        "/docs/a": page("A"),
        "/docs/away": moved(f"{other.url}/docs/a"),
        "/docs/up": moved("/blog/"),
        "/sitemap.xml": text("".join(f"<loc>{url}</loc>" for url in (outside[0], f"{site.url}/blog/"))),
    }
    loader = SiteLoader(client)
    assert titles(loader, f"{site.url}/docs/") == ["Home", "A"]
    assert sorted(asked(site)) == ["/docs/", "/docs/a", "/docs/away", "/docs/up"]
    assert (other.requests, loader.incomplete) == ([], "")


@pytest.mark.parametrize("start", ["/docs", "/docs/intro.html", "/docs/intro", "/old"])
def test_the_folder_is_that_of_the_start_after_its_redirect(client, sites, start):
    site, other = sites
    home = page("Home", "/docs/a", "/blog")
    site.pages = {"/docs": home, "/docs/intro.html": home, "/docs/intro": home, "/docs/a": page("A")}
    other.serves("/old", moved(f"{site.url}/docs/intro"))
    assert titles(SiteLoader(client), (other if start == "/old" else site).url + start) == ["Home", "A"]
    assert "/blog" not in asked(site)


def test_each_page_comes_once_whatever_its_urls(client, site):
    forms = ["a/", "a", "a/index.html", "a/?utm_source=x#top", "copy", "moved", "a.md", "index.html"]
    site.pages = {"/": page("Home", *forms), "/a/": page("A"), "/copy": page("A"), "/moved": moved("/a/")}
    assert titles(SiteLoader(client), site.url) == ["Home", "A"]
    assert sorted(asked(site)) == ["/", "/a/", "/copy", "/moved"]


def test_what_is_no_document_still_gives_its_links(client, site):
    site.pages = {
        "/": page("Home", "genindex.html", "search.html", "print.html", "stub", "gone", "dead", "logo.png"),
        "/genindex.html": page("Index", "a", "_modules/a.html", "_sources/a.rst.txt"),
        "/_modules/a.html": page("Source", "/b"),
        "/search.html": page("Search"),
        "/print.html": "<h1>One</h1><p>Text.<h1>Two</h1><p>Text.",
        "/stub": '<meta http-equiv="refresh" content="0; url=c#top">',
        "/gone": page("Page not found", "d"),
        **{f"/{name}": page(name.upper()) for name in "abcd"},
    }
    loader = SiteLoader(client)
    assert sorted(titles(loader, site.url)) == ["A", "B", "C", "D", "Home"]
    assert (loader.incomplete, loader.failures) == ("", {})
    assert not {"/logo.png", "/_sources/a.rst.txt"} & set(asked(site))


def test_a_search_form_with_a_long_footer_and_texinfos_legend_are_no_documents(client, site):
    form = "<h1>Search</h1><p>" + "This manual is under a licence. " * 22
    site.pages = {
        "/": page("Home", "search.html", "a_abt.html"),
        "/search.html": form,
        "/a_abt.html": page("A"),
    }
    assert titles(SiteLoader(client), site.url) == ["Home"]


def test_a_manuals_page_on_searching_is_a_document(client, site):
    site.pages = {"/": page("Home", "search.html"), "/search.html": page("Search") + "<p>It ranks. " * 99}
    site.pages["/search.html"] = site.pages["/search.html"].replace("</main>", "")
    assert titles(SiteLoader(client), site.url) == ["Home", "Search"]


def test_sitemaps_their_indexes_and_llms_txt_name_pages_that_no_link_does(client, site):
    site.pages = {
        "/docs/": page("Home"),
        "/robots.txt": text(f"Sitemap: {site.url}/maps.xml"),
        "/maps.xml": text(f"<sitemapindex><loc>{site.url}/1.xml.gz</loc><loc>{site.url}/maps.xml</loc>"),
        "/1.xml.gz": text(gzip.compress(f"<urlset><loc> {site.url}/docs/a?x=1&amp;copy=2 </loc>".encode())),
        "/sitemap.xml": text(f"{site.url}/docs/b\r\n"),
        "/llms.txt": text("# Docs\n\n- [C](docs/c.md): on c"),
        "/docs/a": page("A"),
        "/docs/b": page("B"),
        "/docs/c.md": text("# C\n\nText.", "text/markdown"),
    }
    urls = [found.url.removeprefix(site.url) for found in SiteLoader(client).pages(f"{site.url}/docs/")]
    assert sorted(urls) == ["/docs/", "/docs/a?x=1&copy=2", "/docs/b", "/docs/c.md"]


def test_a_sitemap_that_inflates_without_end_makes_the_load_incomplete(client, site):
    site.pages = {"/": page("Home"), "/sitemap.xml": text(gzip.compress(bytes(51 * 2**20), 1))}
    assert titles(loader := SiteLoader(client), site.url) == ["Home"]
    assert "sitemap" in loader.incomplete


def test_robots_txt_is_obeyed_and_makes_the_load_incomplete(client, site, caplog):
    site.pages = {
        "/robots.txt": text("User-agent: kimisearch\nDisallow: /p*\nAllow: /public\nCrawl-delay: 0.2"),
        "/": page("Home", "private", "public", "way"),
        "/private": page("Private"),
        "/public": page("Public"),
        "/way": moved("/private"),
    }
    loader = SiteLoader(client)
    assert titles(loader, site.url) == ["Home", "Public"]
    assert site.requests[-1].at - site.requests[1].at > 0.15 * (len(site.requests) - 2)
    assert loader.incomplete == "robots.txt forbids 1 page"
    assert "is incomplete" in caplog.text
    assert "/private" not in asked(site)
    assert "Private" in titles(SiteLoader(client, obey_robots=False), site.url)


@pytest.mark.parametrize(
    ("pages", "reason"),
    [
        ({}, "HTTP 404"),
        ({"/robots.txt": Answer(500), "/": page("Home")}, "robots.txt failed"),
        ({"/robots.txt": text("User-agent: *\nDisallow: /"), "/": page("Home")}, "robots.txt forbids"),
        ({"/": '<nav><a href="/a">A</a></nav><div>Loading…</div><script src="a.js"></script>'}, "JavaScript"),
    ],
)
def test_a_start_that_cannot_be_read_raises(client, site, pages, reason):
    site.pages = pages
    with pytest.raises(InvalidRequestError, match=reason):
        titles(SiteLoader(client), site.url)


def test_the_guard_applies_to_the_start(site):
    with pytest.raises(InvalidRequestError, match="not a public address"):
        titles(SiteLoader(KimiSearchClient(fetcher="local")), site.url)
    assert site.requests == []


def test_a_page_that_fails_makes_the_load_incomplete(client, site):
    site.pages = {"/": page("Home", "a", "b"), "/a": Answer(500), "/b": page("B")}
    assert titles(loader := SiteLoader(client), site.url) == ["Home", "B"]
    assert (list(loader.failures), loader.incomplete) == ([f"{site.url}/a"], "1 page could not be read")


class Calendar(dict):
    def __init__(self, name):
        self.name = name

    def get(self, path, default):
        if "." in path:
            return default
        month = int(path[1:] or 0)
        return page(self.name.format(month), f"/{2 * month + 1}", f"/{2 * month + 2}")


async def test_an_endless_calendar_ends_at_the_limit_with_no_request_beyond_it(client, site):
    site.pages = Calendar("Month {}")
    loader = SiteLoader(client, limit=25)
    assert len([document async for document in loader.aload(site.url)]) == len(asked(site)) == 25
    assert loader.incomplete == "it reached its limit of 25 pages"


def test_an_endless_run_of_copies_ends_soon(client, site):
    site.pages = Calendar("No events")
    assert titles(SiteLoader(client), site.url) == ["No events"]
    assert len(asked(site)) < 40


def test_a_site_of_exactly_the_limit_is_complete(client, site):
    site.pages = {"/": page("Home", "a", "genindex.html"), "/a": page("A")}
    assert titles(loader := SiteLoader(client, limit=2), site.url) == ["Home", "A"]
    assert loader.incomplete == ""


@pytest.mark.parametrize("include", ["/docs/api/*", "api/*", ["*/api/*"]])
def test_globs_apply_before_the_limit(client, site, include):
    site.pages = {
        "/docs/": page("Home", "guide", "api/old/x", "api/a"),
        "/docs/guide": page("Guide", "api/b"),
        **{f"/docs/api/{name}": page(name.upper()) for name in "ab"},
    }
    loader = SiteLoader(client, limit=2, include=include, exclude="*/old/*")
    assert titles(loader, f"{site.url}/docs/") == ["A", "B"]
    assert "/docs/api/old/x" not in asked(site)


def test_a_load_that_is_left_early_is_incomplete_and_stops(client, site):
    site.pages = Calendar("Month {}")
    loader = SiteLoader(client)
    documents = loader.load(site.url)
    next(documents)
    documents.close()
    assert loader.incomplete
    assert len(asked(site)) <= 3


@pytest.mark.parametrize("options", [{"limit": 0}, {"include": "https://e.org/*"}, {"obey_robots": "no"}])
def test_a_bad_option_is_refused_at_once(client, options):
    with pytest.raises(ConfigurationError, match=next(iter(options))):
        SiteLoader(client, **options)


def test_a_page_is_not_lost_to_a_name_that_looks_like_a_files_or_an_indexs(client, site):
    names = [
        "package.json",
        "Array.map",
        "open-source.html",
        "Z-Index.html",
        "status/404",
        "src/os.path.html",
    ]
    site.pages = {f"/{name}": page(name) for name in names}
    site.pages |= {"/": page("Home", *names, "data.json"), "/data.json": text("{}", "application/json")}
    assert sorted(titles(SiteLoader(client), site.url)) == sorted(["Home", *names])


@pytest.mark.parametrize("name", ["default.html", "Index.html"])
def test_a_page_with_a_name_like_a_folders_index_is_loaded_unless_it_is_a_copy(client, site, name):
    site.pages = {
        "/": page("Home", name, "a/", f"a/{name}"),
        f"/{name}": page("Other"),
        "/a/": page("A"),
        f"/a/{name}": page("A"),
    }
    assert titles(SiteLoader(client), site.url) == ["Home", "Other", "A"]


@pytest.mark.parametrize(
    "path",
    [
        "/src-html/org/acme/Tide.html",
        "/src/Data.Tide.html",
        "/index-all.html",
        "/index-files/index-2.html",
        "/allclasses-index.html",
        "/doc-index-A.html",
    ],
)
def test_the_source_views_and_indexes_of_javadoc_and_haddock_are_no_documents(client, site, path):
    site.pages = {
        "/": page("Home", path),
        path: page("List", "/src/Intro.html"),
        "/src/Intro.html": page("A"),
    }
    assert titles(SiteLoader(client), site.url) == ["Home", "A"]
