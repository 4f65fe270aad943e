"""Reading and replacing small text files, with errors that name the file."""

import os
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from kimisearch._exceptions import ConfigurationError


def read_text(path: Path) -> str | None:
    """The text, or None if there is no such file."""
    if not os.path.exists(path):
        return None
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = f"is not UTF-8 text at line {line}. Save it as UTF-8"
    raise ConfigurationError(f"{path} {problem}.")


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigurationError(f"{path} is not valid TOML: {error}. Mend it, or delete it.") from None


def delete(path: Path) -> None:
    """Delete the file, and any copy that a process left when it was killed in `write_text`."""
    delete_leftovers(path)
    path.unlink(missing_ok=True)


def delete_leftovers(path: Path) -> None:
    path = path.resolve()
    for temporary in path.parent.glob(f".{path.name}.????????"):
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace the file in one step, with mode 0600. A symbolic link stays one."""
    path = path.resolve()
    handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(handle)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
