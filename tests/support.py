"""Helpers that tests share, and the private names that they need."""

import asyncio
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name

from click.testing import CliRunner

from kimisearch import KimiSearchClient, SearchResponse, SearchResult
from kimisearch._auth.saved_login import SavedLogin as SavedLogin
from kimisearch._auth.storage import bus_is_unnamed as bus_is_unnamed
from kimisearch._auth.storage import find_session_bus as find_session_bus
from kimisearch._cli import main
from kimisearch._http.connections import Pool as Pool
from kimisearch._http.connections import Socket as Socket
from kimisearch._http.loop import arun
from kimisearch._http.proxy import route_to as route_to
from kimisearch._pacing.pace import Pace as Pace
from kimisearch._pacing.queue import Pacer as Pacer
from kimisearch._providers import BUILT_IN as BUILT_IN
from kimisearch._providers.base import Setup as Setup
from kimisearch._settings.resolve import resolve as resolve
from kimisearch.testing._server import Answer, Server
from kimisearch.tools import Retriever

ROOT = Path(__file__).parent.parent
KEY = "sk-0123456789abcdefSECRET"
ROW = {"title": "Moon", "url": "https://example.org/moon", "snippet": "About it.", "date": "2026-01-02"}
FOUND = Answer(200, {"search_results": [ROW]})
IMPORT_MAIN = "from kimisearch._cli import main"
"""For code that runs the command in a new interpreter."""
INSIDE = {
    "oauth_clock": "_auth.oauth.time",
    "early_refresh_wait": "_auth.saved_login._EARLY_WAIT",
    "runtime_root": "_auth.storage._RUNTIME_ROOT",
    "keyring_wait": "_auth.storage._KEYRING_WAIT",
    "write_login": "_auth.storage.write_login",
    "suspension": "_client.account._SUSPENSION",
    "first_probe": "_client.account._FIRST_PROBE",
    "rarest_probe": "_client.account._RAREST_PROBE",
    "flight": "_client.cache.Flight",
    "memory_bytes": "_client.cache.MAX_BYTES",
    "memory": "_client.cache._memory",
    "send": "_client.call.Call.send",
    "least_silence": "_client.exchange._LEAST_SILENCE",
    "give_up_after": "_client.retries._GIVE_UP_AFTER",
    "back_off": "_client.retries.back_off",
    "keep_alive": "_http.connections._KEEP_ALIVE",
    "deadline": "_http.deadline.Deadline",
    "too_little_time": "_http.deadline._TOO_LITTLE",
    "most_connections": "_http.connections.most_connections",
    "longest_clean_up": "_http.loop._LONGEST_CLEAN_UP",
    "reply_clock": "_http.messages.time",
    "date_check_interval": "_mcp._DATE_CHECK_INTERVAL",
    "pace_second": "_pacing.pace.SECOND",
    "pace_back_off": "_pacing.pace.back_off",
    "pace_random": "_pacing.pace.random",
    "queue_random": "_pacing.queue.random",
    "queue_clock": "_pacing.queue.time",
    "store_bytes": "_stores.answers.MAX_BYTES",
    "redis_round_trip": "_stores.redis.RedisBackend._execute",
    "store_share_of_timeout": "_stores.store._SHARE_OF_TIMEOUT",
    "store_longest_wait": "_stores.store._LONGEST_WAIT",
    "sqlite_answers_wait": "_stores.sqlite._ANSWERS_WAIT",
    "store_retry_after": "_stores.store._RETRY_AFTER",
    "longest_excerpted": "_render.excerpts.MAX_CHARACTERS",
    "longest_in_parts": "_render.pages.MAX_CHARACTERS",
    "pages_ahead": "tools._documents._AHEAD",
    "calendar": "tools._schemas.date",
}
"""Pauses, limits and clocks that no option sets, by the names that the `override` fixture takes."""


def inside(name):
    return resolve_name(f"kimisearch.{INSIDE[name]}")


def overriding(**expressions):
    """Code that does in a new interpreter what the `override` fixture does."""
    lines = []
    for name, expression in expressions.items():
        target = f"kimisearch.{INSIDE[name]}"
        lines += [f"import {target.rpartition('.')[0]}", f"{target} = {expression}"]
    return "\n".join(lines)


def server_of(sandbox):
    return sandbox._server


class Service(Server):
    """A server that gives literal answers in order, and then repeats the last. It knows no protocol."""

    def __init__(self):
        super().__init__(self._next)
        self.script = [FOUND]

    def says(self, *answers):
        self.script = list(answers)
        return self

    def client(self, provider="moonshot", **options):
        return KimiSearchClient(**{"api_key": KEY, "provider": provider, "base_url": self.url} | options)

    def _next(self, request):
        answer = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return answer(request) if callable(answer) else answer


class Redis(subprocess.Popen):
    """A real Redis server on a free port, with a password."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"redis://:hunter2@127.0.0.1:{port}/0"
        options = f"--bind 127.0.0.1 --port {port} --requirepass hunter2".split()
        super().__init__(["redis-server", *options, "--save", ""], cwd=folder, stdout=subprocess.PIPE)
        assert any(b"Ready to accept" in line for line in self.stdout)

    def __exit__(self, *error):
        self.kill()
        super().__exit__(*error)


@contextmanager
def raw_server(talk):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                talk(self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def failure(status, kind="", message="", **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Answer(status, {"error": {"type": kind, "message": message}}, headers)


def response(query, *contents, snippet=""):
    results = [
        SearchResult(title=f"Page {i}", url=f"https://example.org/{i}", snippet=snippet, content=content)
        for i, content in enumerate(contents)
    ]
    return SearchResponse(query=query, results=results)


def filler(count, start=0, sentence="Sentence number {} goes on about nothing in particular today."):
    return "\n\n".join(sentence.format(i) for i in range(start, start + count))


def python(code, *arguments, **options):
    """Run code in a new interpreter, with warnings as errors, and expect a quiet end."""
    command = [sys.executable, "-W", "error", "-c", code, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def command(*arguments, input=None):
    return CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)


def log_in(base_url, *options, key=KEY):
    return command("login", "--key-stdin", "--base-url", base_url, *options, input=f"{key}\n")


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


async def settled():
    """Wait until all that this task has started or cancelled has reached the client's own loop."""
    for _ in range(3):
        await arun(asyncio.sleep(0))


def retrieved(found, max_tokens):
    """The text of each document that a retriever makes of a response."""

    class Answered(KimiSearchClient):
        def search(self, *_):
            return found

    retriever = Retriever(Answered(api_key=KEY), max_tokens=max_tokens)
    return [document.text for document in retriever.retrieve(found.query)]
