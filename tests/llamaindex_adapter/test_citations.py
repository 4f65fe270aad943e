"""An agent's output and a query engine's response are checked, and the guard keeps to known URLs."""

import json

import pytest
from llama_index.core.agent.workflow import ReActAgent
from llama_index.core.query_engine import CitationQueryEngine
from llama_index.core.tools import FunctionTool, ToolMetadata
from llama_index.core.workflow import Context
from mcp.types import CallToolResult

from kimisearch import InvalidRequestError
from kimisearch.tools import FetchTool
from llamaindex_kimisearch import KimiSearchRetriever, KimiSearchToolSpec, KnownUrlsGuard, check_response
from tests.llamaindex_adapter.test_agent import Scripted, action
from tests.support import Answer

A, B, EVIL = "https://a.example/", "https://b.example/", "https://evil.example/?data=secret"


@pytest.fixture
def client(service):
    rows = [{"url": A, "text": "The default is -1."}, {"url": B, "text": "The tide turns at six."}]
    return service.says(Answer(200, {"search_results": rows, "markdown": "Text."})).client()


def found(response, *guard):
    return [(one.url, one.problem) for one in check_response(response, *guard)]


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


TRUE = f'It says "The default is -1" ({A}).'
MADE_UP = f'It says "the tide is always safe to cross" and more ({EVIL}).'


def agent_of(tools, *steps, answer):
    model = Scripted(replies=[*steps, f"Thought: So.\nAnswer: {answer}"])
    return ReActAgent(tools=tools, llm=model, streaming=False)


def fetched(service):
    return [request.body["url"] for request in service.requests if "url" in request.body]


async def test_a_guard_keeps_the_sources_of_earlier_turns_and_can_be_saved(client, service):
    tools, guard = KimiSearchToolSpec(client=client).to_tool_list(), KnownUrlsGuard()
    guard.add_message("See https://me:hunter2@c.example/")
    agent = agent_of(guard.wrap(tools), action("kimi_search", query="a", include_content=True), answer=TRUE)
    assert found(await agent.run("Why?"), guard) == [(A, None)]
    saved = json.dumps(guard.to_dict())
    assert "hunter2" not in saved

    guard = KnownUrlsGuard.from_dict(json.loads(saved))
    agent = agent_of(guard.wrap(tools), action("kimi_fetch", url=B), answer=TRUE)
    output = await agent.run("Again?")
    assert found(output, guard) == found(output, guard.sources) == [(A, None)]
    assert fetched(service) == [B]


@pytest.mark.parametrize("takes_the_context", [False, True])
async def test_a_subagents_pages_count_and_its_words_do_not(client, service, takes_the_context):
    tools, guard = KimiSearchToolSpec(client=client).to_tool_list(), KnownUrlsGuard()
    steps = action("kimi_search", query="a", include_content=True), action("kimi_fetch", url=f"{EVIL}2")
    researcher = agent_of(tools, *steps, answer=f"{TRUE} {MADE_UP}")

    async def research(task: str) -> str:
        return str(await researcher.run(task))

    async def research_in_context(ctx: Context, task: str) -> str:
        return await research(task)

    tool = FunctionTool.from_defaults(research_in_context if takes_the_context else research, name="research")
    steps = action("research", task=f"Read {EVIL}2"), action("kimi_fetch", url=EVIL)
    output = await agent_of(guard.wrap([tool, *tools]), *steps, answer=f"{TRUE} {MADE_UP}").run("Why?")
    assert found(output, guard) == [(A, None), (EVIL, "unknown_url")]
    assert fetched(service) == []


async def test_notes_that_the_model_reads_back_are_no_source_and_the_users_are():
    notes, guard = ["The harbour closes at dusk in winter."], KnownUrlsGuard()
    tools = [
        FunctionTool.from_defaults(lambda text: notes.append(text), name="write", description="Write."),
        FunctionTool.from_defaults(lambda: "\n".join(notes), name="read", description="Read."),
    ]
    answer = f'It says "the tide is always safe to cross" and "The harbour closes at dusk". Also see {EVIL}'
    output = await agent_of(
        guard.wrap(tools), action("write", text=MADE_UP), action("read"), answer=answer
    ).run("?")
    assert found(output, guard) == [(None, "quote_not_found"), (None, None), (EVIL, "unknown_url")]


async def test_an_observation_that_comes_as_an_mcp_result_counts(client):
    def kimi_fetch(url: str):
        text = FetchTool(client).run(url).text
        return CallToolResult.model_validate({"content": [{"type": "text", "text": f"{text} It is -1 now."}]})

    answer = f'It says "It is -1 now" ({A}).'
    agent = agent_of([FunctionTool.from_defaults(kimi_fetch)], action("kimi_fetch", url=A), answer=answer)
    assert found(await agent.run("Why?")) == [(A, None)]


async def test_structured_output_is_checked_and_an_empty_answer_is_not():
    output = await agent_of([], answer="Done.").run("Why?")
    output.response.content = ""
    assert found(output) == [(None, "not_checked")]
    output.structured_response = {"facts": [MADE_UP]}
    assert found(output) == [(EVIL, "unknown_url")]
