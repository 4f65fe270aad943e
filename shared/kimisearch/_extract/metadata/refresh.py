"""The value of a refresh, which a header and a meta tag write alike."""

import re

_REFRESH = re.compile(r"""(?i)\s*+(\d{1,9}+)[\d.]*+[\s;,]++(?:url\s*+=\s*+)?(?:'([^']*+)|"([^"]*+)|(.*+))""")


def read_refresh(value: str) -> tuple[int, str]:
    """The delay in seconds, and the address that it leads to or ""."""
    found = _REFRESH.match(value)
    return (int(found[1]), (found[2] or found[3] or found[4] or "").strip()) if found else (0, "")
