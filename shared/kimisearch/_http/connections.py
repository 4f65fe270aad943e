"""The connections of the process, kept alive between requests and few enough to leave it its descriptors.

httpx's own pool takes quadratic time in the calls in flight, so this keeps a stack of idle connections.
Their sockets are straight on asyncio, since httpcore's stock backend, anyio, is much slower.
"""

import asyncio
import os
import ssl
import sys
from functools import cache
from socket import SOCK_STREAM
from typing import Any, Self

import httpcore
import httpx
from aiohappyeyeballs import addr_to_addr_infos, start_connection

from kimisearch._http.loop import at_exit, per_process
from kimisearch._http.proxy import Route

_KEEP_ALIVE = 60  # Agents think for longer between searches than the 5 s that httpx allows.
_SHARE_OF_DESCRIPTORS = 4  # We take a quarter of them at most.
_MOST_CONNECTIONS = 1024
_NEXT_ADDRESS_AFTER = 0.25  # Seconds, as RFC 8305 advises.


def most_connections() -> int:
    if sys.platform == "win32":
        return 512 // _SHARE_OF_DESCRIPTORS  # What select() can watch.
    import resource

    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return min(allowed // _SHARE_OF_DESCRIPTORS, _MOST_CONNECTIONS) if allowed > 0 else _MOST_CONNECTIONS


class Socket(httpcore.AsyncNetworkBackend, httpcore.AsyncNetworkStream):
    """The socket of one connection. Given `ip`, it connects there whatever the host's name resolves to."""

    def __init__(self, ip: str | None = None) -> None:
        self._ip = ip
        self._writer: asyncio.StreamWriter | None = None
        self._unsent = b""

    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, *_: Any, **__: Any
    ) -> Self:
        async with asyncio.timeout(timeout):
            pinned = addr_to_addr_infos((self._ip, port)) if self._ip else None
            addresses = pinned or await asyncio.get_running_loop().getaddrinfo(host, port, type=SOCK_STREAM)
            # asyncio can race the addresses too, but leaves the winner's socket open if it is cancelled.
            winner = await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER)
            self._reader, self._writer = await asyncio.open_connection(sock=winner, limit=2**18)
        return self

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> Self:
        assert self._writer
        async with asyncio.timeout(timeout):
            await self._writer.start_tls(ssl_context, server_hostname=server_hostname)
        return self

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._unsent and self._writer:
            self._writer.write(self._unsent)  # Requests are small, so there is no need to drain.
            self._unsent = b""
        async with asyncio.timeout(timeout):
            return await self._reader.read(max_bytes)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        """The bytes go out with the next `read`, so that a request's head and body are one packet."""
        if self._writer is None or self._writer.is_closing():
            raise httpcore.WriteError("the connection is closed")
        self._unsent += buffer

    async def aclose(self) -> None:
        self.close()

    def close(self) -> None:
        if self._writer:
            self._writer.transport.abort()

    @property
    def is_closed(self) -> bool:
        return self._writer is None or self._writer.is_closing() or self._reader.at_eof()


class Tunnel(Socket):
    """A socket to a proxy, which is asked for an IP address so that it cannot look the host up again.

    httpcore opens a tunnel only for https, and takes the address for the host. So it is always told https,
    and this starts TLS for the true host, or not at all.
    """

    def __init__(self, asked_for: str, tls_host: str | None) -> None:
        super().__init__()
        self._asked_for, self._tls_host = asked_for, tls_host

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> Self:
        if server_hostname != self._asked_for:  # It is with the proxy itself.
            return await super().start_tls(ssl_context, server_hostname, timeout)
        return await super().start_tls(ssl_context, self._tls_host, timeout) if self._tls_host else self


class Connection:
    def __init__(self, route: Route, origin: httpcore.Origin) -> None:
        self.route, self.socket, self.is_reused = route, Socket(route.ip), False
        if route.ip and route.proxy:
            site = httpx.URL(route.base_url)
            tls_host = site.raw_host.decode() if site.scheme == "https" else None
            self.socket = Tunnel(origin.host.decode(), tls_host)
        certificates = os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")
        tls = _tls_context(*certificates) if origin.scheme == b"https" else None
        given = httpx.Proxy(route.proxy.get_secret_value()) if route.proxy else None
        proxy = httpcore.Proxy(str(given.url), given.raw_auth) if given else None
        factory = httpcore.AsyncConnectionPool(tls, proxy, network_backend=self.socket)
        self.http = factory.create_connection(origin)


class Pool:
    def __init__(self) -> None:
        self._idle: dict[Connection, asyncio.TimerHandle] = {}  # Each with its expiry, and the newest last.
        self._open = 0
        self._line = asyncio.Lock()  # Only the first in line waits for `_freed`.
        self._freed = asyncio.Event()

    async def take(self, route: Route, origin: httpcore.Origin, *, fresh: bool) -> Connection:
        """An idle connection unless `fresh`, or else a new one. It must go back by `keep` or `discard`."""
        async with self._line:
            while True:
                while not fresh and (connection := self._newest_idle(route)):
                    self._idle.pop(connection).cancel()
                    if not connection.socket.is_closed:
                        return connection
                    self.discard(connection)
                if self._open < most_connections():
                    connection = Connection(route, origin)
                    self._open += 1
                    return connection
                if self._idle:
                    self.discard(next(iter(self._idle)))
                    await asyncio.sleep(0)  # Its descriptor is closed in the loop's next round.
                else:
                    self._freed.clear()
                    await self._freed.wait()

    def keep(self, connection: Connection) -> None:
        if not connection.http.is_idle() or connection.socket.is_closed:
            self.discard(connection)
            return
        connection.is_reused = True
        self._idle[connection] = asyncio.get_running_loop().call_later(_KEEP_ALIVE, self.discard, connection)
        self._freed.set()

    def discard(self, connection: Connection) -> None:
        if expiry := self._idle.pop(connection, None):
            expiry.cancel()
        connection.socket.close()
        self._open -= 1
        self._freed.set()

    async def close_idle(self, route: Route | None = None) -> None:
        """Close the idle connections on one route, or on all."""
        for connection in list(self._idle):
            if route in (None, connection.route):
                self.discard(connection)
        await asyncio.sleep(0)

    def _newest_idle(self, route: Route) -> Connection | None:
        return next((connection for connection in reversed(self._idle) if connection.route == route), None)


pool = per_process(Pool)
at_exit(lambda: pool().close_idle())


@cache
def _tls_context(*certificate_variables: str | None) -> ssl.SSLContext:
    """Loading certificates takes tens of milliseconds, so it is done once for each setting of them."""
    return httpx.create_ssl_context()
