"""Loading whole pages, in both frameworks."""

import sys
import threading

import pytest

from kimisearch import AuthenticationError
from langchain_kimisearch import KimiPageLoader
from llamaindex_kimisearch import KimiPageReader
from tests.support import Answer, failure

URLS = [f"https://e.org/{i}" for i in range(6)]


def echo(request):
    url = request.body["url"]
    return (
        failure(404, "markdown_not_found") if "gone" in url else Answer(200, {"title": "T", "markdown": url})
    )


@pytest.fixture(params=["load", "aload", "load_data", "aload_data"])
def load(request):
    async def run(client, urls, **options):
        """The texts, the metadata of each, and the failures."""
        if "data" in request.param:
            loader, arguments = KimiPageReader(client=client, **options), [urls]
        else:
            loader, arguments = KimiPageLoader(urls, client=client, **options), []
        found = getattr(loader, request.param)(*arguments)
        found = await found if request.param.startswith("a") else found
        texts = [one.text if "data" in request.param else one.page_content for one in found]
        return texts, [one.metadata for one in found], loader.failures

    return run


async def test_pages_load_at_once_and_come_back_in_order(service, load):
    everyone = threading.Barrier(len(URLS), timeout=30)
    client = service.says(lambda request: (everyone.wait(), echo(request))[1]).client()
    texts, metadata, _ = await load(client, URLS)
    assert texts == URLS
    assert metadata[0].items() >= {"url": URLS[0], "title": "T", "date": ""}.items()


async def test_a_bad_url_is_reported_and_loses_no_other(service, load, caplog, capsys):
    bad = ["https://e.org/gone", "not a url"]
    texts, _, failures = await load(service.says(echo).client(), [bad[0], *URLS, bad[1]], show_progress=True)
    assert (texts, list(failures)) == (URLS, bad)
    assert "https://e.org/gone was not loaded. The page has no text." in caplog.text
    assert "8/8" in capsys.readouterr().err


async def test_a_load_without_a_bar_leaves_tqdm_alone(service, load, monkeypatch):
    """Importing it prints a warning in a notebook that has no widgets."""
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    texts, _, _ = await load(service.says(echo).client(), URLS)
    assert texts == URLS


async def test_a_bad_key_is_an_error_and_not_an_empty_index(service, load):
    with pytest.raises(AuthenticationError):
        await load(service.says(Answer(401)).client(), URLS)


def test_lazy_loading_stays_a_little_ahead_and_ids_are_stable(service):
    loader = KimiPageLoader([f"https://e.org/{i}" for i in range(200)], client=service.says(echo).client())
    assert next(loader.lazy_load()).id == next(loader.lazy_load()).id
    assert len(service.requests) <= 64
