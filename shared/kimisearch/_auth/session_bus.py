"""The D-Bus session bus, through which a process on Linux reaches the keyring."""

import os
import sys
from pathlib import Path
from urllib.parse import quote

_ADDRESS = "DBUS_SESSION_BUS_ADDRESS"
_RUNTIME_ROOT = Path("/run/user")


def find_session_bus() -> None:
    """Name the user's bus in the environment, for a process whose parent did not pass the variable on."""
    if _is_unnamed():
        runtime = os.environ.get("XDG_RUNTIME_DIR") or _RUNTIME_ROOT / str(os.getuid())
        if os.path.exists(bus := os.path.join(runtime, "bus")):
            os.environ[_ADDRESS] = f"unix:path={quote(bus)}"


def missing_bus_note() -> str:
    """What to add to a keyring's error, since without a bus an unlocked keyring looks like a missing one."""
    if _is_unnamed():
        return f" The keyring is reached through {_ADDRESS}, which is not set for this process."
    return ""


def _is_unnamed() -> bool:
    return sys.platform == "linux" and not os.environ.get(_ADDRESS)
