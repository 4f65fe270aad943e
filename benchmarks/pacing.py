"""Calls answered under a rate limit.

python -m benchmarks.pacing [limited] [ramp] [processes] [fleet] [batch]
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from benchmarks.support import far_away
from benchmarks.support.harness import everyone, gather, plain_http, run, table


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


@contextmanager
def redis_server() -> Iterator[int]:
    """A new Redis, by its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    start = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(start, stdout=subprocess.PIPE) as server:
        try:
            assert any(b"Ready to accept" in line for line in server.stdout)
            yield port
        finally:
            server.kill()


def fleet(url: str) -> None:
    with tempfile.TemporaryDirectory() as folder, redis_server() as port:
        store = {"KIMISEARCH_STORE": f"redis://127.0.0.1:{port}"}
        workers(url, "redis", lambda i: store | {"XDG_CACHE_HOME": f"{folder}/{i}"})


BATCH, BATCH_RATE = 2000, 50
BATCH_WORKER = f"""
import asyncio, sys, time, kimisearch
client = kimisearch.KimiSearchClient(api_key="sk-batch", base_url=sys.argv[1], store=sys.argv[2] or None)
async def main():
    began, cpu = time.time(), time.process_time()
    calls = (client.asearch(f"q {{i}}") for i in range({BATCH}))
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    print(sum(not isinstance(one, Exception) for one in outcomes), began, time.process_time() - cpu)
asyncio.run(main())"""


def batch(url: str) -> None:
    """One process for each row, each with an account of its own, and all in the same minute."""
    with ExitStack() as stack:
        stores = {"none": ""}
        for milliseconds in (2, 70):
            port = stack.enter_context(redis_server())
            start = [sys.executable, far_away.__file__, str(port), str(milliseconds)]
            proxy = stack.enter_context(subprocess.Popen(start, stdout=subprocess.PIPE))
            stack.callback(proxy.kill)
            stores[f"Redis {milliseconds} ms away"] = f"redis://127.0.0.1:{int(proxy.stdout.readline())}"
        running = {}
        for i, (name, store) in enumerate(stores.items()):
            path = f"limited-{BATCH_RATE}-batch{i}"
            start = [sys.executable, "-c", BATCH_WORKER, f"{url}/{path}", store]
            running[name] = path, stack.enter_context(subprocess.Popen(start, stdout=subprocess.PIPE))
        title = f"{BATCH:,} calls at once from cold, {BATCH_RATE} a second allowed. Store"
        table(title, "Answered", "Time", "Against the floor", "Requests a call", "CPU")
        for name, (path, worker) in running.items():
            answered, began, cpu = map(float, worker.communicate()[0].split())
            count = plain_http(url)(f"/count/{path}")
            taken, floor = count["served"][-1] - began, (BATCH - 1) // BATCH_RATE
            each = count["requests"] / BATCH
            speed = f"{taken:.1f} s | {taken / floor:.2f}x"
            print(f"| {name} | {answered:.0f} | {speed} | {each:.2f} | {cpu:.1f} s |")


if __name__ == "__main__":
    run(limited, ramp, processes, fleet, batch)
