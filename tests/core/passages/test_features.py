"""Each feature of the ranking decides a case that is lost without it."""

import pytest

from kimisearch import SearchResult
from kimisearch._passages import weights
from kimisearch._passages.excerpts import Excerpts, Source
from kimisearch.testing import Sandbox
from tests.support import filler, response

GAP = f"\n\n{filler(9)}\n\n"
DULL = "Nothing is in here at all. "


def page(*passages, title=""):
    return Source(GAP + GAP.join(passages) + GAP, title)


# In each case RIGHT must beat WRONG, which is first on the page or in the list unless that is the point.
CASES = {
    "match": (
        "okapi",
        [
            page("WRONG has none of them at all. Here is an okapi."),
            page("RIGHT has none.", title="okapi " * 99),
        ],
    ),
    "match_among_short": (
        "okapi",
        [
            Source("Here is an okapi, as all can see. RIGHT has none."),
            *[Source("Dull.")] * 8,
            Source("WRONG okapis."),
        ],
    ),
    "previous": ("okapi", [page("WRONG stands first.\n\nHere is an okapi.\n\nRIGHT comes after it.")]),
    "echo": (
        "okapi",
        [
            page("WRONG okapi is in Peru.", "RIGHT okapi is in Congo.")._replace(evidence="Congo has some."),
            Source("Dull.", evidence="Found in Congo."),
        ],
    ),
    "question": (
        "okapi",
        [page(f"WRONG is an okapi, or is it not? {DULL}", f"RIGHT is an okapi, as all can see. {DULL}")],
    ),
    "nearby": ("okapi", [page("WRONG stands alone.", "Here is an okapi.\n\nDull.\n\nRIGHT comes after it.")]),
    "paragraph": (
        "okapi",
        [page("WRONG stands alone here.", f"Here is an okapi, at last. {DULL * 3}RIGHT is later on.")],
    ),
    "distinct": (
        "okapi zebra",
        [page("WRONG okapi.", "RIGHT zebra.", *["An okapi."] * 5), page(*["A zebra."] * 5)],
    ),
    "exact": ("signing", [page("WRONG is signed.", "RIGHT is signing.")]),
    "name": (
        "okapi",
        [page("## Okapi and many other things\n\nWRONG is here.", "## Okapi\n\nRIGHT is here.")],
    ),
    "definition": ("okapi", [page("Term\n\nWRONG is an okapi.", "Term\n: RIGHT is an okapi.")]),
    "option": ("okapi 月亮", [page("Term\n\nWRONG is an okapi.", "--term\n\nRIGHT is an okapi.")]),
    "number": ("how many okapi", [page("WRONG has some okapi.", "RIGHT has 12 okapi.")]),
    "position": (
        "okapi",
        [page("Dull.", "Dull.", "WRONG is an okapi.", "Dull."), Source(f"RIGHT is an okapi.{GAP * 5}")],
    ),
    "title": (
        "okapi",
        [
            page("WRONG is an okapi.", title="Okapi and more things"),
            page("RIGHT is an okapi.", title="Okapi"),
        ],
    ),
    "page_length": ("okapi", [page("WRONG is an okapi.", *["Dull."] * 5), page("RIGHT is an okapi.")]),
    "place": ("okapi", [page("Dull.", "RIGHT is an okapi."), page("WRONG is an okapi.", "Dull.")]),
}


def right_wins(query, sources):
    excerpts = Excerpts(query, sources, 4000)
    scores = {
        word: score
        for (p, i), score in excerpts.ranking.scores(4000).items()
        for word in ("RIGHT", "WRONG")
        if word in excerpts.pages[p].passages[i]
    }
    return scores["RIGHT"] > scores["WRONG"]


@pytest.mark.parametrize("feature", weights.Features._fields)
def test_a_feature_decides_its_case(feature, monkeypatch):
    assert right_wins(*CASES[feature])
    monkeypatch.setattr(weights, "WEIGHTS", weights.WEIGHTS._replace(**{feature: 0}))
    assert not right_wins(*CASES[feature])


@pytest.mark.parametrize(
    ("query", "word"),
    [
        ("treaties", "treaty"),
        ("signing", "signed"),
        ("running", "runs"),
        ("copies", "copy"),
        ("столица", "столицей"),
    ],
)
def test_a_word_finds_its_other_forms(query, word):
    assert f"It is {word} here." in response(query, f"{filler(300)}\n\nIt is {word} here.").to_markdown(50)


def test_one_han_character_survives_a_rewording():
    dull = filler(300, sentence="第{}句话没有任何内容。")
    assert "猫很小。" in response("小猫", f"{dull}\n\n猫很小。").to_markdown(50)


def test_a_short_top_page_on_the_subject_keeps_its_lead(monkeypatch):
    lead = "Voters chose Ada Okoye on Sunday, after a count that ran through the night."
    pages = [
        filler(80, 100 * i, "Commentator {} says that the election result was an upset.") for i in range(4)
    ]
    found = response("who won the city election", f"{lead}\n\n{filler(5)}\n\n{pages[0]}", *pages[1:])
    assert lead in found.to_markdown(500)
    monkeypatch.setattr(weights, "LEAD_SHARES", ())
    assert lead not in found.to_markdown(500)


def test_the_sandbox_does_not_depend_on_the_weights(monkeypatch):
    def results() -> list[SearchResult]:
        with Sandbox() as sandbox:
            return [
                sandbox.client(pro=pro).search("with statement", 5, True).results for pro in (False, True)
            ]

    before = results()
    monkeypatch.setattr(weights, "WEIGHTS", weights.Features(*(-weight for weight in weights.WEIGHTS)))
    assert results() == before
