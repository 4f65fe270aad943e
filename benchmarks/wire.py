"""Our tools beside the Tavily tools, against a TLS server on loopback, with the cache off.

    python benchmarks/wire.py [PART ...]

The parts are the functions that `main` lists. With none named, all of them run.
"""

import asyncio
import gc
import http.client
import itertools
import json
import os
import platform
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import certifi
import psutil
import trustme
from timing import race

ROOT, FIRST_RELEASE = Path(__file__).parent.parent, "96d35ab"
loop = asyncio.new_event_loop()
queries = (f"when is __exit__ called in a with statement {i}" for i in itertools.count())


def everyone(url: str, **options) -> dict:
    from contenders import ours, peers  # aiohttp reads the certificates as it is imported.

    return ours(url, **options) | peers(url)


def plain_http(url: str) -> Callable[[str], object]:
    """The floor: one kept-alive connection, and nothing but parsing the JSON."""
    connection = http.client.HTTPSConnection(url.split("/")[2])

    def get(path: str) -> object:
        connection.request("GET", path)
        return json.loads(connection.getresponse().read())

    return get


def gather(contender, count: int, at_once: int) -> int:
    """Make the calls, and return how many were answered."""

    async def work(share: int) -> int:
        answered = 0
        for _ in range(share):
            (outcome,) = await asyncio.gather(contender.acall(next(queries)), return_exceptions=True)
            answered += isinstance(outcome, str) and "Assert statements are" in outcome
        return answered

    async def everybody() -> int:
        return sum(await asyncio.gather(*(work(count // at_once) for _ in range(at_once))))

    return loop.run_until_complete(everybody())


def table(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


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
    def run(tool) -> None:
        assert gather(tool, 256, 256) == 256

    table("256 calls at once, 200 ms each, warm", "Time")
    for name, taken in race(
        {name: partial(run, tool) for name, tool in everyone(f"{url}/slow").items()}, 9, collect=False
    ).items():
        print(f"| {name} | {taken:,.0f} ms |")


def limited(url: str) -> None:
    table("30 calls at once, 3 a second allowed", "Answered", "Time", "Requests a call")
    for i, name in enumerate(everyone(url)):
        tool, before = everyone(f"{url}/limited-3-{i}")[name], 0
        for state in ("cold", "limit known") if name.startswith("kimisearch") else ("cold",):
            start = time.perf_counter()
            answered = gather(tool, 30, 30)
            taken, sent = time.perf_counter() - start, plain_http(url)(f"/count/limited-3-{i}")["requests"]
            print(f"| {name}, {state} | {answered} | {taken:.1f} s | {(sent - before) / 30:.2f} |")
            before = sent


def ramp(url: str) -> None:
    answered = gather(everyone(f"{url}/limited-50-ramp")["kimisearch, client"], 400, 400)
    count = plain_http(url)("/count/limited-50-ramp")
    times = count["served"]
    reached = (
        next(late for early, late in zip(times, times[49:], strict=False) if late - early <= 1) - times[0]
    )
    table(
        "400 calls at once from cold, 50 a second allowed", "Answered", "50 in a second by", "Requests a call"
    )
    print(f"| kimisearch | {answered} | {reached:.1f} s | {count['requests'] / 400:.2f} |")


WORKER = """
import asyncio, os, sys, kimisearch
client = kimisearch.KimiSearchClient(api_key="sk-shared", base_url=sys.argv[1])
async def main():
    calls = (client.asearch(f"{os.getpid()} {i}") for i in range(10))
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    print(sum(not isinstance(one, Exception) for one in outcomes))
input("\\n")
asyncio.run(main())"""


def workers(url: str, name: str, settings: Callable[[int], dict[str, str]]) -> None:
    """Sixteen processes start together. The floor is the time that the limit itself demands."""
    start = [sys.executable, "-c", WORKER, f"{url}/limited-3-{name}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    running = [subprocess.Popen(start, env=os.environ | settings(i), **pipes) for i in range(16)]
    for worker in running:
        worker.stdout.readline()
    began = time.time()
    for worker in running:
        worker.stdin.write(b"\n")
        worker.stdin.flush()
    answered = sum(int(worker.communicate()[0]) for worker in running)
    count = plain_http(url)(f"/count/limited-3-{name}")
    taken, floor = count["served"][-1] - began, (160 - 1) // 3
    table(
        "16 processes, 10 calls each, 3 a second", "Answered", "Time", "Against the floor", "Requests a call"
    )
    each = count["requests"] / 160
    print(f"| sharing {name} | {answered} | {taken:.1f} s | {taken / floor:.2f}x | {each:.2f} |")


def processes(url: str) -> None:
    workers(url, "machine", lambda i: {})


def fleet(url: str) -> None:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        start = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        with subprocess.Popen(start, cwd=folder, stdout=subprocess.DEVNULL) as server:
            store = {"KIMISEARCH_STORE": f"redis://127.0.0.1:{port}"}
            try:
                workers(url, "redis", lambda i: store | {"XDG_CACHE_HOME": f"{folder}/{i}"})
            finally:
                server.kill()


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


def mcp(url: str) -> None:
    from contenders import KEY
    from mcp import Client, StdioServerParameters

    async def timed(mode: str, count: int, **arguments) -> None:
        env = os.environ | {"MOONSHOT_API_KEY": KEY, "MOONSHOT_BASE_URL": f"{url}/{mode}"}
        start = time.perf_counter()
        async with Client(
            StdioServerParameters(command=sys.executable, args=["-m", "kimisearch", "mcp"], env=env)
        ) as client:
            started, times = time.perf_counter() - start, []
            for _ in range(count):
                start = time.perf_counter()
                assert not (
                    await client.call_tool("kimi_search", {"query": next(queries), **arguments})
                ).is_error
                times.append(time.perf_counter() - start)
        print(f"| {mode} reply | {1000 * median(times):.1f} ms | {started:.1f} s |")

    table("MCP, with the SDK's client", "Warm call", "Start")
    loop.run_until_complete(timed("small", 200))
    loop.run_until_complete(timed("large", 15, limit=20, include_content=True))


def command(url: str) -> None:
    from contenders import KEY

    def run(mode: str, *arguments: str) -> None:
        env = os.environ | {"MOONSHOT_API_KEY": KEY, "MOONSHOT_BASE_URL": f"{url}/{mode}"}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
        subprocess.run([sys.executable, *arguments], env=env, check=True, stdout=subprocess.DEVNULL)

    search = ("-m", "kimisearch", "search", next(queries))
    runners = {
        "python -c pass": partial(run, "", "-c", "pass"),
        "kimisearch --help": partial(run, "", "-m", "kimisearch", "--help"),
        "kimisearch search, small reply": partial(run, "small", *search),
        "kimisearch search, large reply": partial(run, "large", *search, "--limit=20", "--include-content"),
    }
    table("Command", "Time")
    for name, taken in race(runners, 7).items():
        print(f"| {name} | {taken:.0f} ms |")


def main() -> None:
    cases = {
        case.__name__: case
        for case in (soak, calls, burst, limited, ramp, processes, fleet, faulty, mcp, command, release)
    }
    print(f"Python {platform.python_version()}, {ssl.OPENSSL_VERSION}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        authority, certificate, bundle = trustme.CA(), Path(folder, "server.pem"), Path(folder, "bundle.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
        # The usual roots stay in the bundle, because loading them is part of what a new connection costs.
        bundle.write_bytes(Path(certifi.where()).read_bytes() + authority.cert_pem.bytes())
        os.environ |= {
            "SSL_CERT_FILE": str(bundle),
            "REQUESTS_CA_BUNDLE": str(bundle),
            "no_proxy": "127.0.0.1",
        }
        os.environ |= {"KIMISEARCH_HOME": folder, "XDG_CACHE_HOME": folder, "LANGSMITH_TRACING": "false"}
        start = [sys.executable, Path(__file__).with_name("server.py"), certificate]
        with subprocess.Popen(start, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            url = f"https://127.0.0.1:{int(server.stdout.readline())}"
            for name in sys.argv[1:] or cases:
                cases[name](url)


if __name__ == "__main__":
    main()
