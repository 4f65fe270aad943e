"""A keep-alive HTTP server on loopback that records each request and hands it to a function."""

import json
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

_used_ports: deque[int] = deque(maxlen=2000)


@dataclass
class RecordedRequest:
    """A request as the server received it."""

    method: str
    path: str
    headers: Message = field(repr=False)
    """Looked up by name in any case."""
    body: Any = field(repr=False)
    """The JSON, or else the fields of the form or the query string."""
    connection: int
    """The client's port, which is the same for requests on one connection."""
    at: float = field(default_factory=time.monotonic)
    status: int | None = None
    """What it was answered with."""


class Answer(NamedTuple):
    status: int
    body: Any = b""
    """Bytes and text go as they are, and anything else as JSON."""
    headers: Mapping[str, str] = {}


class Server(ThreadingTCPServer):
    """Serves from creation until `close`. When `answer` returns None, the connection is dropped."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, answer: Callable[[RecordedRequest], Answer | None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        # On a port that was used before, it would inherit that server's cache and pace.
        while self.server_address[1] in _used_ports:
            self.server_close()
            super().__init__(("127.0.0.1", 0), _Handler)
        _used_ports.append(self.server_address[1])
        self.answer = answer
        self.requests: list[RecordedRequest] = []
        self.connections: set[socket.socket] = set()
        self.closed = threading.Event()
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.host}"
        threading.Thread(
            target=self.serve_forever, args=(0.02,), name="kimisearch-sandbox", daemon=True
        ).start()

    def close(self) -> None:
        self.closed.set()
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(OSError):  # Clients hang up when they please.
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self) -> None:
        target = urlsplit(self.path)
        sent = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(sent) < length:
            raise ConnectionAbortedError("the client hung up in the middle of its request")
        text = sent.decode(errors="replace")
        try:
            body = json.loads(text)
        except ValueError:
            body = dict(parse_qsl(text or target.query))
        request = RecordedRequest(self.command, target.path, self.headers, body, self.client_address[1])
        self.server.requests.append(request)
        if (answer := self.server.answer(request)) is None:
            raise ConnectionAbortedError("the request gets no answer")
        request.status, data, headers = answer
        if not isinstance(data, bytes | str):
            data = json.dumps(data, ensure_ascii=False)
            headers = {"Content-Type": "application/json", **headers}
        data = data if isinstance(data, bytes) else data.encode(errors="backslashreplace")
        self.send_response(answer.status)
        for name, value in {"Content-Length": str(len(data)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Keep quiet."""
