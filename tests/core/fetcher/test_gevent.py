"""Under gevent, workers are started without `subprocess`, and must behave as they do with it."""

import os

import pytest

from tests.support import python

pytestmark = pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="looks at a child through /proc")

START = """
from gevent import monkey; monkey.patch_all()
import os, pathlib, signal, sys, time, kimisearch
def stat(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except OSError:
        return "gone", ""
def child():
    return next(int(pid) for pid in os.listdir("/proc") if pid.isdigit() and stat(pid)[1] == str(os.getpid()))
fetcher = kimisearch.LocalFetcher(allow_hosts=["127.0.0.1"])
client = kimisearch.KimiSearchClient(provider="searxng", base_url=sys.argv[1], fetcher=fetcher)
"""


def test_a_worker_inherits_no_descriptor_and_no_process_group(site):
    code = """
os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
client.fetch(sys.argv[1])
pid = child()
print(sorted(os.listdir(f"/proc/{pid}/fd")), os.getpgid(pid) == pid)"""
    # The fourth is the worker's own copy of its standard output.
    assert python(START + code, site.serves("/", "<p>Page.")) == "['0', '1', '2', '3'] True\n"


def test_a_worker_that_has_died_is_reaped_and_replaced(site):
    code = """
client.fetch(sys.argv[1])
os.kill(pid := child(), signal.SIGKILL)
while stat(pid)[0] != "Z":
    time.sleep(0.01)
print(client.fetch(sys.argv[1] + "?again").markdown, os.path.exists(f"/proc/{pid}"))"""
    assert python(START + code, site.serves("/", "<p>Page.")) == "Page. False\n"


def test_a_worker_that_cannot_start_is_explained(site):
    code = """
sys.executable = "/no/such/python"
try:
    client.fetch(sys.argv[1])
except kimisearch.ConfigurationError as error:
    print(error)"""
    assert "sys.executable" in python(START + code, site.serves("/", "<p>Page."))
