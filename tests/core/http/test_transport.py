"""Connections, faults, proxies and TLS, against real sockets."""

import asyncio
import gzip
import json
import logging
import os
import random
import select
import socket
import ssl
import threading
import time
import tracemalloc
from email.utils import formatdate

import httpcore
import pytest
import trustme

from kimisearch import ConfigurationError, KimiSearchClient, ServiceError
from tests.support import FOUND, KEY, Answer, Pool, Socket, eventually, failure, raw_server, route_to


def test_sync_and_async_calls_share_one_connection_until_close(service):
    with service.client() as client:
        client.search("a")
        asyncio.run(client.asearch("b"))
        asyncio.run(client.asearch("c"))
    assert len({request.connection for request in service.requests}) == 1
    eventually(lambda: not service.connections)
    assert client.search("a").cached is False


def test_an_idle_connection_is_closed_in_the_end(service, override):
    override(keep_alive=0.05)
    assert service.client().search("a").results
    eventually(lambda: not service.connections)


def test_a_stale_connection_costs_no_retry(service):
    client = service.says(FOUND, None, FOUND).client(max_retries=0)
    assert client.search("a").results
    assert client.search("b").results


def test_transient_faults_are_retried_and_logged(service, no_pauses, caplog):
    caplog.set_level(logging.INFO, "kimisearch")
    cut_short = Answer(200, "{", {"Content-Length": "99", "Connection": "close"})
    assert service.says(None, cut_short, Answer(503), FOUND).client().search("q").results
    assert [record.getMessage()[:12] for record in caplog.records] == [f"Retry {i} of 3" for i in (1, 2, 3)]


def test_retries_end(service, no_pauses):
    with pytest.raises(ServiceError):
        service.says(Answer(503)).client(max_retries=2).search("q")
    assert len(service.requests) == 3


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(service, status, as_date):
    def later(request):
        return failure(status, Retry_After=formatdate(time.time() + 2, usegmt=True) if as_date else 1)

    service.says(later, FOUND).client().search("q")
    assert service.requests[1].at - service.requests[0].at >= 1


def test_a_retry_after_past_the_timeout_is_not_waited_for(service):
    with pytest.raises(ServiceError, match="retry after 3600 s"):
        service.says(failure(503, Retry_After=3600)).client().search("q")


async def test_one_request_in_ten_failing_loses_no_call(service, no_pauses):
    dice, faults = random.Random(1), [None, Answer(500), Answer(503), failure(429, "engine_overloaded_error")]
    service.says(lambda request: dice.choice(faults) if dice.random() < 0.1 else FOUND)
    client = service.client(max_retries=6)
    assert all(r.results for r in await asyncio.gather(*(client.asearch(f"q{i}") for i in range(400))))


@pytest.mark.parametrize("drip", [b"", b" "])
def test_a_stalled_or_trickling_reply_ends_at_the_timeout(drip):
    def talk(peer):
        peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n")
        for _ in range(200):
            peer.sendall(drip)
            time.sleep(0.05)

    with raw_server(talk) as host, pytest.raises(ServiceError, match=r"timed out after 0\.3 s"):
        KimiSearchClient(api_key=KEY, base_url=f"http://{host}", timeout=0.3).search("q")


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_cancelling_hangs_up_even_in_a_handshake(scheme):
    heard, hung_up = threading.Event(), threading.Event()

    def talk(peer):
        while peer.recv(9999):
            heard.set()
        hung_up.set()

    with raw_server(talk) as host:
        call = asyncio.create_task(KimiSearchClient(api_key=KEY, base_url=f"{scheme}://{host}").asearch("q"))
        await asyncio.to_thread(heard.wait, 20)
        call.cancel()
        assert await asyncio.to_thread(hung_up.wait, 20)


def test_gzip_is_read(service):
    packed = gzip.compress(json.dumps(FOUND.body).encode())
    assert service.says(Answer(200, packed, {"Content-Encoding": "gzip"})).client().search("q").results


@pytest.mark.parametrize("packed", [False, True])
def test_a_reply_over_32_mb_is_refused_while_it_streams(service, packed):
    body = bytes(150 * 2**20)
    service.says(
        Answer(200, gzip.compress(body), {"Content-Encoding": "gzip"}) if packed else Answer(200, body)
    )
    tracemalloc.start()
    try:
        with pytest.raises(ServiceError, match="32 MB"):
            service.client().search("q")
        assert tracemalloc.get_traced_memory()[1] < len(body)
    finally:
        tracemalloc.stop()
    assert len(service.requests) == 1


def test_tls_is_verified(service, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    def talk(peer):
        with context.wrap_socket(peer, server_side=True) as secure:
            secure.recv(9999)
            secure.sendall(b'HTTP/1.1 200 OK\r\nContent-Length: 22\r\n\r\n{"search_results": []}')
            while secure.recv(9999):
                pass

    with raw_server(talk) as host, KimiSearchClient(api_key=KEY, base_url=f"https://{host}") as client:
        with pytest.raises(ServiceError, match="SSL_CERT_FILE"):
            client.search("q")
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert client.search("q").results == []


async def test_a_socks_proxy_as_desktops_name_it(service, monkeypatch):
    asked = []

    def socks(peer):
        peer.recv(99)
        peer.sendall(b"\5\0")
        asked.append(peer.recv(999))
        peer.sendall(b"\5\0\0\1\0\0\0\0\0\0")
        with socket.create_connection(service.server_address) as far:
            while data := (source := select.select([peer, far], [], [])[0][0]).recv(9999):
                (far if source is peer else peer).sendall(data)

    with raw_server(socks) as host:
        monkeypatch.setenv("ALL_PROXY", f"socks://{host}/")
        before = dict(os.environ)
        async with service.client() as client:
            assert client.search("a").results
            assert (await client.asearch("b")).results
    assert (len(asked), dict(os.environ)) == (1, before)


def test_an_http_proxy_is_used_but_not_for_the_sandbox(service, sandbox, monkeypatch, no_pauses):
    monkeypatch.setenv("http_proxy", f"me:hunter2@{service.host}")
    assert sandbox.client().search("with statement").results
    with pytest.raises(ServiceError, match=f"proxy http://{service.host}") as caught:
        service.says(None).client().search("q")
    assert "Proxy-Authorization" in service.requests[0].headers
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "direct"),
    [("http://127.0.0.1:1", True), ("https://a.corp.example", True), ("https://a.example", False)],
)
def test_no_proxy_as_desktops_write_it(monkeypatch, url, direct):
    monkeypatch.setenv("all_proxy", "socks5h://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "localhost, 127.0.0.0/8,[::1],fd00::/8,<local>,*.corp.example")
    assert (route_to(url).proxy is None) == direct


def test_an_unusable_proxy_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1")
    with pytest.raises(ConfigurationError, match="ALL_PROXY") as caught:
        KimiSearchClient(api_key=KEY)
    assert "hunter2" not in str(caught.value)


def test_a_cancelled_call_passes_a_free_connection_on_to_the_next(service, override):
    override(most_connections=lambda: 1)
    pool, route = Pool(), route_to(service.url)
    origin = httpcore.URL(service.url).origin

    async def race():
        held = await pool.take(route, origin, fresh=True)
        first, second = (asyncio.create_task(pool.take(route, origin, fresh=True)) for _ in range(2))
        await asyncio.sleep(0)
        pool.discard(held)
        first.cancel()
        return await asyncio.wait_for(second, 5)

    assert asyncio.run(race()).route == route


async def test_a_connection_that_is_cancelled_at_any_step_leaves_no_socket_open(service, monkeypatch):
    loop, address, opened = asyncio.get_running_loop(), service.server_address, []
    connect = loop.sock_connect

    async def look_up(*_, **__):  # Without a thread, so that each step is one round of the loop.
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", address)]

    monkeypatch.setattr(loop, "getaddrinfo", look_up)
    monkeypatch.setattr(loop, "sock_connect", lambda sock, to: opened.append(sock) or connect(sock, to))
    for steps in range(20):
        stream = Socket()
        connecting = asyncio.create_task(stream.connect_tcp("localhost", address[1]))
        for _ in range(steps):
            await asyncio.sleep(0)
        connecting.cancel()
        await asyncio.wait([connecting])
        stream.close()
    await asyncio.to_thread(eventually, lambda: {sock.fileno() for sock in opened} == {-1})
