"""What release 0.2.0 paid for and wrote to a store is still served."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
import redis

from kimisearch import KimiSearchClient, QuotaExceededError
from tests.core.stores import old_store


@pytest.fixture(params=["folder with a write-ahead log", "folder that was closed", "redis"])
def store(request, tmp_path):
    if request.param == "redis":
        url = request.getfixturevalue("redis_server").url
        with redis.Redis.from_url(url) as server:
            for name, value in json.loads((old_store.HERE / "redis.json").read_text()).items():
                server.set(name, value, ex=old_store.CENTURY)
        return url
    folder = shutil.copytree(old_store.HERE / "folder", tmp_path / "store")
    if request.param == "folder that was closed":
        with closing(sqlite3.connect(folder / "kimisearch-cache.sqlite")) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return folder


def test_every_answer_is_served_whole_with_no_request(store, override):
    def send(*arguments, **options):
        raise AssertionError("a request was made")

    override(send=send)
    answers = old_store.answers(store)
    assert all(answer.cached for answer in answers.values())
    expected = json.loads((old_store.HERE / "answers.json").read_text())
    assert {name: old_store.substance(answer) for name, answer in answers.items()} == expected


def test_an_answer_that_was_stored_as_pages_and_has_none_serves_only_a_plain_search(redis_server):
    with redis.Redis.from_url(redis_server.url) as server:
        for name, value in json.loads((old_store.HERE / "redis.json").read_text()).items():
            server.set(name, re.sub('"content":"[^"]*"', '"content":""', value), ex=old_store.CENTURY)
    options = {
        "api_key": old_store.KEYS["kimi-code"],
        "store": redis_server.url,
        "cache_ttl": old_store.CENTURY,
    }
    base_url = f"http://127.0.0.1:{old_store.PORT}/kimi-code"
    with KimiSearchClient(provider="kimi-code", base_url=base_url, max_paid_calls=0, **options) as client:
        assert client.search("moon").cached
        with pytest.raises(QuotaExceededError, match="max_paid_calls"):
            client.search("moon", include_content=True)
