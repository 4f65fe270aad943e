"""What the local fetcher makes of each kind of page."""

import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kimisearch import InvalidRequestError
from tests.core.extract.conftest import read_html
from tests.support import Answer

PROSE = "<p>The tide comes in twice a day, and it goes out twice a day as well.</p>" * 30
NONCHARACTER = "[\ufdd0-\ufdef]"
PDF = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents 4 0 R
/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 50>>stream
BT /F1 12 Tf 10 50 Td (High tide is at six.) Tj ET
endstream endobj
trailer<</Root 1 0 R>>"""


def markdown(html):
    return read_html(html, "https://example.org/docs/a.html").markdown


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            '<h2>Use<a href="#use">¶</a></h2><a href="b.html" title="B">Next</a>',
            "## Use\n\n[Next](https://example.org/docs/b.html)",
        ),
        (
            '<base href="/v2/"><p><a href="b">B</a> <a href="javascript:x()">C</a>',
            "[B](https://example.org/v2/b) C",
        ),
        (
            '<pre><code class="language-py">if a:\n  <a href="/b">b</a>()</code></pre>',
            "```py\nif a:\n  b()\n```",
        ),
        (
            '<base href="data:/"><a href=" java\tscript:x">A</a> <a href="b">B</a>',
            "A [B](https://example.org/docs/b)",
        ),
        ("<pre><code>one</code><code>two</code></pre>", "```\none\ntwo\n```"),
        ("<dl><dt>work_mem<dd><p>Is 4MB.<p>Raise it.</dl>", "work_mem\n\n: Is 4MB.\n\n  Raise it."),
        (
            "<table><th>Plan<th>Has<tr><td rowspan=2>Pro<td><img alt=Yes src=y><tr><td>10<sup>3</sup>",
            "| Plan | Has |\n| --- | --- |\n| Pro | Yes |\n| Pro | 10^3^ |",
        ),
        ("<b><main><i>a <u><u><b>b</b></u></u></i> <u><b>c</b></u></main></b>", "a b c"),
        ("<details><summary><h3>Why?</h3></summary>So.</details>", "### Why?\n\nSo."),
    ],
)
def test_structure_is_kept(html, expected):
    assert markdown(html) == expected


@pytest.mark.parametrize(
    "boilerplate",
    [
        "<nav>GONE</nav>",
        "<footer>GONE</footer>",
        '<div class="cookie-bar"><p>GONE</p></div>',
        '<aside><a href="/a">GONE</a></aside>',
        "<button>GONE</button>",
        "<noscript>GONE</noscript>",
        "<script>GONE</script>",
    ],
)
def test_boilerplate_goes(boilerplate):
    assert markdown(PROSE + boilerplate) == markdown(PROSE)


def test_a_short_page_loses_a_menu_and_a_footer_that_are_longer_than_it():
    assert (
        markdown(f"<nav>{'Menu ' * 8}</nav><p>Twice a day.</p><footer>{'Legal ' * 8}</footer>")
        == "Twice a day."
    )


def test_scraps_around_the_article_go():
    assert markdown(f"<div>Free shipping</div><div>{PROSE}</div><div>Call us</div>") == markdown(PROSE)
    assert markdown(f"<div>Sale</div><h1>Tides</h1>{PROSE}").startswith("# Tides")


@pytest.mark.parametrize(
    "page",
    [
        f'{PROSE}<section id="cookies"><h2>Cookies</h2><p>KEPT</p></section>',
        f"{PROSE}<aside>KEPT: never do this.</aside>",
        f"{PROSE}<button>KEPT or not?</button>",
        f'{PROSE}<div role="tabpanel" hidden><pre>KEPT</pre></div>',
        f'<div class="post">{PROSE}</div><div class="post">KEPT</div>',
        f'<div class="has-sidebar">{PROSE}KEPT</div>',
        f"<noscript>{PROSE}KEPT</noscript>",
        '<h1>Index</h1><div><a href="/a">KEPT</a> <a href="/b">Other</a></div>',
        f'{PROSE}<div>Written by</div><div><a href="/a">KEPT</a></div>',
        "<div>" * 1500 + "KEPT",
    ],
    ids=lambda page: page.replace(PROSE, "")[:30],
)
def test_content_that_looks_like_boilerplate_stays(page):
    assert "KEPT" in markdown(page)


TAGS = """<p> <div> </div> <dl> <dt> <dd> <table> <tr> <td> <td/rowspan=3> <th/colspan=x> </table> <a>
<a/href=b> </a> <img/alt> <pre> <code> <main> <nav> <aside> <h1> <noscript> <svg> <math> <!--c--> <summary>
<ul> <li> <base/href> <frameset> <template> <form> <button> <div/class> <div/id=nav> <title> word"""


@given(st.lists(st.sampled_from(TAGS.split()), max_size=60))
def test_any_soup_of_tags_is_read(tags):
    document = read_html("".join(tags), "https://example.org/")
    title, text = document.title, document.markdown
    assert not re.search(NONCHARACTER, title + text)


@pytest.mark.parametrize("declared_in", ["header", "meta", "nothing"])
@pytest.mark.parametrize(
    ("text", "codec", "label"),
    [
        ("月之暗面是一家人工智能公司，总部位于北京。朱镕基曾任总理。" * 3, "gbk", "gb2312"),
        ("東京は日本の首都であり、多くの人々が住んでいます。①ようこそ。" * 3, "cp932", "Shift_JIS"),
        ("café", "utf-8", "utf-8"),
    ],
    ids=["GBK", "Shift JIS", "UTF-8"],
)
def test_character_sets(client, site, text, codec, label, declared_in):
    html = f'<meta charset="{label}">' * (declared_in == "meta") + f"<p>{text}"
    kind = "text/html" + f"; charset={label}" * (declared_in == "header")
    assert (
        client.fetch(site.serves("/", Answer(200, html.encode(codec), {"Content-Type": kind}))).markdown
        == text
    )


@pytest.mark.parametrize("kind", ["application/pdf", "application/octet-stream"])
def test_a_pdf_becomes_text(client, site, kind):
    assert (
        client.fetch(site.serves("/", Answer(200, PDF, {"Content-Type": kind}))).markdown
        == "High tide is at six."
    )


@pytest.mark.parametrize("kind", ["text/plain", "Text/Markdown; charset=utf-8", "application/octet-stream"])
def test_text_passes_through(client, site, kind):
    text = "```sh\n# not this\n```\n\n# Tides\n\n<b>a_b</b>  *c*\n"
    page = client.fetch(site.serves("/a.md", Answer(200, text, {"Content-Type": kind})))
    assert (page.title, page.markdown, page.provider) == ("Tides", text, "local")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer(200, b"\x89PNG", {"Content-Type": "image/png"}), "is image/png, and only HTML, PDF, Office"),
        (Answer(200, b"PK\3\4"), "unknown kind"),
        (Answer(200, b"a\0\1b", {"Content-Type": "text/plain; charset=utf-8"}), "not text"),
        (Answer(200, b"%PDF-1.4 and no more", {"Content-Type": "application/pdf"}), "damaged"),
        (Answer(403, "<p>Denied"), "HTTP 403"),
        (Answer(200, "", {"Content-Type": "text/html", "Content-Length": str(2**30)}), "10 MB"),
        (Answer(200, gzip.compress(bytes(2**25)), {"Content-Encoding": "gzip"}), "10 MB"),
        (None, "failed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_a_clear_error(client, site, answer, message):
    with pytest.raises(InvalidRequestError, match=message):
        client.fetch(site.serves("/", answer))


def test_a_page_that_overwhelms_the_parser_costs_only_itself(service, site, fetcher, client):
    endless = site.serves("/endless", "<div>" * 1_000_000)
    with pytest.raises(InvalidRequestError, match=r"not read within 1 s|too complex"):
        service.client("searxng", fetcher=fetcher, timeout=1).fetch(endless)
    assert client.fetch(site.serves("/", "<p>Fine")).markdown == "Fine"
