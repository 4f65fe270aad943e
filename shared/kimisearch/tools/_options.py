"""The options that tools, retrievers and loaders have in common. A bad one is a `ConfigurationError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kimisearch._client.client import KimiSearchClient, shared_client
from kimisearch._exceptions import ConfigurationError, InvalidRequestError
from kimisearch._render.budget import budget
from kimisearch._search.arguments import check_filters
from kimisearch._settings.options import hidden
from kimisearch._settings.resolve import ApiKey


def client_for(client: KimiSearchClient | None, api_key: ApiKey | None) -> KimiSearchClient:
    """The given client, or the one that all tools with these settings share."""
    client, api_key = hidden(client), hidden(api_key)  # Either may be a key, and this frame may be reported.
    if client is None:
        return shared_client({"api_key": api_key})
    if api_key is not None:
        raise ConfigurationError("Give client or api_key, not both. A client has its own key.")
    return _checked(client)


def crawling_client(client: KimiSearchClient | None) -> KimiSearchClient:
    """The given client, or a shared one that has the local fetcher on and needs no key."""
    client = hidden(client)
    return shared_client({"fetcher": "local"}) if client is None else _checked(client)


def with_key(client: KimiSearchClient, api_key: ApiKey | None) -> KimiSearchClient:
    """A client like this one, with another key."""
    api_key = hidden(api_key)
    return shared_client({**client._arguments, "api_key": api_key})


def refuse_unknown(unknown: dict[str, Any]) -> None:
    """Raise for options that a class does not have."""
    if names := ", ".join(unknown):
        unknown.clear()  # It may be a misspelt key, and error reporters show the locals of each frame.
        raise ConfigurationError(f"There is no such option: {names}.")


def _checked(client: object) -> KimiSearchClient:
    if not isinstance(client, KimiSearchClient):
        raise ConfigurationError("client must be a KimiSearchClient. A key goes in api_key.")
    return client


def check_options(client: object, max_tokens: int | None, filters: object) -> None:
    _checked(client)
    budget(max_tokens)
    check_filters(filters)


@contextmanager
def as_options() -> Iterator[None]:
    """What would be a bad argument from a model is a bad option from a developer."""
    try:
        yield
    except InvalidRequestError as error:
        raise ConfigurationError(str(error)) from None
