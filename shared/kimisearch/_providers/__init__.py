"""The built-in services. To add one, write its module with a `SETUP`, and list that here."""

from kimisearch._exceptions import ConfigurationError
from kimisearch._providers import brave, kimi_code, moonshot, searxng, tavily
from kimisearch._providers.base import Setup

BUILT_IN = {module.SETUP.name: module.SETUP for module in (moonshot, kimi_code, brave, searxng, tavily)}

KIMI = (moonshot.SETUP, kimi_code.SETUP)
"""The services that a key alone selects, the default first. Any other is used only when it is named."""


def issuer_of(key: str, source: str = "") -> Setup:
    """The Kimi service that a key belongs to, by its form or by the variable that held it."""
    for setup in BUILT_IN.values():
        if setup.key_prefix and key.startswith(setup.key_prefix):
            raise ConfigurationError(
                f"This key is for {setup.name}, so it is not sent to Kimi. To use it, pass it with "
                f'provider="{setup.name}", or set {setup.key_variable} and KIMISEARCH_PROVIDER={setup.name}.'
            )
    if key.startswith(kimi_code.KEY_PREFIX) or source == kimi_code.SETUP.key_variable:
        return kimi_code.SETUP
    return moonshot.SETUP
