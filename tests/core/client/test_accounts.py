"""Pace, cache and errors belong to an account, whichever client or tenant makes the call."""

import asyncio
import gc
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import pytest
import trustme

from kimisearch import (
    AuthenticationError,
    KimiSearchClient,
    Provider,
    QuotaExceededError,
    Request,
)
from kimisearch.tools import client_for
from tests.support import FOUND, KEY, Answer, failure

tenant = ContextVar("tenant")


def key_of(request):
    return request.headers["Authorization"].removeprefix("Bearer ")


async def as_tenant(key, client):
    tenant.set(key)
    return await client.asearch("one query")


async def test_tenants_share_no_error_and_no_answer(service):
    both = threading.Barrier(2, timeout=20)
    replies = {"rich": FOUND, "poor": failure(429, "exceeded_current_quota_error")}
    client = service.says(lambda request: (both.wait(), replies[key_of(request)])[1]).client(
        api_key=tenant.get
    )
    poor, rich = await asyncio.gather(
        as_tenant("poor", client), as_tenant("rich", client), return_exceptions=True
    )
    assert isinstance(poor, QuotaExceededError)
    assert rich.results
    service.says(Answer(401))
    with pytest.raises(AuthenticationError):
        await as_tenant("revoked", client)
    assert (await as_tenant("rich", client)).cached


async def test_tenants_share_no_pace(service):
    client = service.client(api_key=tenant.get, rate_limit=0.001)
    assert all(await asyncio.gather(*(as_tenant(f"tenant{i}", client) for i in range(20))))


def test_a_key_function_runs_in_the_callers_thread_even_for_a_fallback(service, sandbox):
    local = threading.local()
    client = service.says(Answer(402)).client(
        api_key=lambda: local.key, fallback=sandbox.client(api_key=lambda: f"{local.key}-spare")
    )

    def search(key):
        local.key = key
        return client.search("class")

    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(search, ["ann", "bo"]))
    assert set(map(key_of, service.requests)) == {"ann", "bo"}
    assert set(map(key_of, sandbox.requests)) == {"ann-spare", "bo-spare"}


def test_a_key_function_is_asked_again_after_a_401_and_not_after_a_503(service, no_pauses):
    service.says(Answer(503), Answer(401), FOUND).client(api_key=iter(["old", "new"]).__next__).search("q")
    assert list(map(key_of, service.requests)) == ["old", "old", "new"]


async def test_slow_key_functions_take_a_bounded_number_of_threads(service):
    before, counts = threading.active_count(), []

    def slow():
        time.sleep(0.05)
        counts.append(threading.active_count())
        return KEY

    client = service.client(api_key=slow)
    assert all(await asyncio.gather(*(client.asearch("q") for _ in range(500))))
    assert max(counts) - before < 140


def test_clients_built_for_each_request_keep_the_cache_of_any_number_of_tenants(keyed):
    for is_cached in (False, True):
        assert {client_for(None, f"tenant{i}").search("class").cached for i in range(40)} == {is_cached}
        gc.collect()


async def test_two_clients_of_one_account_share_its_pace(service):
    await service.client(rate_limit=0.001).asearch("first")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(service.client(rate_limit=0.001, timeout=7).asearch("second"), 0.2)
    assert len(service.requests) == 1


def test_clients_that_may_get_other_answers_share_no_cache(sandbox):
    clients = [sandbox.client(), sandbox.client(pro=True), sandbox.client(headers={"Accept-Language": "fr"})]
    assert not any(client.search("class", 1, True).cached for client in clients)


class ByPath(Provider):
    name = "by-path"

    def search_request(self, search):
        return Request("GET", f"/find/{search.query}")

    def read_search(self, reply):
        return []


async def test_a_rate_limit_holds_when_the_path_holds_the_query(service):
    start = time.monotonic()
    await asyncio.gather(*map(service.client(ByPath(), rate_limit=2).asearch, "abcd"))
    assert service.requests[2].at >= start + 1


async def test_a_rate_limit_holds_when_handshakes_are_slow(service, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    serve = service.finish_request

    def serve_slowly(peer, address):
        time.sleep(0.5)
        with context.wrap_socket(peer, server_side=True) as secure:
            serve(secure, address)

    monkeypatch.setattr(service, "finish_request", serve_slowly)
    start = time.monotonic()
    async with KimiSearchClient(api_key=KEY, base_url=f"https://{service.host}", rate_limit=2) as client:
        await asyncio.gather(*map(client.asearch, "abcd"))
    assert service.requests[2].at >= start + 0.5 + 1  # The second counts from the end of the handshake.


@pytest.mark.parametrize(("other", "requests"), [("#b", 1), ("", 1), ("#/b", 2), ("#!b", 2)])
def test_a_fragment_is_the_same_page_unless_it_is_a_route(service, other, requests):
    client = service.says(Answer(200, {"markdown": "Text"}, {"X-Msh-Track-Id": "r1"})).client()
    client.fetch("https://e.org/page#a")
    page = client.fetch(f"https://e.org/page{other}")
    assert len(service.requests) == requests
    assert (page.provider, page.request_id, page.cached) == ("moonshot", "r1", requests == 1)
