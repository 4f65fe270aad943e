"""Reading the body of a site's reply, up to a limit."""

import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO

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
    too_large: str = ""
    """The error for a longer body, if it is to say more than the limit."""


async def read_body(
    head: Reply, chunks: AsyncIterator[bytes], wanted: Wanted, make_room: Callable[[], Awaitable[None]]
) -> bytes:
    """The body, decompressed. `make_room` is awaited before more than `_SMALL` bytes are held."""
    most, length = wanted.max_bytes, head.number("content-length") or 0
    too_large = wanted.too_large or f"This file is over the limit of {most:,} bytes."
    if wanted.check_type:
        wanted.check_type(head.headers.get("content-type", ""))
    if length > most and not wanted.truncate:
        raise InvalidRequestError(too_large)
    if length > _SMALL:
        await make_room()
    body = sent = await _collect(chunks, most, make_room)
    if encoding := head.headers.get("content-encoding"):
        body = await _collect(_decompressed(sent, encoding), most, make_room)
    is_cut = max(len(sent), len(body)) > most
    if is_cut and not wanted.truncate:
        raise InvalidRequestError(too_large)
    if encoding and not is_cut and await in_real_thread(partial(_ends_early, sent, most)):
        raise InvalidRequestError("This page's compressed data is cut short. Try again later.")
    return body[:most]


async def _collect(
    chunks: AsyncIterator[bytes], most: int, make_room: Callable[[], Awaitable[None]]
) -> bytes:
    body = BytesIO()
    async for chunk in chunks:
        body.write(chunk)
        if body.tell() > most:
            break
        if body.tell() > _SMALL:
            await make_room()
    return body.getvalue()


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
