"""Sending a request and reading its reply over kept-alive connections. Only this module uses httpx.

httpx's own pool takes quadratic time in the calls in flight, so this keeps a stack of idle
one-connection pools for each address. All clients of a process share them.
"""

import asyncio
import os
import ssl
import zlib
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import httpx

from kimisearch._exceptions import KimiSearchError, ServiceError
from kimisearch._loop import at_exit
from kimisearch._proxy import Address, without_login
from kimisearch._version import __version__
from kimisearch._wire import Reply, Request

MAX_REPLY = 32 * 2**20
_KEEP_ALIVE = 60  # Agents think for longer between searches than the 5 s that httpx allows.
_CONNECT_TIMEOUT = 10
_OUR_HEADERS = {"user-agent": f"kimisearch/{__version__}", "accept-encoding": "gzip"}
_DROPPED = (httpx.NetworkError, httpx.RemoteProtocolError)

_parse_url = lru_cache(maxsize=128)(httpx.URL)


_Idle = dict[httpx.AsyncHTTPTransport, asyncio.TimerHandle]
_closing: set[asyncio.Task[None]] = set()


@cache
def _idle(loop: asyncio.AbstractEventLoop) -> defaultdict[Address, _Idle]:
    """The idle connections, newest last. A forked child has another loop, and so none of its parent's."""
    return defaultdict(dict)


class StaleConnection(ServiceError):
    """A kept connection was dead before any reply came."""


async def send(
    address: Address, request: Request, headers: Mapping[str, str], silence: float, *, fresh: bool
) -> Reply:
    """One exchange, on a new connection if `fresh`. It is given up after `silence` seconds without a byte."""
    sent = {"accept": "application/json"}
    sent |= {name.lower(): value for name, value in (*headers.items(), *request.headers.items())}
    limits = {"connect": _CONNECT_TIMEOUT, "read": silence}
    try:
        message = httpx.Request(
            request.method,
            _parse_url(address.base_url + request.path),
            params=request.params,
            json=request.json,
            data=request.form,
            headers=sent | _OUR_HEADERS,
            extensions={"timeout": limits},
        )
        kept = None
        if not fresh and (idle := _idle(asyncio.get_running_loop()).get(address)):
            kept, expiry = idle.popitem()
            expiry.cancel()
        return await _exchange(address, kept, message)
    except KimiSearchError:
        raise
    except Exception as error:  # Errors from TLS and SOCKS reach us unwrapped.
        failure = _explain(error, address)
        if isinstance(error, httpx.ReadTimeout):  # A network that lost one connection has lost the rest.
            await close_idle(address)
    raise failure  # Outside the handler, so that it is not chained to an error that holds the request.


async def close_idle(address: Address | None = None) -> None:
    """Close the idle connections to one address, or to all."""
    stacks = _idle(asyncio.get_running_loop())
    closing = [
        _discard(place, connection)
        for place in ([address] if address else list(stacks))
        for connection in list(stacks.get(place, ()))
    ]
    await asyncio.gather(*closing)


at_exit(close_idle)


async def _exchange(address: Address, kept: httpx.AsyncHTTPTransport | None, message: httpx.Request) -> Reply:
    connection, opened, response = kept or _connection(address), [], None

    async def note_socket(event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            opened.append(info["return_value"])

    if kept is None:  # httpcore forgets the socket of a handshake that is cancelled.
        message.extensions["trace"] = note_socket
    try:
        response = await connection.handle_async_request(message)
        reply = Reply(response.status_code, dict(response.headers.items()), await _read(response))
    except BaseException as error:
        for resource in (connection, *opened):  # After any failure its state is unknown.
            await resource.aclose()
        if kept and response is None and isinstance(error, _DROPPED):
            raise StaleConnection("The connection had been closed.") from None
        raise
    loop = asyncio.get_running_loop()
    _idle(loop)[address][connection] = loop.call_later(_KEEP_ALIVE, _discard, address, connection)
    return reply


async def _read(response: httpx.Response) -> bytes:
    """The body, refused as soon as it passes the limit. httpx would first inflate a whole chunk."""
    compressed = response.headers.get("content-encoding", "identity").lower() != "identity"
    inflater, chunks, room = zlib.decompressobj(zlib.MAX_WBITS | 32), [], MAX_REPLY
    async for chunk in response.aiter_raw():
        chunks.append(inflater.decompress(chunk, room + 1) if compressed else chunk)
        room -= len(chunks[-1])
        if len(inflater.unused_data) > 1024:
            raise zlib.error("data follows the end of the compressed reply")
        if room < 0:
            raise ServiceError(f"The reply is over the limit of {MAX_REPLY >> 20} MB. Ask for less.")
    if compressed and chunks and not inflater.eof:
        raise httpx.ReadError("the compressed reply is cut short")
    return b"".join(chunks)


def _connection(address: Address) -> httpx.AsyncHTTPTransport:
    secure = address.base_url.startswith("https:")
    return httpx.AsyncHTTPTransport(
        verify=_tls(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")) if secure else _no_tls(),
        proxy=address.proxy.get_secret_value() if address.proxy else None,
        limits=httpx.Limits(max_connections=1, keepalive_expiry=_KEEP_ALIVE),
    )


@cache
def _tls(*certificate_variables: str | None) -> ssl.SSLContext:
    """Loading certificates takes tens of milliseconds, so it is done once."""
    return httpx.create_ssl_context()


@cache
def _no_tls() -> ssl.SSLContext:
    """httpx wants a context even for plain HTTP. This one trusts nobody and costs nothing."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _discard(address: Address, connection: httpx.AsyncHTTPTransport) -> asyncio.Task[None]:
    stacks = _idle(asyncio.get_running_loop())
    stacks[address].pop(connection).cancel()
    if not stacks[address]:
        del stacks[address]
    _closing.add(task := asyncio.create_task(connection.aclose()))
    task.add_done_callback(_closing.discard)
    return task


def _explain(error: Exception, address: Address) -> ServiceError:
    # A header that is illegal would be quoted, key and all.
    detail = "" if isinstance(error, httpx.LocalProtocolError) else str(error)
    cause = f"{type(error).__name__}: {detail}" if detail else type(error).__name__
    through = f" through the proxy {without_login(address.proxy)}" if address.proxy else ""
    failed = f"The request to {address.base_url}{through} failed ({cause})."
    if "CERTIFICATE_VERIFY_FAILED" in detail:
        return ServiceError(f"{failed} If your network inspects TLS, set SSL_CERT_FILE to its certificate.")
    lasting = isinstance(error, zlib.error | httpx.LocalProtocolError | httpx.InvalidURL | FileNotFoundError)
    return ServiceError(f"{failed} Check the network and the address, or try again.", transient=not lasting)
