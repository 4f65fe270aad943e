"""A query with words in quotation marks that finds nothing gets advice."""

import pytest

from kimisearch.tools import SearchTool
from tests.support import Answer

NOTHING = Answer(200, {"search_results": []})
NO_RESULTS = "No results were found for this query."
ADVICE = "[Quotation marks ask for those exact words in that order. Search again without them.]"


@pytest.mark.parametrize(
    "query",
    [
        *('"spring tides"', "“spring tides”", '“spring tides"', "„hohe Flut“", "« grande marée »"),
        *("「大潮の日」", "『大潮』", "“大潮”？", "＂大潮＂", "'the moon's pull'", "‘the moon’s pull’"),
        *('"spring tides" site:example.org', "after:2020-01-01 “spring tides” -site:example.org"),
        *('"spring tides" filetype:pdf -neap', '"spring tides" OR "king tides"', 'intitle:"spring tides"'),
        *("「大潮」site:example.org", '"the “king” tide"', '"spring" tides'),
    ],
)
def test_a_quoted_query_gets_advice(service, query):
    client = service.says(NOTHING).client()
    assert SearchTool(client).run({"query": query}).text == f"{NO_RESULTS} {ADVICE}"
    assert client.search(query).to_markdown() == f"{NO_RESULTS} {ADVICE}"


@pytest.mark.parametrize("query", ["tides", '"tides', "'90s and '00s", "the moon's pull"])
def test_no_other_query_does(service, query):
    assert service.says(NOTHING).client().search(query).to_markdown() == NO_RESULTS


def test_results_come_without_it(service):
    assert service.client().search('"moon"').to_markdown().endswith("Summary: About it.\n\n")


def test_it_follows_the_note_that_the_filters_removed_all(service):
    text = service.client().search('"moon" site:other.example').to_markdown()
    assert text.startswith("[The filters removed all")
    assert text.endswith(ADVICE)
