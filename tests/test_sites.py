"""Loading and asking a whole site, in both frameworks."""

import pickle

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool

import langchain_kimisearch
import llamaindex_kimisearch
from kimisearch import ConfigurationError, KimiSearchClient, KimiSearchError, SearchFilters
from langchain_kimisearch import KimiSiteLoader
from llamaindex_kimisearch import KimiSearchToolSpec, KimiSiteReader
from tests.core.fetcher.conftest import Site
from tests.support import KEY
from tests.test_both_frameworks import ADAPTERS, ask

HOME = "<title>Acme</title><h1>Acme</h1><p>Acme sends reports. See <a href='/install.html'>installing</a>."
INSTALL = "<title>Install</title><h1>Install</h1><p>Set the proxy in acme.toml."


@pytest.fixture
def site(monkeypatch):
    site = Site()
    site.serves("/", HOME)
    site.serves("/install.html", INSTALL)
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", site.host)
    yield site
    site.close()


@pytest.fixture(params=["load", "aload", "load_data", "aload_data"])
def load(request):
    async def run(url, **options):
        """The address of each document, and the loader."""
        if "data" in request.param:
            loader, arguments = KimiSiteReader(**options), [url]
        else:
            loader, arguments = KimiSiteLoader(url, **options), []
        found = getattr(loader, request.param)(*arguments)
        found = await found if request.param.startswith("a") else found
        return [one.metadata["url"] for one in found], loader

    return run


async def test_a_site_loads_with_no_key(site, load, capsys):
    urls, loader = await load(site.url, show_progress=True)
    assert urls == [f"{site.url}/", f"{site.url}/install.html"]
    assert (loader.incomplete, loader.failures) == ("", {})
    assert "2page" in capsys.readouterr().err


async def test_an_incomplete_load_says_so(site, load, caplog):
    urls, loader = await load(site.url, limit=1)
    assert len(urls) == 1
    assert "limit" in loader.incomplete
    assert "is incomplete" in caplog.text


async def test_a_start_that_cannot_be_read_raises(site, load):
    with pytest.raises(KimiSearchError):
        await load(f"{site.url}/gone.html")


@pytest.mark.parametrize("options", [{"limit": 0}, {"max_tokens": 0}, {"depth": 2}, {"include": [1]}])
async def test_a_bad_option_is_refused(site, load, options):
    with pytest.raises(ConfigurationError):
        await load(site.url, **options)


def test_lazy_loading_asks_for_nothing_until_it_is_read(site):
    loads = [KimiSiteLoader(site.url).lazy_load(), KimiSiteReader().lazy_load_data(site.url)]
    assert not site.requests
    assert [next(one).metadata["title"] for one in loads] == ["Acme", "Acme"]


async def test_the_crawl_tool_gives_one_observation_everywhere(site):
    one, other = (pickle.loads(pickle.dumps(adapter.KimiCrawlTool())) for adapter in ADAPTERS)
    arguments = {"url": site.url, "query": "proxy", "limit": "5"}
    text = ask(one, **arguments)
    assert "acme.toml" in text
    assert text == await one.ainvoke(arguments) == ask(other, **arguments)
    assert text == (await other.acall(**arguments)).content
    assert "[Install](install.html)" in ask(one, url=site.url)


def test_the_crawl_tool_has_one_strict_schema():
    one = convert_to_openai_tool(langchain_kimisearch.KimiCrawlTool(), strict=True)["function"]
    other = llamaindex_kimisearch.KimiCrawlTool().metadata.to_openai_tool()["function"]
    assert (one["name"], one["description"]) == (other["name"], other["description"])
    assert (
        one["parameters"]["required"] == list(other["parameters"]["properties"]) == ["url", "query", "limit"]
    )


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_the_crawl_tool_keeps_to_its_filters_and_needs_the_fetcher(site, adapter):
    tool = adapter.KimiCrawlTool(filters=SearchFilters(sites=["acme.example"]))
    assert ask(tool, url=site.url, query="proxy").startswith("Error: kimi_crawl")
    assert not site.requests
    with pytest.raises(ConfigurationError, match="fetcher"):
        adapter.KimiCrawlTool(client=KimiSearchClient(api_key=KEY))
    with pytest.raises(ConfigurationError, match="api_key"):
        adapter.KimiCrawlTool(api_key=KEY)


def test_the_spec_gives_the_crawl_tool_only_by_name(site):
    spec = pickle.loads(pickle.dumps(KimiSearchToolSpec(api_key=KEY)))
    (tool,) = spec.to_tool_list(["kimi_crawl"])
    assert "acme.toml" in ask(tool, url=site.url, query="proxy")
    assert "acme.toml" in spec.kimi_crawl(site.url, "proxy").text
    assert [one.metadata.name for one in spec.to_tool_list()] == ["kimi_search", "kimi_fetch"]
