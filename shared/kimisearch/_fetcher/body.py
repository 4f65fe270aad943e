"""Reading the body of a site's reply, up to a limit."""

import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO

import httpx

from kimisearch._exceptions import InvalidRequestError
from kimisearch._http.loop import in_real_thread
from kimisearch._http.messages import Reply

_SMALL = 2**20
_CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")  # Browsers ignore any other word in the header.
_PIECE = 2**19
_PACKED_PIECE = 2**11  # It inflates to 2 MB at most.


@dataclass(frozen=True)
class Wanted:
    """What a download asks for."""

    accept: str
    max_bytes: int
    """The limit on the body, after decompression."""
    truncate: bool = False
    """Whether a longer body is cut at the limit, instead of refused."""
    check_type: Callable[[str], object] | None = None
    """It may refuse a reply for its Content-Type before the body is read, by raising an error."""
    too_large: str = "This file is too large to read."
    method: str = "GET"


@dataclass
class BodyReader:
    wanted: Wanted
    make_room: Callable[[], Awaitable[None]] | None
    """It is awaited once, before more than `_SMALL` bytes are held."""

    async def read(self, head: Reply, chunks: AsyncIterator[bytes]) -> bytes:
        """The body, decompressed. Only a success has one."""
        wanted, most, length = self.wanted, self.wanted.max_bytes, head.number("content-length") or 0
        if head.status == httpx.codes.NOT_MODIFIED:  # Reading to its end keeps the connection.
            return await self._collect(chunks)
        if not httpx.codes.is_success(head.status):
            return b""
        if wanted.check_type:
            wanted.check_type(head.headers.get("content-type", ""))
        await self._admit(length)
        body = sent = await self._collect(chunks)
        if encoding := head.headers.get("content-encoding"):
            body = await self._collect(_decompressed(sent, encoding))
            if max(len(sent), len(body)) <= most and await in_real_thread(partial(_ends_early, sent, most)):
                raise InvalidRequestError("This page's compressed data is cut short. Try again later.")
        return body[:most]

    async def _collect(self, chunks: AsyncIterator[bytes]) -> bytes:
        body = BytesIO()
        async for chunk in chunks:
            body.write(chunk)
            await self._admit(body.tell())
            if body.tell() > self.wanted.max_bytes:
                break
        return body.getvalue()

    async def _admit(self, size: float) -> None:
        if size > self.wanted.max_bytes and not self.wanted.truncate:
            raise InvalidRequestError(self.wanted.too_large)
        if size > _SMALL and self.make_room:
            await self.make_room()
            self.make_room = None


async def _decompressed(body: bytes, encoding: str) -> AsyncIterator[bytes]:
    pieces = _pieces_of(body, encoding)
    while piece := await in_real_thread(lambda: next(pieces, b"")):
        yield piece


def _pieces_of(body: bytes, encoding: str) -> Iterator[bytes]:
    """urllib3 reads what browsers read, and inflates no more than it is asked for. It is slow to import."""
    import urllib3

    codings = [coding for coding in encoding.lower().replace(",", " ").split() if coding in _CODINGS]
    if unknown := set(codings).difference(urllib3.HTTPResponse.CONTENT_DECODERS):
        raise InvalidRequestError(
            f"This page is compressed with {min(unknown)}, which was not asked for. Use another source."
        )
    headers = {"content-encoding": ", ".join(codings)}
    response = urllib3.HTTPResponse(BytesIO(body), headers, preload_content=False)
    try:
        yield from response.stream(_PIECE, decode_content=True)
    except urllib3.exceptions.DecodeError:
        raise InvalidRequestError("This page's compressed data is damaged. Use another source.") from None


def _ends_early(packed: bytes, most: int) -> bool:
    """Whether gzip or zlib data stops before its end. urllib3 gives the text so far as if it were all."""
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    size = 0
    try:
        for start in range(0, len(packed), _PACKED_PIECE):
            size += len(inflater.decompress(packed[start : start + _PACKED_PIECE]))
            if size > most or inflater.eof:
                break
    except zlib.error:  # It is in another coding, or in none.
        return False
    return 0 < size <= most and not inflater.eof
