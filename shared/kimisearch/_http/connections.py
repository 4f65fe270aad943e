"""The connections of the process, kept alive between requests and few enough to leave it its descriptors.

httpx's own pool takes quadratic time in the calls in flight, so this keeps a stack of idle connections for
each route.
"""

import asyncio
import os
import ssl
import sys
from functools import cache

import httpcore
import httpx

from kimisearch._http.loop import at_exit, per_process
from kimisearch._http.proxy import Route
from kimisearch._http.sockets import Socket, Tunnel

_KEEP_ALIVE = 60  # Agents think for longer between searches than the 5 s that httpx allows.
_SHARE_OF_DESCRIPTORS = 4  # We take a quarter of them at most.
_MOST_CONNECTIONS = 1024


def most_connections() -> int:
    if sys.platform == "win32":
        return 512 // _SHARE_OF_DESCRIPTORS  # What select() can watch.
    import resource

    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return min(allowed // _SHARE_OF_DESCRIPTORS, _MOST_CONNECTIONS) if allowed > 0 else _MOST_CONNECTIONS


class Connection:
    def __init__(self, route: Route, origin: httpcore.Origin) -> None:
        self.route, self.socket, self.is_reused = route, Socket(route.ip), False
        if route.ip and route.proxy:
            site = httpx.URL(route.base_url)
            tls_host = site.raw_host.decode() if site.scheme == "https" else None
            self.socket = Tunnel(origin.host.decode(), tls_host)
        self.expiry: asyncio.TimerHandle | None = None
        tls = tls_context() if origin.scheme == b"https" else None
        factory = httpcore.AsyncConnectionPool(tls, _proxy(route), network_backend=self.socket)
        self.http = factory.create_connection(origin)


class Pool:
    def __init__(self) -> None:
        self._idle: dict[Route, dict[Connection, None]] = {}  # Newest last.
        self._open = 0
        self._line = asyncio.Lock()  # Only the first in line waits for `_freed`.
        self._freed = asyncio.Event()

    async def take(self, route: Route, origin: httpcore.Origin, *, fresh: bool) -> Connection:
        """An idle connection unless `fresh`, or else a new one. It must go back by `keep` or `discard`."""
        async with self._line:
            while True:
                while not fresh and route in self._idle:
                    connection = self._wake(next(reversed(self._idle[route])))
                    if not connection.socket.is_closed:
                        return connection
                    self.discard(connection)
                if self._open < most_connections():
                    connection = Connection(route, origin)
                    self._open += 1
                    return connection
                if self._idle:
                    of_one_route = next(iter(self._idle.values()))
                    self._expire(next(iter(of_one_route)))
                    await asyncio.sleep(0)  # Its descriptor is closed in the loop's next round.
                else:
                    self._freed.clear()
                    await self._freed.wait()

    def keep(self, connection: Connection) -> None:
        if not connection.http.is_idle() or connection.socket.is_closed:
            self.discard(connection)
            return
        connection.is_reused = True
        connection.expiry = asyncio.get_running_loop().call_later(_KEEP_ALIVE, self._expire, connection)
        self._idle.setdefault(connection.route, {})[connection] = None
        self._freed.set()

    def discard(self, connection: Connection) -> None:
        connection.socket.close()
        self._open -= 1
        self._freed.set()

    async def close_idle(self, route: Route | None = None) -> None:
        """Close the idle connections on one route, or on all."""
        for one in [route] if route else list(self._idle):
            for connection in list(self._idle.get(one, ())):
                self._expire(connection)
        await asyncio.sleep(0)

    def _expire(self, connection: Connection) -> None:
        self.discard(self._wake(connection))

    def _wake(self, connection: Connection) -> Connection:
        if connection.expiry:
            connection.expiry.cancel()
        del self._idle[connection.route][connection]
        if not self._idle[connection.route]:
            del self._idle[connection.route]
        return connection


pool = per_process(Pool)


@at_exit
async def _close_all() -> None:
    await pool().close_idle()


def _proxy(route: Route) -> httpcore.Proxy | None:
    if route.proxy is None:
        return None
    proxy = httpx.Proxy(route.proxy.get_secret_value())
    return httpcore.Proxy(str(proxy.url), proxy.raw_auth)


def tls_context() -> ssl.SSLContext:
    return _tls_context_for(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))


@cache
def _tls_context_for(*certificate_variables: str | None) -> ssl.SSLContext:
    """Loading certificates takes tens of milliseconds, so it is done once."""
    return httpx.create_ssl_context()
