"""Sockets for httpcore, straight on asyncio. Its stock backend, anyio, is much slower."""

import asyncio
import ssl
from typing import Any, Self

import httpcore

_NEXT_ADDRESS_AFTER = 0.25  # Seconds, as RFC 8305 advises.


class Socket(httpcore.AsyncNetworkBackend, httpcore.AsyncNetworkStream):
    """The socket of one connection. Given `ip`, it connects there whatever the host's name resolves to."""

    def __init__(self, ip: str | None = None) -> None:
        self._ip = ip
        self._writer: asyncio.StreamWriter | None = None
        self._unsent = b""

    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, *_: Any, **__: Any
    ) -> Self:
        # With one address there is no race to run, and a race that is cancelled can leak its socket.
        delay = None if self._ip else _NEXT_ADDRESS_AFTER
        async with asyncio.timeout(timeout):
            self._reader, self._writer = await asyncio.open_connection(
                self._ip or host, port, limit=2**18, happy_eyeballs_delay=delay
            )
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
