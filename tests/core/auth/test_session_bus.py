import os
import sys

import pytest

from tests.support import bus_is_unnamed, find_session_bus

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux reaches its keyring by D-Bus")


@pytest.mark.parametrize(
    ("given", "has_bus", "expected"),
    [("", True, "/a%2Cb/bus"), ("unix:path=/chosen", True, "unix:path=/chosen"), ("", False, "")],
)
def test_the_runtime_folders_bus_is_used_only_if_none_is_named(
    monkeypatch, tmp_path, given, has_bus, expected
):
    (runtime := tmp_path / "a,b").mkdir()
    if has_bus:
        (runtime / "bus").touch()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(runtime))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", given)
    find_session_bus()
    assert os.environ["DBUS_SESSION_BUS_ADDRESS"].endswith(expected)
    assert bus_is_unnamed() == (not expected)
