"""Each cut says what it left out."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kimisearch import Page
from kimisearch.tools import check_citations, skip_repeats
from tests.support import filler, response

COUNT = re.compile(r"\[… ([\d,]+) more (item|row)s?\]")
PADDING = "and it goes on at some length about matters that nobody has asked about so far"


def buried(markdown):
    return f"{filler(300)}\n\n{markdown}\n\n## Later\n\n{filler(300, 300)}"


def searched(query, markdown, budget):
    return response(query, buried(markdown)).to_markdown(budget)


def fetched(query, markdown, budget):
    return Page(url="https://e.org/", markdown=buried(markdown)).to_markdown(budget + 80, query=query)


views = pytest.mark.parametrize("view", [searched, fetched])


@views
@pytest.mark.parametrize(
    ("head", "line", "noun"),
    [("Changes:\n", "- {}.", "item"), ("", "1. {}.", "item"), ("| Change |\n|-|", "| {} |", "row")],
)
@given(wanted=st.sets(st.integers(0, 39), min_size=1, max_size=4), budget=st.integers(150, 500))
def test_the_members_that_are_shown_and_counted_add_up(view, head, line, noun, wanted, budget):
    lines = [
        line.format(f"Change {i} is about a {'zebra' if i in wanted else 'cow'}, {PADDING}")
        for i in range(40)
    ]
    text = view("a zebra there", "\n".join([head, *lines]), budget)
    shown, counts = re.findall(r"Change \d+ is", text), COUNT.findall(text)
    assert shown
    assert {kind for _, kind in counts} == {noun}
    assert len(shown) + sum(int(count) for count, _ in counts) == 40


def test_a_nested_list_is_counted_apart():
    inner = "".join(f"\n  - Part {i} of the {'zebra' if i == 3 else 'cow'}, {PADDING}." for i in range(20))
    outer = "\n".join(f"- Animal {i}, {PADDING}.{inner if i == 1 else ''}" for i in range(9))
    text = searched("zebra", outer, 110)
    assert "\n[… 1 more item]\n- Animal 1" in text
    assert (
        f"\n  [… 3 more items]\n  - Part 3 of the zebra, {PADDING}.\n  [… 16 more items]\n[… 7 more items]"
        in text
    )


def test_a_count_is_no_part_of_a_quotation():
    sources = [{"url": "https://e.org/", "text": "- It is safe to cross.\n[… 3 more items]\n- Go at once."}]
    problems = [
        check_citations(f'It says "{quote}" (https://e.org/).', sources)[0].problem
        for quote in (
            "safe to cross. 3 more items",
            "safe to cross. Go at once",
            "safe to cross … Go at once",
        )
    ]
    assert problems == ["quote_not_found", "quote_not_found", None]


def test_repeated_items_are_skipped_across_a_count():
    items = "\n".join(f"- Item {i} is a {'cow' if i % 9 else 'zebra'}, {PADDING}." for i in range(40))
    text = searched("zebra", items, 200)
    assert len(COUNT.findall(text)) > 2
    assert not re.search("zebra,|more items", skip_repeats([text, text])[1].partition("[Shown above.]")[2])


GENERATORS = ["Ninja", "Unix Makefiles", "Xcode", "Borland Makefiles", "Green Hills", "Watcom WMake", "MSYS"]


@views
@pytest.mark.parametrize("budget", [75, 120, 400, 4000])
@pytest.mark.parametrize(("head", "line"), [("", "- The {} one."), ("| Name |\n|-|", "| The {} one |")])
def test_a_short_list_or_table_is_whole_or_absent(view, budget, head, line):
    text = view("is there Xcode support", "\n".join([head, *map(line.format, GENERATORS)]), budget)
    shown = [name for name in GENERATORS if name in text]
    assert shown == GENERATORS or (not shown and budget < 400)


@views
@pytest.mark.parametrize("count", [5, 60])
def test_an_introduction_comes_with_what_it_introduces(view, count):
    items = "\n".join(f"- Function {i} is gone, {PADDING}." for i in range(count))
    text = view(
        "What was removed in 3.11",
        f"## Removed\n\nThis section lists what was removed in 3.11.\n\n{items}",
        1000,
    )
    shown = len(re.findall(r"Function \d+ is gone", text))
    assert shown >= 5
    assert shown + sum(int(left_out) for left_out, _ in COUNT.findall(text)) == count


@views
def test_the_best_passage_comes_with_its_paragraph(view):
    paragraph = (
        "Loading a module with require throws `ERR_REQUIRE_ESM` at once. Use `import()` instead. It waits."
    )
    others = filler(200, sentence="Part {} may require a module of its own, which throws nothing.")
    assert paragraph in view(
        "why does require of a module throw ERR_REQUIRE_ESM", f"{others}\n\n{paragraph}", 150
    )


@views
def test_a_heading_in_a_block_quote_governs_only_that(view):
    notes = "## Decimals\n\n> ## Note\n>\n> A zebra is no number.\n\n" + filler(40, 900)
    text = view("is there a zebra or a giraffe", f"{notes}\n\nA giraffe is a number.", 90)
    assert "## Decimals" in text.partition("> ## Note")[0]
    assert "Note" not in view("is there a giraffe", f"{notes}\n\nA giraffe is a number.", 60)


@views
def test_a_question_that_names_a_heading_gets_its_section(view):
    def release(number):
        fixes = (f"### Part {i}\n\n- Fix {number}-{i}, {PADDING}." for i in range(12))
        return "\n\n".join([f"## 1.4.{number}\n\nReleased on a day like any other.", *fixes])

    text = view("what changed in 1.4.45", "\n\n".join(map(release, range(60, 20, -1))), 1000)
    assert text.count("- Fix 45-") == 12
