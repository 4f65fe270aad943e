"""Each tool as a pair of functions, sync and async, that take a query and return what the model reads."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from langchain_tavily import TavilySearch
from llama_index.tools.tavily_research import TavilyToolSpec

import langchain_kimisearch
import llamaindex_kimisearch
from benchmarks.support.harness import KEY
from kimisearch import KimiSearchClient


class Contender(NamedTuple):
    call: Callable[[str], str]
    acall: Callable[[str], Awaitable[str]]


def langchain(tool) -> Contender:
    def tool_call(query: str) -> dict:
        return {"type": "tool_call", "id": "1", "name": tool.name, "args": {"query": query}}

    async def acall(query: str) -> str:
        return (await tool.ainvoke(tool_call(query))).content

    return Contender(lambda query: tool.invoke(tool_call(query)).content, acall)


def llamaindex(tool) -> Contender:
    async def acall(query: str) -> str:
        return (await tool.acall(query=query)).content

    return Contender(lambda query: tool.call(query=query).content, acall)


def ours(url: str, cache_ttl: float | None = 0, **options) -> dict[str, Contender]:
    def client() -> KimiSearchClient:
        return KimiSearchClient(api_key=KEY, base_url=url, cache_ttl=cache_ttl)

    bare, budget = client(), options.get("max_tokens", 4000)
    search = {name: value for name, value in options.items() if name != "max_tokens"}

    async def acall(query: str) -> str:
        return (await bare.asearch(query, **search)).to_markdown(budget)

    return {
        "kimisearch, client": Contender(
            lambda query: bare.search(query, **search).to_markdown(budget), acall
        ),
        "kimisearch, LangChain": langchain(langchain_kimisearch.KimiSearchTool(client=client(), **options)),
        "kimisearch, LlamaIndex": llamaindex(
            llamaindex_kimisearch.KimiSearchTool(client=client(), **options)
        ),
    }


def peers(url: str) -> dict[str, Contender]:
    spec = TavilyToolSpec(api_key=KEY)
    spec.client.base_url = url
    return {
        "langchain-tavily": langchain(TavilySearch(tavily_api_key=KEY, api_base_url=url)),
        "LlamaIndex Tavily": llamaindex(spec.to_tool_list()[0]),
    }
