"""The fast search for terms finds what a plain one would."""

from hypothesis import given
from hypothesis import strategies as st

from kimisearch._passages.terms import occurrences

FOLDED = {"par": "par", "Para": "para", "Párrafo": "parrafo", "de": "de", "des": "des", "Øl": "øl"}
FOLDED |= {"压": "压", "缩": "缩", "压缩": "压缩", "压a缩": "压a缩", "Дом": "дом", "long " * 9: "long " * 9}
TERMS = [" par", " para", " par ", " de ", " des", "压", "压缩", "дом", "øl", " de par"]


@given(
    st.lists(st.sampled_from(TERMS), unique=True),
    st.lists(st.lists(st.sampled_from(list(FOLDED)), max_size=5), min_size=1, max_size=5),
)
def test_each_term_is_found_in_just_the_passages_that_hold_it(terms, passages):
    found = occurrences(terms, [" ".join(words) for words in passages])
    folded = [f" {' '.join(FOLDED[word] for word in words)} " for words in passages]
    for term, places in zip(terms, found, strict=True):
        assert set(places) == {i for i, text in enumerate(folded) if term in text}
