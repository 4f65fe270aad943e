"""The loaders' progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str, *, show: bool, total: int | None = None) -> Iterator[Callable[[], object]]:
    """Give the function to call after each page."""
    if not show:  # In a notebook without widgets, even importing tqdm.auto prints a warning.
        yield lambda: None
        return
    from tqdm.auto import tqdm  # It comes with the extras.

    with tqdm(total=total, desc=label, unit="page") as bar:
        yield bar.update
