import sys

import pytest

from tests import conftest


@pytest.mark.parametrize(
    ("event", "args"),
    [("socket.connect", (None, ("192.0.2.1", 443))), ("socket.getaddrinfo", ("example.org", 443, 0, 0, 0))],
)
def test_the_guard_stops_and_records_a_step_past_loopback(event, args):
    """Only the audit event is raised here: no socket is involved."""
    with pytest.raises(PermissionError, match="past loopback"):
        sys.audit(event, *args)
    assert conftest.escapes.pop() in ("192.0.2.1", "example.org")
