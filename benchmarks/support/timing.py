"""Timing that holds up on a noisy machine."""

import gc
import time
from collections.abc import Callable
from statistics import median


def race(
    runners: dict[str, Callable[[], object]],
    rounds: int,
    calls: int = 1,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """The median milliseconds of a call of each. They take turns, after a round that warms them up."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds + 1):
        for name, runner in runners.items():
            gc.collect()  # Nobody pays for the garbage of the one before.
            start = clock()
            for _ in range(calls):
                runner()
            times[name].append((clock() - start) * 1000 / calls)
    return {name: median(taken[1:]) for name, taken in times.items()}
