"""The check of a Redis URL's options, which the library would otherwise trip on in the first call."""

import math
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import SecretStr

from kimisearch._exceptions import ConfigurationError

_TIMEOUTS = ("socket_timeout", "socket_connect_timeout")


def check_redis_url(url: SecretStr) -> None:
    """The URL may hold a password, so the error quotes no value and comes from no frame that has one."""
    if option := _bad_option(url):
        raise ConfigurationError(
            f"The store's URL has an option that Redis cannot use: {option}. Check its name and its value. "
            "A time is a plain number of seconds, as in socket_timeout=2."
        )


def _bad_option(url: SecretStr) -> str:
    import redis  # It needs an extra. Loading it now also keeps the first call from holding up the loop.

    address = url.get_secret_value().partition("?")[0]
    for name, value in parse_qsl(urlsplit(url.get_secret_value()).query):
        try:
            pool = redis.ConnectionPool.from_url(f"{address}?{urlencode({name: value})}")
            pool.connection_class(**pool.connection_kwargs)  # This does not connect.
            is_usable = name not in _TIMEOUTS or 0 < float(value) < math.inf
        except Exception:  # Each option fails in its own way.
            is_usable = False
        if not is_usable:
            return name
    return ""
