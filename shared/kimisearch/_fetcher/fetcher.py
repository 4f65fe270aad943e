"""The local fetcher's options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kimisearch._exceptions import ConfigurationError
from kimisearch._search.filters import one_or_many
from kimisearch._settings.resolve import Settings
from kimisearch._urls.hosts import allowed_host

_HEADER_VALUE = re.compile(r"[ -~]{1,500}")


@dataclass(frozen=True, kw_only=True)
class LocalFetcher:
    """Reads pages from this machine where the service cannot. Pass it to a client as `fetcher`.

    It connects only to public addresses. An option that is left out comes from the environment or from
    config.toml.

    Args:
        allow_hosts: Hosts that may have private addresses, such as "wiki.internal" or "localhost:8080",
            and networks that it may connect to, such as "10.1.0.0/16".
        user_agent: The name that sites see. Some want one that tells how to reach its operator.
    """

    allow_hosts: Sequence[str] | None = None
    user_agent: str | None = None

    def __post_init__(self) -> None:
        if self.allow_hosts is not None:
            hosts = one_or_many(self.allow_hosts)
            object.__setattr__(self, "allow_hosts", tuple(sorted(set(map(allowed_host, hosts)))))
        if self.user_agent is not None:
            if not (isinstance(self.user_agent, str) and _HEADER_VALUE.fullmatch(self.user_agent.strip())):
                raise ConfigurationError("user_agent must be one line of ASCII, such as AcmeBot/1.0.")
            object.__setattr__(self, "user_agent", self.user_agent.strip())


def with_settings(given: LocalFetcher, settings: Settings) -> LocalFetcher:
    """The fetcher with the options that it leaves out taken from the settings."""
    for option in ("allow_hosts", "user_agent"):
        if getattr(given, option) is None:
            try:
                given = replace(given, **{option: getattr(settings, option)})
            except ConfigurationError as error:
                raise ConfigurationError(f"{error} It came from {settings.sources[option]}.") from None
    return given
