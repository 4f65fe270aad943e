"""Reading the body of a site's reply, up to a limit."""

import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from functools import partial
from io import BytesIO
from itertools import islice

from kimisearch._exceptions import InvalidRequestError
from kimisearch._http.loop import in_real_thread
from kimisearch._http.messages import Reply

SMALL = 2**20
_CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")  # Browsers ignore any other word in the header.
_PIECE, _PIECES_A_BATCH = 2**16, 8
_PACKED_PIECE = 2**11  # It inflates to 2 MB at most.


async def read_body(
    head: Reply, chunks: AsyncIterator[bytes], most: int, make_room: Callable[[], Awaitable[None]]
) -> tuple[bytes, bool]:
    """The first `most` bytes of the body, decompressed, and whether there are more.

    `make_room` is awaited before more than `SMALL` bytes are held.
    """
    if (head.number("content-length") or 0) > SMALL:
        await make_room()
    body = await _collect(chunks, most, make_room)
    is_cut = len(body) > most
    if encoding := head.headers.get("content-encoding"):
        packed, body = body, await _collect(_decompressed(body, encoding), most, make_room)
        if not is_cut and len(body) <= most and await in_real_thread(partial(_ends_early, packed, most)):
            raise InvalidRequestError("This page's compressed data is cut short. Try again later.")
    return body[:most], is_cut or len(body) > most


async def _collect(
    chunks: AsyncIterator[bytes], most: int, make_room: Callable[[], Awaitable[None]]
) -> bytes:
    body = BytesIO()
    async for chunk in chunks:
        body.write(chunk)
        if body.tell() > most:
            break
        if body.tell() > SMALL:
            await make_room()
    return body.getvalue()


async def _decompressed(body: bytes, encoding: str) -> AsyncIterator[bytes]:
    pieces = _pieces_of(body, encoding)
    while batch := await in_real_thread(partial(_next_batch, pieces)):
        yield batch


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


def _next_batch(pieces: Iterator[bytes]) -> bytes:
    return b"".join(islice(pieces, _PIECES_A_BATCH))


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
