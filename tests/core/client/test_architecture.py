"""The way of a search is the one that docs/architecture.md gives."""

import asyncio
import re

from kimisearch._http.loop import run
from kimisearch.tools import SearchTool
from tests.support import FOUND, ROOT


async def our_frames():
    """The names of the core's coroutines that are under way on this loop, down to the transport."""
    names = []
    for task in asyncio.all_tasks():
        work = task.get_coro()
        while frame := getattr(work, "cr_frame", None):
            if re.match(r"kimisearch\.(tools|_client|_http\.transport)", frame.f_globals["__name__"]):
                names.append(frame.f_code.co_name)
            work = work.cr_await
    return names


def test_a_search_passes_the_twelve_frames_that_the_manual_lists(service):
    before, during = run(our_frames()), []
    service.says(lambda request: during.extend(run(our_frames())) or FOUND)
    SearchTool(service.client()).run({"query": "moon"})
    section = (
        (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("## The way of a search")[2]
    )
    steps = " ".join(re.findall(r"(?m)^\| (`.*?) \|", section.partition("\n## ")[0]))
    listed = re.findall(r"(\w+)`", steps)
    assert len(listed) <= 12
    assert set(during) - set(before) <= set(listed)
    assert set(listed) <= {"call", *during}  # `Tool.call` waits in the caller's thread.
