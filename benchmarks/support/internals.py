"""Every private name that a quality benchmark needs. The others use the public API alone."""

from kimisearch import SearchResponse
from kimisearch._document.document import Document
from kimisearch._extract.convert import convert
from kimisearch._passages import weights
from kimisearch._render.excerpts import Excerpts, Source
from kimisearch._render.results import divided, render_documents
from kimisearch.testing._index import python_reference

Features = weights.Features


def use_weights(fitted: Features) -> None:
    """Choose passages with these weights from now on."""
    weights.WEIGHTS = fitted


def candidates(response: SearchResponse, room: int) -> list[tuple[Features, str]]:
    """Each passage that competes for `room` bytes: its features, and its text with what it brings along."""
    sources = [
        Source(texts.content, result.title, evidence=texts.evidence)
        for result, texts in zip(response.results, divided(response.results), strict=True)
    ]
    excerpts = Excerpts(response.query, sources, room)
    return [
        (
            features,
            "".join(excerpts.pages[page].passages[j].text for j in sorted(excerpts.selection.needs(page, i))),
        )
        for (page, i), features in excerpts.selection.ranking.features(room).items()
    ]


def passages_of(markdown: str) -> list[str]:
    return [passage.text for passage in Document(markdown).passages]


def retrieved_texts(response: SearchResponse, max_tokens: int) -> list[str]:
    """The text of each document that a retriever makes of these results."""
    return render_documents(response.query, response.results, max_tokens)


def converted(html: str, url: str) -> tuple[str, str]:
    """A page's title and Markdown. A fetch converts in a worker, where the CPU time cannot be compared."""
    document = convert(html.encode(), "html", "text/html; charset=utf-8", url)
    return document.title, document.markdown


def reference_text() -> str:
    """The language reference that ships with Python, as Markdown."""
    return "\n\n".join(page["content"] for page in python_reference())
