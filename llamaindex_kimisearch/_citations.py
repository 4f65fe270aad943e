"""Checking the citations of an agent's output, or of a query engine's response."""

from collections.abc import Iterable, Mapping
from typing import Any

from llama_index.core.agent.workflow import AgentOutput
from llama_index.core.base.response.schema import Response, StreamingResponse
from llama_index.core.schema import NodeWithScore

from kimisearch import InvalidRequestError
from kimisearch.tools import Citation, Observation, check_citations


def check_response(
    response: AgentOutput | Response | StreamingResponse, sources: Iterable[Mapping[str, Any]] = ()
) -> list[Citation]:
    """What the answer cites, checked against the tools' results or the numbered source nodes.

    `sources` are any others that it may cite, such as those of a conversation's earlier turns.
    """
    if isinstance(response, StreamingResponse):
        response = response.get_response()
    if isinstance(response, Response):
        shown = [*map(_source, response.source_nodes), *sources]
        return check_citations(response.response or "", shown, numbered=len(response.source_nodes))
    if not isinstance(response, AgentOutput):
        raise InvalidRequestError(
            "check_response takes an agent's output or a query engine's response, "
            f"not {type(response).__name__}. Await a run, or the get_response() of an async stream, first."
        )
    outputs = (getattr(call, "tool_output", None) for call in response.tool_calls)
    results = (output.raw_output for output in outputs if output and not output.is_error)
    shown = [source for result in results for source in _sources_of(result)]
    return check_citations(response.response.content or "", [*shown, *sources])


def _sources_of(raw_output: object) -> list[Mapping[str, Any]]:
    """The sources of one of our tools, of a query engine's tool or of a retriever's."""
    if isinstance(raw_output, Observation):
        return list(raw_output.sources)
    nodes = raw_output.source_nodes if isinstance(raw_output, Response) else raw_output
    if not isinstance(nodes, list):
        return []
    return [_source(node) for node in nodes if isinstance(node, NodeWithScore)]


def _source(node: NodeWithScore) -> Mapping[str, Any]:
    about = node.metadata
    return {"url": str(about.get("url", "")), "title": about.get("title", ""), "text": node.get_content()}
