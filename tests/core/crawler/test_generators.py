"""A generator's search index leads to pages that no link names, and a bad one does no harm."""

import json

import pytest

from kimisearch.testing._server import Answer
from tests.core.crawler.conftest import asked, page, text

SPHINX = '<script src="_static/documentation_options.js?v=1"></script>'
MKDOCS = '<script src="search/main.js"></script>'
TERMS = {"docnames": ["index", "a", "b"], "titles": ["Home", "A", "<em>B</em>"], "titleterms": {}}
TERMS["terms"] = {"zebra": 2, "hors": [1, 2]}
OLD_TERMS = '{docnames:["index","a","b"],titles:["{a:1,b:","A","B"],titleterms:{},terms:{zebra:2,"do":[1]}}'
BOOK = {
    "doc_urls": ["a.html#a", "b.html#b"],
    "index": {
        "documentStore": {
            "docs": {"0": {"title": "A", "body": "It's"}, "1": {"title": "B", "body": 'A "zebra"'}}
        }
    },
}
QUOTED_BOOK = json.dumps(BOOK).replace("\\", "\\\\").replace("'", "\\'")


def records(location, body):
    return [
        {location: "a.html", "title": "A", body: "A horse"},
        {location: "b.html#x", "title": "B", body: "zebras"},
    ]


GENERATORS = {
    "Sphinx": (SPHINX, "searchindex.js", f"Search.setIndex({json.dumps(TERMS)})"),
    "old Sphinx": (SPHINX, "searchindex.js", f"Search.setIndex({OLD_TERMS})"),
    "MkDocs": (MKDOCS, "search/search_index.json", json.dumps({"docs": records("location", "text")})),
    "Material": (
        '<script id="__config">{"base": "."}</script>',
        "search/search_index.json",
        json.dumps({"docs": records("location", "text")}),
    ),
    "Zensical": (
        '<meta name="generator" content="zensical-0.1.6"><script id="__config">{"base":"."}</script>',
        "search.json",
        json.dumps({"config": {}, "items": records("location", "text")}),
    ),
    "mdBook": (
        '<script>var path_to_root = "";</script>',
        "searchindex.js",
        f"Object.assign(window.search, {json.dumps(BOOK)});",
    ),
    "new mdBook": (
        '<script>window.path_to_searchindex_js = "searchindex-1f.js";</script>',
        "searchindex-1f.js",
        f"window.search = Object.assign(window.search, JSON.parse('{QUOTED_BOOK}'));",
    ),
    "Documenter": (
        '<script>documenterBaseURL="."</script>',
        "search_index.js",
        f"var documenterSearchIndex = {json.dumps({'docs': records('location', 'text')})}",
    ),
    "Just the Docs": (
        '<script src="/assets/js/just-the-docs.js"></script>',
        "assets/js/search-data.json",
        json.dumps(dict(enumerate(records("url", "content")))),
    ),
    "Quarto": (
        '<meta name="quarto:offset" content="./">',
        "search.json",
        json.dumps(records("href", "text")),
    ),
    "pkgdown": (
        '<input data-search-index="search.json">',
        "search.json",
        json.dumps(records("path", "text")),
    ),
}


@pytest.mark.parametrize(("sign", "file", "index"), GENERATORS.values(), ids=GENERATORS)
def test_the_index_picks_the_page_to_read_and_fills_the_map(client, site, sign, file, index):
    site.pages = {"/": page("Home", "a.html") + sign, "/a.html": page("A"), "/b.html": page("Zebras")}
    site.pages[f"/{file}"] = text(index)
    assert [result.title for result in client.crawl(site.url, "zebra", limit=2).results] == ["Zebras", "Home"]
    found = client.map(site.url)
    assert ([link.text for link in found], found.is_partial) == (["Home", "A", "B"], False)


def test_sphinx_pages_are_folders_if_its_search_page_is_one(client, site):
    site.pages = {"/": page("Home") + SPHINX + '<link rel="search" href="search/">', "/b/": page("Zebras")}
    site.pages["/searchindex.js"] = text(json.dumps(TERMS))
    assert client.crawl(site.url, "zebra", limit=2).results[0].url == f"{site.url}/b/"


@pytest.mark.parametrize(
    "index",
    [
        "",
        "<html>",
        "[" * 100_000,
        "[1]",
        '{"docs": 1}',
        json.dumps(TERMS | {"terms": {"a": 9}}),
        " " * 12 * 2**20 + "[]",
    ],
    ids=lambda index: index[:12],
)
def test_with_a_bad_index_the_crawl_goes_by_links(client, site, index):
    site.pages = {
        "/": page("Home", "a", "zebra") + SPHINX,
        "/zebra": page("Zebras"),
        "/searchindex.js": text(index),
    }
    assert client.crawl(site.url, "zebra", limit=2).results[0].title == "Zebras"


def test_an_index_leads_neither_out_of_the_site_nor_past_robots_txt(client, sites):
    site, other = sites
    docs = [
        {"location": to, "title": "Zebra", "text": ""} for to in (f"{other.url}/docs/a", "../a", "secret")
    ]
    site.pages = {
        "/docs/": page("Home") + MKDOCS,
        "/docs/search/search_index.json": text(json.dumps({"docs": docs})),
        "/robots.txt": text("User-agent: *\nDisallow: /docs/secret"),
    }
    assert "[The site's robots.txt forbids 1 page.]" in client.crawl(f"{site.url}/docs/", "zebra").note
    assert (asked(site), other.requests) == (["/docs/", "/docs/search/search_index.json"], [])


def test_an_index_that_failed_is_asked_for_again_and_then_kept(client, site):
    site.pages = {
        "/": page("Home") + SPHINX,
        "/b.html": page("Zebras"),
        "/searchindex.js": Answer(500, b"", {}),
    }
    assert len(client.crawl(site.url, "zebra").results) == 1
    site.pages["/searchindex.js"] = text(json.dumps(TERMS))
    for query in ("zebra", "zebras"):
        assert client.crawl(site.url, query).results[0].title == "Zebras"
    assert asked(site).count("/searchindex.js") == 2


def test_the_best_page_of_a_large_index_is_read_though_it_comes_last(client, site):
    docs = [{"location": str(i), "title": "Horses"} for i in range(21_000)]
    site.pages = {"/": page("Home") + MKDOCS, "/z": page("Zebras")}
    site.pages["/search/search_index.json"] = text(json.dumps([*docs, {"location": "z", "title": "Zebras"}]))
    assert client.crawl(site.url, "zebra", limit=2).results[0].title == "Zebras"


def test_a_long_page_with_every_word_is_read_before_a_short_one_that_is_named_for_one(client, site):
    names = ["index", "guide", "stripes", *(f"p{i}" for i in range(30))]
    terms = {f"word{i}": 1 for i in range(25)} | {f"other{i}": i for i in range(3, 33)}
    terms |= {"zebra": [1, 3, 4], "count": [1, 5, 6], "stripe": [1, 2]}
    index = {"docnames": names, "titles": names, "titleterms": {}, "terms": terms}
    site.pages = {f"/{name}.html": page(name) for name in names[1:]}
    site.pages |= {"/": page("Home") + SPHINX, "/searchindex.js": text(json.dumps(index))}
    client.crawl(site.url, "count the stripes of a zebra", limit=3)
    assert "/guide.html" in asked(site)
