"""Our tools beside the Tavily tools, against a TLS server on loopback, with the cache off.

    python -m benchmarks.wire [PART ...]

The parts are the functions that the last line lists. With none named, all of them run.
"""

import gc
import threading
import time
from functools import partial
from statistics import mean, median

import psutil

from benchmarks.support.harness import everyone, gather, loop, plain_http, queries, run, table
from benchmarks.support.timing import race

BURST_TURNS, BURST_TURN_SECONDS = 2, 3


def calls(url: str) -> None:
    whole = {"limit": 20, "include_content": True}
    for mode, count, options in (("small", 40, {}), ("large", 3, whole)):
        tools = everyone(f"{url}/{mode}", **options)
        if options:
            unlimited = everyone(f"{url}/{mode}", **options, max_tokens=None)["kimisearch, LlamaIndex"]
            tools["kimisearch, LlamaIndex, no budget"] = unlimited

        async def repeat(tool, count=count) -> None:
            for _ in range(count):
                await tool.acall(next(queries))

        runners = {name: lambda tool=tool: tool.call(next(queries)) for name, tool in tools.items()}
        sync = race(runners | {"floor": partial(plain_http(url), f"/{mode}/tools/search")}, 11, count)
        runners = {
            name: lambda tool=tool: loop.run_until_complete(repeat(tool)) for name, tool in tools.items()
        }
        concurrent = race(runners, 11)
        table(f"Warm call, {mode} reply", "Sync", "Async", "Tokens")
        for name, tool in tools.items():
            tokens = len(tool.call(next(queries)).encode()) // 4
            print(f"| {name} | {sync[name]:.2f} ms | {concurrent[name] / count:.2f} ms | {tokens:,} |")
        print(f"| floor | {sync['floor']:.2f} ms | | |")


def burst(url: str) -> None:
    """A turn is several bursts in a row, so that each tool pays for the full collections that it causes."""
    tools = everyone(f"{url}/slow")
    times: dict[str, list[float]] = {name: [] for name in tools}
    for tool in tools.values():
        gather(tool, 256, 256)
    for _ in range(BURST_TURNS):
        for name, tool in tools.items():
            gc.collect()
            end = time.perf_counter() + BURST_TURN_SECONDS
            while (start := time.perf_counter()) < end:
                assert gather(tool, 256, 256) == 256
                times[name].append(1000 * (time.perf_counter() - start))
    table("256 calls at once, 200 ms each, warm", "Bursts", "Median", "Mean")
    for name, taken in times.items():
        print(f"| {name} | {len(taken)} | {median(taken):,.0f} ms | {mean(taken):,.0f} ms |")


def faulty(url: str) -> None:
    table("One request in ten fails", "Calls", "Answered")
    for name, tool in everyone(f"{url}/faulty").items():
        count = 10_000 if name.startswith("kimisearch") else 1000
        print(f"| {name} | {count:,} | {gather(tool, count, 100) / count:.2%} |")


def soak(url: str) -> None:
    table("After", "Memory", "Threads", "Open files")
    tool, process = everyone(f"{url}/small")["kimisearch, LangChain"], psutil.Process()
    for done in range(1000, 12_000, 1000):
        gather(tool, 500, 20)
        for _ in range(500):
            tool.call(next(queries))
        if done % 5000 == 1000:
            gc.collect()
            memory = process.memory_info().rss / 1e6
            print(f"| {done:,} calls | {memory:.1f} MB | {threading.active_count()} | {process.num_fds()} |")


if __name__ == "__main__":
    run(soak, calls, burst, faulty)
