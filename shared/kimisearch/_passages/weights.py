"""What counts for a passage, and how much. `benchmarks/fit.py` fits these weights and tests each one.

A passage's score is the sum of its features times their weights: the log of its odds of holding the answer.
"Share" below is a share of the query's terms, in which rare terms count for more.
"""

from typing import NamedTuple


class Features(NamedTuple):
    match: float
    """The share in the passage, in what governs it or in the title, against the best passage's."""
    match_among_short: float
    """`match` times the share of the pages that are short. Words decide less in such a list."""
    nearby: float
    """Like `match`, with the two passages before it and the one after."""
    previous: float
    """The share in the passage just before it, which may name what this one calls "it"."""
    paragraph: float
    """Like `match`, with the rest of its paragraph."""
    exact: float
    """The part of the query's words that it holds in the same form, not just by their stem."""
    echo: float
    """Its part of the words that several of an engine's snippets have, and the query has not."""
    definition: float
    """Whether it is the first sentence of a definition."""
    option: float
    """For the first sentence under an option or a function, how much of the query the page's best passage
    lacks. Where words do not help, as in another language, a manual's entries are the best bet."""
    number: float
    """Whether it holds a digit when the question wants a number or a date."""
    position: float
    """The log of how far down the page it is."""
    title: float
    """The part of the page's title that the query names."""
    page_length: float
    """The log of the page's length."""
    place: float
    """The log of the page's place among the results. It matters most in real lists."""


WEIGHTS = Features(
    match=3.86,
    match_among_short=-3.09,
    nearby=1.95,
    previous=0.83,
    paragraph=1.34,
    exact=1.95,
    echo=3.54,
    definition=2.14,
    option=3.73,
    number=1.02,
    position=-0.18,
    title=1.94,
    page_length=-0.61,
    place=-0.5,
)

STOP_MARGIN = 8.22
"""How far a passage's worth may fall before an excerpt stops, as a log. It is set by `retention.py`."""
