"""A passage is read once, and what is left still stands under what governs it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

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
        ("| H |\n|-|\n| {} |\n[…]\n| {} |", f"| H |\n|-|\n| {OLD} |\n[…]\n| {{}} |"),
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


def test_a_code_block_with_a_new_line_is_whole():
    old = "".join(f"print('This is line {i} of the example.')\n" for i in range(40))
    page = f"Run it:\n\n```py\n{old}done()\n```"
    assert second(f"Run it:\n\n```py\n{old}```", page) == page


def code(text):
    return [
        (one.type, one.content) for one in MarkdownIt().parse(text) if one.type in ("fence", "code_block")
    ]


LONG_CODE = "".join(f"step({i}, 'of the long example')\n" for i in range(20))
LAYOUTS = [
    *("{}", "{} {}", "## {}", "- {}", "  - {}", "10. {}", "> {}", "| a |\n|-|\n| {} |\n| {} |", "Like this:"),
    *("```\n{}\n```", "~~~py\n{}\n\n{}\n~~~", "    {}", "- a\n\n  ```\n  {}\n  ```", "> ```\n> {}\n> ```"),
    f"```\n{LONG_CODE}{{}}\n```",
]
blocks = st.tuples(st.sampled_from(LAYOUTS), st.sampled_from(["\n\n", "\n\n", "\n"]), st.booleans())


@given(st.lists(blocks, max_size=8), st.sampled_from([150, 4000]))
def test_each_code_block_is_whole_or_absent_and_no_other_appears(layout, budget):
    before = "".join(form.format(OLD, OLD) + gap for form, gap, _ in layout)
    after = "".join(form.format(NEW if is_new else OLD, OLD) + gap for form, gap, is_new in layout)
    whole = [response("sentence", page).to_markdown(budget) for page in (before, after)]
    short = skip_repeats(whole)[1]
    remaining = iter(code(whole[1]))
    assert all(block in remaining for block in code(short))
    assert str(code(short)).count(NEW) == str(code(whole[1])).count(NEW)
    assert short.count(NEW) == whole[1].count(NEW)


def test_a_long_conversation_is_shortened_alike_when_its_start_is_dropped():
    whole = [response("q", f"{OLD} {filler(1, i)}").to_markdown() for i in range(300)]
    short = skip_repeats(whole)
    assert skip_repeats(whole) == short
    assert skip_repeats(whole[5:]) == [whole[5], *short[6:]]


def test_an_observation_that_starts_with_a_note_is_shortened_too():
    text = response("no_such_name", filler(5)).to_markdown()
    assert text.startswith('["no_such_name" is not')
    assert skip_repeats([text, text])[1] == text.replace(filler(5), "[Shown above.]")
