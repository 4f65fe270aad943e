"""Every test runs with no settings, no keyring of the user's, and no way past loopback."""

import asyncio
import ipaddress
import os
import re
import shutil
import sys
import threading

import pytest
from hypothesis import settings

from kimisearch.testing import Sandbox
from tests.support import INSIDE, Redis, Service

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.register_profile("fuzz", max_examples=5000, deadline=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

OUTSIDE_SETTINGS = re.compile(
    r"KIMI|MOONSHOT|BRAVE|SEARXNG|TAVILY|LANGSMITH|LANGCHAIN|\w+_PROXY$", re.IGNORECASE
)
escapes = []


def guard(event, args):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0].decode() if isinstance(args[0], bytes) else args[0]
    else:
        return
    try:
        local = host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = False
    if not local:
        escapes.append(host)
        raise PermissionError(f"a test reached past loopback, to {host}")


def pytest_configure(config):
    # Otherwise pytest-asyncio makes a default loop, which the first `asyncio.run` drops unclosed.
    asyncio.set_event_loop(None)
    if config.option.markexpr != "live":
        sys.addaudithook(guard)


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path):
    if not request.node.get_closest_marker("live"):
        for name in filter(OUTSIDE_SETTINGS.match, list(os.environ)):
            monkeypatch.delenv(name)
        for name in ("KIMISEARCH_HOME", "KIMI_CODE_HOME", "KIMI_SHARE_DIR"):
            monkeypatch.setenv(name, str(tmp_path / name.lower()))
        monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "proxy.invalid")  # With any such variable, system proxies are ignored.
    yield
    # The code under test may have swallowed the guard's error.
    reached, escapes[:] = list(escapes), []
    assert not reached


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / "kimisearch_home").mkdir()
    return folder


@pytest.fixture
def sandbox():
    with Sandbox() as running:
        yield running


@pytest.fixture
def service():
    running = Service()
    yield running
    running.close()


@pytest.fixture
def keyed(sandbox, monkeypatch):
    """The sandbox, named by the environment."""
    monkeypatch.setenv("MOONSHOT_API_KEY", "sk-from-the-environment")
    monkeypatch.setenv("MOONSHOT_BASE_URL", sandbox.base_url())
    return sandbox


@pytest.fixture
def redis_server(tmp_path):
    if not shutil.which("redis-server") and not os.environ.get("CI"):
        pytest.skip("needs redis-server")
    with Redis(tmp_path) as running:
        yield running


@pytest.fixture
def override(monkeypatch):
    """Replaces things of `INSIDE` for one test, as in `override(keep_alive=0.05)`."""

    def replace(**values):
        for name, value in values.items():
            monkeypatch.setattr(f"kimisearch.{INSIDE[name]}", value)

    return replace


@pytest.fixture
def no_pauses(override):
    override(back_off=lambda failures: 0.001)


@pytest.fixture
def hung(service):
    """An answer for `service` that comes only once the test is over."""
    is_over = threading.Event()
    yield lambda request: is_over.wait(60) and None
    is_over.set()
