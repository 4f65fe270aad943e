"""Code with links in it, as in a signature, reads the same without the links."""

import pytest
from markdown_it import MarkdownIt

from kimisearch import Page, SearchResponse, SearchResult

URL = "https://e.org/list.html"


def read(markdown):
    inline = [token for block in MarkdownIt().parse(markdown) for token in block.children or []]
    return "".join(token.content for token in inline)


@pytest.mark.parametrize(
    "code",
    ["`add(`[`Item`](item.html)`, int)`", "[`Map`](map.html)[`<K>`](key.html)", "`a` [`b`](b.html) `c`"],
)
def test_linked_code_gains_no_backticks(code):
    line = f"The zebra method is {code} here."
    markdown = "Nothing of note is said in this paragraph.\n\n" * 300 + line
    response = SearchResponse(query="zebra", results=[SearchResult(title="T", url=URL, content=markdown)])
    assert read(line) in read(response.to_markdown(300))
    assert read(line) in read(Page(url=URL, markdown=markdown).to_markdown(300, query="zebra"))
