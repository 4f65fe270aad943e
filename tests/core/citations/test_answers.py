"""What an answer cites is found as models write it, and each quotation goes with its own source."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kimisearch import InvalidRequestError
from kimisearch.tools import Citation, check_citations

A, B, X = "https://a.org/tide_(sea)", "https://b.org/文", "https://x.org/made-up"
TIDE, MOON = "The tide turns at six", "The moon rises in the east"
SOURCES = [{"url": A, "text": f"{TIDE}.", "title": "All About the Tides"}, {"url": B, "text": f"{MOON}."}]


def found(answer):
    return [
        (one.url, one.quote and one.quote.rstrip(".,"), one.problem)
        for one in check_citations(answer, SOURCES)
    ]


@pytest.mark.parametrize(
    "form",
    [
        *("{}", "{}.", "({}).", "**{}**,", "<{}>", "见{}。", "{}#part", "{}/", "“{}”"),
        *("[a [b] c]({})", '[a]({} "The title of the page")', "[a](<{}>)", "[{0}]({0})"),
        *("It is [1].\n\n[1] A page. {}", "It is[^n].\n\n[^n]: {}", "It is [so][a].\n\n[a]: {}"),
    ],
)
@pytest.mark.parametrize("url", [A, B])
def test_a_known_url_in_any_form(form, url):
    assert check_citations(form.format(url), SOURCES) == [Citation(url, None, url, None)]


def test_chinese_words_that_run_on_from_a_url_are_no_part_of_it():
    assert not check_citations("详见https://x.org/a中的说明。", [{"url": "https://x.org/a"}])[0].problem


def test_a_url_that_no_source_has_is_unknown():
    assert found(f"See {X}, {A}/more and https://B.org/%E6%96%87.") == [
        (X, None, "unknown_url"),
        (f"{A}/more", None, "unknown_url"),
        (B, None, None),
    ]


@pytest.mark.parametrize(
    "form",
    [
        *('"{q}" ({u}).', "“{q}.” [Tides]({u})", "「{q}」（{u}）", "‘{q}’ {u}", "It says '{q}' at {u}."),
        *('According to [the table]({u}), "{q}".', '["{q}"]({u})', '"{q}," says [the table]({u}).'),
        *('"{q}" [1].\n\n[1] {u}', '"{q}"[^1]\n\n[^1]: [T]({u})', '"{q}"【1】\n\n1. Tides\n   {u}'),
        *("> {q}.\n> — [Tides]({u})", "> {q} [1]\n\n[1]: {u}", "> {q}.\n\nSource: {u}", "> {q}. ({u})"),
        *("> {q}. [{u}]", '"{q}" [{u}]'),
        *("[Tides]({u}) says:\n\n> {q}.", '> "{q}" — {u}', "> {q} — [Tides]({u})", '- **"{q}"** - {u}'),
    ],
)
def test_a_quotation_belongs_to_the_url_beside_it(form):
    assert found(form.format(q=TIDE, u=A)) == [(A, TIDE, None)]
    assert found(form.format(q=TIDE, u=B)) == [(B, TIDE, "quote_not_found")]
    assert found(form.format(q=TIDE, u=X)) == [(X, TIDE, "unknown_url")]


@pytest.mark.parametrize(
    "answer",
    [
        f'[One]({A}) says "{TIDE}", while [another]({B}) says "{MOON}".',
        f'"{TIDE}" ({A}), but "{MOON}" ({B}).',
        f'"{TIDE}" and "{MOON}" [1, 2].\n\n[1] {A}\n[2] {B}',
        f'See {B}. Also, "{TIDE}." Then {B} adds "{MOON}".',
        f"> {TIDE}. [{A}]\n\n> {MOON}. [{B}]",
        f'They say "{TIDE}" and "{MOON}".',
    ],
)
def test_several_quotations_each_find_their_source(answer):
    assert found(answer) == [(A, TIDE, None), (B, MOON, None)]


def test_a_quotation_that_no_source_has_and_a_number_that_no_reference_has():
    assert found('It says "the sea is made of tea".') == [(None, "the sea is made of tea", "quote_not_found")]
    assert found(f"So [1][2].\n\n[1] {A}") == [(A, None, None), (None, None, "unknown_url")]


@pytest.mark.parametrize(
    "answer",
    [
        'The server then returns "429 Too Many Requests".',
        'Read "A Short History of the Sea" first.',
        f'There is a book titled "A Short History of the Sea" ({A}).',
        'In English that is "the sea rises at dawn".',
        "这句话的意思是“海水在黎明时分上涨”。",
    ],
)
def test_words_that_nothing_ties_to_a_source_are_no_citation(answer):
    assert [one for one in found(answer) if one[1] or one[2]] == []


@pytest.mark.parametrize(
    "form",
    [
        *('According to the harbour master, "{}".', '"{}," the pilot wrote.', 'The manual: "{}"', "> {}"),
        *(
            '"{}" [3]',
            '"{}" — Ann Lee',
            '"{}" (Lee, 2020)',
            "手册指出“{}”。",
        ),
    ],
)
def test_a_quotation_with_no_url_is_checked_if_it_is_given_as_a_sources(form):
    assert [problem for *_, problem in found(form.format("the sea is made of tea"))] == ["quote_not_found"]


def test_a_url_that_a_source_shows_is_known_but_its_words_are_not():
    sources = [{"url": A, "text": f"{TIDE}. See [the moon](/moon) and {B}."}]
    answer = f'See {B}. It says "{TIDE}" (https://a.org/moon).'
    assert [one.problem for one in check_citations(answer, sources)] == [None, "quote_not_found"]


def test_a_link_to_one_section_of_a_page_stays_that_sections():
    sources = [{"url": f"{A}#{name}", "text": name} for name in ("ebb", "flow")]
    assert [one.link for one in check_citations(f"See {A}#flow.", sources)] == [f"{A}#flow"]


@pytest.mark.parametrize(
    "written", [lambda value: value, json.dumps, lambda v: f"```json\n{json.dumps(v)}\n```"]
)
def test_each_string_of_structured_output_is_checked(written):
    answer = {
        "summary": f'It says "{TIDE}" ({B}).',
        "facts": [{"quote": MOON, "url": B}, {"quote": MOON, "url": X}, {"claim": f'"{TIDE}"', "urls": [A]}],
        "more": {f"{X}/2": 1},
    }
    assert found(written(answer)) == [
        (B, TIDE, "quote_not_found"),
        (B, MOON, None),
        (X, MOON, "unknown_url"),
        (A, TIDE, None),
        (f"{X}/2", None, "unknown_url"),
    ]


@pytest.mark.parametrize(
    "answer", ["", " \n", '{"quote": "The tide', {"a": object()}, '{"a":' * 5000], ids=range(5)
)
def test_an_answer_that_cannot_be_read_is_not_checked(answer):
    assert found(answer) == [(None, None, "not_checked")]


def test_a_title_in_quotes_is_found():
    assert found(f'[1] "All About the Tides", {A}') == [(A, "All About the Tides", None)]


@pytest.mark.parametrize(
    "answer",
    [
        'The so-called "spring tide effect" and the “大潮现象”.',
        f'```py\nget("{X}", "this is not a quotation")\n```',
        f'Run `curl {X} -d "this is not a quotation"`.',
        "It's the sailors' view that the ship's crew's right, with a 5\" nail and a 6\" screw in a[1].",
        f"> **Note:** this is the model's own remark.\n\n![A chart]({X})",
    ],
)
def test_terms_code_and_remarks_cite_nothing(answer):
    assert found(answer) == []


@pytest.mark.parametrize(("answer", "sources"), [(None, []), ("A.", ["text"]), ("A.", [{"text": "a"}])])
def test_bad_input_is_named(answer, sources):
    with pytest.raises(InvalidRequestError, match="must be"):
        check_citations(answer, sources)


PIECES = [*"\"'“”「」‘’`[]()<>*-…\n .1\0́ß", "\n> ", "\n\n", "[1]", "](", A, TIDE, "```", "潮水", "≤", "\n| "]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=30).map("".join)


@given(texts, texts)
def test_any_citation_has_either_a_link_or_a_problem(answer, text):
    for citation in check_citations(f"{answer}\n\n> {text}", [{"url": A, "text": text}]):
        assert (citation.link is None) != (citation.problem is None)


def test_the_answers_own_mark_inside_a_quotation_is_no_part_of_it():
    assert found(f'"{TIDE} [1]."\n\n[1] {A}') == [(A, f"{TIDE} [1]", None)]
