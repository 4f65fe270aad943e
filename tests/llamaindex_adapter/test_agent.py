import json

import pytest
from llama_index.core.agent.workflow import ReActAgent, ToolCallResult
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata
from llama_index.core.postprocessor import SimilarityPostprocessor
from llama_index.core.query_engine import CitationQueryEngine, RetrieverQueryEngine
from llama_index.core.tools import FunctionTool, ToolMetadata

from llamaindex_kimisearch import KimiSearchRetriever, KimiSearchTool, KimiSearchToolSpec
from tests.support import ROW, Answer


class Scripted(CustomLLM):
    replies: list[str]
    prompts: list[str] = []  # noqa: RUF012

    @property
    def metadata(self):
        return LLMMetadata(context_window=100_000)

    def complete(self, prompt, formatted=False, **kwargs):
        self.prompts.append(prompt)
        return CompletionResponse(text=self.replies.pop(0))

    def stream_complete(self, prompt, formatted=False, **kwargs):
        text = self.complete(prompt).text
        yield CompletionResponse(text=text, delta=text)


def action(tool, **arguments):
    return f"Thought: I need the web.\nAction: {tool}\nAction Input: {json.dumps(arguments)}"


async def test_an_agent_reads_an_error_and_goes_on(sandbox):
    url = "https://docs.python.example/yield"
    steps = [action("kimi_search", query="yield")] * 2 + [action("kimi_fetch", url=url)]
    model = Scripted(replies=[*steps, "Thought: I know.\nAnswer: Done."])
    tools = KimiSearchToolSpec(client=sandbox.client("kimi-code")).to_tool_list()
    sandbox.fail(401)
    run = ReActAgent(tools=tools, llm=model, streaming=False).run("What does yield do?")
    outputs = [event.tool_output async for event in run.stream_events() if isinstance(event, ToolCallResult)]

    assert str(await run) == "Done."
    assert [output.is_error for output in outputs] == [True, False, False]
    assert "Error: kimi_search failed. Kimi Code does not accept" in model.prompts[1]
    assert f"URL: {url}" in model.prompts[2]
    assert json.loads(outputs[1].model_dump_json())["raw_output"]["sources"][0]["url"] == url
    assert len({request.headers["X-Msh-Tool-Call-Id"] for request in sandbox.requests}) == 3


def test_the_spec_can_pick_and_rename(sandbox):
    renamed = {"kimi_search": ToolMetadata("Search.", "web")}
    (tool,) = KimiSearchToolSpec(client=sandbox.client()).to_tool_list(["kimi_search"], renamed)
    assert (tool.metadata.name, tool("class").content[:7]) == ("web", "Title: ")
    assert isinstance(KimiSearchTool(client=sandbox.client()), FunctionTool)


@pytest.mark.parametrize("engine_class", [RetrieverQueryEngine, CitationQueryEngine])
async def test_query_engines(sandbox, engine_class):
    retriever = KimiSearchRetriever(client=sandbox.client(), similarity_top_k=3)
    model = Scripted(replies=["It always matches [1]."] * 2)
    options = {"llm": model, "node_postprocessors": [SimilarityPostprocessor(similarity_cutoff=0.5)]}
    build = RetrieverQueryEngine.from_args if engine_class is RetrieverQueryEngine else CitationQueryEngine
    engine = build(retriever, **options)
    best = sandbox.client().search("wildcard pattern always succeeds").results[0]  # It varies with Python.
    for response in (
        engine.query("wildcard pattern always succeeds"),
        await engine.aquery("wildcard pattern always succeeds"),
    ):
        assert str(response) == "It always matches [1]."
        assert response.source_nodes[0].metadata["url"] == best.url
    assert "A wildcard pattern always succeeds" in model.prompts[0]


def test_equal_results_get_scores_and_distinct_ids(service):
    service.says(Answer(200, {"search_results": [{**ROW, "url": f"https://e.org/{i}"} for i in range(3)]}))
    nodes = KimiSearchRetriever(client=service.client()).retrieve("moon")
    assert ([node.score for node in nodes], len({node.id_ for node in nodes})) == ([1, 0.95, 0.9], 3)
    assert (nodes[0].text, nodes[0].metadata["date"]) == ("About it.", "2026-01-02")
