"""Limits on sites and dates, set by the developer and enforced on every result."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from kimisearch._dates import day, fixed_day
from kimisearch._exceptions import ConfigurationError
from kimisearch._search.result import SearchResult
from kimisearch._urls.hosts import is_within
from kimisearch._urls.url import host_of, without_login

OUTSIDE_THE_SITES = "This URL is outside the sites that this tool may read. Use another source."
_HOST = re.compile(r"[\w-]+(\.[\w-]+)*", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class SearchFilters:
    """Which results to keep. A site is a host and covers its subdomains. Dates are inclusive."""

    sites: Sequence[str] = ()
    exclude_sites: Sequence[str] = ()
    after: date | None = None
    before: date | None = None

    def __post_init__(self) -> None:
        for name in ("sites", "exclude_sites"):
            sites = one_or_many(getattr(self, name))
            object.__setattr__(self, name, tuple(dict.fromkeys(map(_site, sites))))
        for name in ("after", "before"):
            if (given := getattr(self, name)) is not None:
                if (found := fixed_day(str(given))) is None:
                    raise ConfigurationError(f"{name} must be a date as YYYY-MM-DD, not {given!r}.")
                object.__setattr__(self, name, found)
        if self.after and self.before and self.after > self.before:
            raise ConfigurationError(f"No date is both after {self.after} and before {self.before}.")

    def __bool__(self) -> bool:
        return bool(self.sites or self.exclude_sites or self.after or self.before)

    def allows(self, result: SearchResult, *, undated: bool = False) -> bool:
        """Whether to keep a result. With `undated`, one that has no readable date passes the date limits."""
        return self.allows_site(result.url) and self.allows_date(result.date, undated=undated)

    def allows_site(self, url: str) -> bool:
        if not (self.sites or self.exclude_sites):
            return True
        host = host_of(url)
        is_wanted = not self.sites or is_within(host, self.sites)
        return bool(host) and is_wanted and not is_within(host, self.exclude_sites)

    def allows_date(self, text: str, *, undated: bool = False) -> bool:
        if not (self.after or self.before):
            return True
        found = day(text)
        return undated if found is None else (self.after or found) <= found <= (self.before or found)


def one_or_many(given: object) -> Iterable[object]:
    """The items of an option that takes a list, for which people also give one value or None."""
    if given is None:
        return ()
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _site(given: object) -> str:
    given = without_login(given)
    text = str(given).strip().removeprefix("site:").lstrip("*.")
    if not isinstance(given, str) or not _HOST.fullmatch(host := host_of(text)):
        raise ConfigurationError(f"A site must be a host such as python.org, not {given!r}.")
    if "/" in text.split("//", 1)[-1].rstrip("/"):
        raise ConfigurationError(f"Sites are matched by host, so {given!r} cannot have a path. Use {host!r}.")
    return host
