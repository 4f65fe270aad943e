"""The places that a page's fragments open."""

import pytest

from kimisearch import Page
from tests.core.extract.conftest import read_html


def lines_at_anchors(html):
    document = read_html(html, "https://example.org/")
    assert Page(url="https://example.org/", markdown=document.markdown).markdown == document.markdown
    assert all(at == 0 or document.markdown[at - 1] == "\n" for at in document.anchors.values())
    return {name: document.markdown[at:].partition("\n")[0] for name, at in document.anchors.items()}


@pytest.mark.parametrize(
    ("html", "line"),
    [
        ('<h2 id="x">\n Use</h2>', "## Use"),
        ('<section id="x">\n<div><h2>Use</h2><p>It.</div></section>', "## Use"),
        ('<a name="x"></a><h2>Use</h2>', "## Use"),
        ('<h2>Use<a id="x" href="#x"></a></h2><p>Next', "## Use"),
        ('<p>One.<a id="x"></a></p><p>Next', "Next"),
        ('<dl><dt id="x"><code>`a</code><dd>B</dl>', "`` `a ``"),
        ('<dl><dt>A<dd id="x"><p>B</dl>', ": B"),
        ('<ul><li>A<li id="x">B</ul>', "- B"),
        ('<table><tr><th>A<tr id="x"><td>B</table>', "| B |"),
        ('<div id="x"><pre class="language-c">a\nb</pre></div>', "```c"),
        ('<pre>a\n<b id="x"># b</b></pre>', "```"),
        ('<p>a\x01\u202e\u2028b<p id="x">1. *c*', r"1\. \*c\*"),
        ('<math id="x"><mi>y</mi></math>', "$y$"),
    ],
)
def test_an_anchor_is_the_start_of_its_line(html, line):
    assert lines_at_anchors(f"<p>Before.</p>{html}<p>After.") == {"x": line}


def test_an_anchor_on_a_code_block_leaves_its_code_alone():
    assert read_html('<pre id="x"># ls</pre>', "https://example.org/").markdown == "```\n# ls\n```"


def test_a_wrapper_of_the_content_is_its_first_line():
    assert lines_at_anchors('<div id="x"><main><p>Text.</main></div>') == {"x": "Text."}


def test_a_headings_own_name_comes_first_in_its_line():
    html = '<span id="a"></span><h2 id="b">Use<a class="headerlink" href="#b">¶</a></h2>'
    assert list(lines_at_anchors(html)) == ["b", "a"]


def test_a_fragment_opens_its_place(client, site):
    sections = (f'<h2 id="s{n}x">Topic {n}</h2>' + f"<p>Tide {n} comes twice a day." * 60 for n in range(60))
    url = site.serves("/", "".join(sections))
    assert "Topic 50" not in client.fetch(url).to_markdown()
    assert "## Topic 50" in client.fetch(f"{url}#s50x").to_markdown()
