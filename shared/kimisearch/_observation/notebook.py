"""How a response looks in a notebook."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from kimisearch._text import one_line

if TYPE_CHECKING:
    from kimisearch._models import SearchResponse, SearchResult


def render_html(response: SearchResponse) -> str:
    about = f"{len(response.results)} from {response.provider}{', cached' * response.cached}. {response.note}"
    items = "".join(map(_item, response.results))
    # The classes stop MathJax from reading the text between two prices as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>Results for <b>{escape(response.query)}</b>: '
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
