import json

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException
from langgraph.checkpoint.memory import InMemorySaver

from kimisearch import AuthenticationError
from langchain_kimisearch import KimiFetchTool, KimiSearchRetriever, KimiSearchTool


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


def call(id, name="kimi_search", **args):
    return {"type": "tool_call", "id": id, "name": name, "args": args}


@pytest.mark.parametrize("use_async", [False, True])
async def test_an_agent_searches_in_parallel_reads_errors_and_goes_on(sandbox, use_async):
    client = sandbox.client("kimi-code")
    turns = [
        [call("c0", query="assert")],
        [
            call("c1", query="yield", include_content=True),
            call("c2", query="lambda"),
            call("c3", query="a", limit=99),
        ],
        [call("c4", "kimi_fetch", url="https://docs.python.example/yield")],
    ]
    model = Scripted(messages=iter([*(AIMessage("", tool_calls=calls) for calls in turns), "Done."]))
    tools = [KimiSearchTool(client=client), KimiFetchTool(client=client)]
    agent, config = (
        create_agent(model, tools, checkpointer=InMemorySaver()),
        {"configurable": {"thread_id": 1}},
    )
    sandbox.fail(401)
    question = {"messages": ["What does yield do?"]}
    state = await agent.ainvoke(question, config) if use_async else agent.invoke(question, config)

    assert state["messages"][-1].content == "Done."
    answers = [m for m in agent.get_state(config).values["messages"] if m.type == "tool"]
    assert [m.status for m in answers] == ["error", "success", "success", "error", "success"]
    assert answers[0].content.startswith("Error: kimi_search failed. Kimi Code does not accept")
    (source,) = answers[4].artifact
    assert source.keys() == {"title", "url", "date", "text", "provider", "cached", "request_id"}
    assert (source["title"], source["provider"]) == ('The "yield" statement', "kimi-code")
    assert answers[4].content.endswith(source["text"])
    assert json.loads(json.dumps(answers[1].artifact)) == answers[1].artifact
    sent = {r.headers["X-Msh-Tool-Call-Id"]: r.body.get("text_query") for r in sandbox.requests}
    assert sent == {"c0": "assert", "c1": "yield", "c2": "lambda", "c4": None}


def test_the_artifact_holds_only_what_was_shown(sandbox):
    message = KimiSearchTool(client=sandbox.client(), max_tokens=80).invoke(
        call("c", query="class", limit=20)
    )
    assert 0 < len(message.artifact) == message.content.count("\nURL: ") < 20


def test_errors_can_be_raised_instead(sandbox):
    sandbox.fail(401)
    with pytest.raises(ToolException) as caught:
        KimiSearchTool(client=sandbox.client(), handle_tool_error=False).invoke("class")
    assert isinstance(caught.value.__cause__, AuthenticationError)


async def test_the_retriever_gives_bounded_relevant_documents(sandbox):
    retriever = KimiSearchRetriever(client=sandbox.client(), k=3, max_tokens=600)
    documents = retriever.invoke("wildcard pattern always succeeds")
    assert documents == await retriever.ainvoke("wildcard pattern always succeeds")
    assert "wildcard pattern" in documents[0].page_content
    assert sum(len(document.page_content.encode()) for document in documents) <= 2400
    best = sandbox.client().search("wildcard pattern always succeeds").results[0]  # It varies with Python.
    url = best.url
    assert documents[0].metadata == {
        "source": url,
        "url": url,
        "title": best.title,
        "date": "",
        "score": 1,
    }
