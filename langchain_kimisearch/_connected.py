"""The options that the tools and the retriever have in common."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kimisearch import ConfigurationError, KimiSearchClient, SearchFilters
from kimisearch.tools import DEFAULT_MAX_TOKENS, ApiKey, client_for, hidden, with_key


class Connected(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", hide_input_in_errors=True)

    api_key: ApiKey | None = Field(default=None, exclude=True, repr=False)
    """The key, which is handed to the client and not kept here.

    By default it comes from `MOONSHOT_API_KEY`, `KIMI_CODE_API_KEY`, `KIMI_API_KEY` or a saved login.
    """

    client: KimiSearchClient = Field(default_factory=lambda: client_for(None, None), exclude=True)
    """The client, for every other connection setting. By default, equal settings share one."""

    max_tokens: int | None = DEFAULT_MAX_TOKENS
    """The most that one call returns, at four UTF-8 bytes a token. None means no limit."""

    filters: SearchFilters | None = None
    """Sites and dates to keep to. The model can only narrow them."""

    def __init__(self, **options: Any) -> None:
        # The key leaves `options` first, because error reporters show the locals of this frame.
        options["client"] = self._client_for(
            api_key=hidden(options.pop("api_key", None)), client=hidden(options.pop("client", None))
        )
        try:
            # `configurable_fields` passes the cached attributes of the original along with its fields.
            super().__init__(**{name: value for name, value in options.items() if not name.startswith("_")})
        except ValidationError as error:
            problem = " ".join(f"{next(iter(one['loc']), '')}: {one['msg']}." for one in error.errors())
        except TypeError as error:
            problem = str(error)
        else:
            self._apply_options()
            return
        options.clear()
        raise ConfigurationError(f"{type(self).__name__} has a bad option. {problem}")

    @staticmethod
    def _client_for(client: KimiSearchClient | None, api_key: ApiKey | None) -> KimiSearchClient:
        return client_for(client, api_key)

    def _apply_options(self) -> None:
        """Refuse bad options now, and not at the first call."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "api_key":
            name, value = "client", with_key(self.client, value)
        super().__setattr__(name, value)
        if name in ("limit", "include_content"):
            self._apply_options()

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy in which a new key or a new default takes effect."""
        changes = dict(update or {})
        if "api_key" in changes:
            changes["client"] = with_key(changes.get("client", self.client), changes.pop("api_key"))
        copy = super().model_copy(update=changes, deep=deep)
        copy._apply_options()
        return copy
