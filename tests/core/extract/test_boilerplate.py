"""Which blocks of a page are its content."""

import pytest

from tests.core.extract.conftest import read_html

SENTENCE = "The tide comes in twice a day, and it goes out twice a day as well, whatever the weather."
PROSE = f"<p>{SENTENCE}</p>" * 20
KEPT = f"<p>KEPT. {SENTENCE}</p>"
GONE = f"<p>GONE. {SENTENCE}</p>"
LINKS = '<li><a href="/a">GONE to another page</a></li>' * 4
POST = f"<article><h1>Tides</h1><time>1 May</time><div>{PROSE}</div></article>"
NAMES = [
    "market-share",
    "lunch-menu",
    "related-work",
    "social-history",
    "cookie-recipe",
    "author",
    "comments",
]


def markdown(html):
    return read_html(html, "https://example.org/a").markdown


def assert_is_sorted_out(html):
    text = markdown(html)
    assert SENTENCE in text
    assert "GONE" not in text
    assert text.count("KEPT") == html.count("KEPT")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("attribute", ["class", "id"])
@pytest.mark.parametrize(
    "page",
    [
        f"<article><h1>Tides</h1>{PROSE}BLOCK{PROSE}</article>",
        f"<article><h1>Tides</h1><div>{PROSE}</div>BLOCK</article>",
        f"<main><h1>Tides</h1><div>{PROSE}</div>BLOCK</main>",
        f"<main><article><h1>Tides</h1>{PROSE}</article>BLOCK</main>",
        f"<main><div><h1>Tides</h1>{PROSE}</div>BLOCK</main>",
        f"<section><h1>Tides</h1>{PROSE}</section>BLOCK",
        f"<div>{PROSE}BLOCK</div>",
    ],
    ids=lambda page: page.replace(PROSE, ""),
)
def test_a_word_in_a_name_never_removes_a_heading_with_its_prose(page, attribute, name):
    block = f'<section {attribute}="{name}"><h2>KEPT</h2>{KEPT}</section>'
    assert_is_sorted_out(page.replace("BLOCK", block))


@pytest.mark.parametrize(
    "block",
    [
        '<div id="lunch-menu"><h2>Today</h2><ul><li>KEPT soup, 4<li>Bread, 2</ul></div>',
        '<div class="market-share"><table><tr><td>KEPT<td>40%</table></div>',
        '<div class="menu-item"><h3>KEPT soup</h3><div class="menu-price">KEPT 4</div></div>',
        '<div class="menu-title"><h3>KEPT</h3></div>',
        f'<div class="cookie-recipe">{KEPT}<div class="cookie-time">KEPT 10 min</div></div>',
        f'<div class="bio">{KEPT}</div>' * 20,
        f'<div class="market-share">{KEPT}</div>',
        '<div class="social">KEPT 潮水每天涨两次，也落两次，不论天气如何都是这样。</div>',
        f'<form action="/cart"><h2>Kettle</h2>{KEPT}<input name="quantity"><button>GONE</button></form>',
        f'<form action="/cart/add">{KEPT}<textarea name="note"></textarea></form>',
        f'<form action="/cart/add">{KEPT}<div><p><label><textarea></textarea></label></p></div></form>',
        "<figure><button>GONE</button><pre>KEPT<button>GONE</button></pre></figure>",
        "<form><p>KEPT: a steel kettle.</p><select><option>GONE</select></form>",
        '<p>Source: <a href="https://example.net/b">KEPT, a long study of the tides of the world</a></p>',
        '<ul><li><a href="/b">KEPT</a><li><a href="/c">KEPT</a></ul>',
    ],
    ids=lambda block: block[:30],
)
def test_what_says_something_in_an_article_stays(block):
    assert_is_sorted_out(f"<article><h1>Tides</h1><time>1 May</time>{PROSE}{block}{PROSE}</article>")


def test_an_article_is_kept_when_each_of_its_parts_has_a_suspect_name():
    parts = "".join(f'<div class="ad-slot" id="toc_{number}">{KEPT * 2}</div>' for number in range(10))
    assert_is_sorted_out(f"<h1>Tides</h1><div>{parts}</div>")


@pytest.mark.parametrize(
    "block",
    [
        f'<div class="share"><h3>GONE</h3><ul>{LINKS}</ul></div>',
        f'<div class="newsletter"><h3>GONE</h3>{GONE}<input type="email"></div>',
        f"<form>{GONE}<textarea></textarea></form>",
        '<div class="adSlot">GONE</div>',
        f'<div class="author-box">{GONE}</div>',
        f"<div><h3>GONE</h3><ul>{LINKS}</ul></div>",
        '<div><a rel="next" href="/b">GONE</a></div>',
    ],
    ids=lambda block: block[:30],
)
def test_what_looks_like_boilerplate_goes_even_from_an_article(block):
    assert_is_sorted_out(f"<article><h1>Tides</h1><time>1 May</time>{PROSE}{block}{PROSE}</article>")


@pytest.mark.parametrize(
    "block",
    [
        f'<div id="sidebar">{f"<div><h3>GONE</h3>{GONE * 9}</div>" * 4}</div>',
        "<div>" + f'<div><h3><a href="/b">GONE</a></h3>{GONE}</div>' * 5 + "</div>",
        f"<ul>{LINKS * 40}</ul>",
        "<section><h2>GONE</h2></section>",
    ],
    ids=["a long sidebar", "teasers", "a long menu", "a heading over nothing"],
)
def test_what_stands_beside_a_post_goes(block):
    assert_is_sorted_out(POST + block)


def test_a_layout_named_after_its_sidebar_stays_beside_a_teaser():
    assert_is_sorted_out(f'<div class="with-sidebar">{KEPT * 20}</div><article>{KEPT * 2}</article>')


@pytest.mark.parametrize(
    "navigation",
    [
        '<div class="navfooter"><table><td><a href="b">Next</a><td>GONE: the next chapter</table></div>',
        '<div id="footer">GONE: updated in May</div>',
        '<div>GONE: join us <input type="email"></div>',
    ],
    ids=["DocBook's links", "a footer", "a prompt"],
)
def test_a_short_page_loses_its_navigation(navigation):
    assert_is_sorted_out(KEPT + navigation)


def test_a_panel_of_plain_text_in_the_main_part_stays_and_a_cookie_notice_goes():
    notice = f'<div role="dialog" class="cookies">{GONE}</div>'
    assert_is_sorted_out(f'<main><h1>Kettle</h1>{KEPT}<div role="dialog">{KEPT * 2}</div>{notice}</main>')


def thread(text):
    comment = f'<li class="comment">{text}</li>'
    return f'<div id="comments"><ol>{comment * 40}</ol></div>'


def test_comments_on_a_blog_go_even_when_they_are_longer_than_the_post():
    assert_is_sorted_out(POST + thread(GONE))


@pytest.mark.parametrize(
    "page",
    [
        f'<div itemtype="https://schema.org/DiscussionForumPosting">{POST}{thread(KEPT)}</div>',
        f'<body class="node-type-forum">{POST}{thread(KEPT)}',
        f"<article><h1>Ask: why tides?</h1></article>{thread(KEPT)}",
        f"<h1>Why tides?</h1><div>{PROSE}</div>{thread(KEPT)}",
    ],
    ids=["marked", "named", "with only a title", "with no post"],
)
def test_replies_on_a_forum_stay(page):
    assert_is_sorted_out(page)


def test_a_long_menu_does_not_outweigh_a_short_main_part():
    assert_is_sorted_out(f"<nav><ul>{LINKS * 40}</ul></nav><main>{KEPT}</main>")


def test_a_signature_full_of_links_is_no_teaser():
    signature = '<h3>impl <a href="/b">KEPT</a> for <a href="/c">SomeLongName</a></h3>'
    assert_is_sorted_out(f"<main><h1>Tides</h1><div>{PROSE}</div><div>{signature}</div></main>")


def test_a_manual_keeps_a_section_that_only_refers_to_other_pages():
    see_also = '<div><h2>KEPT</h2><p><a href="/b">KEPT: ALTER ROLE</a></p></div>'
    assert_is_sorted_out(f"<div><h2>ALTER USER</h2><div><pre>{SENTENCE * 9}</pre></div>{see_also}</div>")


def test_a_page_nested_almost_too_deeply_is_measured():
    assert_is_sorted_out("<div>" * 390 + "<nav>GONE</nav>" + KEPT)


def test_a_signature_in_a_table_stays_where_a_row_of_buttons_goes():
    link = '<a href="/a">{}</a>'.format
    signature = f"<table><td>{link('KEPT')} {link('Tide')}::at<td>(<td>{link('Time')} t)</table>"
    buttons = "<table><td>[<a href=/ title='Cover (top) of document'>GONE</a>]<td>[ Up ]</table>"
    assert_is_sorted_out(f"{PROSE}{signature}{buttons}{PROSE}")


def test_a_short_description_above_a_modules_entries_stays():
    description = f'<div id="description"><p>Description</p><div>{KEPT}</div></div>'
    assert_is_sorted_out(f"<div>{description}<div><h1>Documentation</h1>{PROSE}</div></div>")


def test_doxygens_banner_and_an_arrow_to_the_top_go():
    banner = '<div id="top"><div id="titlearea"><table><td>GONE<td>3.4</table></div></div>'
    assert_is_sorted_out(f"{banner}{PROSE}")
    assert markdown('<p>One.</p><div><a href="#head"><img alt="top"></a></div><p>Two.') == "One.\n\nTwo."
