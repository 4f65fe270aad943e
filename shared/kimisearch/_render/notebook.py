"""How a response looks in a notebook."""

from collections.abc import Sequence
from html import escape

from kimisearch._search.result import SearchResult
from kimisearch._text import one_line


def render_html(query: str, results: Sequence[SearchResult], about: str) -> str:
    items = "".join(map(_item, results))
    # The classes stop MathJax from reading the text between two prices as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>Results for <b>{escape(query)}</b>: '
        f"{escape(about)}</p><ol>{items}</ol></div>"
    )


def _item(result: SearchResult) -> str:
    title = escape(result.title or result.url)
    if result.url.lower().startswith(("http://", "https://")):
        title = f'<a href="{escape(result.url)}" rel="noreferrer">{title}</a>'
    item = f"{title}<br><small>{escape(result.url)} {escape(result.date)}</small>"
    item += f"<br>{escape(one_line(result.snippet, 400))}"
    if result.content:
        item += f"<details><summary>Page text, {len(result.content):,} characters</summary>"
        item += f"{escape(one_line(result.content, 1500))}</details>"
    return f"<li>{item}</li>"
