"""A passage is found by other forms of the query's words."""

import pytest

from tests.support import filler, response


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
