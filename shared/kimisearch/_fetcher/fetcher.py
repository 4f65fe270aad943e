"""The local fetcher's options."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import SecretStr

from kimisearch._exceptions import ConfigurationError
from kimisearch._search.filters import one_or_many
from kimisearch._settings.layers import checked
from kimisearch._settings.options import SiteHeaders, hidden
from kimisearch._settings.resolve import Settings
from kimisearch._urls.hosts import allowed_host

_HEADER_VALUE = re.compile(r"[ -~]{1,500}")


@dataclass(frozen=True, init=False)
class LocalFetcher:
    """Reads pages from this machine where the service cannot. Pass it to a client as `fetcher`.

    It connects only to public addresses. An option that is left out comes from the environment or from
    config.toml.

    Args:
        allow_hosts: Hosts that may have private addresses, such as "wiki.internal" or "localhost:8080",
            and networks that it may connect to, such as "10.1.0.0/16".
        user_agent: The name that sites see. Some want one that tells how to reach its operator.
        site_headers: Logins, as in {"https://wiki.acme.example": {"Authorization": "Bearer ..."}}. Each
            goes to exactly that origin, whose host is then allowed and private.
    """

    allow_hosts: tuple[str, ...] | None = None
    user_agent: str | None = None
    site_headers: SiteHeaders | None = field(default=None, repr=False, hash=False)

    def __init__(
        self,
        *,
        allow_hosts: Sequence[str] | None = None,
        user_agent: str | None = None,
        site_headers: Mapping[str, Mapping[str, str | SecretStr]] | None = None,
    ) -> None:
        site_headers = hidden(site_headers)  # Error reporters show the locals of each frame.
        if site_headers is not None:
            layer = checked({"site_headers": site_headers}, {"site_headers": "the site_headers argument"})
            site_headers = layer["site_headers"].value
        if allow_hosts is not None:
            allow_hosts = tuple(sorted(set(map(allowed_host, one_or_many(allow_hosts)))))
        if user_agent is not None and not (
            isinstance(user_agent, str) and _HEADER_VALUE.fullmatch(user_agent := user_agent.strip())
        ):
            raise ConfigurationError("user_agent must be one line of ASCII, such as AcmeBot/1.0.")
        vars(self).update(allow_hosts=allow_hosts, user_agent=user_agent, site_headers=site_headers)

    def is_signed_in(self, origin: str) -> bool:
        """Whether `site_headers` has a login for an origin, such as https://wiki.acme.example."""
        return origin in (self.site_headers or ())


class _Unshown(str):
    def __repr__(self) -> str:
        return "'**********'"


def headers_for(fetcher: LocalFetcher, origin: str, cookies: str) -> dict[str, str]:
    """The origin's login, with the cookies that were set on the way, which replace any of the same name."""
    login = fetcher.site_headers.get(origin) if fetcher.site_headers else None
    if login == {}:
        raise ConfigurationError(f"A pickle holds no login. Set KIMISEARCH_SITE_HEADERS here for {origin}.")
    headers = {name: value.get_secret_value() for name, value in (login or {}).items()}
    if cookies:
        renewed = tuple(f"{pair.partition('=')[0]}=" for pair in cookies.split("; "))
        ours = map(str.strip, headers.get("cookie", "").split(";"))
        kept = [pair for pair in ours if pair and not pair.startswith(renewed)]
        headers["cookie"] = "; ".join([*kept, cookies])
    return {name: _Unshown(value) for name, value in headers.items()}


def with_settings(given: LocalFetcher, settings: Settings) -> LocalFetcher:
    """The fetcher with what it or its pickle leaves out taken from the settings."""
    for option in ("allow_hosts", "user_agent", "site_headers"):
        if getattr(given, option) is None:
            try:
                given = replace(given, **{option: getattr(settings, option)})
            except ConfigurationError as error:
                raise ConfigurationError(f"{error} It came from {settings.sources[option]}.") from None
    if not given.site_headers:
        return given
    saved = settings.site_headers or SiteHeaders()
    logins = SiteHeaders({origin: own or saved.get(origin, {}) for origin, own in given.site_headers.items()})
    return replace(given, allow_hosts=(*(given.allow_hosts or ()), *logins), site_headers=logins)
