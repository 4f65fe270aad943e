"""The options that several commands have."""

import click

from kimisearch._render.budget import DEFAULT_MAX_TOKENS

max_tokens_option = click.option(
    "--max-tokens",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"The most in one observation.  [default: {DEFAULT_MAX_TOKENS}]",
)
