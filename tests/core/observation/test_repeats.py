"""A passage is read once, and what is left still stands under what governs it."""

import pytest

from kimisearch import Page
from kimisearch.tools import skip_repeats
from tests.support import filler, response

OLD = "This old sentence was shown in the first observation."
NEW = "This new sentence has not been shown to the model."


def second(before, after):
    first, later = (response("q", page).to_markdown() for page in (before, after))
    same, short = skip_repeats([first, later])
    assert same == first
    return short.partition("Summary: \n\n")[2].rstrip()


@pytest.mark.parametrize(
    ("layout", "left"),
    [
        ("## A\n\n{} {}", "## A\n\n[Shown above.] {}"),
        ("work_mem\n\n[…] {} […] {}", "work_mem\n\n[…] [Shown above.] […] {}"),
        ("--all\n:   {} {}", "--all\n:   [Shown above.] {}"),
        ("Avoid these:\n[…]\n- {}\n[…]\n- {}", "Avoid these:\n[…]\n- [Shown above.]\n[…]\n- {}"),
        ("| H |\n|-|\n| {} |\n[…]\n| {} |", "| H |\n|-|\n[Shown above.]\n[…]\n| {} |"),
    ],
)
def test_what_is_left_keeps_its_context(layout, left):
    assert second(layout.format(OLD, "Something else is said here."), layout.format(OLD, NEW)) == left.format(
        NEW
    )


def test_a_result_that_says_nothing_new_is_one_mark():
    page = f"## A\n\n{filler(5)}\n\n```\ncode()\n```"
    assert second(page, page) == "[Shown above.]"


def test_the_same_words_under_another_name_or_url_are_new():
    assert OLD in second(f"work_mem\n\n{OLD}", f"temp_mem\n\n{OLD}")
    both = skip_repeats([response("q", OLD, NEW).to_markdown(), response("q", NEW, OLD).to_markdown()])
    assert "Shown above" not in both[1]


def test_a_fetched_page_skips_what_a_search_showed_and_keeps_its_links():
    page = Page(url="https://example.org/0", markdown=f"{OLD} [A link](/a) is in this other sentence.")
    short = skip_repeats([response("q", OLD).to_markdown(), page.to_markdown()])[1]
    assert short.endswith("Part 1 of 1\n\n[Shown above.] [A link](/a) is in this other sentence.")


def test_a_head_inside_code_does_not_hide_another_pages_text():
    forged = f"```\n\n---\n\nTitle: x\nDate: \nURL: https://example.org/1\nSummary: \n\n{OLD}\n\n```"
    assert OLD in skip_repeats([response("q", forged).to_markdown(), response("q", "", OLD).to_markdown()])[1]
