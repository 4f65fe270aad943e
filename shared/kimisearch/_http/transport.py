"""Sending one request and reading its reply."""

import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import lru_cache, partial
from typing import Any

import httpcore
import httpx

from kimisearch._exceptions import KimiSearchError, ServiceError, TimedOutError
from kimisearch._http.connections import pool
from kimisearch._http.messages import Reply, Request
from kimisearch._http.proxy import Route, without_login
from kimisearch._version import __version__

MAX_REPLY = 32 * 2**20
_CONNECT_TIMEOUT = 10
_MOST_AFTER_THE_END = 1024  # Bytes after the end of a compressed reply.
_USER_AGENT = f"kimisearch/{__version__}"
_COMPRESSED = ("gzip", "x-gzip", "deflate")
_DROPPED = (OSError, httpcore.NetworkError, httpcore.RemoteProtocolError)
_LASTING = (zlib.error, httpcore.LocalProtocolError, httpx.InvalidURL, FileNotFoundError)

_parse_url = lru_cache(maxsize=128)(httpx.URL)


class StaleConnection(ServiceError):
    """A kept connection was dead before any reply came."""


async def send(
    route: Route,
    request: Request,
    headers: Mapping[str, str],
    silence: float,
    *,
    fresh: bool = False,
    before_sending: Callable[[], Awaitable[None]] | None = None,
    read: Callable[[Reply, AsyncIterator[bytes]], Awaitable[bytes]] | None = None,
    user_agent: str | None = None,
) -> Reply:
    """One exchange, on a new connection if `fresh`. It is given up after `silence` seconds without a byte.

    `before_sending` is awaited once the connection is ready, just before the request goes out.
    `read` makes the body from the reply's head and the bytes that arrive, in place of the strict reading
    that suits a service. A User-Agent among the headers is never sent.
    """
    connections, connection, response = pool(), None, None
    try:
        message = _message(route, request, headers, user_agent or _USER_AGENT, silence)
        connection = await connections.take(route, message.url.origin, fresh=fresh)
        if before_sending and connection.is_reused:
            await before_sending()
        elif before_sending:
            message.extensions["trace"] = partial(_once_connected, before_sending)
        response = await connection.http.handle_async_request(message)
        try:
            head = _head(response, route)
            body = await (read or _read)(head, response.aiter_stream())
        finally:
            await response.aclose()
    except BaseException as error:
        if connection:
            connections.discard(connection)  # After any failure its state is unknown.
        if isinstance(error, KimiSearchError) or not isinstance(error, Exception):
            raise
        failure = _explain(error, route)  # Errors from sockets, TLS and SOCKS reach us unwrapped.
        if isinstance(error, TimeoutError):  # A network that lost one connection has lost the rest.
            await connections.close_idle(route)
        elif isinstance(error, _DROPPED) and connection and connection.is_reused and response is None:
            failure = StaleConnection("The connection had been closed.")
    else:
        connections.keep(connection)
        return Reply(head.status, head.headers, body, head.base_url, head.cookies)
    raise failure  # Outside the handler, so that it is not chained to an error that holds the request.


async def _once_connected(then: Callable[[], Awaitable[None]], event: str, info: dict[str, Any]) -> None:
    """httpcore connects as a part of sending, and its trace tells when the request itself is next."""
    if event.endswith("send_request_headers.started") and info["request"].method != b"CONNECT":
        await then()


def _message(
    route: Route, request: Request, headers: Mapping[str, str], user_agent: str, silence: float
) -> httpcore.Request:
    url = _parse_url(route.base_url + request.path)
    if request.params:
        url = url.copy_with(params=request.params)
    body, body_headers = request.encode()
    sent = {"host": url.netloc.decode(), "accept": "application/json", **body_headers}
    sent |= {name.lower(): value for name, value in (*headers.items(), *request.headers.items())}
    target = httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
    if route.ip and route.proxy:  # See `Tunnel`.
        needs_brackets = ":" in route.ip and route.proxy.get_secret_value().startswith("http")
        host = f"[{route.ip}]" if needs_brackets else route.ip
        target = httpcore.URL(scheme=b"https", host=host, port=target.origin.port, target=target.target)
    sent |= {"user-agent": user_agent, "accept-encoding": "gzip"}
    fields = [(name.encode(), value.encode()) for name, value in sent.items()]
    extensions = {"timeout": {"connect": _CONNECT_TIMEOUT, "read": silence}}
    return httpcore.Request(request.method, target, headers=fields, content=body, extensions=extensions)


def _head(response: httpcore.Response, route: Route) -> Reply:
    headers = {name.decode().lower(): value.decode("latin-1") for name, value in response.headers}
    cookies = tuple(value for name, value in response.headers if name.lower() == b"set-cookie")
    return Reply(response.status, headers, b"", route.base_url, cookies)


async def _read(head: Reply, arriving: AsyncIterator[bytes]) -> bytes:
    """The body, refused as soon as it passes the limit. httpx would first inflate a whole chunk."""
    compressed = head.headers.get("content-encoding", "").lower() in _COMPRESSED
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if compressed else None
    chunks, room = [], MAX_REPLY
    async for chunk in arriving:
        chunks.append(inflater.decompress(chunk, room + 1) if inflater else chunk)
        room -= len(chunks[-1])
        if inflater and len(inflater.unused_data) > _MOST_AFTER_THE_END:
            raise zlib.error("data follows the end of the compressed reply")
        if room < 0:
            raise ServiceError(f"The reply is over the limit of {MAX_REPLY >> 20} MB. Ask for less.")
    if inflater and chunks and not inflater.eof:
        raise httpcore.ReadError("the compressed reply is cut short")
    return b"".join(chunks)


def _explain(error: Exception, route: Route) -> ServiceError:
    # A header that is illegal would be quoted, key and all.
    detail = "" if isinstance(error, httpcore.LocalProtocolError) else str(error)
    cause = f"{type(error).__name__}: {detail}" if detail else type(error).__name__
    through = f" through the proxy {without_login(route.proxy)}" if route.proxy else ""
    failed = f"The request to {route.base_url}{through} failed ({cause})."
    if "CERTIFICATE_VERIFY_FAILED" in detail:
        return ServiceError(f"{failed} If your network inspects TLS, set SSL_CERT_FILE to its certificate.")
    advice = "Check the network and the address, or try again."
    kind = TimedOutError if isinstance(error, TimeoutError) else ServiceError
    return kind(f"{failed} {advice}", transient=not isinstance(error, _LASTING))
