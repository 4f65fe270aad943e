"""What works on a stock tool, spec or retriever works on ours."""

from llama_index.core.agent.workflow import CodeActAgent, FunctionAgent
from llama_index.core.llms import ChatMessage, ChatResponse, LLMMetadata
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.tools import ToolMetadata

from kimisearch import SearchFilters
from llamaindex_kimisearch import KimiSearchRetriever, KimiSearchTool, KimiSearchToolSpec
from tests.llamaindex_adapter.test_agent import Scripted
from tests.test_both_frameworks import ask


class CallsTheTool(Scripted):
    @property
    def metadata(self):
        return LLMMetadata(context_window=100_000, is_function_calling_model=True)

    async def achat_with_tools(self, **kwargs):
        return ChatResponse(message=ChatMessage(role="assistant", content=""))

    def get_tool_calls_from_response(self, response, **kwargs):
        return [
            ToolSelection(tool_id="1", tool_name="kimi_search", tool_kwargs={"query": "moon", "limit": "1"})
        ]


async def test_a_function_agent_with_return_direct(service):
    tool = KimiSearchTool(client=service.client(), return_direct=True)
    answer = await FunctionAgent(tools=[tool], llm=CallsTheTool(replies=[]), streaming=False).run("Moon?")
    assert str(answer).startswith("Title: Moon")


async def test_a_code_act_agent_sees_named_typed_and_described_functions(service):
    tools = KimiSearchToolSpec(client=service.client(), limit=3).to_tool_list()
    model = Scripted(replies=["<execute>kimi_search('moon')</execute>", "Done."])

    def execute(code: str) -> str:
        return str(eval(code, {tool.real_fn.__name__: tool.real_fn for tool in tools}))

    assert str(await CodeActAgent(execute, tools=tools, llm=model, streaming=False).run("Moon?")) == "Done."
    assert "def kimi_search(query: str, limit: int = 3, include_content: bool = False):" in model.prompts[0]
    assert "def kimi_fetch(url: str, query: str = '', page: int = 1):" in model.prompts[0]
    assert "Search the web for" in model.prompts[0]
    assert "Title: Moon" in model.prompts[1]


def test_a_spec_has_methods_and_can_be_extended(service):
    class Mine(KimiSearchToolSpec):
        spec_functions = [*KimiSearchToolSpec.spec_functions, "news"]  # noqa: RUF012

        def kimi_search(self, query, **options):
            return super().kimi_search(f"{query} today", **options)

        def news(self, topic: str):
            """Find the news."""
            return self.kimi_search(topic, limit=1)

    search, _, news = Mine(client=service.client()).to_tool_list()
    assert list(search.metadata.get_parameters_dict()["properties"]) == ["query", "limit", "include_content"]
    assert search.call(query="sun").content == news.call(topic="moon").content
    assert [request.body["text_query"] for request in service.requests] == ["sun today", "moon today"]


def test_other_metadata_keeps_the_schema(service):
    renamed = {"kimi_fetch": ToolMetadata("Read.", "read", return_direct=True)}
    metadata = KimiSearchToolSpec(client=service.client()).to_tool_list(None, renamed)[1].metadata
    assert (metadata.name, metadata.return_direct) == ("read", True)
    assert metadata.get_parameters_dict()["required"] == ["url"]


def test_a_specs_sites_bind_its_fetch_tool(service):
    _, fetch = KimiSearchToolSpec(
        client=service.client(), filters=SearchFilters(sites=["a.org"])
    ).to_tool_list()
    assert "outside the sites" in ask(fetch, url="https://b.org")


def test_similarity_top_k_can_be_set_and_nodes_point_at_their_page(sandbox):
    retriever = KimiSearchRetriever(client=sandbox.client(), include_content=False)
    first = retriever.retrieve("class")
    retriever.similarity_top_k = 2
    nodes = retriever.retrieve("class")
    assert [node.id_ for node in nodes] == [node.id_ for node in first[:2]]
    assert nodes[0].node.ref_doc_id == nodes[0].metadata["url"]


def test_the_spec_does_not_offer_a_fetch_that_can_only_fail(service, sandbox):
    def names(**options):
        spec = KimiSearchToolSpec(client=service.client("brave", **options))
        return [tool.metadata.name for tool in spec.to_tool_list()]

    assert names() == ["kimi_search"]
    assert names(fetcher="local") == names(fallback=sandbox.client()) == ["kimi_search", "kimi_fetch"]
