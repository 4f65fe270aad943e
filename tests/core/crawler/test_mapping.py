"""A map lists a site's pages in a few requests, and says when there may be more."""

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
