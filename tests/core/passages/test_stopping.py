"""`max_tokens` is a ceiling: an excerpt ends when more is unlikely to help."""

import pytest

from kimisearch import Page
from tests.support import filler, response, retrieved

ANSWER = "The okapi was first described in the Ituri forest in 1901."
QUERY = "when was the okapi first described in the Ituri forest"
PAGES = [
    f"{filler(400, 1000 * i, 'Path {} leads through the forest, and on to nowhere much.')}\n\n{text}"
    for i, text in enumerate([ANSWER, "", ""])
]


def tokens(text):
    return len(text.encode()) // 4


def test_a_search_a_fetch_and_a_retriever_stop_after_a_clear_answer():
    found = response(QUERY, *PAGES)
    for text in (
        found.to_markdown(),
        Page(url="https://e.org", markdown=PAGES[0]).to_markdown(query=QUERY),
        "".join(retrieved(found, 4000)),
    ):
        assert ANSWER in text
        assert tokens(text) < 1000


def test_a_larger_budget_shows_more():
    sizes = [tokens(response(QUERY, *PAGES).to_markdown(budget)) for budget in (4000, 8000, 16_000)]
    assert sizes[0] < sizes[1] < sizes[2]


def test_results_that_fit_are_whole():
    text = response(QUERY, *PAGES).to_markdown(20_000)
    assert all(page in text for page in PAGES)


@pytest.mark.parametrize("asking", ["summarise", "list all that is known of", "总结"])
def test_a_broad_question_fills_the_budget(asking):
    assert tokens(response(f"{asking} {QUERY}", *PAGES).to_markdown()) > 3900


@pytest.mark.parametrize(
    "query",
    [
        "list all the options of rsync",
        "rsync: all command-line options",
        "What are the options of tar?",
        "Summarize the 2024 budget",
        "give me an overview of asyncio",
        "pros and cons of Rust",
        "tell me everything about okapis",
        "列出 rsync 的所有选项",
        "tar 有哪些参数",
        "總結這篇文章",
        "Zusammenfassung des Vertrags",
    ],
)
def test_a_request_for_a_list_or_an_account_is_broad(query):
    assert tokens(response(f"{query} {QUERY}", *PAGES).to_markdown()) > 3900


@pytest.mark.parametrize(
    "query", ["sort a list in Python", "who wrote All Quiet on the Western Front", "work_mem", "珠峰有多高"]
)
def test_a_request_for_one_fact_is_not_broad(query):
    assert tokens(response(f"{query} {QUERY}", *PAGES).to_markdown()) < 3000
