"""The prompt tokens that SkipRepeatsMiddleware saves, on runs of questions that share pages.

    python -m benchmarks.repeats [DATA_DIR] [--sets GLOB]

A run starts from one question, and goes on with those that share most pages with the run so far. The model
is called after each search, with every observation up to then. A second table gives the time that
long and concurrent conversations take, and for how long they hold up the caller's event loop.
"""

import asyncio
import sys
import time
import tracemalloc
from itertools import accumulate
from statistics import median

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import ToolMessage

from benchmarks.support.data import MANUAL_SETS, Case, case_parser, data_sets
from kimisearch.tools import skip_repeats
from langchain_kimisearch.middleware import SkipRepeatsMiddleware

SEARCHES = 15
LOADS = [(1, 20), (1, 250), (1, 260), (1, 1000), (12, 20), (15, 20), (100, 20)]  # Conversations, and length.
TURNS = 3


def urls(case: Case) -> set[str]:
    return {result.url for result in case.response.results}


def runs(cases: list[Case]) -> list[list[Case]]:
    found, left = [], list(cases)
    while len(left) >= SEARCHES:
        run = [left.pop(0)]
        while len(run) < SEARCHES:
            seen = set().union(*map(urls, run))
            run.append(left.pop(max(range(len(left)), key=lambda i, seen=seen: len(urls(left[i]) & seen))))
        found.append(run)
    return found


def prompt_tokens(observations: list[str]) -> int:
    return sum(accumulate(len(text.encode()) // 4 for text in observations))


def conversations(observations: list[str], count: int, length: int) -> list[list[ToolMessage]]:
    """No two messages have the same text, in one load or in two, so nothing is cached beforehand."""
    texts = [
        observations[i % len(observations)].replace("Title: ", f"Title: {count} {length} {i} ", 1)
        for i in range(count * length)
    ]
    messages = [ToolMessage(text, tool_call_id=str(i)) for i, text in enumerate(texts)]
    return [messages[i : i + length] for i in range(0, len(messages), length)]


async def model_call(messages: list[ToolMessage]) -> tuple[float, float]:
    """The milliseconds of CPU that the middleware takes, in all and on the loop's thread."""
    request = ModelRequest(model=None, messages=messages)
    start, start_on_the_loop = time.process_time(), time.thread_time()
    await SkipRepeatsMiddleware().awrap_model_call(request, lambda request: asyncio.sleep(0))
    return 1000 * (time.process_time() - start), 1000 * (time.thread_time() - start_on_the_loop)


async def loads(observations: list[str]) -> None:
    print("\n| Conversations | Observations | First call | A later call | Most on the loop |")
    print("|---" * 5 + "|")
    for count, length in LOADS:
        every = conversations(observations, count, length)
        turns = range(length - TURNS, length + 1)
        calls = [await model_call(messages[:turn]) for turn in turns for messages in every]
        totals, on_the_loop = zip(*calls, strict=True)
        first, later = median(totals[:count]), median(totals[count:])
        print(f"| {count} | {length} | {first:.0f} ms | {later:.1f} ms | {max(on_the_loop):.1f} ms |")
    texts = [message.text for message in conversations(observations, 1, 100)[0]]
    tracemalloc.start()
    skip_repeats(texts)
    print(f"\nAn observation leaves {tracemalloc.get_traced_memory()[0] // len(texts):,} bytes in the cache.")


def main() -> None:
    sets, observations = data_sets(case_parser(__doc__, MANUAL_SETS).parse_args()), []
    if any(len(cases) < SEARCHES for cases in sets.values()):
        sys.exit(f"A run takes {SEARCHES} cases, and a set has fewer.")
    print("| Set | Runs | Prompt tokens a run | With the middleware | Saved | Answers lost | A search adds |")
    print("|---" * 7 + "|")
    for name, cases in sets.items():
        before = after = lost = seconds = 0
        for run in (every := runs(cases)):
            whole = [case.response.to_markdown() for case in run]
            observations += whole
            start = time.process_time()
            short = [skip_repeats(whole[: i + 1]) for i in range(SEARCHES)][-1]
            seconds += time.process_time() - start
            before, after = before + prompt_tokens(whole), after + prompt_tokens(short)
            for i, case in enumerate(run):
                lost += case.is_answered_by(whole[i]) and not case.is_answered_by("\n".join(short[: i + 1]))
        count, saved = len(every), 1 - after / before
        each = f"{1000 * seconds / count / SEARCHES:.0f} ms"
        print(
            f"| {name} | {count} | {before // count:,} | {after // count:,} | {saved:.0%} | {lost} | {each} |"
        )
    asyncio.run(loads(observations))


if __name__ == "__main__":
    main()
