"""A quick start and end for the commands that make one call and exit.

This changes settings of the whole process, which only the command may do: the library never does.
"""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_start() -> Iterator[None]:
    """Import the client inside this block."""
    if "pydantic" in sys.modules:  # Another program is running the command, and the process is not ours.
        yield
        return
    # pydantic would look through every installed package for plugins, which only monitor an application.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports make no garbage, and at exit there is no need to look for any.
    atexit.register(gc.freeze)
    gc.disable()
    try:
        _import_httpx_alone()
        yield
    finally:
        gc.freeze()
        gc.enable()


def _import_httpx_alone() -> None:
    """httpx loads its own command too, with pygments and rich, unless they cannot be imported."""
    sys.modules["pygments"] = None  # type: ignore[assignment]
    try:
        import httpx  # noqa: F401
    finally:
        del sys.modules["pygments"]
