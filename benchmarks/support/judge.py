"""Markdown as markdown-it-py reads it, so that our own parser is never the judge of its work."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from mdit_py_plugins.deflist import deflist_plugin

PARSER = MarkdownIt().enable("table").use(deflist_plugin)
_NOT_LETTERS = re.compile(r"[\W_]+")
_HEAD_OF_A_RESULT = re.compile(r"^Title: .*\nDate: .*\nURL: (.*)\nSummary: ", re.MULTILINE)


def letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text)


def text_of(node: Node) -> str:
    if node.type in ("text", "code_inline"):
        return node.content
    return " " if node.type.endswith("break") else "".join(map(text_of, node.children))


def as_read(markdown: str) -> str:
    blocks = Node(PARSER.parse(markdown)).walk()
    kinds = ("inline", "fence", "code_block")
    return letters("".join(text_of(n) if n.children else n.content for n in blocks if n.type in kinds))


def shown_by_url(observation: str) -> dict[str, str]:
    """What the observation of a search shows of each result: its summary, and then its excerpt."""
    _, *pieces = _HEAD_OF_A_RESULT.split(observation)
    return {url: text.removesuffix("---\n\n") for url, text in zip(pieces[::2], pieces[1::2], strict=True)}
