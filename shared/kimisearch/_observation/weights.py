"""What counts for a passage, and how much. `benchmarks/fit.py` fits these weights and tests each one.

A passage's score is the sum of its features times their weights: the log of its odds of holding the answer.
"Share" below is a share of the query's terms, in which rare terms count for more.
"""

from typing import NamedTuple


class Features(NamedTuple):
    match: float
    """The share in the passage, in what governs it or in the title, against the best passage's."""
    nearby: float
    """The same, with the two passages before it and the one after."""
    paragraph: float
    """The same, with the rest of its paragraph."""
    distinct: float
    """Like `match`, by how rare the terms are on this page."""
    exact: float
    """The part of the query's words that it holds in the same form, not just by their stem."""
    name: float
    """The part of its nearest heading, term or label that the query names."""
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
    match=3.63,
    nearby=2.14,
    paragraph=1.81,
    distinct=1.66,
    exact=1.76,
    name=1.23,
    definition=2.26,
    option=4.63,
    number=1.37,
    position=-0.23,
    title=3.02,
    page_length=-0.72,
    place=-0.37,
)

LEAD_SHARES = (0.27, 0.16)
"""A news report answers in its lead, often in other words than the query's. So the first two results have
these shares of the room for their leads, if they are short and on the subject. There is no news in the data,
so these are set and not fitted."""
LONGEST_REPORT = 16_000  # Bytes.
ON_THE_SUBJECT = 0.6  # How much a page must use the terms, against the page that uses them most.
