"""The date that a page states."""

import json

import pytest

from tests.core.extract.conftest import read_html

OTHER = '<time pubdate datetime="2020-01-02">Then</time>'
OURS = '<time pubdate datetime="2024-03-05T23:00-08:00">Tuesday</time>'


def json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


def date(html):
    return read_html(f"{html}<p>The tide is in.", "https://example.org/").date


@pytest.mark.parametrize(
    "html",
    [
        '<meta property=og:updated_time content=2025-01-01><meta name="DC.date.issued" content=2024-03-05>',
        json_ld({"@graph": [{"@type": ["NewsArticle"], "datePublished": "2024-03-05"}]}),
        '<article><h1>Tides</h1><span itemprop="datePublished">5 March 2024</span></article>',
        f'<article><h1>Tides</h1>{OURS}<div class="comment">{OTHER}</div><aside>{OTHER}</aside></article>',
    ],
)
def test_the_pages_own_date_is_found(html):
    assert date(html) == "2024-03-05"


@pytest.mark.parametrize(
    "html",
    [
        f"<article>{OURS}</article><article>{OTHER}</article>",
        f'<article><h2><a href="/b">Another page</a></h2>{OTHER}</article>',
        '<article><p>The flood came on <time datetime="2020-01-02">Thursday</time>.</p></article>',
        json_ld({"@type": "Product", "review": {"@type": "Review", "datePublished": "2020-01-02"}}),
        json_ld([1, None, {"@type": "Article", "datePublished": {}}]) + json_ld("")[:-10] + "</script>",
    ],
)
def test_the_dates_of_other_things_are_not_the_pages(html):
    assert date(html) == ""
