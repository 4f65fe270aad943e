"""A question to a site reads its most promising pages, within its bounds, and only once."""

import pytest

from kimisearch import InvalidRequestError, KimiSearchClient, LocalFetcher, SearchFilters
from kimisearch.testing._server import Answer
from kimisearch.tools import CrawlTool
from tests.core.crawler.conftest import asked, page, text

FILLERS = {f"/p{i}": page(f"Page {i}") for i in range(30)}
ZOO = FILLERS | {"/": page("Home", *FILLERS, "zebra"), "/zebra": page("Zebras")}


def titles(response):
    return [result.title for result in response.results]


def client_of(site, **options):
    return KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[site.host]), **options)


@pytest.mark.parametrize(
    ("query", "markup"),
    [
        ("zebra stripes", '<p><a href="x">Zebras</a>'),
        ("zebra stripes", '<p>The stripes of a zebra are in <a href="x">chapter 9</a>.'),
        ("zebra stripes", '<dl><dt><a href="x">Chapter 9</a><dd>The stripes of a zebra.</dl>'),
        ("createuser", '<p><a href="p1">Create</a><p><a href="x">createuser</a>'),
        (
            "zebra stripes",
            '<dl><dt>zebra<dd><p>food, <a href="p1">9</a><p>stripes, <a href="x">8</a></dl>',
        ),
        ("斑马为什么有条纹", '<p><a href="x">斑马的条纹</a>'),
    ],
)
def test_a_link_is_chosen_by_its_text_or_the_text_around_it(client, site, query, markup):
    site.pages = FILLERS | {"/": page("Home", *FILLERS).replace("</main>", markup), "/x": page("X")}
    client.crawl(site.url, query, limit=2)
    assert asked(site) == ["/", "/x"]


def test_a_link_is_chosen_by_the_name_of_its_file(client, site):
    home = page("Home", *FILLERS).replace("</main>", '<p><a href="fs.html">File system</a></main>')
    site.pages = ZOO | {"/": home, "/fs.html": page("Files")}
    client.crawl(site.url, "fs.mkdir", limit=2)
    assert asked(site) == ["/", "/fs.html"]


def test_a_link_to_the_docs_is_read_for_the_pages_that_it_names(client, site):
    home = page("Home", *FILLERS).replace("</main>", '<p><a href="more">Docs</a></main>')
    site.pages = ZOO | {"/": home, "/more": page("More", "zebra")}
    assert titles(client.crawl(site.url, "zebra", limit=6))[0] == "Zebras"


def test_release_notes_wait_for_a_page_that_matches_as_well(client, site):
    links = '<p><a href="release-9">Zebras</a><p><a href="animals">Zebras</a>'
    site.pages = {"/": page("Home").replace("</main>", links), "/animals": page("A"), "/release-9": page("B")}
    client.crawl(site.url, "zebras", limit=2)
    assert asked(site) == ["/", "/animals"]


@pytest.mark.parametrize("index", ["Concept-Index.html", "ch-option_index.html", "toc.html"])
def test_an_index_is_known_by_its_path_and_read_first(client, site, index):
    site.pages = ZOO | {"/": page("Home", *FILLERS, index), f"/{index}": page("Index", "zebra")}
    assert titles(client.crawl(site.url, "zebra", limit=6))[0] == "Zebras"


def test_an_index_page_is_read_for_its_links_and_is_no_result(client, site):
    site.pages = ZOO | {
        "/": page("Home", *FILLERS, "bookindex.html"),
        "/bookindex.html": page("Index", "zebra"),
    }
    assert titles(client.crawl(site.url, "zebra", limit=3))[:2] == ["Zebras", "Home"]


@pytest.mark.parametrize(("file", "entry"), [("sitemap.xml", "<loc>{}</loc>"), ("llms.txt", "- [Zebra]({})")])
def test_a_listing_names_pages_that_no_link_does(client, site, file, entry):
    site.pages = ZOO | {"/": page("Home", *FILLERS), f"/{file}": text(entry.format(f"{site.url}/zebra"))}
    assert titles(client.crawl(site.url, "zebra", limit=2)) == ["Zebras", "Home"]


def test_dead_links_take_no_more_than_five_requests_beyond_the_limit(client, site):
    site.pages = {"/": page("Home", *FILLERS)}
    client.crawl(site.url, "page", limit=4)
    assert len(site.requests) == 9


def test_the_note_tells_of_failures_and_names_unread_pages_whole(client, site):
    long = [f"zebra-{i}-{'x' * 200}" for i in range(3)]
    site.pages = ZOO | {"/": page("Home", "zebras", "zebra", *long), "/zebras": Answer(500, b"", {})}
    note = client.crawl(site.url, "zebras", limit=2).to_markdown().rpartition("\n")[2]
    assert note.startswith(f"[Promising pages that were not read: To zebras {site.url}/zebras | To zebra-0-")
    assert note.endswith(f"/{long[1]} ] [1 page could not be read.] [Searched 2 of the 6 pages found.]")


def test_it_answers_by_the_deadline_with_what_it_has(site):
    site.pages = ZOO | {"/robots.txt": text("User-agent: *\nCrawl-delay: 0.4")}
    response = client_of(site, timeout=2).crawl(site.url, "zebra")
    assert titles(response)[0] == "Zebras"
    assert response.note.startswith("[Time ran out after")
    assert "could not be read" not in response.note


def test_the_next_question_and_a_fetch_reuse_the_pages(client, site):
    site.pages = ZOO
    first = client.crawl(site.url, "zebra", limit=3)
    site.requests.clear()
    second = client.crawl(site.url, "about zebras", limit=3)
    assert client.fetch(f"{site.url}/zebra").cached
    assert (first.cached, second.cached, site.requests) == (False, True, [])
    assert (client.usage.cached, client.usage.paid) == (2, 0)


@pytest.mark.parametrize("options", [{"api_key": "sk-b"}, {"api_key": "sk-a", "cache_ttl": 0}])
def test_another_tenant_and_a_client_with_no_cache_reuse_nothing(site, options):
    site.pages = ZOO
    client_of(site, api_key="sk-a").crawl(site.url, "zebra", limit=2)
    count = len(site.requests)
    client_of(site, **options).crawl(site.url, "zebra", limit=2)
    assert len(site.requests) == 2 * count


def test_filters_apply_to_a_site_that_is_cached(client, site):
    site.pages = ZOO
    client.crawl(site.url, "zebra", limit=2)
    tool = CrawlTool(client, filters=SearchFilters(sites=["example.com"]))
    with pytest.raises(InvalidRequestError, match="outside the sites"):
        tool.run({"url": site.url, "query": "zebra"})
    assert client.usage.failed == 1


@pytest.mark.parametrize("max_tokens", [60, 150, 400])
def test_pages_with_no_passage_take_no_room_and_are_no_sources(client, site, max_tokens):
    site.pages = ZOO
    observation = CrawlTool(client, max_tokens).run({"url": site.url, "query": "zebra"})
    response = client.crawl(site.url, "zebra")
    assert observation.text == response.to_markdown(max_tokens)
    assert observation.text.startswith(f"Title: Zebras\nDate: \nURL: {site.url}/zebra\nSummary: \n\n")
    assert len(observation.text) <= 4 * max_tokens
    assert (len(observation.sources), observation.text.count("URL: ")) == (1, 1)


def test_it_says_when_no_page_has_a_word_of_the_query(client, site):
    site.pages = ZOO
    assert client.crawl(site.url, "giraffe").to_markdown(100).startswith("[No page that was read has a word")


def test_a_second_index_page_is_read_if_the_first_only_leads_to_it(client, site):
    site.pages = ZOO | {
        "/": page("Home", *FILLERS, "genindex.html"),
        "/genindex.html": page("Index", "genindex-all.html"),
        "/genindex-all.html": page("Index", "zebra"),
    }
    assert titles(client.crawl(site.url, "zebra", limit=10))[0] == "Zebras"


def test_pages_outlive_the_client_in_its_store(site, tmp_path):
    site.pages = ZOO
    with client_of(site, store=tmp_path) as first:
        first.crawl(site.url, "zebra", limit=2)
    site.requests.clear()
    assert titles(client_of(site, store=tmp_path).crawl(site.url, "zebra", limit=2)) == ["Zebras", "Home"]
    assert asked(site) == ["/"]


def test_a_page_that_hangs_does_not_keep_a_question_from_the_others(site, hung):
    names = [f"page{i}" for i in range(4)]
    site.pages = {f"/{name}": page(name) for name in names} | {
        "/": page("Home", "tides", *names),
        "/tides": hung,
    }
    client = KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[site.host]), timeout=6)
    assert len(client.crawl(site.url, "tides").results) == 5
