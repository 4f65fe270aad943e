"""The Markdown says what the page says."""

from html import escape

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.core.extract.conftest import read_html

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def markdown(html):
    return read_html(html, "https://example.org/").markdown


def shown(html):
    return " ".join(LexborHTMLParser(html).body.text().split())


@pytest.mark.parametrize(
    "text",
    [
        "work_mem",
        "_private",
        "2 * 3 * 4",
        "f(*args, **kwargs)",
        r"C:\Users",
        "a < b > c",
        "a | b",
        "x[0] & y!",
    ],
)
def test_text_that_is_read_rightly_is_not_escaped(text):
    assert markdown(f"<p>{escape(text)}") == text


def test_a_signature_is_as_the_page_shows_it():
    assert markdown("<dl><dt>zip(<em><span>*</span>iterables</em>, <em>n</em>)</dl>") == "zip(*iterables, n)"


def test_emphasis_stays_where_markdown_can_say_it():
    assert markdown("<p><b>Bold </b>and <i>so</i>, x<i>(a)</i>y") == "**Bold** and *so*, x(a)y"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p><code>SETOF\n  <em><code>type</code></em></code> or so", "`SETOF type` or so"),
        ("<p><code>a`</code><code>b</code>", "``a`b``"),
        ("<dl><dt>f(<span><em>n</em></span>)</dl>", "f(n)"),
        ("<p><b>Mind <span><i>this</i></span></b>", "**Mind this**"),
        ("<table><td><div><h2>Use</h2></div><p>It.</table>", "## Use\n\nIt."),
        ('<p>See <a href="/"><span><svg width="600"><text>Logo</text></svg></span></a>', "See"),
        ('<table><td><div><div class="note">A</div></div></table>', "| A |\n| --- |"),
        ("<dl><dt>a<dd><dl><dt>b<dd><pre>c</pre></dd><dt>\nd<dd>\ne</dl></dl>", "  d\n\n  : e"),
    ],
)
def test_nested_markup_keeps_its_meaning(html, expected):
    assert markdown(html).endswith(expected)


@pytest.mark.parametrize("tag", ["code", "kbd", "samp", "tt"])
def test_inline_code_has_no_escapes_and_its_neighbours_join_it(tag):
    assert markdown(f"<p>Type <{tag}>&lt;b&gt; *a*</{tag}><{tag}>_b_</{tag}>.") == "Type `<b> *a*_b_`."


PIECES = [*"*_`~\\<>&[]():!#-+=|. a1中\n", "<b>", "&amp;", "1. ", "](", "~~", "word"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
FORMS = [
    "{}",
    "{}",
    "<em>{}</em>",
    "<b>{}</b>",
    "<span id=x>{}</span>",
    "<code>c</code>{}",
    "<a href=/>a{}</a>",
]
BLOCKS = ["<p>{}", "<h2>{}</h2>", "<ul><li>{}</ul>", "<table><th>{}</table>"]


@settings(derandomize=True)
@given(st.sampled_from(BLOCKS), st.lists(st.tuples(st.sampled_from(FORMS), TEXTS), max_size=4))
@example("<p>{}", [("{}", "a\n# b __init__ <T>")])
def test_an_independent_parser_reads_the_text_of_the_page(block, spans):
    html = block.format("".join(form.format(escape(text)) for form, text in spans))
    if not any(latex in shown(html) for latex in (r"\(", r"\[")):
        assert shown(PARSER.render(markdown(html))) == shown(html)


@pytest.mark.parametrize(
    "html",
    [
        '<figure class="language-c"><table><td class="gutter"><pre>1<br>2<br>3</pre><td class="code">'
        '<pre><span class="line">// a</span><br><span class="line"></span><br><span class="line"> b</span>',
        '<div class="highlight-c"><div><pre><span class="linenos">1</span>// a\n\n b</pre>',
        '<div class="fragment language-c"><div class="line"><span class="lineno"> 1</span>// a</div>\n'
        '<div class="line"></div>\n<div class="line">&nbsp;b</div></div>',
        '<pre data-language="c"><div><div class="gutter">1</div><div>// a</div></div>'
        "<div><div><br></div></div><div><div> b</div></div></pre>",
        '<pre class="lang-c"><span class="line">// a</span>\n<span class="line"></span>\n'
        '<span class="line"> b',
        '<table><td><pre class="brush: c">// a\n\n b</pre></table>',
    ],
)
def test_code_is_fenced_line_for_line_without_numbers(html):
    assert markdown(html) == "```c\n// a\n\n b\n```"


def test_a_table_with_code_keeps_the_names_of_its_columns():
    html = "<table><th>Task<th>Code<tr><td>Add<td><pre>a\nb</pre></table>"
    assert markdown(html).endswith("Task: Add\n\nCode:\n\n```\na\nb\n```")


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            "<math><msqrt><mn>49</mn></msqrt><mo>+</mo><mroot><mn>8</mn><mn>3</mn></mroot></math>",
            r"$\sqrt{49}+\sqrt[3]{8}$",
        ),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", r"$\frac{1}{x^{2}}$"),
        (r'<div class="math-block" data-math="a_1 * \{b\}"></div>', r"$$a_1 * \{b\}$$"),
        ('<div data-math="katex"><p>So <math><mi>x</mi></math></div>', "So $x$"),
        (r'<img alt="\|g\|">', r"$\|g\|$"),
        (r'<table><th><img alt="\|g\|"></table>', "| $\\Vert g\\Vert $ |\n| --- |"),
        (
            '<span class="katex"><math><semantics><mi>x</mi><annotation encoding="application/x-tex">x_*'
            '</annotation></semantics></math><span class="katex-html">x</span></span>',
            "$x_*$",
        ),
        ('<p><span class="MathJax">x2</span><script type="math/tex">x^2</script>', "$x^2$"),
        (r"<p>So \(a_{i} \\ b_{j}\) and $\{x\}$", r"So \(a_{i} \\ b_{j}\) and $\{x\}$"),
    ],
)
def test_a_formula_is_its_latex(html, expected):
    assert markdown(html) == expected


@pytest.mark.parametrize(
    "box",
    [
        '<div class="admonition note"><p>Note<p>Mind it.</div>',
        '<div class="admonitionblock"><table><td class="icon">Note<td>Mind it.</table></div>',
    ],
)
def test_a_note_is_a_block_quote(box):
    assert markdown(f"{box}<p>Go on.") == "> Note\n>\n> Mind it.\n\nGo on."


@pytest.mark.parametrize(
    ("svg", "expected"),
    [
        ("<svg><text>Client</text><text>Server</text></svg>", "See [Diagram: Client; Server]"),
        ('<svg width="600"><path/></svg>', "See"),
        ('<svg width="16"><title>Copy</title><path/></svg>', "See"),
    ],
)
def test_a_diagram_is_its_text_or_a_mark_and_an_icon_is_nothing(svg, expected):
    assert markdown(f"<p>See {svg}") == expected


def test_a_page_cannot_write_the_marks_that_the_conversion_uses():
    assert markdown('<p>a\ufdd39\ufdd4\ufdd6<img alt="\ufdd17\ufdd4">') == "a9 7"


def test_a_list_of_sections_is_written_as_sections():
    members = "<ul><li><section><h3>ebb</h3><p>Out.</section><li><section><h3>flow</h3><p>In.</section></ul>"
    expected = "## Methods\n\n### ebb\n\nOut.\n\n### flow\n\nIn."
    assert markdown(f"<ul><li><h2>Methods</h2>{members}</ul>") == expected


def test_an_item_with_a_heading_keeps_its_place_among_plain_ones():
    html = "<ul><li>Ebb<li><h3>Slack</h3>Still.<li>Flow</ul>"
    assert markdown(html) == "- Ebb\n\n### Slack\n\nStill.\n\n- Flow"


def test_doxygens_permalink_is_no_part_of_a_heading():
    assert markdown('<h2><span><a href="#a1">◆&nbsp;</a></span>ebb()</h2><p>Out.') == "## ebb()\n\nOut."


def test_the_parameters_in_a_table_of_fields_stay_a_list():
    html = '<table class="field-list"><th>Parameters:<td><ul><li>a, the first<li>b, the last</ul></table>'
    assert markdown(html) == "Parameters:\n\n- a, the first\n- b, the last"


def test_a_columns_name_gets_one_colon():
    html = "<table><tr><th>Code:<th>Output:<tr><td><pre>a</pre><td><pre>b</pre></table>"
    assert markdown(html).endswith("Code:\n\n```\na\n```\n\nOutput:\n\n```\nb\n```")
