"""Pages that count on scripts: their text where they hold it, and otherwise an error."""

import json

import pytest

from kimisearch import InvalidRequestError
from tests.core.extract.conftest import read_html

URL = "https://example.org/"
LINES = [f"On day {n} the tide came in twice, and it went out twice as well." for n in range(12)]
PROSE, MARKDOWN = "".join(f"<p>{line}</p>" for line in LINES), "\n\n".join(LINES)
SCRIPT = '<script src="app.js"></script>'
NOSCRIPT = "<noscript>You need to enable JavaScript to run this app.</noscript>"


def json_ld(body):
    article = {"@type": "NewsArticle", "headline": "Tides", "articleBody": body}
    return f'<script type="application/ld+json">{json.dumps(article)}</script>'


@pytest.mark.parametrize("body", ["\n".join(LINES), PROSE, PROSE.replace("<", "&lt;")], ids=range(3))
@pytest.mark.parametrize("shown", ["", f"Loading...{NOSCRIPT}", "<h1>Tides</h1>", f"<h1>Tides</h1>{PROSE}"])
def test_an_article_in_json_ld_is_read_once(body, shown):
    assert read_html(json_ld(body) + shown, URL).markdown == f"# Tides\n\n{MARKDOWN}"


def test_a_summary_is_followed_by_the_rest_of_its_article():
    html = json_ld("\n".join(LINES)) + "<h1>Tides</h1><p>A summary."
    assert read_html(html, URL).markdown == f"# Tides\n\nA summary.\n\n{MARKDOWN}"


def test_streamed_parts_are_put_in_their_places():
    html = f"""<main><h1>Tides</h1><!--$?--><template id="B:0"></template><!--/$--><p>End</main>
    <div hidden id="S:0"><p>Start</p><template id="P:1"></template></div><div hidden id="S:1">{PROSE}</div>"""
    assert read_html(html, URL).markdown == f"# Tides\n\nStart\n\n{MARKDOWN}\n\nEnd"


@pytest.mark.parametrize(
    "holder",
    ["<div hidden>{}</div>", '<div style="visibility: hidden">{}</div>', "<template id=a>{}</template>"],
)
@pytest.mark.parametrize("shown", ["<h1>Tides</h1>", "<main>Loading...</main>"])
def test_a_hidden_article_is_read(holder, shown):
    assert MARKDOWN in read_html(shown + holder.format(PROSE) + SCRIPT, URL).markdown


def test_hidden_text_beside_an_article_stays_hidden():
    assert read_html(f"{PROSE}<template>{PROSE}</template>", URL).markdown == MARKDOWN


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        (f"{NOSCRIPT}<div id=root>Loading...</div>", "needs JavaScript"),
        (f"<div id=root></div>{SCRIPT}", "needs JavaScript"),
        (f"<title>Acme</title><h1>Acme</h1><p>加载中…</p>{SCRIPT}", "needs JavaScript"),
        (f"<p>Please enable <b>JavaScript</b> to continue.</p>{SCRIPT}", "needs JavaScript"),
        ("<h2>环境异常</h2><p>当前环境异常，完成验证后即可继续访问。</p><a href=/v>去验证</a>", "bot check"),
        ("<title>Just a moment...</title><h1>example.org</h1>", "bot check"),
        ("<h1>example.org</h1><p>Verifying you are human. This may take a few seconds.", "bot check"),
        ('<iframe src="/_Incapsula_Resource?a=1"></iframe>', "bot check"),
        (f'<nav><a href="/b">Docs</a></nav><div>Loading…</div>{SCRIPT}', "needs JavaScript"),
        ('<frameset><frame src="b"></frameset>', "Fetch one of them"),
    ],
)
def test_what_stands_in_for_a_page_is_an_error(client, site, html, reason):
    with pytest.raises(InvalidRequestError, match=reason):
        client.fetch(site.serves("/", html))


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        (f'<nav><a href="/b">Docs</a></nav><div>Loading…</div>{SCRIPT}', "needs JavaScript"),
        ('<frameset><frame src="b"></frameset>', f"Fetch one of them: {URL}b"),
    ],
)
def test_a_shell_keeps_its_links(html, reason):
    document = read_html(html, URL)
    assert reason in document.obstacle
    assert (document.markdown, [address for address, _ in document.links]) == ("", [f"{URL}b"])


@pytest.mark.parametrize(
    "html",
    [
        f"<p>High tide is at six.</p>{NOSCRIPT}",
        f"<h1>Checking your browser</h1>{PROSE}",
        "<h1>Bot checks</h1><p>Cloudflare says “Verify you are human” and “Just a moment...”.",
        "<p>It said:<blockquote>Verify you are human.</blockquote>",
        "<h1>微信提示环境异常怎么办</h1><p>页面显示“当前环境异常，完成验证后即可继续访问”时，请换一个网络。",
        "<h1>Loading data</h1><p>Call load().",
        "<title>Loading</title><h1>Loading</h1><p>Stow the heavy crates first.",
        '<nav><a href="/b">Contents</a></nav>',
    ],
)
def test_a_real_page_is_no_obstacle(html):
    document = read_html(html + SCRIPT, URL)
    assert document.markdown
    assert not document.obstacle
