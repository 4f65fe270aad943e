"""Checks against the real service, with your key. Only `make test-live` runs them: four paid calls."""

from datetime import date

import pytest

from kimisearch import KimiSearchClient, SearchFilters

pytestmark = pytest.mark.live


def test_search():
    results = KimiSearchClient().search("Python programming language", limit=3).results
    assert 1 <= len(results) <= 3
    assert all(result.url.startswith("http") for result in results)
    assert any(result.title and result.snippet for result in results)


def test_content():
    assert any(
        result.content for result in KimiSearchClient().search("月之暗面", include_content=True).results
    )


def test_filters():
    filters = SearchFilters(sites=["python.org"], after=date(2020, 1, 1))
    response = KimiSearchClient().search("python.org Python release notes", filters=filters)
    assert response.results or response.provider != "moonshot"
    assert all("python.org" in result.url for result in response.results)


def test_fetch():
    assert "Python" in KimiSearchClient().fetch("https://www.python.org/about/").markdown
