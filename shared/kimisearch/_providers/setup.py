"""What a built-in provider declares, so that the settings and the command need not know it by name."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from kimisearch._http.messages import Reply, Request
from kimisearch._providers.base import Provider


class KeyCheck(NamedTuple):
    """A free request that shows whether a key works, and what to tell the user of its reply."""

    request: Request
    read: Callable[[Reply], str]


class Setup(NamedTuple):
    name: str
    provider: Callable[..., Provider]
    options: tuple[str, ...] = ()
    """The client's options that `provider` takes as keywords."""
    key_variable: str = ""
    key_prefix: str = ""
    """What marks a key as this service's, so that it is never sent to Kimi."""
    needs_key: bool = False
    keyless: Provider | None = None
    """The provider to use when there is no key, if the service then works differently."""
    key_advice: str = ""
    """Where to get a key, for a user who has none."""
    key_check: KeyCheck | None = None
    address_variables: tuple[str, ...] = ()
    regions: Mapping[str, str] = {}
    """The address in each region, the default first. Without any, the provider's `base_url` is used."""
    base_of: Callable[[str], str] = str
    """The base address in one that a user has given."""
    terms: str = ""
    """What a user must be told on logging in."""
