"""A query or a URL that is right as it stands reaches the service as it stands."""

import pytest

from kimisearch import InvalidRequestError, KimiSearchClient
from kimisearch.tools import FetchTool, SearchTool
from tests.support import KEY, Answer

TITLES = [
    *("Sagittarius_A*", "C**", "Rockin'", "Mercury_(planet)", "Smile_:)", "Apple_Inc.", "Amazon.com."),
    *("And_Then...", "__init__", "Yes,", "Steins;", "你的名字。", '"Heroes"', "Rockin’", "a?q=b.html*"),
]
WRAPPINGS = [
    "{}",
    " {}\n",
    "URL: {}",
    "<{}>",
    "**{}**",
    "'{}'",
    '"{}",',
    "({}).",
    "[A]({}).",
    "`<{}>`",
    "_{}_",
]


def read(url, **more):
    return FetchTool(KimiSearchClient(api_key=KEY)).schema.model_validate({"url": url, **more})


@pytest.mark.parametrize("title", TITLES)
def test_an_address_keeps_its_own_last_marks_in_any_wrapping(title):
    url = f"https://e.org/wiki/{title}"
    assert {read(wrapping.format(url)).url for wrapping in WRAPPINGS} == {url}


def test_the_page_that_was_asked_for_is_fetched(service):
    FetchTool(service.says(Answer(200, {"markdown": "Text."})).client()).run("https://e.org/Sagittarius_A*")
    assert service.requests[0].body == {"url": "https://e.org/Sagittarius_A*"}


@pytest.mark.parametrize("url", ["https://e.org", "https://e.org/a.html"])
@pytest.mark.parametrize("marks", [".", ",", ").", "**", "'", "。"])
def test_marks_after_a_host_or_a_file_are_no_part_of_the_address(url, marks):
    assert read(url + marks).url == url


@pytest.mark.parametrize("fragment", ["#usage", "#object.__init__", "#:~:text=two words", "#/route"])
def test_a_fragment_stays(fragment):
    assert read(f"<https://e.org/a{fragment}>").url == f"https://e.org/a{fragment}"


@pytest.mark.parametrize("url", ["/docs/a", "../a.html", "library/os.html", "struct.Vec.html#method.new"])
def test_a_relative_link_is_not_taken_for_a_host(service, url):
    with pytest.raises(InvalidRequestError, match="Resolve it against the URL of the page"):
        FetchTool(service.client()).run({"url": url})
    assert service.requests == []


@pytest.mark.parametrize("word", ["undefined", "None", "null", "nil", "N/A"])
def test_a_word_for_nothing_is_searched_for(service, word):
    SearchTool(service.client()).run({"query": word, "limit": word})
    assert service.requests[0].body["text_query"] == word


def test_a_page_is_searched_for_such_a_word_in_backticks():
    assert [read("e.org", query=query).query for query in ("None", "`None`")] == ["", "`None`"]
