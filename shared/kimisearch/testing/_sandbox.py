"""The sandbox: keys, the rate limit and failures on demand, in front of the two protocols."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from kimisearch._client.client import KimiSearchClient
from kimisearch._exceptions import ConfigurationError
from kimisearch._http.proxy import DIRECT
from kimisearch._providers.kimi_code import KEY_PREFIX
from kimisearch.testing import _protocols
from kimisearch.testing._index import Index, python_reference
from kimisearch.testing._server import Answer, RecordedRequest, Server

_KEYS = {"moonshot": "sk-sandbox-key", "kimi-code": "sk-kimi-sandbox-key"}


class Sandbox(AbstractContextManager["Sandbox"]):
    """A real HTTP server on loopback that speaks both Kimi protocols. It runs until it is closed.

    It accepts any key of the right service: one that starts `sk-kimi-` on kimi-code, any other on moonshot.

    Args:
        pages: Mappings with `url`, `title` and `content`, and perhaps `date` or `snippet`.
            By default, the Python language reference.
        rate_limit: The requests that each endpoint accepts in one second of the clock.
        latency: The seconds that each accepted request takes.
    """

    def __init__(
        self,
        pages: Iterable[Mapping[str, str]] | None = None,
        rate_limit: int | None = None,
        latency: float = 0,
    ) -> None:
        self.rate_limit = rate_limit
        self.latency = latency
        self.oauth = _protocols.OAuth()
        self._index = Index(python_reference() if pages is None else pages)
        self._lock = threading.Lock()
        self._failures: deque[Answer | None] = deque()
        self._counts: dict[str, tuple[int, int]] = {}
        self._server = Server(self._answer)
        self.url = self._server.url
        """The server's address, which is also its OAuth host."""
        self.requests = self._server.requests
        """Every request so far, oldest first."""
        DIRECT.add(self._server.host)

    def base_url(self, provider: str = "moonshot") -> str:
        if provider not in _protocols.BASES:
            raise ConfigurationError(f"The sandbox speaks moonshot and kimi-code, not {provider}.")
        return self.url + _protocols.BASES[provider]

    def client(self, provider: str = "moonshot", **options: Any) -> KimiSearchClient:
        """A client of this sandbox. It takes the options of `KimiSearchClient`."""
        usual: dict[str, Any] = {"base_url": self.base_url(provider), "api_key": _KEYS[provider]}
        return KimiSearchClient(provider=provider, **(usual | options))

    def fail(
        self,
        status: int = 503,
        *,
        times: int = 1,
        type: str = "server_error",
        message: str = "the sandbox was told to fail",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Answer the next requests with this error."""
        self._failures += [_protocols.error(status, type, message, **(headers or {}))] * times

    def drop(self, *, times: int = 1) -> None:
        """Hang up on the next requests."""
        self._failures += [None] * times

    def close(self) -> None:
        DIRECT.discard(self._server.host)
        self._server.close()
        self._index.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answer(self, request: RecordedRequest) -> Answer | None:
        service = "kimi-code" if request.path.startswith("/coding/") else "moonshot"
        with self._lock:
            if self._failures:
                if (answer := self._failures.popleft()) is None:
                    return None
            elif request.path.startswith("/api/oauth/"):
                answer = self.oauth.serve(request)
            else:
                answer = self._refusal(request, service)
        if answer is None:
            if self._server.closed.wait(self.latency):
                return None
            answer = _protocols.serve(self._index, service, request)
        track_id = request.headers.get("X-Msh-Track-Id") or uuid.uuid4().hex
        return answer._replace(headers={"X-Msh-Track-Id": track_id, **answer.headers})

    def _refusal(self, request: RecordedRequest, service: str) -> Answer | None:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        owner = "kimi-code" if self.oauth.accepts(key) or key.startswith(KEY_PREFIX) else "moonshot"
        if scheme != "Bearer" or not key or owner != service:
            return _protocols.UNAUTHORIZED[service]
        if self.rate_limit is None:
            return None
        now = int(time.time())
        second, count = self._counts.get(request.path, (now, 0))
        count = count + 1 if second == now else 1
        self._counts[request.path] = now, count
        return _protocols.too_many(service, self.rate_limit, now + 1) if count > self.rate_limit else None
