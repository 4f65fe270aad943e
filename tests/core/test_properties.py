"""What holds for any input. `HYPOTHESIS_PROFILE=fuzz` turns these into a fuzzer."""

import json
import re
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kimisearch import (
    InvalidRequestError,
    KimiSearchError,
    Page,
    Reply,
    Search,
    SearchFilters,
    SearchResponse,
    SearchResult,
)
from kimisearch._client.search import read_response
from kimisearch._providers import BUILT_IN
from kimisearch._search.arguments import check_search
from kimisearch._search.operators import narrow
from kimisearch._text import clean
from kimisearch.tools import skip_repeats
from tests.core.render.test_pages import body, parts
from tests.support import retrieved

CHARACTERS = "\n\r \t\u2028\x85\0\x1b\ud800\u202eİß😀`~|["
FENCES = ["\n```\n", "\n````py\n", "\n~~~\n", "  ```", "\n    ```\n", "\n1. ```\n"]
STRUCTURE = [
    "\n\n",
    "\n- ",
    "\n# ",
    "\n===\n",
    "\n---\n\n",
    "\n| a | b |",
    "\n|-|-|",
    "\n:   ",
    "\n> ",
    "\n    ",
    ":",
]
LINKS = ["![i](a.png)", "](a.b)", "[```](a.b)", "\n[a](/b)"]
FORGERIES = ["Title: x", "URL: y", "\nURL: y", "[URL](/a): y"]
WORDS = ["月之暗面。", "zebra", "The zebra is a striped animal that lives in Africa. "]
PIECES = [*CHARACTERS, *FENCES, *STRUCTURE, *LINKS, *FORGERIES, *WORDS, "Nothing is here. " * 9, "x" * 350]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join)
labels = st.lists(st.sampled_from(PIECES[:-2]), max_size=3).map("".join)
results = st.builds(
    SearchResult,
    title=labels,
    date=labels,
    url=labels.map("https://e.org/".__add__),
    snippet=texts,
    content=texts,
)
responses = st.builds(
    SearchResponse, query=st.just("zebra URL 月") | texts, results=st.lists(results, min_size=1, max_size=4)
)
budgets = st.integers(1, 700)


def outside_code(text):
    """The lines that an independent parser finds outside fences, so that a swallowed result is missing."""
    fences = [range(*token.map) for token in MarkdownIt().parse(text) if token.type == "fence"]
    return [line for i, line in enumerate(text.split("\n")) if not any(i in fence for fence in fences)]


@given(responses, budgets)
def test_an_observation_is_within_budget_clean_unforged_and_repeatable(response, budget):
    text = response.to_markdown(budget)
    left_out = re.search(r"\[(\d) of \d results left out", text.rpartition("\n\n")[2])
    shown = response.results[: len(response.results) - int(left_out[1])] if left_out else response.results
    shown = shown if "Summary: " in text else []
    assert len(text.encode()) <= 4 * budget
    assert text == clean(text) == response.model_copy(deep=True).to_markdown(budget)
    lines = outside_code(text)
    assert [line for line in lines if line.startswith("URL: ")] == [f"URL: {result.url}" for result in shown]
    assert [line for line in lines if line.startswith("Title: ")] == [
        f"Title: {result.title}" for result in shown
    ]


@given(responses, budgets, budgets)
def test_skipping_repeats_keeps_the_first_observation_and_every_head(response, one, other):
    observations = [response.to_markdown(one), response.to_markdown(other)]
    first, second = skip_repeats(observations)
    assert first == observations[0]
    assert len(second) <= len(observations[1])
    heads = [
        [line for line in outside_code(text) if line.startswith("URL: ")]
        for text in (second, observations[1])
    ]
    assert heads[0] == heads[1]


OPERATORS = [
    "site:",
    "-site:",
    "after:",
    "before:",
    " OR ",
    "2026",
    "-13",
    "0000",
    "a.org",
    *' "()/,.*:：例@[',
]


@given(st.lists(st.sampled_from(OPERATORS) | st.text(max_size=2), max_size=12).map("".join))
def test_no_query_widens_the_developers_filters(query):
    allowed = SearchFilters(sites=["a.org"], exclude_sites=["x.a.org"], after="2026-01-01")
    with suppress(InvalidRequestError):
        search = narrow(check_search(query, 5, False, allowed))
        assert search.query.strip()
        assert search.filters.sites
        assert all(allowed.allows_site(site) for site in search.filters.sites)
        assert "x.a.org" in search.filters.exclude_sites
        assert search.filters.after >= allowed.after


@given(responses, budgets)
def test_documents_are_within_budget(response, budget):
    assert sum(len(text.encode()) for text in retrieved(response, budget)) <= 4 * budget


@given(texts, st.integers(45, 300))
def test_parts_are_within_budget_and_lose_nothing(text, budget):
    page = Page(url="https://e.org", markdown="start" + text)
    found = parts(page, budget)
    assert all(len(part.encode()) <= 4 * budget for part in (*found, page.to_markdown(budget, query="zebra")))
    remaining = iter("".join(map(body, found)))
    # A target that was just given is not given again, and an empty fence goes with its info string.
    said = re.sub(r"\]\([ab./]+\)|(```|~~~).*", "", page.markdown)
    assert all(letter in remaining for letter in said if letter.isalnum() and letter not in "py1")


NAMES = (
    "search_results results web error message type code url title text content chunks extra_snippets profile"
)
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | labels | st.just("https://e.org"),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES.split()), inner, max_size=4)
    ),
)
providers = st.sampled_from([service.provider() for service in BUILT_IN.values()])
header_names = st.sampled_from(["retry-after", "date", "x-ratelimit-limit", "x-ratelimit-reset"])
header_values = st.floats().map(str) | st.text(max_size=9) | st.just("Fri, 01 Jan 9999 00:00:00 -2359")
replies = st.builds(
    Reply,
    st.sampled_from([400, 401, 403, 404, 429, 500]) | st.integers(100, 999),
    st.dictionaries(header_names, header_values),
    values.map(lambda value: json.dumps(value).encode()) | st.binary(),
)


@given(providers, replies)
def test_any_failed_reply_can_be_classified(provider, reply):
    assert isinstance(provider.error(reply, provider.search_request(Search("q"))), KimiSearchError | None)
    limit = provider.limit(reply)
    assert limit is None or (limit.wait >= 0 and (limit.calls is None or limit.calls > 0))


@given(providers, st.lists(st.dictionaries(st.sampled_from(NAMES.split()), values) | values, max_size=3))
def test_no_row_spoils_a_good_one(provider, rows):
    rows = [*rows, {"url": "https://good.example"}]
    reply = Reply(
        200, {}, json.dumps({"search_results": rows, "results": rows, "web": {"results": rows}}).encode()
    )
    found = read_response(provider, reply).results
    assert found[-1].url == "https://good.example"
    assert all(value == clean(value) for result in found for _, value in result)
