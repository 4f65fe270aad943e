"""A visit from this machine is a call like any other: it has its own time, and its own private hosts."""
# ruff: noqa: F811

import asyncio
import threading
import time

import pytest

from kimisearch import LocalFetcher, ServiceError
from tests.core.fetcher.conftest import client, fetcher, site, sites  # noqa: F401
from tests.support import Answer, eventually


@pytest.fixture
def services_are_remote(monkeypatch):
    monkeypatch.setattr("kimisearch._client.privacy._is_nearby", lambda base_url: False)


async def test_a_fetch_does_not_inherit_the_shorter_time_of_a_searchs_visit(
    service, site, client, monkeypatch
):
    monkeypatch.setattr("kimisearch._client.search.SEARCH_DEADLINE", 2)
    search_has_ended = threading.Event()
    url = site.serves("/slow", lambda request: search_has_ended.wait(60) and "<p>Page.")
    service.says(Answer(200, {"results": [{"url": url, "title": "", "content": "Snippet."}]}))
    search = asyncio.create_task(client.asearch("q", include_content=True))
    await asyncio.to_thread(eventually, lambda: site.requests)
    fetch = asyncio.create_task(client.afetch(url))
    assert "not read within 2 s" in (await search).note
    search_has_ended.set()
    assert (await fetch).markdown == "Page."


def test_the_lookup_of_whether_a_host_is_private_counts_against_the_timeout(
    service, site, services_are_remote, monkeypatch
):
    async def slow_lookup(*arguments):
        await asyncio.sleep(3)
        return ["127.0.0.1"]

    monkeypatch.setattr("kimisearch._client.privacy.look_up", slow_lookup)
    client = service.client(timeout=0.2, fetcher=LocalFetcher(allow_hosts=["127.0.0.0/24"]))
    with pytest.raises(ServiceError, match=r"timed out after 0\.2 s"):
        client.fetch("https://wiki.example/")
    assert service.requests == site.requests == []


def test_a_fallback_with_a_fetcher_of_its_own_is_not_told_a_private_url(
    service, sandbox, site, fetcher, services_are_remote, monkeypatch
):
    client = service.says(Answer(402)).client(fetcher=fetcher, fallback=sandbox.client(fetcher="local"))
    client.search("class")
    url = site.serves("/secret", lambda request: time.sleep(0.2) or "<p>Page.")
    assert client.fetch(url).markdown == "Page."
    assert len(sandbox.requests) == 1
