"""The process that reads what sites send. It reads jobs on standard input until that is closed.

It writes a line when it is ready. A job is a pickled function and then the bytes to call it with. Its outcome
comes as lines of JSON and an empty line: the parent runs nothing of a worker's, and decodes little at a time.
"""

import faulthandler
import json
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TextIO

from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.convert import convert
from kimisearch._extract.formats import Format

Outcome = dict[str, Any]
Reader = Callable[[bytes], Outcome]
"""What a worker does with a body: a module's function, or a `partial` of one."""

MAX_MEMORY = 2**30
OUT_OF_MEMORY = f"This page is too large to read in {MAX_MEMORY >> 30} GB of memory. Use another source."
MAX_CHARACTERS = 10_000_000
SKIMMED_CHARACTERS = 1_000_000
_LONGEST_JOB = 60  # Seconds. The parent stops a job much sooner, unless it was killed itself.
_CHARACTERS_A_LINE, _ITEMS_A_LINE = 2**18, 256
_USUAL_LINK = 400  # Bytes of memory.


def read_page(
    body: bytes, kind: Format, content_type: str, url: str, only_links: bool, skim_to: int | None
) -> Outcome:
    """The fields of an `Extraction`. A page that is skimmed has its first links and the start of its text."""
    extraction = convert(body, kind, content_type, url, only_links)
    if skim_to is not None:
        extraction.links = extraction.links and first_links(extraction.links, skim_to)
        extraction.markdown, extraction.anchors = extraction.markdown[:SKIMMED_CHARACTERS], {}
    if len(extraction.markdown) > MAX_CHARACTERS:
        raise InvalidRequestError(
            f"This page has over {MAX_CHARACTERS:,} characters of text. Use another source."
        )
    return vars(extraction)


def room_for(link: tuple[str, str]) -> int:
    """A long link counts as several, so that a bound on links is one on memory."""
    return 1 + sum(map(sys.getsizeof, link)) // _USUAL_LINK


def first_links(links: Iterable[tuple[str, str]], room: int) -> list[tuple[str, str]]:
    """Those that fit and the first that does not, which shows that there were too many."""
    kept = []
    for link in links:
        kept.append(link)
        if (room := room - room_for(link)) < 0:
            break
    return kept


def _pieces(value: Any) -> Iterator[Any]:
    if not value or not isinstance(value, str | list | dict):
        yield value
    elif isinstance(value, dict):
        yield from map(dict, _pieces(list(value.items())))
    else:
        step = _CHARACTERS_A_LINE if isinstance(value, str) else _ITEMS_A_LINE
        yield from (value[i : i + step] for i in range(0, len(value), step))


def _do(parent: TextIO, read: Reader, size: int) -> None:
    body = sys.stdin.buffer.read(size)
    faulthandler.dump_traceback_later(_LONGEST_JOB, exit=True)
    try:
        outcome = read(body)
    except InvalidRequestError as error:
        outcome = {"error": str(error)}
    except MemoryError:
        outcome = {"error": OUT_OF_MEMORY}
    faulthandler.cancel_dump_traceback_later()
    for name, value in outcome.items():
        for piece in _pieces(value):
            print(json.dumps([name, piece]), file=parent)
    print(file=parent, flush=True)


def main() -> None:
    with suppress(ImportError, ValueError):  # Windows and macOS have no such limit.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with open(os.dup(1), "w") as parent, suppress(EOFError):
        os.dup2(2, 1)  # What a library prints goes to standard error, and so cannot pass for an outcome.
        print("ready", file=parent, flush=True)
        while True:
            _do(parent, *pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    main()
