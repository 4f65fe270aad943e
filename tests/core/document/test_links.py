"""Links take fewer tokens, and still lead to every other page that they did."""

from urllib.parse import urldefrag, urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kimisearch import Page

URL = "https://e.org/docs/intro.html"


def compact_links(markdown, url):
    """The text of a fetched page's only part."""
    return Page(url=url, markdown=markdown).to_markdown(None).partition("\n\n")[2] if markdown else ""


@pytest.mark.parametrize(
    ("target", "short"),
    [
        ('https://e.org/docs/guide.html#a "The guide"', "guide.html#a"),
        ("https://e.org/docs/api/os", "api/os"),
        ("https://e.org/blog/a_(b)", "/blog/a_(b)"),
        ("https://e.org/docs/", "/docs/"),
        ("https://e.org/docs/setup.py", "/docs/setup.py"),
        ("https://e.org/docs/Help:a.html", "/docs/Help:a.html"),
        ("https://e.org//b.org/a", "https://e.org//b.org/a"),
        ("https://e.org.example/a", "https://e.org.example/a"),
        ("http://e.org/a", "http://e.org/a"),
        ("#/route", "#/route"),
    ],
)
def test_a_target_takes_its_shortest_form_that_cannot_be_misread(target, short):
    assert compact_links(f"See [this]({target}).", URL) == f"See [this]({short})."


def test_a_url_with_no_plain_folder_gives_targets_from_the_root():
    assert compact_links("[A](https://e.org/docs/a.html)", "https://e.org/docs/intro") == "[A](/docs/a.html)"


def test_a_link_to_this_page_is_its_label():
    page = f"## Use[¶](#use)\n\n[A](#a), [B]({URL}#b) and [C](intro.html)"
    assert compact_links(page, f"{URL}#top") == "## Use\n\nA, B and C"


@pytest.mark.parametrize(
    "code",
    ["```\n[a](#b)\n```", "Run:\n\n    [a](#b)", "`[a](#b)`", "`` ` [a](#b)``", "f[i](e.x) f[i](e.x)"],
)
def test_code_is_left_as_it_is(code):
    assert compact_links(code, URL) == code


def test_a_nested_item_is_not_code():
    assert compact_links("- a\n\n  - b\n\n    - [c](#c)", URL) == "- a\n\n  - b\n\n    - c"


def code_and_pages(markdown):
    blocks = MarkdownIt().parse(markdown)
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    code = [token.content for token in tokens if token.type in ("fence", "code_block", "code_inline")]
    targets = [urljoin(URL, token.attrs["href"]) for token in tokens if token.type == "link_open"]
    return code, {urldefrag(target).url for target in targets} - {URL}


links = st.builds(
    "[{}]({})".format,
    st.sampled_from(["a", "`b`", "¶", "~~~", "c [1]"]),
    st.sampled_from(["#a", URL, "/x#a", 'https://e.org/docs/x.html "T"', "https://b.org/", "../y/"]),
)
lines = st.lists(links | st.sampled_from([" ", "word ", " `[a](#a)` "]), min_size=1, max_size=5).map("".join)
layouts = st.sampled_from(["{}", "# {}", "- {}", "> {}", "Code:\n\n    {}", "```\n{}\n```", "1. a\n\n   {}"])
pages = st.lists(st.builds(str.format, layouts, lines.map(str.strip)), max_size=6).map("\n\n".join)


@given(pages.filter(lambda page: "```\n\n```" not in page))
def test_the_code_and_the_pages_within_reach_stay_the_same(page):
    compact = compact_links(page, URL)
    assert code_and_pages(compact) == code_and_pages(page)
    assert len(compact) <= len(page)
