"""What works on a stock tool works on ours."""

from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain_classic.agents import AgentExecutor, create_react_agent
from langchain_core.language_models import FakeListLLM
from langchain_core.messages import AIMessage
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import ConfigurableField
from langchain_core.tools import InjectedToolCallId, ToolException
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from pydantic import BaseModel, HttpUrl, ValidationError, field_validator

from kimisearch import InvalidRequestError
from langchain_kimisearch import KimiFetchTool, KimiSearchRetriever, KimiSearchTool
from langchain_kimisearch.middleware import SkipRepeatsMiddleware
from tests.langchain_adapter.test_agent import Scripted, call


class AllowListed(BaseModel):
    url: HttpUrl

    @field_validator("url")
    @classmethod
    def keep_to_the_manual(cls, url):
        if url.host != "docs.python.example":
            raise ValueError("only the manual may be read")
        return url


@pytest.mark.parametrize(
    "sent", [{"url": "https://evil.example"}, '{"url": "https://evil.example"}', "https://evil.example"]
)
async def test_a_users_schema_is_enforced(sandbox, sent):
    tool = KimiFetchTool(client=sandbox.client(), args_schema=AllowListed)
    assert (
        tool.invoke(sent)
        == await tool.ainvoke(sent)
        == "Error: kimi_fetch failed. url: only the manual may be read."
    )
    assert sandbox.requests == []
    assert "Part 1 of" in tool.invoke("https://docs.python.example/yield")


def test_a_users_schema_sets_defaults_injects_the_id_and_hides_parameters(service):
    class Mine(BaseModel):
        query: str
        limit: int = 2
        call_id: Annotated[str, InjectedToolCallId]

    message = KimiSearchTool(client=service.client(), args_schema=Mine).invoke(
        call("c", query="q", include_content=True)
    )
    assert (service.requests[0].body["limit"], service.requests[0].body["include_content"]) == (2, False)
    assert message.content.endswith("[include_content was not used.]")


async def test_a_subclass_with_its_own_run(service):
    class Dated(KimiSearchTool):
        def _run(self, query: str, year: int = 2026, run_manager=None):
            return super()._run(f"{query} {year}")

    tool = Dated(client=service.client())
    assert list(tool.args) == ["query", "year"]
    tool.invoke("tides")
    await tool.ainvoke({"query": "tides", "year": "2020"})
    assert [request.body["text_query"] for request in service.requests] == ["tides 2026", "tides 2020"]


def test_validation_errors_are_handled_as_the_user_says(service):
    def answer(**options):
        return KimiSearchTool(client=service.client(), **options).invoke({"query": "q", "limit": 99})

    assert answer(handle_validation_error="No.") == "No."
    with pytest.raises(ValidationError):
        answer(handle_validation_error=False)
    with pytest.raises(ToolException, match="1 to 20") as caught:
        answer(handle_tool_error=False)
    assert isinstance(caught.value.__cause__, InvalidRequestError)


@pytest.mark.parametrize("kind", [KimiSearchTool, KimiSearchRetriever])
def test_a_copy_or_an_assignment_sends_the_new_key(service, kind):
    original = kind(client=service.client(api_key="old"))
    copy = original.model_copy(update={"api_key": "copied"})
    original.invoke("q")
    copy.invoke("q")
    copy.api_key = "assigned"
    copy.invoke("q")
    assert [request.headers["Authorization"][7:] for request in service.requests] == [
        "old",
        "copied",
        "assigned",
    ]
    assert "copied" not in str(vars(copy))


def test_a_new_default_reaches_the_schema(service):
    tool = KimiSearchTool(client=service.client())
    tool.invoke("a")
    tool.configurable_fields(limit=ConfigurableField("limit")).invoke("b", {"configurable": {"limit": 7}})
    copy = tool.model_copy(update={"limit": 8})
    copy.invoke("c")
    assert [request.body["limit"] for request in service.requests] == [5, 7, 8]
    assert (tool.args["limit"]["default"], copy.args["limit"]["default"]) == (5, 8)


def test_a_text_react_agent(service):
    model = FakeListLLM(
        responses=['Action: kimi_search\nAction Input: {"query": "tides", "limit": 2}', "Final Answer: Done."]
    )
    tools = [KimiSearchTool(client=service.client())]
    agent = create_react_agent(
        model, tools, PromptTemplate.from_template("{tools}{tool_names}{input}{agent_scratchpad}")
    )
    assert AgentExecutor(agent=agent, tools=tools).invoke({"input": "Tides?"})["output"] == "Done."
    assert (service.requests[0].body["text_query"], service.requests[0].body["limit"]) == ("tides", 2)


def test_tool_node(service):
    graph = StateGraph(MessagesState).add_node(ToolNode([KimiSearchTool(client=service.client())]))
    calls = [call("a", query="q", max_results=1), call("b", query="q", limit=0)]
    state = graph.set_entry_point("tools").compile().invoke({"messages": [AIMessage("", tool_calls=calls)]})
    _, good, bad = state["messages"]
    assert (good.status, bad.status) == ("success", "error")
    assert "[max_results was not used: this tool takes query, limit" in good.content


@pytest.mark.parametrize("use_async", [False, True])
async def test_the_middleware_shortens_the_prompt_only_and_never_its_earlier_part(sandbox, use_async):
    prompts = []

    class Recording(Scripted):
        def _generate(self, messages, *args, **kwargs):
            prompts.append([message.content for message in messages])
            return super()._generate(messages, *args, **kwargs)

    queries = ["wildcard pattern", "wildcard pattern match", "capture pattern"]
    turns = [AIMessage("", tool_calls=[call(query, query=query, include_content=True)]) for query in queries]
    tools, middleware = [KimiSearchTool(client=sandbox.client())], [SkipRepeatsMiddleware()]
    agent = create_agent(Recording(messages=iter([*turns, "Done."])), tools, middleware=middleware)
    state = await agent.ainvoke({"messages": ["?"]}) if use_async else agent.invoke({"messages": ["?"]})
    assert all(prompts[-1][: len(prompt)] == prompt for prompt in prompts)
    assert "[Shown above.]" in prompts[-1][4]
    assert len(prompts[-1][4]) < 0.8 * len(state["messages"][4].content)
    assert not any("[Shown above.]" in message.content for message in state["messages"])
