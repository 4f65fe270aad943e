"""A load gives the manual that was meant, in the start's version and language."""

import pytest

from kimisearch.testing._server import Answer
from kimisearch.tools import SiteLoader
from tests.core.crawler.conftest import asked, loaded, moved, page, sitemap, text

NAMES = ["intro", "install", "usage", "api/client", "api/server"]


def manual(top, *more, language="en"):
    paths = [f"{top}{name}/" for name in NAMES]
    return {path: f'<html lang="{language}">' + page(f"Page {path}", *paths, *more) for path in paths}


@pytest.mark.parametrize("start", ["/docs/intro/", "/docs/api/client/", "/"])
def test_a_page_stands_for_its_manual(client, site, start):
    site.pages = manual("/docs/", "/blog/") | {"/": moved("/docs/intro/"), "/blog/": page("Blog")}
    loader = SiteLoader(client)
    assert loaded(loader, site, start) == sorted(manual("/docs/"))
    assert (loader.scope, loader.incomplete) == (f"{site.url}/docs/", "")
    assert loader.skipped == {f"{site.url}/blog/": "outside the manual"}


def test_a_folder_with_pages_beneath_it_stays_that_folder(client, site):
    site.pages = manual("/docs/") | {"/docs/api/": page("API", *manual("/docs/"))}
    assert loaded(SiteLoader(client), site, "/docs/api/") == [
        "/docs/api/",
        "/docs/api/client/",
        "/docs/api/server/",
    ]


@pytest.fixture
def editions(site):
    switches = ["/docs/intro/", "/docs/next/intro/", "/docs/1.2.0/intro/", "/fr/docs/intro/"]
    site.pages = {"/": '<html lang="en">' + page("Home", *switches)}
    for top in ("/docs/", "/docs/next/", "/docs/1.2.0/"):
        site.pages |= manual(top, *switches)
    site.pages |= manual("/fr/docs/", *switches, language="fr")


@pytest.mark.parametrize("has_a_sitemap", [False, True])
@pytest.mark.parametrize("top", ["/docs/", "/docs/next/", "/docs/1.2.0/", "/fr/docs/"])
def test_it_keeps_to_the_starts_version_and_language(client, site, editions, top, has_a_sitemap):
    if has_a_sitemap:
        site.serves("/sitemap.xml", sitemap(site, *site.pages))
    loader = SiteLoader(client)
    assert (loaded(loader, site, f"{top}usage/"), loader.incomplete) == (sorted(manual(top)), "")
    assert sorted(link.url.removeprefix(site.url) for link in client.map(f"{site.url}{top}usage/")) == sorted(
        manual(top)
    )


def test_from_the_front_page_the_other_editions_are_skipped_with_their_reason(client, site, editions):
    loader = SiteLoader(client)
    assert loaded(loader, site) == ["/", *sorted(manual("/docs/"))]
    assert loader.skipped[f"{site.url}/docs/next/intro/"] == "another version"
    assert loader.skipped[f"{site.url}/fr/docs/intro/"] == "another language"


def test_include_overrides_the_folder_the_version_and_the_language(client, site, editions):
    assert loaded(SiteLoader(client, include="/*"), site, "/docs/intro/") == sorted(site.pages)[1:]


@pytest.mark.parametrize("folder", ["next", "it", "v2", "dev"])
def test_a_folder_is_no_edition_for_its_name_alone(client, site, folder):
    own = [f"/docs/{folder}/{name}/" for name in ("routing", "pages", "images")]
    site.pages = manual("/docs/", *own) | {path: page(path, *own) for path in own}
    assert loaded(SiteLoader(client), site, "/docs/intro/") == sorted(site.pages)


@pytest.mark.parametrize("start", ["/2.0/api/v1/users/", "/2.0/releases/1.0/"])
def test_a_chapter_with_versions_is_no_version_of_the_manual(client, site, start):
    own = [f"/2.0/{name}/" for name in ("api/v1/users", "api/v2/users", "releases/1.0", "releases/2.0")]
    site.pages = manual("/2.0/", *own) | {path: page(path, *own, *manual("/2.0/")) for path in own}
    assert loaded(SiteLoader(client), site, start) == sorted(site.pages)


def test_a_page_whose_name_starts_with_a_version_is_no_version(client, site):
    notes = "/docs/3.4-announcement/"  # Its relative links are wrong, and so seem to repeat the manual.
    site.pages = manual("/docs/", notes) | {notes: page("News", "usage/", "install/")}
    assert notes in loaded(SiteLoader(client), site, "/docs/intro/")


def test_a_book_whose_menu_is_in_a_frame(client, site):
    site.pages = {f"/book/api/{name}.html": page(name, "a.html", "b.html", "c.html") for name in "abc"}
    site.pages["/book/api/a.html"] += '<noscript><iframe src="../toc.html"></iframe></noscript>'
    site.pages |= {"/book/toc.html": '<a href="intro.html">Intro</a>', "/book/intro.html": page("Intro")}
    assert "/book/intro.html" in loaded(SiteLoader(client), site, "/book/api/a.html")


def test_include_reaches_the_whole_origin_and_globs_see_the_query(client, site):
    site.pages = {
        "/blog": page("Blog", "/post/a", "/post/b", "/post/b?hl=fr", "/shop"),
        "/post/a": page("A"),
        "/post/b": page("B"),
    }
    loader = SiteLoader(client, include="/post/*", exclude="*hl=*")
    assert loaded(loader, site, "/blog") == ["/post/a", "/post/b"]
    assert loader.skipped[f"{site.url}/post/b?hl=fr"] == "excluded"


@pytest.mark.parametrize(
    "form",
    [
        "<urlset><url><loc>{0}/x/a</loc></url><url><loc>{0}/y/b</loc></url></urlset>",
        "<rss><channel><item><link>{0}/x/a</link></item><item><link>{0}/y/b</link></item></channel></rss>",
        '<feed><entry><link href="{0}/x/a"/></entry><entry><link href="{0}/y/b"/></entry></feed>',
        "{0}/x/a\n{0}/y/b\n",
    ],
)
def test_a_start_that_is_a_sitemap_or_a_feed_gives_the_listed_pages(client, site, form):
    site.pages = {"/x/a": page("A", "/x/c"), "/y/b": page("B"), "/x/c": page("C")}
    site.serves("/lists/all", text(form.format(site.url), "application/xml"))
    loader = SiteLoader(client)
    assert (loaded(loader, site, "/lists/all"), loader.incomplete) == (["/x/a", "/y/b"], "")


def test_a_page_may_name_its_sitemap(client, site):
    site.pages = {
        "/docs/": '<link rel="sitemap" href="/map.xml">' + page("Home"),
        "/docs/orphan": page("Orphan"),
        "/map.xml": sitemap(site, "/docs/orphan", "/shop"),
    }
    loader = SiteLoader(client)
    assert loaded(loader, site, "/docs/") == ["/docs/", "/docs/orphan"]
    assert loader.skipped == {f"{site.url}/shop": "outside the manual"}


def test_docsify_gives_its_markdown_files(client, site):
    site.pages = {
        "/d/": '<div id="app"></div><script>window.$docsify = {}</script><script src="docsify.js"></script>',
        "/d/README.md": text("# Home\n\nSee [more](#/more).", "text/markdown"),
        "/d/_sidebar.md": text("- [Guide](/guide/)\n- [Start](start)", "text/markdown"),
        **{f"/d/{name}.md": text(f"# {name}", "text/markdown") for name in ("start", "guide/README", "more")},
    }
    loader = SiteLoader(client)
    assert loaded(loader, site, "/d/#/start") == [
        "/d/README.md",
        "/d/guide/README.md",
        "/d/more.md",
        "/d/start.md",
    ]
    assert loader.incomplete == ""


def test_the_habit_of_a_last_slash_is_learnt(client, site):
    names = [f"/p{number}" for number in range(200)]
    site.pages = {"/": page("Home", *names)}
    for name in names:
        site.pages |= {name: moved(f"{name}/"), f"{name}/": page(name)}
    assert len(loaded(SiteLoader(client, limit=201), site)) == 201
    assert len(asked(site)) < 240


def test_an_embedded_file_is_loaded(client, site):
    site.pages = {"/": page("Home").replace("</main>", '<embed src="a.pdf"></main>'), "/a.pdf": Answer(500)}
    loader = SiteLoader(client)
    loaded(loader, site)
    assert list(loader.failures) == [f"{site.url}/a.pdf"]
