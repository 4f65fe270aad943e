"""Checking the citations of an agent's output, or of a query engine's response."""

from collections.abc import Iterable, Mapping
from typing import Any

from llama_index.core.agent.workflow import AgentOutput
from llama_index.core.base.response.schema import PydanticResponse, Response, StreamingResponse

from kimisearch import InvalidRequestError
from kimisearch.tools import Citation, CrawlTool, FetchTool, KnownUrls, SearchTool, check_citations
from llamaindex_kimisearch._watch import sources_of, take_in, written_in

_OUR_TOOLS = (SearchTool.name, FetchTool.name, CrawlTool.name)


def check_response(
    response: AgentOutput | Response | PydanticResponse | StreamingResponse,
    sources: KnownUrls | Iterable[Mapping[str, Any]] = (),
) -> list[Citation]:
    """What the answer cites, checked against the tools' results or the numbered source nodes.

    `sources` is the conversation's guard, or any other sources that the answer may cite.
    """
    known, others = (sources, []) if isinstance(sources, KnownUrls) else (KnownUrls(), list(sources))
    if isinstance(response, StreamingResponse):
        response = response.get_response()
    if isinstance(response, Response | PydanticResponse):
        nodes = sources_of(response)
        return check_citations(
            response.response or "", [*nodes, *known.sources, *others], numbered=len(nodes)
        )
    if not isinstance(response, AgentOutput):
        raise InvalidRequestError(
            "check_response takes an agent's output or a query engine's response, "
            f"not {type(response).__name__}. Await a run, or the get_response() of an async stream, first."
        )
    for call in response.tool_calls:
        known.add_written(call.tool_kwargs)
        # Only a guard, which watches the call, can tell any other text from a subagent's report.
        output = getattr(call, "tool_output", None)
        if output and (sources_of(output.raw_output) or call.tool_name.endswith(_OUR_TOOLS)):
            take_in(known, output)
    known.add_written(written_in(response))
    text, fields = str(response), response.structured_response
    return check_citations(text if fields is None else [text, fields], [*known.sources, *others])
