"""The built-in services: where each is, and the variables that name its key and address."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from kimisearch._providers.base import Provider
from kimisearch._providers.brave import Brave
from kimisearch._providers.kimi_code import KEY_PREFIX, KimiCode
from kimisearch._providers.moonshot import Moonshot
from kimisearch._providers.searxng import SearXNG


class BuiltIn(NamedTuple):
    provider: Callable[[], Provider]
    key_variable: str = ""
    address_variables: tuple[str, ...] = ()
    regions: Mapping[str, str] = {}
    """The address in each region, the default first."""


BUILT_IN = {
    "moonshot": BuiltIn(
        Moonshot,
        "MOONSHOT_API_KEY",
        ("MOONSHOT_BASE_URL", "MOONSHOT_API_BASE"),
        {"global": "https://api.moonshot.ai/v1", "cn": "https://api.moonshot.cn/v1"},
    ),
    "kimi-code": BuiltIn(
        KimiCode,
        "KIMI_CODE_API_KEY",
        ("KIMI_CODE_BASE_URL",),
        {"cn": "https://api.kimi.com/coding/v1", "global": "https://api.kimi.ai/coding/v1"},
    ),
    "brave": BuiltIn(Brave, "BRAVE_API_KEY"),
    "searxng": BuiltIn(SearXNG, "", ("SEARXNG_URL",)),
}
KIMI = ("moonshot", "kimi-code")


def service_of(key: str) -> str:
    """The Kimi service that issued a key."""
    return "kimi-code" if key.startswith(KEY_PREFIX) else "moonshot"
