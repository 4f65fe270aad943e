"""Our tools beside the Tavily tools, against a TLS server on loopback, with the cache off.

    python benchmarks/wire.py [PART ...]

The parts are the functions that the last line lists. With none named, all of them run.
"""

import gc
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
from harness import everyone, gather, loop, plain_http, queries, run, table
from timing import race

ROOT, FIRST_RELEASE = Path(__file__).parent.parent, "96d35ab"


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
    def at_once(tool) -> None:
        assert gather(tool, 256, 256) == 256

    table("256 calls at once, 200 ms each, warm", "Time")
    for name, taken in race(
        {name: partial(at_once, tool) for name, tool in everyone(f"{url}/slow").items()}, 15, collect=False
    ).items():
        print(f"| {name} | {taken:,.0f} ms |")


TIMER = """
import asyncio, sys, kimisearch
client = kimisearch.KimiSearchClient(api_key="sk-timed", base_url=sys.argv[1])
async def calls(turn):
    for i in range(100):
        await client.asearch(f"{turn} {i}")
for turn in sys.stdin:
    if turn.startswith("async"):
        asyncio.run(calls(turn))
    else:
        for i in range(100):
            client.search(f"{turn} {i}")
    print(flush=True)"""


def release(url: str) -> None:
    """A warm call with default settings, beside release 0.1.0 from this repository's history."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE, "shared"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)

        def timer(source: Path) -> Callable[[str], object]:
            env, pipe = os.environ | {"PYTHONPATH": str(source / "shared")}, subprocess.PIPE
            start = [sys.executable, "-c", TIMER, f"{url}/small"]
            worker = stack.enter_context(subprocess.Popen(start, env=env, stdin=pipe, stdout=pipe, text=True))
            return lambda way: (
                print(way, next(queries), file=worker.stdin, flush=True),
                worker.stdout.readline(),
            )

        timers = {"now": timer(ROOT), "0.1.0": timer(Path(folder))}
        table("Warm call", "Now", "0.1.0", "Ratio")
        for way in ("sync", "async"):
            taken = race({name: partial(one, way) for name, one in timers.items()}, 15)
            now, then = taken["now"] / 100, taken["0.1.0"] / 100
            print(f"| {way} | {now:.2f} ms | {then:.2f} ms | {now / then:.2f} |")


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
    run(soak, calls, burst, faulty, release)
