"""What an excerpt keeps of snippets, and what it leaves out as meaningless alone."""

import re

import pytest

from kimisearch import SearchResponse, SearchResult
from tests.support import filler, response


def shown(query, text, budget=300):
    return response(query, f"{filler(200)}\n\n{text}\n\n{filler(200, 200)}").to_markdown(budget)


@pytest.mark.parametrize("sentence", ["Herd {} keeps to the hills. ", "第{}群住在山里。"])
def test_an_engines_snippets_stay_whole(sentence):
    snippets = [f"The okapi range ... {sentence.format(i) * 8}Ituri {i}" for i in range(5)]
    results = [
        SearchResult(url=f"https://e.org/{i}", snippet=snippet, content=filler(100, 100 * i))
        for i, snippet in enumerate(snippets)
    ]
    text = SearchResponse(query="okapi range", results=results).to_markdown(1000)
    assert all(f"Summary: {snippet}\n" in text for snippet in snippets)


def test_an_opening_stays_when_the_engine_chose_the_other_snippets():
    opening = "It lives in the Ituri forest, far from any road, and few people have ever seen one there."
    apt = filler(100, sentence="The okapi range is the subject of line {}.")
    results = [
        SearchResult(url=f"https://e.org/{i}", snippet=f"On okapis, {i}.", content=apt) for i in range(3)
    ]
    results.append(SearchResult(url="https://e.org/3", snippet=opening, content=f"{opening}\n\n{apt}"))
    assert f"Summary: {opening}\n" in SearchResponse(query="okapi range", results=results).to_markdown(500)


def test_an_opening_is_recognised_through_wide_spaces():
    page = "\u3000\u3000".join(f"水草的第{i}条养法写在这里。" for i in range(200))
    text = response("水草", page, snippet=" ".join(page[:160].split())).to_markdown(1000)
    assert text.count("第1条") == 1


@pytest.mark.parametrize("scrap", ['"', "Read more here.", "Continue reading »", "点击查看全文"])
def test_a_scrap_is_left_out(scrap):
    text = shown("okapi", f"The okapi is a shy animal.\n\n{scrap}\n\nThe okapi eats leaves.")
    assert "The okapi eats leaves." in text
    assert scrap not in text


@pytest.mark.parametrize(
    "paragraph",
    [
        'Ada Okoye said: "We looked for years. {} At last we saw an okapi."',
        '"We looked for years. {} At last we saw an okapi," Ada Okoye said.',
        '"It was hard," Ada Okoye told reporters. "We looked for years. {} At last we saw an okapi."',
        "“We looked for years. {} At last we saw an okapi. It ran off at once,” Ada Okoye said.",
    ],
)
def test_the_tail_of_a_quotation_comes_with_its_start_and_speaker(paragraph):
    middle = " ".join(filler(4, 900).split())
    text = shown("okapi", paragraph.format(middle), budget=65)
    assert all(part in text for part in ("we saw an okapi", "We looked for years.", "Ada Okoye"))
    assert middle not in text


@pytest.mark.parametrize(
    "stamp", ["New in version 3.24.", "*Added in: v10.0.0*", "**[sql]**", "**[orm] [bug]**"]
)
@pytest.mark.parametrize("layout", ["{stamp}\n\n    {text}", "{text}\n\n    {stamp}", "{stamp}"])
def test_no_entry_is_shown_with_only_its_stamp(stamp, layout):
    body = layout.format(stamp=stamp, text="It does thing {0} for a target of some kind.")
    page = filler(100, sentence="ZEBRA_OPTION_{0}\n:   " + body) + "\n\nThe zebra option is rare."
    entries = response("zebra option", page).to_markdown(500).split("ZEBRA_OPTION")[1:]
    assert all("It does thing" in entry for entry in entries)
    assert bool(entries) == ("{text}" in layout)


def test_a_stamp_answers_a_question_about_versions():
    page = filler(400, sentence="OPTION_{0}\n:   It does a thing.\n\n    New in version 3.{0}.")
    assert "New in version 3.77." in response("when was OPTION_77 added", page).to_markdown(200)
    text = response("what is new in version 3.24", page).to_markdown(500)
    assert re.findall(r"New in version ([\d.]+)\.", text) == ["3.24"]


@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
def test_a_sentence_that_a_page_repeats_is_shown_once(gap):
    sentence = "The okapi lives in the Ituri forest of Congo."
    page = gap.join(f"{' '.join(filler(90, 100 * i).split())}{gap}{sentence}" for i in range(3))
    assert response("okapi", page).to_markdown(2000).count(sentence) == 1


@pytest.mark.parametrize("entry", ["## {}\n\n", "{}\n: ", "## {}\n\n### Status\n\n"])
def test_the_same_sentence_under_another_name_is_another_fact(entry):
    sentence = "It is deprecated since version 3."
    page = "\n\n".join(entry.format(name) + sentence for name in ("alpha", "beta"))
    assert shown("deprecated", f"{page}\n\n## Other").count(sentence) == 2
