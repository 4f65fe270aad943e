"""A provider's name has no bearing on how its results are shown."""

import pickle

from kimisearch import KimiSearchClient, LocalFetcher, SearchResponse
from kimisearch.tools import SearchTool
from tests.core.providers.test_providers import Wiki
from tests.support import Answer, filler


class Notes(Wiki):
    def read_search(self, reply):
        return reply.json()


class Local(Notes):
    name = "local"


def test_the_results_of_a_provider_named_local_are_results(service):
    rows = [{"title": f"Note {i}", "url": f"https://w.example/{i}", "snippet": filler(9)} for i in range(3)]
    service.says(Answer(200, rows))
    local, other = (
        SearchTool(KimiSearchClient(provider=kind(), base_url=service.url), 200).run("tides")
        for kind in (Local, Notes)
    )
    assert local.text == other.text
    assert [(one["url"], one["provider"]) for one in local.sources] == [(row["url"], "local") for row in rows]


def test_a_crawl_is_shown_as_one_after_a_copy_too(service):
    service.says(Answer(200, f"<h1>Moon</h1><p>{filler(40)}", {"Content-Type": "text/html"}))
    found = KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[service.host])).crawl(service.url, "tides")
    assert isinstance(found, SearchResponse)
    assert found.provider == "local"
    for one in (found, found.model_copy(update={"provider": "mine"}), pickle.loads(pickle.dumps(found))):
        assert one.to_markdown(200).startswith("[No page that was read has a word of the query.")
