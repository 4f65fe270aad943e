"""What the guard and the citation check add to a long conversation: checkpoint bytes, and time for a turn.

    python -m benchmarks.citing.conversations [--turns 200]

In each turn a scripted model fetches a new page on loopback and quotes it. A summary replaces the older
messages, so that the agent's own cost stays level. Times are medians of CPU time.
"""

import argparse
import random
import statistics
import time
from collections.abc import Iterator

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from kimisearch import KimiSearchClient
from kimisearch.testing._server import Answer, Server
from langchain_kimisearch import KimiFetchTool
from langchain_kimisearch.middleware import CheckCitationsMiddleware, KnownUrlsMiddleware

WORDS = ["tide", "moon", "harbour", "pilot", "chart", "rope", "anchor", "winter", "channel", "light"]
SENTENCES, A_LINK_IN = 200, 4  # A page has 14 KB and 50 links.
THREAD = {"configurable": {"thread_id": 1}}


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools: object, **options: object) -> "Scripted":
        return self


def page(url: str) -> str:
    dice = random.Random(url)
    lines = [f"The {' '.join(dice.choices(WORDS, k=8))} is {i}." for i in range(SENTENCES)]
    return "\n\n".join(line if i % A_LINK_IN else f"{line} [More]({url}/{i})" for i, line in enumerate(lines))


def script(urls: list[str]) -> Iterator[AIMessage | str]:
    for url in urls:
        yield AIMessage("", tool_calls=[{"id": url, "name": "kimi_fetch", "args": {"url": url}}])
        yield f'It says "{page(url).splitlines()[2]}" ({url}).'


def converse(turns: int, middleware: list) -> tuple[int, list[float]]:
    """The bytes that were stored, and each turn's seconds."""
    urls, saver, seconds = [f"https://sea.example/{i}" for i in range(turns)], InMemorySaver(), []
    summaries = SummarizationMiddleware(
        Scripted(messages=iter(["So far."] * turns)), trigger=("messages", 20), keep=("messages", 8)
    )
    with Server(lambda request: Answer(200, {"markdown": page(request.body["url"])})) as server:
        client = KimiSearchClient(api_key="sk-none", provider="moonshot", base_url=server.url, cache_ttl=0)
        tools = [KimiFetchTool(client=client)]
        model = Scripted(messages=script(urls))
        agent = create_agent(model, tools, middleware=[summaries, *middleware], checkpointer=saver)
        for url in urls:
            start = time.process_time()
            last = agent.invoke({"messages": [f"Read {url}"]}, THREAD)["messages"][-1]
            seconds.append(time.process_time() - start)
            assert not middleware or last.response_metadata["citations"][0]["link"]
    writes = [write[2] for step in saver.writes.values() for write in step.values()]
    records = [part for saved in saver.storage[1][""].values() for part in saved[:2]]
    return sum(len(data) for _, data in (*saver.blobs.values(), *writes, *records)), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--turns", type=int, default=200)
    turns = parser.parse_args().turns
    print("| Middleware | Checkpoints | A turn in each quarter |\n|---|---|---|")
    for name, middleware in (("None", []), ("Both", [KnownUrlsMiddleware(), CheckCitationsMiddleware()])):
        stored, seconds = converse(turns, middleware)
        quarters = [statistics.median(seconds[i * turns // 4 : (i + 1) * turns // 4]) for i in range(4)]
        print(f"| {name} | {stored / 1e6:.0f} MB | {', '.join(f'{1000 * one:.0f}' for one in quarters)} ms |")


if __name__ == "__main__":
    main()
