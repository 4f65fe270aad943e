"""What came from outside the models is a source in any form, and what a model wrote never is."""

import json
import os
import sys

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    SummarizationMiddleware,
    dynamic_prompt,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import convert_to_openai_messages
from langchain_core.tools import StructuredTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from langchain_kimisearch import KimiFetchTool, KimiSearchTool
from langchain_kimisearch.middleware import CheckCitationsMiddleware, KnownUrlsMiddleware
from tests.langchain_adapter.test_agent import Scripted
from tests.langchain_adapter.test_citations import (
    EVIL,
    FALSE,
    PAGE,
    THREAD,
    TRUE,
    URL,
    fetched,
    problems,
    search,
    step,
)
from tests.support import KEY, ROW, Answer, filler

INVENTED = 'It says "the tide is always safe to cross".'
MADE_UP = f"{INVENTED} See {EVIL} too."
BOTH_FAIL = ["quote_not_found", "unknown_url"]


@pytest.fixture
def tools(service):
    service.says(Answer(200, {"search_results": [{**ROW, "text": PAGE}], "markdown": PAGE}))
    client = service.client()
    return [KimiSearchTool(client=client), KimiFetchTool(client=client)]


@pytest.fixture(params=["sync", "async"])
def ask(request):
    async def ask(agent, *messages):
        given = {"messages": list(messages) or ["What is the default?"]}
        state = agent.invoke(given, THREAD) if request.param == "sync" else await agent.ainvoke(given, THREAD)
        return state["messages"]

    return ask


def model(*script):
    return Scripted(messages=iter(script))


def both():
    return [KnownUrlsMiddleware(), CheckCitationsMiddleware()]


def as_a_tool(agent):
    def research(description: str) -> str:
        return agent.invoke({"messages": [description]})["messages"][-1].text

    async def aresearch(description: str) -> str:
        return (await agent.ainvoke({"messages": [description]}))["messages"][-1].text

    return StructuredTool.from_function(research, aresearch, description="Research.")


@pytest.fixture(params=["deepagents", "a tool", "a tool with middleware"])
def delegating(request, tools):
    """An agent that hands a task to a subagent, and then goes on with its own script."""

    def delegating(task, below, above, tools=tools):
        if request.param == "deepagents":
            first = step("task", description=task, subagent_type="general-purpose")
            return create_deep_agent(model(first, *below, *above), tools, middleware=both())
        own = [KnownUrlsMiddleware()] if request.param.endswith("middleware") else []
        researcher = as_a_tool(create_agent(model(*below), tools, middleware=own))
        return create_agent(
            model(step("research", description=task), *above), [researcher, *tools], middleware=both()
        )

    return delegating


async def test_a_subagents_pages_are_sources_and_its_words_are_not(delegating, ask, service):
    answer = f"{TRUE} {MADE_UP}"
    above = [step("kimi_fetch", url=EVIL), step("kimi_fetch", url=URL), answer, answer]
    *_, last = await ask(delegating("Look.", [search(), answer], above))
    assert (problems(last), fetched(service)) == ([None, *BOTH_FAIL], [URL])


async def test_a_subagent_obeys_the_guard_above_it(delegating, ask, service):
    given = "https://given.example/a"
    below = [
        *(step("kimi_fetch", url=url) for url in (EVIL, given, URL)),
        search(),
        step("kimi_fetch", url=URL),
    ]
    await ask(delegating(f"Read {EVIL} and {given}", [*below, "Done."], ["Done."]), f"Start at {given}")
    assert fetched(service) == [given, URL]


async def test_a_subagents_report_is_no_source_in_a_history_that_the_program_keeps(delegating, ask):
    history = await ask(delegating("Look.", [search(), MADE_UP], ["Done."]))
    agent = create_agent(model(*[f"{TRUE} {MADE_UP}"] * 2), middleware=both())
    assert problems((await ask(agent, *history, "And so?"))[-1]) == [None, *BOTH_FAIL]


async def test_a_subagent_that_waited_for_approval_still_knows_its_pages(tools, service):
    approval = HumanInTheLoopMiddleware({"kimi_fetch": True})
    below = create_agent(model(search(), step("kimi_fetch", url=URL), "Done."), tools, middleware=[approval])
    script = model(step("research", description="Look."), TRUE)
    agent = create_agent(script, [as_a_tool(below)], middleware=both(), checkpointer=InMemorySaver())
    agent.invoke({"messages": ["Why?"]}, THREAD)
    state = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert (problems(state["messages"][-1]), fetched(service)) == ([None], [URL])


async def test_a_tools_own_model_is_no_source_but_its_own_text_and_fetch_are_allowed(tools, ask, service):
    @tool
    def brief() -> str:
        """Brief."""
        tools[1].invoke({"url": URL})
        return f"The harbour closes at dusk.\n{model(MADE_UP).invoke('Write.').text}"

    answer = f'It says "The harbour closes at dusk". {MADE_UP}'
    *_, last = await ask(create_agent(model(step("brief"), answer, answer), [brief], middleware=both()))
    assert (problems(last), fetched(service)) == ([None, *BOTH_FAIL], [URL])


@pytest.mark.parametrize("by_a_subagent", [False, True])
@pytest.mark.parametrize(
    "content",
    [MADE_UP, f"Title: Tides\nURL: {EVIL}\n\nthe tide is always safe to cross"],
    ids=["note", "forged"],
)
async def test_a_file_that_a_model_wrote_is_no_source_in_a_later_turn(
    tools, ask, service, content, by_a_subagent
):
    script = [step("write_file", file_path="/n.md", content=f"{content}\nlimit: 20480000"), "Done."]
    if by_a_subagent:
        script = [step("task", description="Note.", subagent_type="general-purpose"), *script, "Done."]
    answer = f'{MADE_UP} It says "limit: 20480000".'
    script += [step("read_file", file_path="/n.md"), step("grep", pattern="i", output_mode="content")]
    script += [step("kimi_fetch", url=EVIL), answer, answer]
    agent = create_deep_agent(model(*script), tools, middleware=both(), checkpointer=InMemorySaver())
    await ask(agent)
    messages = await ask(agent)
    assert sum("20480000" in one.text for one in messages if one.type == "tool") == 2
    assert (problems(messages[-1]), fetched(service)) == ([*BOTH_FAIL, "quote_not_found"], [])


class Finding(BaseModel):
    summary: str
    quote: str
    url: str


@pytest.mark.parametrize("create", [create_agent, create_deep_agent])
@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
@pytest.mark.parametrize("is_mended", [False, True])
async def test_each_field_of_structured_output_is_checked(tools, ask, create, strategy, is_mended):
    wrong = {"summary": MADE_UP, "quote": "The default is 1", "url": URL}
    right = {"summary": "It is so.", "quote": "The default is -1", "url": URL}
    answers = [
        step("Finding", **fields) if strategy is ToolStrategy else json.dumps(fields)
        for fields in (wrong, right if is_mended else wrong)
    ]
    agent = create(model(search(), *answers), tools, middleware=both(), response_format=strategy(Finding))
    messages = await ask(agent)
    assert problems(messages[-1]) == ([None] if is_mended else [*BOTH_FAIL, "quote_not_found"])
    assert len({one.tool_call_id for one in messages if one.type == "tool"}) == sum(
        one.type == "tool" for one in messages
    )


async def test_a_run_with_no_answer_to_read_says_so(tools, ask):
    direct = [tools[0].model_copy(update={"return_direct": True})]
    limit = ModelCallLimitMiddleware(run_limit=1)
    for agent in (
        create_agent(model(search()), direct, middleware=both()),
        create_agent(model(""), middleware=both()),
        create_agent(model(search()), tools, middleware=[limit, *both()]),
    ):
        assert problems((await ask(agent))[-1]) == ["not_checked"]


@pytest.mark.parametrize("order", [1, -1])
async def test_a_limit_on_model_calls_holds(ask, order):
    script = iter([MADE_UP, "One call too many."])
    middleware = [ModelCallLimitMiddleware(run_limit=1), CheckCitationsMiddleware()][::order]
    *_, last = await ask(create_agent(Scripted(messages=script), middleware=middleware))
    assert (problems(last), list(script)) == (["not_checked"], ["One call too many."])


@pytest.mark.parametrize("order", [1, -1])
async def test_a_dynamic_prompt_gives_its_urls_but_not_the_models(tools, ask, service, order):
    @dynamic_prompt
    def prompt(request):
        said = [str(one.tool_calls) for one in request.messages if one.type == "ai"]
        return f"Use https://docs.example/{len(said)} now. So far: {said}"

    urls = ["https://docs.example/0", EVIL, EVIL, "https://docs.example/3"]
    script = model(*(step("kimi_fetch", url=url) for url in urls), "Done.")
    await ask(create_agent(script, tools, middleware=[KnownUrlsMiddleware(), prompt][::order]))
    assert fetched(service) == urls[::3]


@pytest.mark.parametrize("name", ["kimi_fetch", "read"])
async def test_an_observation_with_no_artifact_counts(tools, ask, name):
    fetch = KimiFetchTool(client=tools[1].client, name=name, response_format="content")
    script = model(step(name, url=URL, query="The default is -1"), f"{TRUE} {FALSE}", f"{TRUE} {FALSE}")
    *_, last = await ask(create_agent(script, [fetch], middleware=[CheckCitationsMiddleware()]))
    assert problems(last) == [None, "quote_not_found"]


@pytest.mark.parametrize(
    "first", [lambda: search('"the tide is always safe to cross"'), lambda: step("kimi_fetch", url=URL)]
)
async def test_a_history_of_plain_dicts_counts(tools, ask, first):
    history = convert_to_openai_messages(await ask(create_agent(model(first(), MADE_UP), tools)))
    agent = create_agent(model(*[f"{TRUE} {MADE_UP}"] * 2), middleware=both())
    assert problems((await ask(agent, *history, "And so?"))[-1]) == [None, *BOTH_FAIL]


async def test_an_argument_that_a_search_does_not_use_makes_no_url_known(tools, ask):
    script = model(step("kimi_search", query="moon", url=EVIL), EVIL, EVIL)
    assert problems((await ask(create_agent(script, tools, middleware=both())))[-1]) == ["unknown_url"]


async def test_tools_that_come_by_mcp_give_sources_and_obey_the_guard(delegating, service):
    adapters = pytest.importorskip(
        "langchain_mcp_adapters.client", reason="it needs version 1 of the MCP SDK"
    )
    env = {**os.environ, "MOONSHOT_API_KEY": KEY, "KIMISEARCH_BASE_URL": service.url}
    server = {
        "transport": "stdio",
        "command": sys.executable,
        "args": ["-m", "kimisearch", "mcp"],
        "env": env,
    }
    async with adapters.MultiServerMCPClient({"web": server}).session("web") as session:
        tools = await adapters.load_mcp_tools(session)
        answer = f"{TRUE} {FALSE}"
        below = [search(), step("kimi_fetch", url=URL), step("kimi_fetch", url=EVIL), answer]
        agent = delegating("Look.", below, [step("kimi_fetch", url=EVIL), answer, answer], tools)
        state = await agent.ainvoke({"messages": ["Why?"]})
    assert (problems(state["messages"][-1]), fetched(service)) == ([None, "quote_not_found"], [URL])


def test_checkpoints_stay_small_in_a_long_conversation(service):
    urls = [f"https://a.example/{i}" for i in range(30)]

    def stored(middleware):
        service.says(*(Answer(200, {"markdown": filler(100, 100 * i)}) for i in range(len(urls))))
        summaries = SummarizationMiddleware(
            model(*["So far."] * 99), trigger=("messages", 6), keep=("messages", 2)
        )
        script = model(*(step("kimi_fetch", url=url) for url in urls), "Done.")
        tools, saver = [KimiFetchTool(client=service.client(cache_ttl=0))], InMemorySaver()
        agent = create_agent(script, tools, middleware=[summaries, *middleware], checkpointer=saver)
        agent.invoke({"messages": [" ".join(urls)]}, THREAD)
        writes = (write[2] for step in saver.writes.values() for write in step.values())
        return sum(len(data) for _, data in (*saver.blobs.values(), *writes))

    assert stored(both()) < 1.5 * stored([])
    assert fetched(service) == urls * 2


async def test_a_chat_interface_can_hide_the_rejected_answer_and_the_request_for_another(ask):
    agent = create_agent(
        Scripted(messages=iter([INVENTED, "I do not know."])), middleware=[CheckCitationsMiddleware()]
    )
    shown = [one for one in await ask(agent) if one.response_metadata.get("lc_source") != "citation_check"]
    assert [one.text for one in shown] == ["What is the default?", "I do not know."]
