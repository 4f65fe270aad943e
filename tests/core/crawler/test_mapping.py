"""A map lists a site's pages in a few requests, and says when there may be more."""

import json

import pytest

from kimisearch import ConfigurationError, KimiSearchClient
from tests.core.crawler.conftest import page, text
from tests.core.crawler.test_loading import Calendar


def test_a_small_site_is_mapped_whole_with_its_titles(client, site):
    site.pages = {"/": page("Home", "a", "dead", "genindex.html", "a#top"), "/a": page("A [1]", "index.html")}
    found = client.map(site.url)
    assert [(link.url, link.text) for link in found] == [(f"{site.url}/", "Home"), (f"{site.url}/a", "A [1]")]
    assert not found.is_partial
    assert found.to_markdown() == f"URL: {site.url}/\n\n- [Home]({site.url}/)\n- [A \\[1\\]](/a)"


async def test_it_makes_twenty_requests_at_most_and_then_says_that_it_is_partial(client, site):
    site.pages = Calendar("Month {}")
    found = await client.amap(site.url)
    assert len(site.requests) == 20 < len(found)
    assert found.is_partial
    assert len(observation := found.to_markdown(100)) <= 400
    assert observation.endswith("or a deeper URL.] [The site may have more pages than were found.]")


def test_a_sitemap_lists_what_was_not_visited(client, site):
    site.pages = {f"/{i}": page(f"Page {i}") for i in range(99)}
    site.pages |= {
        "/": page("Home"),
        "/sitemap.xml": text("".join(f"<loc>{site.url}/{i}</loc>" for i in range(99))),
    }
    found = client.map(site.url)
    assert (len(found), found.is_partial, len(site.requests)) == (100, False, 20)


def test_without_the_fetcher_no_site_is_visited(site):
    with pytest.raises(ConfigurationError, match='fetcher="local"'):
        KimiSearchClient(api_key="sk-a").map(site.url)
    assert site.requests == []


def listing(kind, urls):
    if kind == "sitemap":
        return {"/sitemap.xml": text("".join(f"<loc>{url}</loc>" for url in urls))}
    if kind == "index":
        return {
            "/": page("Home") + '<script src="search/main.js"></script>',
            "/search/search_index.json": text(json.dumps([{"location": url} for url in urls])),
        }
    if kind == "html":
        return {"/": page("Home", *urls)}
    return {kind: text("".join(f"- [Page]({url})\n" for url in urls), "text/markdown")}


@pytest.mark.parametrize("kind", ["sitemap", "index", "html", "/llms.txt", "/"])
def test_a_map_keeps_twenty_thousand_pages_and_then_says_that_it_is_partial(client, site, kind):
    site.pages = {"/": page("Home")} | listing(kind, [f"{site.url}/{i}" for i in range(21_000)])
    found = client.map(site.url)
    assert 19_950 < len(found) <= 20_000
    assert found.is_partial


def test_a_long_address_counts_as_several(client, site):
    urls = [f"{site.url}/{i}/{'a' * 4000}" for i in range(3000)]
    site.pages = {"/": page("Home")} | listing("sitemap", urls)
    found = client.map(site.url)
    assert 1000 < len(found) < 2000
    assert found.is_partial


def test_pages_outside_the_folder_take_no_room(client, site):
    urls = [f"{site.url}/blog/{i}" for i in range(21_000)] + [f"{site.url}/docs/a"]
    site.pages = {"/docs/": page("Home"), "/docs/a": page("A")} | listing("sitemap", urls)
    found = client.map(f"{site.url}/docs/")
    assert ([link.text for link in found], found.is_partial) == (["Home", "A"], False)
