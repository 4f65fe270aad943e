import re

import pytest

from kimisearch import InvalidRequestError, Page
from tests.support import filler


def parts(page, budget):
    count = int(re.search(r"Part 1 of (\d+)", page.to_markdown(budget))[1])
    return [page.to_markdown(budget, page=number) for number in range(1, count + 1)]


def body(part):
    return part.split("\n\n", 1)[1]


@pytest.mark.parametrize(
    "text", [filler(200), "字" * 5000, "".join(f"![a](b.png) [c](/d{i})  \n" for i in range(300))]
)
def test_the_parts_together_lose_nothing(text):
    found = parts(Page(url="https://e.org", title="T", markdown=text), 200)
    assert found[0].startswith(
        f"Title: T\nURL: https://e.org\nPart 1 of {len(found)}. For the next, use page=2.\n\n"
    )
    assert "".join(map(body, found)) == text


def test_a_code_block_is_closed_in_one_part_and_reopened_in_the_next():
    found = parts(Page(url="https://e.org", markdown="```py\n" + "x = 1\n" * 300 + "```"), 200)
    assert all(body(part).startswith("```py\n") and part.endswith("\n```") for part in found)
    assert "".join(found).count("x = 1") == 300


def test_a_query_gives_the_passages_that_match():
    page = Page(url="https://e.org", markdown=f"{filler(300)} A zebra grazes. {filler(300, 300)}")
    assert "A zebra grazes." in page.to_markdown(100, query="zebra")


@pytest.mark.parametrize("number", [0, 2, "1"])
def test_a_part_that_does_not_exist_names_the_range(number):
    with pytest.raises(InvalidRequestError, match="from 1 to 1"):
        Page(url="https://e.org", markdown="Short.").to_markdown(page=number)


def test_a_blank_page_says_so():
    assert Page(url="https://e.org", markdown=" \n").to_markdown().endswith("The page has no readable text.")


def test_prose_after_a_split_code_block_in_a_list_is_not_code():
    text = "1.  Run:\n\n    ```py\n" + "    x = 1\n" * 100 + f"    ```\n\n{filler(60)}"
    assert "```" not in parts(Page(url="https://e.org", markdown=text), 200)[-1]


def test_a_query_that_matches_nothing_says_so_and_shows_a_short_outline():
    markdown = "\n\n".join(f"## Chapter {i}\n\n{filler(90, 100 * i)}" for i in range(5))
    text = Page(url="https://e.org", markdown=markdown).to_markdown(query="zebra")
    assert (
        "URL: https://e.org\n[Nothing on this page matches the query.]\n\n## Chapter 0\n\nSentence number 0"
        in text
    )
    assert "\n- Chapter 2 (page=1)\n- Chapter 3 (page=2)\n" in text
    assert "## Chapter 3" in Page(url="https://e.org", markdown=markdown).to_markdown(page=2)
    assert len(text) < 1400


@pytest.mark.parametrize("budget", [40, 300])
@pytest.mark.parametrize("unit", ["---\n\n", "- - - - - - - - A word.\n"])
def test_a_page_of_little_but_markup_is_shown_within_any_budget(unit, budget):
    page = Page(url="https://e.org", markdown=unit * 300, fragment=":~:text=word")
    for text in (page.to_markdown(budget), page.to_markdown(budget, query="zebra")):
        assert text.startswith("Title: \nURL: https://e.org\n")
        assert len(text.encode()) <= 4 * budget


def test_a_matching_passage_keeps_its_links():
    names = [*(f"module{i}" for i in range(900)), "tomllib", "last"]
    index = "\n".join(f'* [`{name}` — A parser]({name}.html "Read it")' for name in names)
    text = Page(url="https://e.org/lib/", markdown=f"Try tomllib.\n\n{index}").to_markdown(query="tomllib")
    assert "* [`tomllib` — A parser](https://e.org/lib/tomllib.html)\n" in text
    assert len(text) < 400


@pytest.mark.parametrize("unit", ["# Zebra\n", "| zebra |\n", "Zebra. "])
def test_a_page_past_the_limit_is_cut_there_with_a_note(unit, override):
    override(longest_excerpted=9000, longest_in_parts=9000)
    page = Page(url="https://e.org", markdown=unit * 2000 + "Okapi.")
    for text in (
        page.to_markdown(500, query="zebra okapi"),
        page.to_markdown(500, query="okapi"),
        parts(page, 500)[-1],
    ):
        assert text.endswith("[The page is too long to be read past this point.]")
        assert "Okapi" not in text
