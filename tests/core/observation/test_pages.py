import re

import pytest

from kimisearch import InvalidRequestError, Page
from tests.support import filler


def parts(page, budget):
    count = int(re.search(r"Part 1 of (\d+)", page.to_markdown(budget))[1])
    return [page.to_markdown(budget, page=number) for number in range(1, count + 1)]


def body(part):
    return part.split("\n\n", 1)[1]


@pytest.mark.parametrize("text", [filler(200), "字" * 5000, "![a](b.png) [c](/d)  \n" * 300])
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
