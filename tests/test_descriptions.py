"""What a model is told before it asks: today's date, however old the tool is."""

import copy
import json
import pickle
import re
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain_core.runnables import ConfigurableField
from langchain_core.tools import render_text_description
from langchain_moonshot import ChatMoonshot
from llama_index.core.agent.workflow import CodeActAgent, FunctionAgent, ReActAgent
from llama_index.core.tools import ToolMetadata
from llama_index.llms.openai_like import OpenAILike

import langchain_kimisearch as lc
import llamaindex_kimisearch as li
from kimisearch import KimiSearchClient
from kimisearch.tools import CrawlTool, FetchTool, SearchTool
from tests.support import KEY, Answer, filler

DAYS = ("2031-12-31", "2032-01-01")
CHOICE = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Done."}}
COMPLETION = Answer(200, {"id": "1", "object": "chat.completion", "model": "m", "choices": [CHOICE]})


@pytest.fixture
def set_day(monkeypatch):
    def set_day(day):
        calendar = SimpleNamespace(today=lambda: date.fromisoformat(day))
        monkeypatch.setattr("kimisearch.tools._schemas.date", calendar)

    return set_day


def days_in(sent):
    return set(re.findall(r"Today is ([\d-]+)\.", json.dumps(sent)))


def described(tool):
    return tool.description if isinstance(tool, lc.KimiSearchTool) else tool.metadata.description


def test_the_date_is_the_machines_and_no_other_year_is_named():
    client, before = KimiSearchClient(api_key=KEY, fetcher="local"), date.today()
    tools = [kind(client) for kind in (SearchTool, FetchTool, CrawlTool)]
    told = json.dumps(
        [(tool.description, tool.schema.model_json_schema()) for tool in tools], ensure_ascii=False
    )
    assert re.findall(r"\d{4}[\d-]*", told) in ([str(before)], [str(date.today())])


@pytest.mark.parametrize("query", ["Spring tides", "tide_height", "`tide_height`"])
def test_a_heading_or_a_name_gives_its_section_as_the_fetch_tool_says(service, query):
    section = "They come twice a month.\n\nBoats should wait."
    page = f"# Sea\n\n{filler(400)}\n\n## {query}\n\n{section}\n\n## Winds\n\n{filler(400, 400)}"
    tool = FetchTool(service.says(Answer(200, page, {"Content-Type": "text/markdown"})).client("kimi-code"))
    assert re.search("A heading or a name .* gives that whole section", tool.description)
    text = tool.run({"url": "https://example.org/sea", "query": query}).text
    assert section in text
    assert "Sentence number" not in text


def test_one_langchain_agent_sends_each_days_date(service, set_day):
    model = ChatMoonshot(model="m", api_key=KEY, base_url=service.says(COMPLETION).url)
    tool = lc.KimiSearchTool(client=service.client())
    agent = create_agent(model, [tool])
    for day in DAYS:
        set_day(day)
        assert days_in(tool.tool_call_schema.model_json_schema()) == {day}
        agent.invoke({"messages": ["News?"]})
        model.bind_tools([tool]).invoke("News?")
        assert [days_in(request.body) for request in service.requests[-2:]] == [{day}, {day}]
        assert days_in(render_text_description([tool])) == {day}


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent, CodeActAgent])
async def test_one_llamaindex_agent_sends_each_days_date(service, set_day, kind):
    options = {"is_chat_model": True, "is_function_calling_model": True, "context_window": 100_000}
    model = OpenAILike(
        model="m", api_key=KEY, api_base=service.says(COMPLETION).url, reuse_client=False, **options
    )
    tools = li.KimiSearchToolSpec(client=service.client()).to_tool_list()
    if kind is CodeActAgent:
        agent = kind(lambda code: code, tools=tools, llm=model, streaming=False)
    else:
        agent = kind(tools=li.KnownUrlsGuard().wrap(tools), llm=model, streaming=False)
    for day in DAYS:
        set_day(day)
        await agent.run("News?")
        assert days_in(service.requests[-1].body) == {day}


def test_langchain_copies_keep_up(service, set_day):
    set_day(DAYS[0])
    tool = lc.KimiSearchTool(client=service.client())
    assert days_in(tool.tool_call_schema.model_json_schema()) == {DAYS[0]}
    configurable = tool.configurable_fields(limit=ConfigurableField("limit"))
    copies = [
        *(copy.copy(tool), copy.deepcopy(tool), pickle.loads(pickle.dumps(tool))),
        *(tool.model_copy(update={"limit": 2}), configurable.prepare({"configurable": {"limit": 2}})[0]),
        lc.KimiSearchTool(client=tool.client, description=tool.description),
    ]
    set_day(DAYS[1])
    for one in copies:
        assert days_in(one.tool_call_schema.model_json_schema()) == days_in(one.description) == {DAYS[1]}


def test_llamaindex_copies_and_renamed_tools_keep_up(service, set_day):
    class Mine(li.KimiSearchToolSpec):
        def kimi_search(self, query, **options):
            return super().kimi_search(query, **options)

    set_day(DAYS[0])
    tool, spec = li.KimiSearchTool(client=service.client()), Mine(client=service.client())
    copies = [copy.deepcopy(tool), pickle.loads(pickle.dumps(tool))]
    others = spec.to_tool_list(["kimi_search"])
    for metadata in (replace(tool.metadata, name="web"), ToolMetadata(described(tool), "web")):
        others += spec.to_tool_list(["kimi_search"], {"kimi_search": metadata})
    set_day(DAYS[1])
    assert [days_in(one.metadata.to_openai_tool()) for one in copies + others] == [{DAYS[1]}] * 5
    assert [days_in(one.real_fn.__doc__) for one in copies] == [{DAYS[1]}] * 2


@pytest.mark.parametrize("adapter", [lc, li])
def test_a_users_words_stay_as_given(service, set_day, adapter):
    set_day(DAYS[0])
    words = "Search the archive. Today is 1999-01-01."
    own = adapter.KimiSearchTool(client=service.client(), description=words)
    extended = adapter.KimiSearchTool(
        client=service.client(), description=f"{SearchTool.description} {words}"
    )
    set_day(DAYS[1])
    assert described(own) == words
    assert described(extended).endswith(f"Today is {DAYS[1]}. {words}")
