"""The options that the tools and the retriever have in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from kimisearch import KimiSearchClient
from kimisearch.tools import DEFAULT_MAX_TOKENS, ApiKey, client_for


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

    @model_validator(mode="before")
    @classmethod
    def _connect(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {**values, "api_key": None, "client": client_for(values.get("client"), values.get("api_key"))}
