"""Results go to standard output, and all that is said to the person goes to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from kimisearch._text import clean

_WIPE_THE_LINE = "\r\x1b[K"


def show(result: str) -> None:
    click.echo(result.rstrip("\n"))


def say(text: str) -> None:
    click.echo(clean(text), err=True)


@contextmanager
def waiting(doing: str) -> Iterator[None]:
    """Say on a terminal what the command waits for, and wipe that afterwards."""
    if sys.stderr.isatty():
        click.echo(f"{doing}...", err=True, nl=False)
    try:
        yield
    finally:
        if sys.stderr.isatty():
            click.echo(_WIPE_THE_LINE, err=True, nl=False)
