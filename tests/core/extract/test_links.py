"""The links of a web page, and the address that it refreshes to."""

import pytest

from tests.core.extract.conftest import read_html

SITE = "https://example.org"
URL = f"{SITE}/docs/a.html?v=1"
PROSE = "<p>The tide comes in twice a day, and it goes out twice a day as well.</p>" * 30


def test_every_link_comes_once_in_order_with_its_text():
    html = f"""<nav><a href="/"><img alt="Home"></a><a href="b.html"></a></nav>{PROSE}
    <a href=" b.html\n">The <b>next</b>\n page</a><a href="b.html">Again</a><a href="b.html#x" title="X"></a>
    <map><area href="../m ap" alt="Map"></map><iframe src="//other.org/f" title="Film">No frames</iframe>
    <a href="mailto:a@example.org">Mail</a><a href="java\tscript:x()">Run</a><a href="#">Menu</a>
    <a href="//[">Broken</a><a href="//me:pw@straße.de/./é\\x">Far</a>
    <footer><a href="HTTP://other.org">Ot\x1bher</a></footer>"""
    assert read_html(html, URL).links == [
        (f"{SITE}/", "Home"),
        (f"{SITE}/docs/b.html", "The next page"),
        (f"{SITE}/docs/b.html#x", "X"),
        (f"{SITE}/m%20ap", "Map"),
        ("https://other.org/f", "Film"),
        ("https://xn--strae-oqa.de/é/x", "Far"),
        ("http://other.org", "Other"),
    ]


def test_frames_are_links_and_start_from_the_base():
    html = '<base href="/v2/"><frameset><frame src="toc.html" title="Contents"><frame src="b"></frameset>'
    assert read_html(html, URL).links == [(f"{SITE}/v2/toc.html", "Contents"), (f"{SITE}/v2/b", "")]


@pytest.mark.parametrize("content", ["0; url=b#c", "0;URL='b#c'", " 3.5 , b#c", "0; url = /docs/b#c "])
def test_a_stub_gives_its_refresh_and_its_links(content):
    page = read_html(f'<meta http-equiv="Refresh" content="{content}">Moved <a href="c">here</a>', URL)
    assert (page.refresh, page.links) == (f"{SITE}/docs/b#c", [(f"{SITE}/docs/c", "here")])


@pytest.mark.parametrize(
    ("content", "body"),
    [
        ("0; url=b", PROSE * 9),
        ("5", "2:1"),
        ("600; url=/out", "Hi"),
        ("1; url=?v=1", "Hi"),
        ("0; url=ftp:x", "Hi"),
    ],
    ids=["an article", "a reload", "a long wait", "the same page", "no web page"],
)
def test_other_pages_have_no_refresh(content, body):
    assert read_html(f'<meta http-equiv="refresh" content="{content}">{body}', URL).refresh == ""


def test_a_list_of_languages_that_refreshes_to_one_of_them_is_a_stub():
    links = "".join(f'<p><a href="language-{i}/index.html">Language {i}</a>' for i in range(14))
    page = read_html(f'<meta http-equiv="refresh" content="0; URL=en/">{links}', URL)
    assert page.refresh == f"{SITE}/docs/en/"
