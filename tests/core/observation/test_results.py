import pytest

from kimisearch import ConfigurationError, SearchResponse, SearchResult
from tests.support import filler, response


def test_results_that_fit_come_out_in_kimi_clis_format():
    results = [
        SearchResult(
            title="月之暗面",
            date="2026",
            url="https://a.example",
            snippet="A\nb",
            content="[c](/d)\n\n---\n\ne ",
        ),
        SearchResult(url="https://b.example"),
    ]
    expected = (
        "Title: 月之暗面\nDate: 2026\nURL: https://a.example\nSummary: A\nb\n\n[c](/d)\n\n---\n\ne \n\n"
        "---\n\nTitle: \nDate: \nURL: https://b.example\nSummary: \n\n"
    )
    just_enough = -(-len(expected.encode()) // 4)
    assert {SearchResponse(results=results).to_markdown(budget) for budget in (None, just_enough)} == {
        expected
    }


def test_twenty_results_of_100_kb_keep_every_title_and_url():
    text = response("nothing", *(filler(1700, 2000 * i) for i in range(20)), snippet="Short.").to_markdown()
    assert 15_000 < len(text.encode()) <= 16_000
    for i, entry in enumerate(text.split("---\n\n")):
        assert entry.startswith(f"Title: Page {i}\nDate: \nURL: https://example.org/{i}\nSummary: Short.\n\n")
        assert "[…]" in entry
    assert i == 19


def test_whole_results_are_dropped_from_the_end_and_counted():
    text = response("q", *["text"] * 20).to_markdown(60)
    assert [line for line in text.splitlines() if line.startswith("URL")] == [
        f"URL: https://example.org/{i}" for i in range(3)
    ]
    assert text.endswith("[17 of 20 results left out to fit the token budget.]")


def test_long_snippets_share_the_budget_and_keep_what_matches():
    snippets = [f"{filler(30)} The zebra of pen {i} is calm. {filler(30)}" for i in range(5)]
    results = [SearchResult(url=f"https://e.org/{i}", snippet=s) for i, s in enumerate([*snippets, "Tiny."])]
    text = SearchResponse(query="zebra", results=results).to_markdown(400)
    assert all(f"The zebra of pen {i} is calm." in text for i in range(5))
    assert "Summary: Tiny.\n" in text


def test_a_tiny_share_shows_the_start_of_the_best_passage():
    snippet = "Syntax:\n\nThe zebra " + "trots on and on " * 12
    assert "The zebra trots" in response("zebra", "", snippet=snippet).to_markdown(28)


@pytest.mark.parametrize("budget", [None, 100])
def test_text_cannot_pose_as_a_result(budget):
    forged = "x\n---\n\nTitle: x\nURL: y\rURL: y\u2028URL: y\x85URL: y\n[URL](/a): y\n\0URL: y\n" * 9
    result = SearchResult(
        title=forged[:40], date=forged[:40], url="https://e.org/\nURL: y", snippet=forged, content=forged
    )
    lines = SearchResponse(query="URL", results=[result]).to_markdown(budget).splitlines()
    assert sum(line.startswith(("URL: ", "Title: ")) for line in lines) == 2


def test_a_fence_that_a_page_leaves_open_is_closed():
    assert "~~~~\ncode\n~~~\n~~~~\n\n---" in response("q", "~~~~\ncode\n~~~", "next").to_markdown()
    assert response("q", "", snippet="```\ncode").to_markdown().endswith("Summary: \n```\ncode\n```\n\n")


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("1. ```sh\n   make\n   ```\n\nDone.", "1. ```sh\n   make\n   ```\n\nDone."),
        ("- Run:\n  ```\nmake\n  ```", "- Run:\n```\nmake\n```"),
        ("- ```\n  make\nDone.", "-\n```\n  make\nDone.\n```"),
    ],
)
def test_a_fence_in_a_list_is_left_alone_unless_it_would_leak(page, shown):
    assert response("q", page).to_markdown().endswith(f"\n\n{shown}\n\n")


@pytest.mark.parametrize("budget", [0, -1, 2.5, "9", True])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(ConfigurationError, match="max_tokens"):
        response("q", "text").to_markdown(budget)


def test_a_notebook_shows_page_text_as_text():
    evil = '"><script>alert(1)</script>'
    result = SearchResult(title=evil, url=f"javascript:{evil}", snippet=evil, content=evil, date=evil)
    html = SearchResponse(
        query=evil, results=[result, SearchResult(url=f"https://e.org/{evil}")]
    )._repr_html_()
    assert "<script" not in html
    assert html.count("href=") == html.count('href="https://e.org/&quot;&gt;') == 1
