"""A store that is slow, stuck, far away, replaced or of the wrong kind, and processes that wait on one."""

import asyncio
import select
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import traceback
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
import redis

from kimisearch import ConfigurationError, KimiSearchClient, ServiceError
from tests.core.stores import old_store, test_store
from tests.core.stores.test_store import SEARCH, everything_in
from tests.support import FOUND, KEY, ROW, Answer, eventually, inside, overriding, python, raw_server

store = test_store.store


@contextmanager
def running(code, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def seconds_until_it_times_out(client, query="moon"):
    started = time.monotonic()
    with pytest.raises(ServiceError, match="timed out"):
        client.search(query)
    return time.monotonic() - started


@pytest.mark.usefixtures("store")
def test_waiting_for_a_process_that_asks_a_hung_service_counts_against_ones_own_time(service, hung):
    service.says(hung)
    with running(SEARCH, "moon") as holder:
        eventually(lambda: service.requests)
        assert seconds_until_it_times_out(KimiSearchClient(timeout=1)) < 30  # The holder has 90.
        assert holder.poll() is None


def test_waiting_for_a_process_that_is_queued_is_free(store, service, monkeypatch, override):
    """The holder waits for longer than our timeout, and than a claim lasts unless it is renewed."""
    override(store_share_of_timeout=1)
    monkeypatch.setenv("KIMISEARCH_RATE_LIMIT", "0.2")
    code = "import kimisearch; c = kimisearch.KimiSearchClient(); c.search('sun'); c.search('moon')"
    with running(code):
        eventually(lambda: service.requests and b" queued" in everything_in(store))
        assert KimiSearchClient(timeout=3).search("moon").cached
    assert len(service.requests) == 2


@contextmanager
def behind_a_proxy(redis_server, hold_up):
    """The URL of a way to Redis on which `hold_up` sees each command first."""
    place = urlsplit(redis_server.url)

    def relay(client):
        with socket.create_connection((place.hostname, place.port)) as server:
            while data := (sender := select.select([client, server], [], [])[0][0]).recv(2**16):
                if sender is client:
                    hold_up(data)
                (server if sender is client else client).sendall(data)

    with raw_server(relay) as host:
        yield f"redis://:{place.password}@{host}/0?socket_timeout=30"


def test_an_answer_that_is_still_to_be_stored_at_exit_is_not_lost(service, redis_server):
    """Redis is silent until the process is on its way out, so the answer waits behind the first lookup."""
    code = f"""
import atexit, logging, sys, urllib.request, kimisearch
logging.disable()
{overriding(store_share_of_timeout="0.001", store_longest_wait="30", longest_clean_up="30")}
kimisearch.KimiSearchClient(api_key=sys.argv[1], base_url=sys.argv[2], store=sys.argv[3]).search("moon")
atexit.register(lambda: urllib.request.urlopen(sys.argv[2]).close())"""
    is_ending = threading.Event()
    service.says(FOUND, lambda request: is_ending.set() or FOUND)
    with behind_a_proxy(redis_server, lambda command: is_ending.wait(60)) as url:
        python(code, KEY, service.url, url)
    assert service.client(store=redis_server.url).search("moon").cached


def test_a_redis_that_stays_silent_leaves_the_exit_quiet(service, redis_server, hung):
    code = f"""
import logging, sys, kimisearch
logging.disable()
{overriding(store_longest_wait="0.1")}
client = kimisearch.KimiSearchClient(api_key=sys.argv[1], base_url=sys.argv[2], store=sys.argv[3])
print(len(client.search("moon").results))"""
    with behind_a_proxy(redis_server, hung) as url:
        assert python(code, KEY, service.url, url) == "1\n"


@contextmanager
def stuck(place, request):
    if "://" in place:
        request.getfixturevalue("redis_server").send_signal(signal.SIGSTOP)
        yield
        return
    code = """
import pathlib, sqlite3, sys
files = [sqlite3.connect(path) for path in pathlib.Path(sys.argv[1]).glob("*.sqlite")]
print(len([file.execute("BEGIN EXCLUSIVE") for file in files]), flush=True)
input()"""
    with running(code, place) as locker:
        assert locker.stdout.readline() == "2\n"
        yield


def test_a_stuck_store_costs_neither_the_answer_nor_more_than_the_timeout(
    store, service, hung, request, override, monkeypatch
):
    override(sqlite_answers_wait=20, store_longest_wait=20)
    if "://" in store:
        monkeypatch.setenv("KIMISEARCH_STORE", f"{store}?socket_timeout=20")
    KimiSearchClient().search("first")
    with stuck(store, request):
        assert KimiSearchClient(timeout=4).search("sun").results
        service.says(hung)
        assert seconds_until_it_times_out(KimiSearchClient(timeout=0.5)) < 10


def test_a_stuck_pace_counts_against_the_timeout_with_no_cache(service, redis_server, override):
    """The service would answer in time, if the store had left any."""
    override(store_share_of_timeout=1)
    redis_server.send_signal(signal.SIGSTOP)
    client = service.client(store=f"{redis_server.url}?socket_timeout=30", timeout=1, cache_ttl=0)
    with pytest.raises(ServiceError, match="timed out"):
        client.search("moon")


async def test_a_batch_takes_few_round_trips(service, redis_server, override):
    """So its speed does not depend on how far away Redis is. benchmarks/pacing.py has the times."""
    trips, execute = [], inside("redis_round_trip")

    def from_afar(self, pipeline):
        trips.append(time.sleep(0.07))
        return execute(self, pipeline)

    override(redis_round_trip=from_afar)
    client = service.client(store=redis_server.url, rate_limit=50)
    started = time.monotonic()
    calls = asyncio.gather(*(client.asearch(f"q{i}") for i in range(2000)), return_exceptions=True)
    await asyncio.to_thread(eventually, lambda: len(service.requests) >= 150)
    calls.cancel()
    await asyncio.wait([calls])
    calls.exception()
    assert len(trips) < 1000  # The calls have sent 4,000 commands or more.
    assert service.requests[149].at - started > 2


def test_an_update_of_the_pace_is_one_round_trip(service, redis_server):
    client = service.client(store=redis_server.url, cache_ttl=0, rate_limit=100)
    client.search("first")
    with redis.Redis.from_url(redis_server.url) as server:
        server.config_resetstat()
        client.search("second")
        assert server.info("commandstats")["cmdstat_time"]["calls"] == 1


@pytest.mark.parametrize("database", [0, 1])
@pytest.mark.parametrize("cache_ttl", [0, 60])
@pytest.mark.usefixtures("redis_server")  # Which skips the test where there is no Redis.
def test_calls_go_on_without_a_redis_cluster(service, tmp_path, database, cache_ttl, caplog):
    path = tmp_path.parent / f"{database}-{cache_ttl}.sock"
    start = f"redis-server --port 0 --unixsocket {path} --cluster-enabled yes --cluster-port {free_port()}"
    with subprocess.Popen(
        [*start.split(), "--bind", "127.0.0.1"], cwd=tmp_path, stdout=subprocess.PIPE
    ) as node:
        try:
            assert any(b"eady to accept" in line for line in node.stdout)
            client = service.client(store=f"unix://{path}?db={database}", cache_ttl=cache_ttl)
            assert client.search("moon").results
        finally:
            node.kill()
    assert "cannot be used" in caplog.text


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def test_a_redis_that_decodes_replies_is_used(service, redis_server, caplog):
    for cached in (False, True):
        with service.client(store=f"{redis_server.url}?decode_responses=True") as client:
            assert client.search("moon").cached == cached
    assert not caplog.records


@pytest.mark.parametrize("error", [-3600, 3600])
def test_the_age_of_an_answer_is_by_the_clock_of_redis(service, redis_server, error):
    code = """
import sys, time
real = time.time
time.time = lambda: real() + float(sys.argv[1])
import kimisearch
kimisearch.KimiSearchClient(api_key=sys.argv[2], base_url=sys.argv[3], store=sys.argv[4]).search("moon")"""
    python(code, str(error), KEY, service.url, redis_server.url)
    with service.client(store=redis_server.url, cache_ttl=60) as client:
        assert client.search("moon").cached
    time.sleep(0.2)
    assert not service.client(store=redis_server.url, cache_ttl=0.1).search("moon").cached


@pytest.mark.parametrize(
    "option", ["socket_timeout=2s", "socket_timeout=-1", "socket_connect_timeout=nan", "db=one", "timout=2"]
)
def test_a_bad_option_in_the_url_is_named_without_the_password(option):
    with pytest.raises(ConfigurationError, match=option.partition("=")[0]) as caught:
        KimiSearchClient(api_key=KEY, store=f"redis://:hunter2@127.0.0.1:1?password=hunter2&{option}")
    report = traceback.TracebackException.from_exception(caught.value, capture_locals=True)
    del report.stack[0]  # This test.
    assert "hunter2" not in "".join(report.format())


@pytest.mark.parametrize("where", ["store", "memory"])
@pytest.mark.parametrize("limit", [5, 20])
def test_a_short_lived_answer_takes_nothing_from_a_long_lived_one(store, service, monkeypatch, where, limit):
    if where == "memory":
        monkeypatch.delenv("KIMISEARCH_STORE")
    service.says(Answer(200, {"search_results": [{**ROW, "url": f"{ROW['url']}/{i}"} for i in range(20)]}))
    long, short = KimiSearchClient(cache_ttl=24 * 3600), KimiSearchClient(cache_ttl=0.5)
    long.search("moon", 20)
    time.sleep(0.6)
    asked_at = time.monotonic()
    assert not short.search("moon", limit).cached
    if where == "store":
        long.close()
        short.close()
    assert short.search("moon", limit).cached or time.monotonic() - asked_at > 0.5
    if where == "store":
        short.close()
    time.sleep(0.6)
    found = long.search("moon", 20)
    assert (len(found.results), found.cached) == (20, True)


async def test_workers_share_a_pace_again_after_the_folder_is_deleted(keyed, tmp_path, monkeypatch):
    KimiSearchClient().search("class")
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setenv("KIMISEARCH_RATE_LIMIT", "0.001")
    python(SEARCH, "generator")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(KimiSearchClient().asearch("lambda"), 0.3)
    assert len(keyed.requests) == 2


def test_a_worker_outlives_copies_over_its_folder(service, tmp_path):
    """Each copy first cuts a file to nothing, which is SIGBUS for a process that has it mapped."""
    code = """
import sys, kimisearch
client = kimisearch.KimiSearchClient(api_key="sk-a", base_url=sys.argv[1], store=sys.argv[2])
for line in sys.stdin:
    print(len(client.search(line).results), flush=True)"""
    folder = shutil.copytree(old_store.HERE / "folder", tmp_path / "store")
    with running(code, service.says(FOUND).url, folder) as worker:

        def is_answered(query):
            print(query, file=worker.stdin, flush=True)
            return worker.stdout.readline() == "1\n"

        assert is_answered("first")
        backup = shutil.copytree(folder, tmp_path / "backup")
        assert is_answered("second")
        for path in folder.iterdir():
            path.write_bytes(b"")
        assert is_answered("during the copy")
        shutil.copytree(backup, folder, dirs_exist_ok=True)
        assert is_answered("after the copy")
    assert KimiSearchClient(api_key="sk-a", base_url=service.url, store=folder).search("first").cached
    assert all(answer.cached for answer in old_store.answers(folder).values())


def test_a_folder_that_an_older_release_has_open_is_shared(service, tmp_path, caplog):
    code = """
import sqlite3, sys
file = sqlite3.connect(sys.argv[1])
print(file.execute("SELECT count(*) FROM entries").fetchone(), flush=True)
input()"""
    path = shutil.copytree(old_store.HERE / "folder", tmp_path / "store") / "kimisearch-cache.sqlite"
    with running(code, path) as older, service.client(store=path.parent) as client:
        assert older.stdout.readline()
        client.search("moon")
    assert client.search("moon").cached
    assert not caplog.records
    with closing(sqlite3.connect(path)) as file:
        assert file.execute("PRAGMA journal_mode").fetchone() == ("delete",)
