"""Whatever a site sends, its parsers raise nothing and keep their promises."""

import gzip
from contextlib import suppress

from hypothesis import example, given
from hypothesis import strategies as st

from kimisearch import InvalidRequestError, Page
from kimisearch._crawler.scope import Scope, address_of
from kimisearch._crawler.sitemaps import read_sitemap
from kimisearch._extract.metadata.links import absolute
from kimisearch._render.places import split_page
from kimisearch._text import clean, size
from tests.core.extract.conftest import read_html

URL = "https://e.org/docs/a.html"
TAGS = """<p> </p> <h2~id=a> </h2> <dl><dt~id=b> <dd> <pre~id=c> </pre> <code~id=d> </code> <a~name=e> </a>
<a~href=#a> <a~href=b.html> <ul><li~id=f> </ul> <ol~start=9><li> <table~id=g><tr><td> <td~id=h> <th> </table>
<blockquote~id=i> </blockquote> <b~id=j> </b> <sup~id=k> <img~id=l~src=x~alt=y> <math~id=m><mi> </math>
<details><summary~id=o> <div~hidden~id=p> </div> <figure><figcaption~id=q> <caption~id=r> <base~href=//[>
<br> <hr~id=n> word 潮 ~ ``` # | &#10; &#13; &#0; &#x202e; &#xfdd0; &#x2028; &nbsp; \\ ¶ \\( \\) $$"""
HTML = [piece.replace("~", " ") for piece in TAGS.split()]
MARKDOWN = [
    *(
        "\n",
        "\n\n",
        "# ",
        "## ",
        "- ",
        "> ",
        "    ",
        ": ",
        "```",
        "~~~",
        "`",
        "|",
        "\n|a|b|\n|-|-|\n",
        "\n===\n",
    ),
    *(
        "[",
        "]",
        "](",
        ")",
        "[a](#a)",
        "[b](/docs/b.html)",
        "[c](//[)",
        "<https://e.org/x>",
        "{#a}",
        '<a id="a">',
    ),
    *("work_mem", "--force", "**", "\\", "潮水。", "Title: ", "The tide turns at six. " * 12, "x" * 300, " "),
]
ADDRESS = [
    *"/.\\?#@:[]% \t\n\0é。&",
    "..",
    "%2e",
    "%2f",
    "//",
    "https://",
    "e.org",
    "docs",
    "https://e.org/docs/",
]
SITEMAP = [
    "<loc>",
    "</loc>",
    "<![CDATA[",
    "]]>",
    "<sitemapindex>",
    "&#0;",
    "&#xd800;",
    "&#x110000;",
    *ADDRESS,
]
PLACES = ["", "a", "work_mem", "--force", ":~:text=tide", ":~:text=,-", "%", "page=2", "tide turns", "潮水"]


def soup(pieces):
    return st.lists(st.sampled_from(pieces), max_size=40).map("".join)


@given(soup(HTML))
@example("<dl><dt id=b>&#x202e;")
def test_anchors_are_starts_of_lines_in_clean_markdown(html):
    with suppress(InvalidRequestError):  # It has no text.
        page = read_html(html, URL)
        assert clean(page.markdown) == page.markdown
        for offset in page.anchors.values():
            assert offset < len(page.markdown)
            assert f"\n{page.markdown}"[offset] == "\n"
        assert all(url.startswith("http") and clean(text) == text for url, text in page.links)


@given(soup(MARKDOWN), st.sampled_from(PLACES), st.sampled_from(PLACES), st.integers(60, 500))
@example("~~~", "a", "", 400)
@example("~~~", "", "work_mem", 400)
def test_any_place_or_name_on_any_page_is_within_the_budget(markdown, fragment, query, max_tokens):
    text = Page(title="T", url=URL, markdown=markdown, fragment=fragment).to_markdown(max_tokens, query=query)
    assert size(text) <= 4 * max_tokens
    assert "\nTitle: " not in text or "```" in text or "~~~" in text


@given(soup(MARKDOWN))
def test_the_links_of_any_page_are_whole_addresses(markdown):
    assert all(link.url.startswith("http") for link in Page(url=URL, markdown=markdown).links)


@given(soup(ADDRESS))
@example("https://e.org/docs/\0")
def test_an_address_in_scope_is_asked_for_in_scope(reference):
    scope = Scope("https://e.org", "/docs/")
    for url in (reference, absolute(reference, URL)):
        if (address := address_of(url)) and scope.holds(address):
            assert address.url.startswith("https://e.org/")
            assert scope.holds(address_of(address.url))
            assert address.url.isprintable()


@given(soup(SITEMAP), st.integers(0, 60))
def test_any_sitemap_reads_the_same_in_gzip_and_a_cut_one_is_not_whole(text, end):
    packed = gzip.compress(text.encode())
    assert read_sitemap(packed) == read_sitemap(text.encode())
    if 2 <= end < len(packed):
        assert not read_sitemap(packed[:end]).is_whole


@given(soup(MARKDOWN), st.integers(200, 1000))
def test_the_sections_of_any_page_fit_and_have_names_of_their_own(markdown, room):
    places = list(split_page(markdown, URL, {}, room, is_html=False))
    assert all(place.text.strip() and size(place.text) <= room for place in places)
    assert len({place.name for place in places}) == len(places)
    assert "".join(place.text for place in places).count("潮") >= markdown.count("潮")
