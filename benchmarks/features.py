"""Each feature through each interface, on small and large input: python -m benchmarks.features [PART ...]."""

import asyncio
import gc
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from mcp import Client, StdioServerParameters

from benchmarks.support.cases import INTERFACES, cases
from benchmarks.support.conversations import conversation_cases
from benchmarks.support.harness import KEY, loop, run, table
from benchmarks.support.server import SIZES
from benchmarks.support.timing import race
from kimisearch import KimiSearchClient

ROUNDS = {"small": 9, "large": 3}
TICK = 0.001
VARIABLES = {"api_key": "MOONSHOT_API_KEY"}  # The other options have KIMISEARCH_ before their names.


def library(url):
    table("Milliseconds a call", *INTERFACES, "Caller's loop held")
    for size in SIZES:
        client = KimiSearchClient(api_key=KEY, base_url=f"{url}/{size}", cache_ttl=0)
        with tempfile.TemporaryDirectory() as folder:
            for case in [*cases(url, size, Path(folder)), *conversation_cases(size, client)]:
                print_row(f"{case.name}, {size}", *library_cells(case, ROUNDS[size]))


def library_cells(case, rounds):
    """The median time of each interface, and then that of the longest stall of the worst async one."""
    runners, stalls = {}, {}
    for interface, function in zip(INTERFACES, case.functions, strict=True):
        if function and interface.endswith("async"):
            runners[interface] = partial(watched, function, stalls.setdefault(interface, []))
        elif function:
            runners[interface] = function
    gc.freeze()  # Otherwise most of the run goes on collections, which walk both frameworks.
    taken = race(runners, rounds)
    return [*map(taken.get, INTERFACES), max((median(one[1:]) for one in stalls.values()), default=None)]


def watched(function, stalls):
    """Await the function, and note the most milliseconds by which another task of its loop was late."""

    async def watch():
        call, longest = asyncio.ensure_future(function()), 0.0
        while not call.done():
            start = time.perf_counter()
            await asyncio.wait([call], timeout=TICK)
            longest = max(longest, time.perf_counter() - start - TICK)
        stalls.append(1000 * longest)
        return call.result()

    return loop.run_until_complete(watch())


def mcp(url):
    table("Milliseconds over MCP, with the SDK's client", *SIZES)
    print_by_size(url, lambda each: loop.run_until_complete(mcp_times(each)))


async def mcp_times(each):
    """One server answers all the cases that have the same settings."""
    by_settings, starts, taken = {}, [], {}
    for case in each:
        if case.tool:
            by_settings.setdefault(str(case.settings), []).append(case)
    for group in by_settings.values():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "kimisearch", "mcp"], env=environment(group[0].settings)
        )
        start = time.perf_counter()
        async with Client(server) as client:
            starts.append(1000 * (time.perf_counter() - start))
            for case in group:
                taken[case.name] = median([await mcp_call(client, case) for _ in range(5)])
    return {"Start": median(starts), **taken}


async def mcp_call(client, case):
    start = time.perf_counter()
    result = await client.call_tool(case.tool, case.arguments())
    assert not result.is_error, result.content
    return 1000 * (time.perf_counter() - start)


def command(url):
    table("Milliseconds a command, the better of two runs", *SIZES)
    print_by_size(url, command_times)


def command_times(each):
    def python(settings, *arguments):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, *arguments], env=environment(settings), check=True, capture_output=True
        )
        return 1000 * (time.perf_counter() - start)

    floors = {"python -c pass": ["-c", "pass"], "--help": ["-m", "kimisearch", "--help"]}
    taken = {name: min(python({}, *arguments) for _ in range(2)) for name, arguments in floors.items()}
    for case in each:
        if case.command:
            runs = (python(case.settings, "-m", "kimisearch", *case.command()) for _ in range(2))
            taken[case.name] = min(runs)
    return taken


def environment(settings):
    named = {
        VARIABLES.get(name, f"KIMISEARCH_{name.upper()}"): str(value) for name, value in settings.items()
    }
    return os.environ | named | {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.


def print_by_size(url, times):
    columns = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(times(cases(url, size, Path(folder))))
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))


def print_row(name, *milliseconds):
    cells = ("" if one is None else f"{one:.{0 if one >= 100 else 1}f}" for one in milliseconds)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    os.environ["KIMISEARCH_ALLOW_HOSTS"] = "127.0.0.1"
    run(library, mcp, command)
