"""A word is found at the start of another, whatever its case, accents and script."""

import pytest

from tests.support import filler, response


def is_found(query, word):
    return f"It is {word} here." in response(query, f"{filler(300)}\n\nIt is {word} here.").to_markdown(50)


@pytest.mark.parametrize(
    ("query", "word"),
    [("parrafo", "Párrafo"), ("ØL", "øl"), ("дом", "Дом"), ("压缩", "可压缩的"), ("strasse", "Straße")],
)
def test_a_word_is_found_in_any_case_and_script(query, word):
    assert is_found(query, word)


@pytest.mark.parametrize(("query", "word"), [("de", "des"), ("arra", "Párrafo"), ("19", "1901")])
def test_a_piece_of_a_word_is_no_match(query, word):
    assert not is_found(query, word)
