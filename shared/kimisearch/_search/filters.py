"""Limits on sites and dates, set by the developer and enforced on every result."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from urllib.parse import urlsplit

from kimisearch._exceptions import ConfigurationError
from kimisearch._search.result import SearchResult

_HOST = re.compile(r"[\w-]+(\.[\w-]+)*", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)")


@dataclass(frozen=True, kw_only=True)
class SearchFilters:
    """Which results to keep. A site is a host and covers its subdomains. Dates are inclusive."""

    sites: Sequence[str] = ()
    exclude_sites: Sequence[str] = ()
    after: date | None = None
    before: date | None = None

    def __post_init__(self) -> None:
        for name in ("sites", "exclude_sites"):
            given = () if getattr(self, name) is None else getattr(self, name)
            sites = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
            object.__setattr__(self, name, tuple(dict.fromkeys(map(_site, sites))))
        for name in ("after", "before"):
            if (given := getattr(self, name)) is not None:
                if (day := _day(str(given))) is None:
                    raise ConfigurationError(f"{name} must be a date such as 2026-01-31, not {given!r}.")
                object.__setattr__(self, name, day)
        if self.after and self.before and self.after > self.before:
            raise ConfigurationError(f"No date is both after {self.after} and before {self.before}.")

    def __bool__(self) -> bool:
        return bool(self.sites or self.exclude_sites or self.after or self.before)

    def allows(self, result: SearchResult, *, undated: bool = False) -> bool:
        """Whether to keep a result. With `undated`, one that has no readable date passes the date limits."""
        if self.sites or self.exclude_sites:
            host = _host(result.url)
            if (
                not host
                or _within(host, self.exclude_sites)
                or (self.sites and not _within(host, self.sites))
            ):
                return False
        if not (self.after or self.before):
            return True
        day = _day(result.date)
        return undated if day is None else (self.after or day) <= day <= (self.before or day)


def _host(url: str) -> str:
    """The host that a browser would visit, in ASCII, or "" when there is none."""
    url = url.replace("\\", "/")
    try:
        host = urlsplit(url if re.match(r"(\w+:)?//", url) else f"//{url}").hostname or ""
        return host.encode("idna").decode().rstrip(".")
    except ValueError:
        return ""


def _site(given: object) -> str:
    text = str(given).strip().removeprefix("site:").lstrip("*.")
    if not isinstance(given, str) or not _HOST.fullmatch(host := _host(text)):
        raise ConfigurationError(f"A site must be a host such as python.org, not {given!r}.")
    if "/" in text.split("//", 1)[-1].rstrip("/"):
        raise ConfigurationError(f"Sites are matched by host, so {given!r} cannot have a path. Use {host!r}.")
    return host


def _within(host: str, sites: Sequence[str]) -> bool:
    return any(host == site or host.endswith(f".{site}") for site in sites)


def _day(text: str) -> date | None:
    """The day that a text names without doubt. 01/02/2026 names none."""
    text = text.strip()
    if match := _YEAR_FIRST.match(text):
        text = "-".join(match.groups())
    for layout in ("%Y-%m-%d", "%b %d, %Y", "%B %d, %Y", "%d %b %Y", "%d %B %Y", "%a, %d %b %Y %H:%M:%S %Z"):
        with suppress(ValueError):
            return datetime.strptime(text, layout).date()
    return None
