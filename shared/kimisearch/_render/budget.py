"""Budgets, which users give in tokens and the renderer counts in UTF-8 bytes."""

from collections.abc import Sequence

from kimisearch._exceptions import ConfigurationError
from kimisearch._text import BYTES_A_TOKEN

LONG_SNIPPET = 240  # Characters.
_NO_LIMIT = 2**62


def budget(max_tokens: int | None) -> int:
    """The bytes that `max_tokens` allows."""
    if max_tokens is None:
        return _NO_LIMIT
    if type(max_tokens) is not int or max_tokens < 1:
        raise ConfigurationError(f"max_tokens must be a whole number from 1 up, or None, not {max_tokens!r}.")
    return BYTES_A_TOKEN * max_tokens


def shares(sizes: Sequence[int], room: int) -> list[int]:
    """Divide the room evenly, except that what a small item does not need goes to the larger ones."""
    given = [0] * len(sizes)
    for done, i in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        given[i] = min(sizes[i], room // (len(sizes) - done))
        room -= given[i]
    return given
