"""This checkout beside another, such as a release: python -m benchmarks.beside CHECKOUT.

`git worktree add ../last-release COMMIT` makes one. Each checkout runs in a process of its own, and they take
turns against one server. The calls have default settings, and a new query each.
"""

import gc
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.support.harness import KEY, loop, queries, serving, table

ROOT = Path(__file__).parent.parent
INTERFACES = ("client", "LangChain", "LlamaIndex")
CALLS = {"small": 30, "large": 1}  # In a round. A large reply has 1 MB.
ROUNDS, COMMAND_ROUNDS = 21, 11
# The benchmarks come from this checkout. It then leaves the path, so that the adapters come from the other.
WORKER = """
import sys, benchmarks
sys.path.remove("")
from benchmarks.beside import work
work(sys.argv[1])"""
Times = tuple[float, float]  # Milliseconds on the clock, and of CPU time.


def work(url: str) -> None:
    """For each line that names a size, an interface and a way, make some calls and print the times of one."""
    from benchmarks.support.contenders import ours

    async def awaited(tool, calls: int) -> None:
        for _ in range(calls):
            await tool.acall(next(queries))

    tools = {
        "small": ours(f"{url}/small", cache_ttl=None),
        "large": ours(f"{url}/large", cache_ttl=None, limit=20, include_content=True),
    }
    gc.freeze()  # Or a rare collection of both frameworks' modules would decide a round.
    for line in sys.stdin:
        size, interface, way = line.split()
        tool, calls = tools[size][f"kimisearch, {interface}"], CALLS[size]
        clock, cpu = time.perf_counter(), time.process_time()
        if way == "async":
            loop.run_until_complete(awaited(tool, calls))
        else:
            for _ in range(calls):
                tool.call(next(queries))
        taken = time.perf_counter() - clock, time.process_time() - cpu
        print(json.dumps([1000 * seconds / calls for seconds in taken]), flush=True)


def ask(worker: subprocess.Popen, line: str) -> Times:
    print(line, file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def command(environment: dict[str, str], *arguments: str) -> Times:
    def cpu_time() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    clock, cpu = time.perf_counter(), cpu_time()
    start = [sys.executable, "-m", "kimisearch", *arguments]
    subprocess.run(start, env=environment, check=True, stdout=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - clock), 1000 * (cpu_time() - cpu)


def row(name: str, here: Callable[[], Times], there: Callable[[], Times], rounds: int) -> None:
    """A ratio is the median of those of the rounds, after one round that warms both up."""
    pairs = [(here(), there()) for _ in range(rounds + 1)][1:]
    now, then = (median(pair[side][0] for pair in pairs) for side in (0, 1))
    clock, cpu = (median(ours[kind] / theirs[kind] for ours, theirs in pairs) for kind in (0, 1))
    print(f"| {name} | {now:.2f} ms | {then:.2f} ms | {clock:.2f} | {cpu:.2f} |", flush=True)


def environment_of(checkout: Path, url: str) -> dict[str, str]:
    home = Path(os.environ["KIMISEARCH_HOME"])
    return os.environ | {
        "PYTHONPATH": os.pathsep.join([str(checkout / "shared"), str(checkout)]),
        "PYTHONDONTWRITEBYTECODE": "",  # An installed package has its bytecode.
        "XDG_CACHE_HOME": str(home / checkout.name),
        "MOONSHOT_API_KEY": KEY,
        "MOONSHOT_BASE_URL": url,
    }


def compare(other: Path) -> None:
    if not (other / "shared/kimisearch").is_dir():
        sys.exit(f"{other} is not a checkout of kimisearch.")
    with serving() as url, ExitStack() as stack:
        environments = [environment_of(checkout.resolve(), f"{url}/small") for checkout in (ROOT, other)]
        start = [sys.executable, "-c", WORKER, url]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        workers = [
            stack.enter_context(subprocess.Popen(start, cwd=ROOT, env=one, **pipes)) for one in environments
        ]
        table("A search", "This checkout", other.name, "Ratio", "Ratio of CPU time")
        for size, interface, way in product(CALLS, INTERFACES, ("sync", "async")):
            sides = (partial(ask, worker, f"{size} {interface} {way}") for worker in workers)
            row(f"Warm, {size}, {interface}, {way}", *sides, ROUNDS)
        sides = (partial(command, one, "search", next(queries), "--include-content") for one in environments)
        row("By the command, small", *sides, COMMAND_ROUNDS)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [checkout]:
            compare(Path(checkout))
        case _:
            sys.exit(__doc__)
