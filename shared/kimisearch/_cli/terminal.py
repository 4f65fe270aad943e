"""Results go to standard output, and all that is said to the person goes to standard error."""

import sys

import click

from kimisearch._text import clean


def show(result: str) -> None:
    click.echo(result.rstrip("\n"))


def say(text: str) -> None:
    click.echo(clean(text), err=True)


def waiting(doing: str) -> None:
    """Say on a terminal what the command waits for."""
    if sys.stderr.isatty():
        say(f"{doing}...")
