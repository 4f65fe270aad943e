"""`store=` shares the cache and the pace between processes, through a folder or a real Redis."""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from kimisearch import KimiSearchClient
from tests.support import FOUND, KEY, ROW, Answer, command, eventually, python

SEARCH = "import sys, kimisearch; print(kimisearch.KimiSearchClient().search(sys.argv[1]).cached)"


@pytest.fixture(params=["folder", "redis"])
def store(request, tmp_path, service, monkeypatch):
    place = (
        request.getfixturevalue("redis_server").url if request.param == "redis" else str(tmp_path / "store")
    )
    for name, value in {
        "KIMISEARCH_STORE": place,
        "MOONSHOT_API_KEY": KEY,
        "MOONSHOT_BASE_URL": service.url,
    }.items():
        monkeypatch.setenv(name, value)
    return place


def everything_in(place):
    if "://" in place:
        with redis.Redis.from_url(place) as server:
            return b"".join(
                name + (server.get(name) if server.type(name) == b"string" else b"")
                for name in server.scan_iter()
            )
    # In another process, because closing a file here would drop this one's locks on it.
    return subprocess.check_output(["find", place, "-type", "f", "-exec", "cat", "{}", "+"])


def test_a_rerun_pays_nothing_and_another_account_gets_nothing(store, service):
    assert python(SEARCH, "moon") == "False\n"
    assert KimiSearchClient().search("moon", limit=2).results[0].title == "Moon"
    assert len(service.requests) == 1
    assert not KimiSearchClient(api_key="sk-another").search("moon").cached
    assert not KimiSearchClient(cache_ttl=1e-6).search("moon").cached
    assert KEY.encode() not in everything_in(store)


def test_identical_calls_in_different_processes_are_paid_once(store, service):
    service.says(lambda request: threading.Event().wait(1) or FOUND)
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(python, [SEARCH] * 3, ["moon"] * 3)) == ["False\n", "True\n", "True\n"]
    assert len(service.requests) == 1


def test_a_process_that_is_killed_in_a_call_blocks_nobody(store, service):
    service.says(lambda request: service.closed.wait(60) and None, FOUND)
    with subprocess.Popen([sys.executable, "-c", SEARCH, "moon"]) as doomed:
        eventually(lambda: service.requests)
        doomed.kill()
    assert KimiSearchClient().search("moon").results


async def test_machines_that_share_only_the_store_share_the_pace(store, service, tmp_path, monkeypatch):
    monkeypatch.setenv("KIMISEARCH_RATE_LIMIT", "0.001")
    python(SEARCH, "moon", env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "another machine")})
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(KimiSearchClient(cache_ttl=0).asearch("sun"), 0.5)
    assert len(service.requests) == 1


def test_the_size_is_bounded(store, service, override):
    override(store_bytes=350_000)
    service.says(Answer(200, {"search_results": [{**ROW, "text": "x" * 100_000}]}))
    with KimiSearchClient() as client:
        for query in "abcdef":
            client.search(query)
    assert [client.search(query).cached for query in "fa"] == [True, False]


async def test_by_default_processes_share_a_pace_that_holds_nothing_private(keyed, tmp_path, monkeypatch):
    monkeypatch.setenv("KIMISEARCH_RATE_LIMIT", "0.001")
    python(SEARCH, "generator")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(KimiSearchClient().asearch("class"), 0.3)
    on_disk = everything_in(str(tmp_path))
    assert b"pace:" in on_disk
    assert not any(private in on_disk for private in (b"generator", b"sk-from", b"docs.python"))


def test_with_no_writable_folder_the_pace_is_the_processs_own(service, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file in the way")
    assert service.client().search("q").results
    assert not caplog.records


def test_a_damaged_folder_costs_a_warning_and_mends_itself(service, tmp_path, caplog, override):
    override(store_retry_after=0)
    for name in ("cache", "pace"):
        (tmp_path / f"kimisearch-{name}.sqlite").write_text("rubbish" * 999)
    with service.client(store=tmp_path) as client:
        assert client.search("q").results
    assert "cannot be used" in caplog.text
    assert client.search("q").cached


@pytest.mark.parametrize("fault", ["down", "hanging", "full", "damaged"])
def test_a_failing_redis_costs_a_warning_that_hides_its_password(service, redis_server, caplog, fault):
    with service.client(store=redis_server.url) as client, redis.Redis.from_url(redis_server.url) as server:
        client.search("moon")
        if fault == "full":
            server.config_set("maxmemory", 1)
        elif fault == "damaged":
            server.mset(dict.fromkeys(server.keys(), "rubbish"))
        else:
            redis_server.send_signal(signal.SIGKILL if fault == "down" else signal.SIGSTOP)
    assert all(client.search(query).results for query in ("moon", "sun"))
    assert "The store at redis://127.0.0.1" in caplog.text
    assert "hunter2" not in f"{caplog.text} {client} {vars(client)}"


def test_a_store_goes_along_in_a_pickle_and_doctor_hides_its_password(store):
    assert pickle.loads(pickle.dumps(KimiSearchClient(store=store))).search("moon").results
    assert "hunter2" not in command("doctor").output


def test_a_folder_in_config_toml_is_beside_that_file(service, home):
    (home / "config.toml").write_text('store = "answers"')
    service.client().search("q")
    assert (home / "answers/kimisearch-cache.sqlite").stat().st_mode & 0o777 == 0o600
