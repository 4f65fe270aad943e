"""Finding a client's key: in its argument, then the environment, then the saved login."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pydantic import SecretStr

from kimisearch._providers import BUILT_IN, KIMI, issuer_of, moonshot
from kimisearch._providers.base import Setup
from kimisearch._settings.config import Login, variable
from kimisearch._settings.options import check_key, one_of

# These two serve either of Kimi's services, and the address applies only to this key.
_KIMI_KEY, _KIMI_ADDRESS = "KIMI_API_KEY", "KIMI_BASE_URL"


class Key(NamedTuple):
    value: SecretStr | Callable[[], object] | Login | None
    source: str
    issuer: Setup | None = None
    """The service that the key selects, if none is named."""
    missing: str = ""
    """If the service needs a key and there is none, the error that says so."""

    @property
    def address_variable(self) -> str:
        return _KIMI_ADDRESS if self.source == _KIMI_KEY else ""

    @property
    def looks_like_kimis(self) -> bool:
        value = self.value
        return isinstance(value, SecretStr) and value.get_secret_value().startswith(moonshot.KEY_PREFIX)


def find_key(api_key: object, named: Setup | None, login: Login | None) -> Key:
    """The key for the service that is named or, if none is, for either of Kimi's."""
    if callable(api_key):
        return Key(api_key, "the api_key function")
    if api_key is not None:
        return _fixed_key(api_key, "the api_key argument", named)
    setups = (named,) if named else KIMI
    variables = [setup.key_variable for setup in setups if setup.key_variable]
    if setups[0] in KIMI:
        variables.append(_KIMI_KEY)
    for name in variables:
        if value := variable(name):
            return _fixed_key(value, name, named)
    if login and BUILT_IN[login.provider] in setups:
        return Key(login, f"the saved login ({login.storage})", BUILT_IN[login.provider])
    if named and not named.needs_key:
        return Key(None, "")
    return Key(None, "", setups[0], missing=_no_key(named, variables))


def _fixed_key(value: object, source: str, named: Setup | None) -> Key:
    key = check_key(value, source)
    if named and named not in KIMI:
        return Key(key, source)
    return Key(key, source, issuer_of(key.get_secret_value(), source))


def _no_key(named: Setup | None, variables: Sequence[str]) -> str:
    setup = named or KIMI[0]
    missing = f"No {named.name if named else 'Kimi'} key was found."
    if setup not in KIMI:
        return f"{missing} Pass api_key=, or set {one_of(variables)}. {setup.key_advice}".rstrip()
    return (
        f"{missing} Run `kimisearch login`, pass api_key=, or set {one_of(variables)}. {setup.key_advice} "
        'To search with no key, pass provider="tavily" or set KIMISEARCH_PROVIDER=tavily. '
        "To try things offline, use kimisearch.testing.Sandbox."
    )
