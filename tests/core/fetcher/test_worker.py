"""What a library does in a worker must not garble the worker's answers."""

import os

import pytest

from kimisearch._fetcher.workers import Worker


def noisy(body):
    print("from Python", flush=True)
    os.write(1, b"from native code\n\n")
    return {"markdown": body.decode()}


def greedy(body):
    raise MemoryError


@pytest.fixture
def worker():
    yield (one := Worker())
    one.stop()


def test_what_a_library_prints_is_no_outcome(worker):
    assert [worker.do(noisy, body) for body in (b"a", b"b")] == [{"markdown": "a"}, {"markdown": "b"}]


def test_a_page_that_uses_up_the_memory_is_too_large(worker):
    assert "too large" in worker.do(greedy, b"")["error"]
