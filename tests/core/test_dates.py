"""Pages, results and filters share one reader of dates."""

from datetime import date

import pytest

from kimisearch import KimiSearchError, SearchFilters
from tests.core.fetcher.conftest import client, fetcher, site, sites  # noqa: F401

NO_DATES = ["03/05/2024", "2024-02-30", "2024", "1709600000", "Marketing 5, 2024", "5 Decisions 2024"]
NO_DATES += ["Junk 5, 2024", "Maybe 5, 2024", "3 novels 2024", "Augment 5th, 2024", "March 5, 20245"]


@pytest.fixture
def date_of_a_page(client, site):  # noqa: F811
    return lambda text: client.fetch(site.serves("/", f'<meta name=date content="{text}"><p>Tides.')).date


@pytest.mark.parametrize(
    "text",
    [
        *("2024/3/5", "2024年3月5日", "20240305T10", "5.3.2024", "March 5th, 2024", "Mar. 5, 2024"),
        *("Tue, 05 Mar 2024 10:00", "05-Mar-2024"),
    ],
)
def test_dates_are_read_in_the_usual_forms(date_of_a_page, text):
    assert date_of_a_page(text) == "2024-03-05"
    assert SearchFilters(after=text).after == date(2024, 3, 5)


@pytest.mark.parametrize("text", [*NO_DATES, "1970-01-01", "9999-01-01", "Replied on March 5, 2024"])
def test_a_doubtful_date_is_not_a_pages(date_of_a_page, text):
    assert date_of_a_page(text) == ""


@pytest.mark.parametrize("text", NO_DATES)
def test_a_filter_refuses_what_is_no_date(text):
    with pytest.raises(KimiSearchError, match="after"):
        SearchFilters(after=text)
