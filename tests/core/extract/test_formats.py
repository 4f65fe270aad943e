"""Telling what a page's bytes are, and reading text and Markdown."""

import pytest

from kimisearch import InvalidRequestError
from tests.support import Answer

XHTML = b"""<?xml version="1.0" encoding="ISO-8859-1"?>\n<!DOCTYPE html>
<html><head><title/><script src="a.js"/></head><body><h1>Caf\xe9</h1></body></html>"""


@pytest.fixture
def read(client, site):
    return lambda body, kind: client.fetch(site.serves("/", Answer(200, body, {"Content-Type": kind})))


@pytest.mark.parametrize(
    "kind", ["application/json", "application/ld+json", "application/x-yaml", "application/rss+xml", ""]
)
def test_every_type_of_text_is_read_as_it_is(client, site, kind):
    text = '{"a_b": "<p>*é*"}'
    assert client.fetch(site.serves("/", Answer(200, text, {"Content-Type": kind}))).markdown == text


@pytest.mark.parametrize("start", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\xff\xd8\xff\xe0\0\x10JFIF\0"])
def test_an_image_labelled_as_html_is_an_error(read, start):
    with pytest.raises(InvalidRequestError, match="not text"):
        read(start, "text/html")


@pytest.mark.parametrize(
    "kind", ["text/html, text/html", "text/plain, text/html; charset=utf-8", "application/pdf"]
)
def test_html_is_read_under_an_odd_label(read, kind):
    assert read(b"<html><h1>Tides</h1>\0", kind).markdown == "# Tides"


@pytest.mark.parametrize("kind", ["text/html", "application/xhtml+xml", "application/xml", "text/xml", ""])
def test_a_page_may_start_as_xml(read, kind):
    assert read(XHTML, kind).markdown == "# Café"


@pytest.mark.parametrize("codec", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("kind", ["text/html", "text/plain"])
def test_a_short_text_needs_no_charset(read, kind, codec):
    assert read("It’s 5 °C".encode(codec), kind).markdown == "It’s 5 °C"


@pytest.mark.parametrize("title", ['"Tides: a guide"', "'Tides: a guide' # Short", ">-\n  Tides:\n  a guide"])
def test_front_matter_gives_the_title_and_the_date(read, title):
    text = f"---\ntitle: {title}\ntags:\n- sea\nauthor:\n  title: Dr\ndate: 2024-03-05\n---\n\nHigh *tide*\n"
    page = read(text.replace("\n", "\r\n").encode(), "text/markdown")
    assert (page.title, page.date, page.links) == ("Tides: a guide", "2024-03-05", [])
    assert page.markdown == "High *tide*\n"


@pytest.mark.parametrize("text", ["---\nA first slide\n---\nMore", "---\nNote: this\n\nis prose.\n---\n"])
def test_text_between_two_rules_is_no_front_matter(read, text):
    assert read(text.encode(), "text/markdown").markdown == text
