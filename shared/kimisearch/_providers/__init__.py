"""The built-in services. To add one, write its module with a `SETUP`, and list that here."""

from kimisearch._providers import brave, kimi_code, moonshot, searxng
from kimisearch._providers.setup import Setup

BUILT_IN = {setup.name: setup for setup in (moonshot.SETUP, kimi_code.SETUP, brave.SETUP, searxng.SETUP)}

KIMI = (moonshot.SETUP, kimi_code.SETUP)
"""The services that a key alone selects, the default first. Any other is used only when it is named."""


def issuer_of(key: str, source: str = "") -> Setup:
    """The Kimi service that a key belongs to, by its form or by the variable that held it."""
    if key.startswith(kimi_code.KEY_PREFIX) or source == kimi_code.SETUP.key_variable:
        return kimi_code.SETUP
    return moonshot.SETUP
