"""Reading a tool's output, and watching for the models and tools that run inside a guarded tool."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from llama_index.core.agent.workflow import AgentOutput
from llama_index.core.base.response.schema import RESPONSE_TYPE
from llama_index.core.llms import ChatResponse, CompletionResponse
from llama_index.core.schema import NodeWithScore
from llama_index.core.tools import ToolOutput
from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.span_handlers.null import NullSpanHandler

from kimisearch import InvalidRequestError
from kimisearch.tools import KnownUrls, Observation


@dataclass
class Watch:
    known: KnownUrls
    saw_a_model: bool = False


current_watch: ContextVar[Watch | None] = ContextVar("kimisearch_watch", default=None)


def check_visit(known: KnownUrls, tool: str | None, arguments: object) -> None:
    try:
        known.check(arguments)
    except InvalidRequestError as error:
        raise InvalidRequestError(f"Error: {tool} failed. {error}") from None


def sources_of(raw_output: object) -> list[dict[str, Any]]:
    """The sources of one of our tools, of a query engine or of a retriever."""
    if isinstance(raw_output, Observation):
        return raw_output.sources
    nodes = getattr(raw_output, "source_nodes", raw_output)
    return [
        {
            "url": str(one.metadata.get("url", "")),
            "title": one.metadata.get("title"),
            "text": one.get_content(),
        }
        for one in (nodes if isinstance(nodes, list) else ())
        if isinstance(one, NodeWithScore)
    ]


def take_in(known: KnownUrls, output: ToolOutput) -> None:
    raw, text = output.raw_output, output.content
    if output.is_error or getattr(raw, "isError", False) or getattr(raw, "is_error", False):
        return
    if isinstance(blocks := getattr(raw, "content", None), list):  # By MCP, the text is the result's repr.
        text = "".join(getattr(block, "text", "") for block in blocks)
    is_an_answer = isinstance(raw, AgentOutput | RESPONSE_TYPE)
    arguments = output.raw_input.get("kwargs", output.raw_input)
    known.add_result("" if is_an_answer else text, sources_of(raw), arguments, output.tool_name)
    if is_an_answer:
        known.add_written(text)


class _Watcher(NullSpanHandler):
    """LlamaIndex tells it the result of each call of a model, of an agent's step and of a tool."""

    def span_exit(
        self, id_: str, bound_args: Any, instance: Any = None, result: Any = None, **_: Any
    ) -> None:
        if (watch := current_watch.get()) is None:
            return
        if isinstance(result, ToolOutput):
            take_in(watch.known, result)
        elif isinstance(result, AgentOutput | ChatResponse | CompletionResponse):
            watch.saw_a_model = True
            watch.known.add_written(written_in(result))


def written_in(result: AgentOutput | ChatResponse | CompletionResponse) -> list[object]:
    if isinstance(result, AgentOutput):
        return [str(result), result.structured_response, [call.tool_kwargs for call in result.tool_calls]]
    if isinstance(result, ChatResponse):
        return [result.message.content, [getattr(one, "tool_kwargs", None) for one in result.message.blocks]]
    return [result.text]


get_dispatcher().add_span_handler(_Watcher())
