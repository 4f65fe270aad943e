"""Keeping an agent from paying for the same passage twice."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import ToolMessage

from kimisearch.tools import skip_repeats


class SkipRepeatsMiddleware(AgentMiddleware[Any, Any]):
    """Puts a short mark in the prompt for passages that an earlier tool message shows for the same URL.

    The agent's state keeps the whole messages. List it after any middleware that removes messages from the
    prompt, so that it sees what the model will.
    """

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(_without_repeats(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        # A long conversation that this process has not seen would hold up the caller's loop.
        return await handler(await asyncio.to_thread(_without_repeats, request))


def _without_repeats(request: ModelRequest[Any]) -> ModelRequest[Any]:
    texts = [
        message.content if isinstance(message, ToolMessage) and isinstance(message.content, str) else ""
        for message in request.messages
    ]
    messages = [
        message if short == text else message.model_copy(update={"content": short})
        for message, text, short in zip(request.messages, texts, skip_repeats(texts), strict=True)
    ]
    return request.override(messages=messages)
