"""Under gevent, workers are started without `subprocess`, and must behave as they do with it."""

import os

import pytest

from tests.support import python

pytestmark = pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="looks at a child through /proc")

START = """
from gevent import monkey; monkey.patch_all()
import os, signal, sys, time, kimisearch
from kimisearch._fetcher.workers import workers
fetcher = kimisearch.LocalFetcher(allow_hosts=["127.0.0.1"])
client = kimisearch.KimiSearchClient(provider="searxng", base_url=sys.argv[1], fetcher=fetcher)
"""


def test_a_worker_inherits_no_descriptor_and_no_process_group(site):
    code = """
os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
client.fetch(sys.argv[1])
pid = workers()._idle[0].process.pid
print(sorted(os.listdir(f"/proc/{pid}/fd")), os.getpgid(pid) == pid)"""
    assert python(START + code, site.serves("/", "<p>Page.")) == "['0', '1', '2'] True\n"


def test_a_worker_that_has_died_is_reaped_and_replaced(site):
    code = """
client.fetch(sys.argv[1])
process = workers()._idle[0].process
os.kill(process.pid, signal.SIGKILL)
while process.poll() is None:
    time.sleep(0.01)
print(client.fetch(sys.argv[1] + "?again").markdown, os.path.exists(f"/proc/{process.pid}"))"""
    assert python(START + code, site.serves("/", "<p>Page.")) == "Page. False\n"


def test_a_worker_that_cannot_start_is_explained(site):
    code = """
sys.executable = "/no/such/python"
try:
    client.fetch(sys.argv[1])
except kimisearch.ConfigurationError as error:
    print(error)"""
    assert "sys.executable" in python(START + code, site.serves("/", "<p>Page."))
