"""What today's generators say with classes, icons and roles."""

import pytest

from tests.core.extract.conftest import read_html

SITE = "https://example.org"
PROSE = "<p>The tide comes in twice a day, and it goes out twice a day as well.</p>" * 12


def page(html):
    return read_html(f"<main><h1>Tides</h1>{PROSE}{html}</main>", f"{SITE}/")


def markdown(html):
    return page(html).markdown.rpartition("as well.")[2].strip()


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("a\n<del>b</del>\n<ins>c\n  d</ins>\n", " a\n-b\n+c\n+  d"),
        ('<span class="line diff remove">b</span>\n<span class="line diff add">c</span>', "-b\n+c"),
        ('<div class="ec-line del"><div>b</div></div><div class="ec-line ins"><div>c</div></div>', "-b\n+c"),
        ('<div class="code-block-diff-add-line" id="L1">c</div><div class="line added"></div>', "+c\n+"),
        ("tls: <del>false</del><ins>true</ins>,", "-tls: false,\n+tls: true,"),
        ("f(a<del>, b</del>)", "-f(a, b)\n+f(a)"),
        ("<del>- b</del>\n<ins>- c</ins>", "-- b\n+- c"),
        ('a\n<span class="token deleted">-b</span>\n<ins>+c</ins>', "a\n-b\n+c"),
        ('<span class="keyword-delete">delete</span> a<span class="delimiter padding">;</span>', "delete a;"),
    ],
)
def test_each_changed_line_has_one_sign(code, lines):
    assert markdown(f"<pre><code>{code}</code></pre>") == f"```\n{lines}\n```"


@pytest.mark.parametrize(
    "html",
    [
        "<figure>{}</figure>",
        '<div><button>Copy</button><span class="lang">js</span>{}</div>',
        '<div><div><span class="codeLanguage">JavaScript</span><button>Copy</button></div>{}</div>',
        '<div>{}<div aria-hidden="true"><span>7</span><br><span>8</span></div></div>',
        '<div>{}<div class="line-numbers-wrapper">1<br>2</div></div>',
    ],
)
def test_a_frame_adds_nothing_to_code_and_changes_nothing(html):
    code = "a && ![1].includes(b)\n![2]"
    assert markdown(html.format(f"<pre><code>{code}</code></pre>")) == f"```\n{code}\n```"


def test_a_badge_with_no_class_is_known_by_the_language_of_the_code():
    html = '<div><span>a.py</span><span>Python</span></div><pre class="language-python">f()</pre>'
    assert markdown(html) == "a.py\n\n```python\nf()\n```"


def test_an_item_keeps_the_hidden_name_of_its_icon():
    assert markdown('<ul><li><svg></svg><span class="sr-only">Not in:</span> SSO</ul>') == "- Not in: SSO"


def test_a_file_name_before_code_and_its_output_after_it_stay():
    assert markdown("<div>a.py</div><pre>f()</pre><div>1 2</div>") == "a.py\n\n```\nf()\n```\n\n1 2"


@pytest.mark.parametrize(
    ("icon", "name"),
    [
        ('<svg aria-label="Included"><path/></svg>', "Included"),
        ("<svg><title>No</title><path/></svg>", "No"),
        ('<span role="img" aria-label="Yes"></span>', "Yes"),
        ('<i class="fa fa-check"></i>', "✓"),
        ('<svg class="lucide lucide-x" aria-hidden="true"><path/></svg>', "✗"),
        ('<svg><use href="#icon-cross"/></svg>', "✗"),
        ('<span class="fas fa-xmark"></span>', "✗"),
        ('<svg class="sd-material-icon-done"></svg>', "✓"),
        ('<svg class="sd-material-icon-cancel"></svg>', "✗"),
        ('<svg class="sd-material-icon-check_circle"></svg>', "✓"),
        ('<svg class="icon-check_box_outline_blank"></svg>', "[Icon 1]"),
        ('<img src="/tick.png" alt="">', "✓"),
        ('<svg aria-hidden="true"><path/></svg><span class="sr-only">Yes</span>', "Yes"),
        ('5<span class="sr-only"> seats</span>', "5"),
    ],
)
def test_an_icon_in_a_cell_has_a_name(icon, name):
    assert markdown(f"<table><tr><th>Plan<th>SSO<tr><td>Free<td>{icon}</table>").endswith(f"Free | {name} |")


def test_a_task_has_its_box_and_a_switch_has_none():
    items = "<li><input type=checkbox checked disabled> A<li><input type=checkbox> B"
    items += "<li><input type=checkbox id=c>C"
    assert markdown(f"<ul>{items}</ul>") == "- [x] A\n- [ ] B\n- C"


@pytest.mark.parametrize(
    ("aside", "is_kept"),
    [
        ('<p>Take a <a href="/s">snapshot</a> first.</p>', True),
        ('Tip: see <a href="/s">snapshots and how to restore them</a>.', True),
        ('<p>Inherited from <a href="/b">SnapshotBase</a>.<a href="/b#s">snapshot</a></p>', True),
        ('<ul><li>Defined in <a href="/s">src/storage/snapshot.ts:12</a></ul>', True),
        ('<p>Read also: <a href="/s">Ten snapshots of the sea</a></p>', False),
    ],
)
def test_an_aside_with_words_of_its_own_stays(aside, is_kept):
    assert ("snapshot" in markdown(f"<aside>{aside}</aside>")) == is_kept


@pytest.mark.parametrize(
    "extra",
    [
        '<span><button>v2</button><span role="menu"><a href="/1">v1</a></span></span>',
        '<span class="dropdown-menu"><a href="/1">v1</a></span>',
        "<select><option>v1</select>",
        '<span class="sr-only">(opens a window)</span>',
    ],
)
def test_what_a_reader_does_not_see_is_not_in_a_sentence(extra):
    assert markdown(f"<p>Pick one{extra} now.</p>") == "Pick one now."


def test_a_link_ends_where_its_visible_text_ends():
    link = '<a href="/a">it<span><svg></svg> <span class="sr-only">(new window)</span></span></a>'
    assert markdown(f"<p>See {link}.</p>") == f"See [it]({SITE}/a)."


def test_the_buttons_that_describe_an_api_stay():
    text = markdown("""<div><button><span>post</span><span>/queues</span></button></div>
    <table><tr><td><button>retry</button><td>object</table>
    <div><button><strong>409</strong><div><p>Name taken</p></div></button></div><button>Expand all</button>
    <div><code>{<ul><li>"max": 5</ul>}</code></div>""")
    words = " ".join(text.split())
    assert words == 'post /queues | retry | object | | --- | --- | **409** Name taken ``` { "max": 5 } ```'


def test_a_note_that_is_a_table_is_a_quotation():
    note = """<div class="note"><table><tr><td rowspan="2"><img alt="[Note]" src="n.png"><th>Note
    <tr><td><p>Back up first.</p></table></div>"""
    assert markdown(note) == "> Note\n>\n> Back up first."


def test_two_callouts_stay_two():
    assert markdown('<div class="tip">A</div><div class="warning">B</div>') == "> A\n\n> B"


@pytest.mark.parametrize(
    ("html", "name", "path"),
    [
        ('<embed src="a.PDF#page=2">', "a.PDF#page=2", "a.PDF#page=2"),
        ('<object data="a.docx" title="Policy"><embed src="a.docx">No viewer</object>', "Policy", "a.docx"),
        ('<object data="get?id=1" type="application/pdf"></object>', "get", "get?id=1"),
        ('<iframe src="a.pdf"></iframe>', "a.pdf", "a.pdf"),
    ],
)
def test_an_embedded_document_is_a_link(html, name, path):
    for read in (page(f'<div>{html}</div><embed src="film.swf">'), read_html(html, f"{SITE}/")):
        assert read.markdown.endswith(f"[{name}]({SITE}/{path})")
        assert read.links == [(f"{SITE}/{path}", name)]


def test_icons_with_no_name_are_told_apart():
    cells = "".join(f'<td><span class="twemoji"><svg><path d="M{n} 0"/></svg></span>' for n in (1, 2, 1))
    table = f"<table><tr><th>A<th>B<th>C<th>D<tr>{cells}<td><svg></svg>5</table>"
    assert markdown(table).endswith("| [Icon 1] | [Icon 2] | [Icon 1] | 5 |")
