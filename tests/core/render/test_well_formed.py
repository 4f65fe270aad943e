"""Read by an independent parser, code stays code and prose stays prose, and no fence is empty or open."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kimisearch import Page
from tests.core.render.test_pages import parts
from tests.support import filler, response, retrieved

PROSE = [
    "The zebra is PROSE with stripes, and it lives on the plains.",
    "The following PROSE shows a zebra:",
    "Nothing but PROSE is here. " * 12,
    "## PROSE on okapis",
    "zebra_PROSE",
    "```PROSE in a span. It has two zebra sentences``` and PROSE.",
    "[```PROSE](/zebra) is a link",
    "| PROSE | zebra |\n|-|-|\n| PROSE | 2 |",
]
CODE = [
    "",
    "CODE = 1",
    "CODE zebra:\n\n    CODE",
    "\n".join(f"CODE_{i} = 'zebra' if x else 'okapi'" for i in range(40)),
    "\n\n".join(f"# CODE {i} goes on for a while:" for i in range(40)),
    "CODE\n    ```\nCODE",
    "CODE and more. " * 60,
]
FENCES = [("```", "```"), ("```py", "```"), ("~~~", "~~~"), ("````md", "````")]
CONTAINERS = [("", ""), ("", ""), ("- ", "  "), ("2. ", "   "), ("1.  ", "    "), ("> ", "> ")]


def contained(container, blocks, gap):
    first, *rest = gap.join(blocks).split("\n")
    return "\n".join([container[0] + first, *((container[1] + line).rstrip() for line in rest)])


code = st.builds(
    lambda fence, text: f"{fence[0]}\n{text}\n{fence[1]}", st.sampled_from(FENCES), st.sampled_from(CODE)
)
blocks = st.lists(st.sampled_from(PROSE) | code, min_size=1, max_size=4)
groups = st.builds(contained, st.sampled_from(CONTAINERS), blocks, st.sampled_from(["\n\n", "\n"]))
pages = st.lists(groups, min_size=1, max_size=6).map("\n\n".join)
queries = st.sampled_from(["zebra", "following shows", "okapi", "giraffe", "zebra_PROSE"])


def assert_well_formed(text):
    lines = text.split("\n")
    for token in MarkdownIt().parse(text):
        if token.type == "fence":
            assert "PROSE" not in token.content + token.info
            assert token.content.replace("[…]", "").strip(), "it is empty"
            assert token.map[1] - token.map[0] == token.content.count("\n") + 2, "it is open"
            assert lines[token.map[1] - 1].strip(" >").startswith(token.markup)


@given(pages, pages, queries, st.integers(60, 900))
def test_searches_and_retrievers_are_well_formed(one, other, query, budget):
    found = response(query, one, other, snippet=other[:150])
    observations = [found.to_markdown(budget), found.to_markdown(2 * budget)]
    for text in (*observations, *retrieved(found, budget)):
        assert_well_formed(text)


@given(pages, queries, st.integers(100, 900))
def test_fetches_and_parts_are_well_formed(markdown, query, budget):
    page = Page(url="https://e.org", markdown="Start.\n\n" + markdown)
    for text in (page.to_markdown(budget, query=query), *parts(page, budget)):
        assert_well_formed(text)


def test_the_line_that_introduces_long_code_brings_the_start_of_the_code():
    code = "\n".join(f"value_{i} = compute({i})" for i in range(40))
    page = f"{filler(50)}\n\nThe following zebra shows it:\n\n```py\n{code}\n```\n\n{filler(50, 50)}"
    text = response("following zebra", page).to_markdown(90)
    assert "shows it:\n\n```py\nvalue_0 = compute(0)\n" in text
    assert "\n[…]\n```\n" in text


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("A.\n\n```py\n```\n\nB.", "A.\n\n\nB."),
        ("A.\n```and some words", "A.\n\\```and some words"),
        ("<div>\n```\na\n\nb\n```", "<div>\n\n```\na\n\nb\n```"),
        ("Then\n2. ```\n   a\n   ```", "Then\n2.\n   ```\n   a\n   ```"),
        ("> ```\n> a\n\n> b\n> ```", ">\n```\n> a\n\n> b\n```"),
        ("- a\n  ```\n  b\n\nC.\n\n```\nd\n```", "- a\n  ```\n  b\n  ```\n\nC.\n\n```\nd\n```"),
    ],
)
def test_a_pages_own_faulty_fences_are_mended(page, shown):
    assert response("q", page).to_markdown().endswith(f"\n\n{shown}\n\n")
