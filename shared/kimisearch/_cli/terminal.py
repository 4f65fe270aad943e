"""Results go to standard output, and all that is said to the person goes to standard error."""

import itertools
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from kimisearch._text import clean


def show(result: str) -> None:
    click.echo(result.rstrip("\n"))


def say(text: str) -> None:
    click.echo(clean(text), err=True)


@contextmanager
def waiting(doing: str) -> Iterator[None]:
    """Show a sign of life on a terminal, and wipe it afterwards."""
    if not sys.stderr.isatty():
        yield
        return
    done, start = threading.Event(), time.monotonic()

    def spin() -> None:
        for frame in itertools.cycle("|/-\\"):
            if done.wait(0.15):
                return
            click.echo(f"\r{frame} {doing}, {time.monotonic() - start:.0f} s", err=True, nl=False)

    (spinner := threading.Thread(target=spin, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        spinner.join()
        click.echo("\r\x1b[K", err=True, nl=False)
