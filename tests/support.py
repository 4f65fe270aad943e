"""Helpers that tests share."""

import asyncio
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from click.testing import CliRunner

from kimisearch import KimiSearchClient, SearchResponse, SearchResult
from kimisearch._cli import main
from kimisearch._http.loop import arun
from kimisearch.testing._server import Answer, Server

ROOT = Path(__file__).parent.parent
KEY = "sk-0123456789abcdefSECRET"
ROW = {"title": "Moon", "url": "https://example.org/moon", "snippet": "About it.", "date": "2026-01-02"}
FOUND = Answer(200, {"search_results": [ROW]})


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
