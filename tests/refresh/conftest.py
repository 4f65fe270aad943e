import hashlib

import pytest

from kimisearch.testing._server import Answer
from kimisearch.tools import RefreshTarget, SiteLoader
from tests.core.crawler.conftest import client, page  # noqa: F401
from tests.core.fetcher.conftest import site, sites  # noqa: F401


class KilledError(Exception):
    pass


class Shelf(RefreshTarget):
    """An index that refuses an id twice, and whose caller can be killed in the middle of any step."""

    def __init__(self):
        self.documents, self.log, self.steps_left = {}, [], None

    def add(self, documents):
        self.log.append(("add", len(documents)))
        for document in documents:
            assert document.id not in self.documents
            self.documents[document.id] = document
            self._step()

    def remove(self, ids):
        self.log.append(("remove", len(ids)))
        for one in ids:
            del self.documents[one]
            self._step()

    def held(self, ids):
        return self.documents.keys() & ids

    def _step(self):
        if self.steps_left is not None:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise KilledError


def contents(documents):
    return sorted((one.metadata["url"], one.text) for one in documents)


def article(name, *links, text="first"):
    """A page of two sections with an ETag, which answers 304 to that."""
    body = page(name, *links).replace("</main>", f'<h2 id="more">More</h2><p>The {text} of {name}.</main>')
    headers = {"Content-Type": "text/html", "ETag": f'"{hashlib.sha256(body.encode()).hexdigest()}"'}

    def answer(request):
        is_unchanged = request.headers.get("if-none-match") == headers["ETag"]
        return Answer(304, b"", headers) if is_unchanged else Answer(200, body, headers)

    return answer


@pytest.fixture
def docs(site):  # noqa: F811
    site.pages = {"/": article("Home", "a", "b"), "/a": article("A"), "/b": article("B")}
    return site


@pytest.fixture
def shelf():
    return Shelf()


@pytest.fixture
def refresh(client, docs, shelf, tmp_path):  # noqa: F811
    def run(url=docs.url, max_tokens=100, **options):
        return SiteLoader(client, max_tokens=max_tokens, **options).refresh(url, shelf, tmp_path / "site.db")

    return run
