"""What features.py times of citations and middleware: the last turn of a short and of a long conversation."""

from functools import partial
from itertools import cycle

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from llama_index.core.base.response.schema import Response
from llama_index.core.schema import NodeWithScore, TextNode

import langchain_kimisearch as langchain
import llamaindex_kimisearch as llamaindex
from benchmarks.support.cases import Case
from benchmarks.support.server import TEXT
from kimisearch import SearchResponse, SearchResult
from kimisearch.tools import check_citations
from langchain_kimisearch.middleware import (
    CheckCitationsMiddleware,
    KnownUrlsMiddleware,
    SkipRepeatsMiddleware,
)

SEARCHES = {"small": 2, "large": 40}
LISTED_URLS = {"small": 10, "large": 3000}
RESULTS, SOURCE_SIZE, LINKS, QUOTED_WORDS = 5, 3000, 30, 12


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def conversation_cases(size: str, client) -> list[Case]:
    """Each search shows five pages, of which one is a repeat. The answer quotes one page of each search."""
    searches = [[source(i * (RESULTS - 1) + j) for j in range(RESULTS)] for i in range(SEARCHES[size])]
    sources = [one for found in searches for one in found]
    answer = "\n\n".join(quotation(found[0]) for found in searches)
    nodes = [TextNode(text=one["text"], metadata={"url": one["url"]}) for one in sources]
    response = Response(answer, [NodeWithScore(node=node) for node in nodes])
    check, check_response = (
        partial(check_citations, answer, sources),
        partial(llamaindex.check_response, response),
    )
    assert [one.problem for one in check()] == [None] * len(searches)

    turn = partial(agent_turn, client, history(searches), sources[0]["url"], answer)
    return [
        Case("Check citations", [check, None, None, None, check_response, None]),
        Case("An agent's turn", [None, None, *turn(), None, None]),
        Case("The turn, checking citations", [None, None, *turn(CheckCitationsMiddleware()), None, None]),
        Case("The turn, with known URLs", [None, None, *turn(KnownUrlsMiddleware()), None, None]),
        Case("The turn, skipping repeats", [None, None, *turn(SkipRepeatsMiddleware()), None, None]),
        Case("Checking against a list of URLs", [None, None, *turn_after_a_list(client, size), None, None]),
        Case("Fetch a part under the guard", [None, None, None, None, *guarded_fetch(client, sources)]),
    ]


def source(number):
    links = " ".join(f"[Part {i}](https://docs.example/{number}/{i})" for i in range(LINKS))
    text = f"{TEXT[number * SOURCE_SIZE :][:SOURCE_SIZE]}\n\n{links}"
    return {"url": f"https://docs.example/{number}", "title": f"Page {number}", "text": text}


def quotation(source):
    prose = max(source["text"].split("\n\n"), key=lambda part: part.count(" the ") - part.count("|"))
    return f"> {' '.join(prose.split()[1 : 1 + QUOTED_WORDS])} [{source['url']}]"


def history(searches):
    messages = [HumanMessage("What does the reference say?")]
    for i, found in enumerate(searches):
        results = [SearchResult(url=one["url"], title=one["title"], content=one["text"]) for one in found]
        text = SearchResponse(query="reference", results=results, provider="moonshot").to_markdown(None)
        call = {"id": str(i), "name": "kimi_search", "args": {"query": "reference"}}
        messages += [AIMessage("", tool_calls=[call]), ToolMessage(text, tool_call_id=str(i), artifact=found)]
    return messages


def agent_turn(client, messages, url, answer, *middleware):
    """The model fetches a page and answers. No checkpoint has notes, so middleware reads every message."""
    call = {"id": "last", "name": "kimi_fetch", "args": {"url": url}}
    replies = (one.model_copy() for one in cycle([AIMessage("", tool_calls=[call]), AIMessage(answer)]))
    tool = langchain.KimiFetchTool(client=client, handle_tool_error=False)
    agent = create_agent(ScriptedModel(messages=replies), [tool], middleware=middleware)
    return partial(agent.invoke, {"messages": messages}), partial(agent.ainvoke, {"messages": messages})


def turn_after_a_list(client, size):
    """The user lists many URLs, and the answer has a quotation that is nowhere."""
    urls = [f"https://docs.example/{i}" for i in range(LISTED_URLS[size])]
    message = HumanMessage("\n".join(f"One of the pages that we should read is {url}" for url in urls))
    return agent_turn(
        client, [message], urls[0], 'It says "nothing of the kind".', CheckCitationsMiddleware()
    )


def guarded_fetch(client, sources):
    guard = llamaindex.KnownUrlsGuard()
    guard.add_result("", sources)
    (tool,) = guard.wrap([llamaindex.KimiFetchTool(client=client)])
    return partial(tool.call, url=sources[0]["url"]), partial(tool.acall, url=sources[0]["url"])
