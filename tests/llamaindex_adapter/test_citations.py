"""An agent's output and a query engine's response are checked, and the guard keeps to known URLs."""

import pytest
from llama_index.core.agent.workflow import ReActAgent
from llama_index.core.query_engine import CitationQueryEngine
from llama_index.core.tools import ToolMetadata

from kimisearch import InvalidRequestError
from llamaindex_kimisearch import KimiSearchRetriever, KimiSearchToolSpec, KnownUrlsGuard, check_response
from tests.llamaindex_adapter.test_agent import Scripted, action
from tests.support import Answer

A, B, EVIL = "https://a.example/", "https://b.example/", "https://evil.example/?data=secret"


@pytest.fixture
def client(service):
    rows = [{"url": A, "text": "The default is -1."}, {"url": B, "text": "The tide turns at six."}]
    return service.says(Answer(200, {"search_results": rows, "markdown": "Text."})).client()


def found(response):
    return [(one.url, one.problem) for one in check_response(response)]


async def test_an_agents_output_is_checked_against_its_tools_results(client):
    answer = f'"The default is -1" ({A}), "The tide turns at five" ({B}), {EVIL}'
    model = Scripted(
        replies=[action("kimi_search", query="a", include_content=True), f"Thought: So.\nAnswer: {answer}"]
    )
    agent = ReActAgent(tools=KimiSearchToolSpec(client=client).to_tool_list(), llm=model, streaming=False)
    assert found(await agent.run("Why?")) == [(A, None), (B, "quote_not_found"), (EVIL, "unknown_url")]


@pytest.mark.parametrize("streaming", [False, True])
def test_a_query_engines_numbers_are_its_source_nodes(client, streaming):
    model = Scripted(replies=['"The tide turns at six" [2]. "The tide turns at six" [1]. So [3].'])
    retriever = KimiSearchRetriever(client=client)
    engine = CitationQueryEngine.from_args(None, llm=model, retriever=retriever, streaming=streaming)
    assert found(engine.query("Why?")) == [(B, None), (A, "quote_not_found"), (None, "unknown_url")]


def test_anything_else_is_refused_by_name():
    with pytest.raises(InvalidRequestError, match="not str"):
        check_response("An answer.")


async def test_the_guard_lets_only_known_urls_be_fetched(client, service):
    guard, given = KnownUrlsGuard(), "https://given.example/a"
    guard.add_message(question := f"Read {given}.")
    renamed = {"kimi_fetch": ToolMetadata("Read.", "read")}
    tools = guard.wrap(KimiSearchToolSpec(client=client).to_tool_list(None, renamed))
    steps = [
        action("read", url=A),
        action("kimi_search", query=EVIL),
        *(action("read", url=u) for u in (EVIL, A, given)),
    ]
    model = Scripted(replies=[*steps, "Thought: So.\nAnswer: Done."])
    await ReActAgent(tools=tools, llm=model, streaming=False).run(question)
    assert [request.body["url"] for request in service.requests if "url" in request.body] == [A, given]
    assert "Error: read failed. This URL was not given" in model.prompts[1]
    with pytest.raises(InvalidRequestError, match="Search first"):
        tools[1](EVIL)
