"""How often a question to a real site shows its answer, and what a question costs.

    python -m benchmarks.asking SITES_DIR CACHE_DIR [--limits 10 20] [--sites NAME ...] [--delay 0.05]

SITES_DIR has serve.py, sites.json and the questions in dev.jsonl. CACHE_DIR is where the sites are unpacked.
Every question starts with an empty cache, unless --warm is given. "As a search" renders the same pages as
search results are rendered, and "Kept" is the share of answers shown when their page was read.
"""

import argparse
import importlib
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from kimisearch import KimiSearchClient, LocalFetcher
from kimisearch._crawler.scope import address_of

TUNING_SITES = {"python", "git", "drf", "zsh"}
"""The passage and index weights were chosen on these alone. Link scoring has also seen postgresql and
handbook-zh, so only rust-book is wholly unseen."""
MARKUP = str.maketrans("", "", "*`\\")


class Outcome(NamedTuple):
    site: str
    is_read: bool
    is_shown: bool
    is_shown_as_a_search: bool
    requests: int
    seconds: float


def shows(observation: str, answers: list[str]) -> bool:
    text, *wanted = (" ".join(one.casefold().translate(MARKUP).split()) for one in [observation, *answers])
    return any(answer in text for answer in wanted)


def ask(server, questions: list[dict], limit: int, is_warm: bool) -> Iterator[Outcome]:
    fetcher = LocalFetcher(allow_hosts=[f"127.0.0.1:{server.server_port}"])
    with KimiSearchClient(fetcher=fetcher, cache_ttl=3600 if is_warm else 0) as client:
        for question in questions:
            server.reset()
            started = time.perf_counter()
            response = client.crawl(server.start_url, question["question"], limit=limit)
            observation = response.to_markdown()
            seconds = time.perf_counter() - started
            read = {address_of(result.url).key for result in response.results}
            yield Outcome(
                question["site"],
                address_of(server.url + question["page"]).key in read,
                shows(observation, question["answers"]),
                shows(response.model_copy(update={"provider": ""}).to_markdown(), question["answers"]),
                server.counts.requests,
                seconds,
            )


def print_row(name: str, limit: int, outcomes: list[Outcome]) -> None:
    if not outcomes:
        return
    read = [one for one in outcomes if one.is_read]
    cells = [
        name,
        limit,
        len(outcomes),
        f"{len(read) / len(outcomes):.0%}",
        f"{mean(one.is_shown for one in outcomes):.1%}",
        f"{mean(one.is_shown_as_a_search for one in outcomes):.1%}",
        f"{mean(one.is_shown for one in read):.0%}" if read else "",
        f"{mean(one.requests for one in outcomes):.1f} ({max(one.requests for one in outcomes)})",
        f"{mean(one.seconds for one in outcomes):.2f}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sites_dir", type=Path)
    parser.add_argument("cache_dir", type=Path)
    parser.add_argument("--limits", type=int, nargs="+", default=[10, 20])
    parser.add_argument("--sites", nargs="+", help="all of them by default")
    parser.add_argument("--delay", type=float, default=0, help="seconds that each request waits")
    parser.add_argument("--warm", action="store_true", help="keep the cache between a site's questions")
    options = parser.parse_args()
    sys.path.insert(0, str(options.sites_dir))
    serve = importlib.import_module("serve")
    lines = (options.sites_dir / "dev.jsonl").read_text(encoding="utf-8").splitlines()
    questions, sites = list(map(json.loads, lines)), serve.read_sites()

    print(
        "| Sites | Limit | Questions | Page read | Shown | As a search | Kept | Requests (most) | Seconds |"
    )
    print("|---" * 9 + "|")
    for limit in options.limits:
        every = []
        for name in options.sites or sites:
            with serve.Server(sites[name], options.cache_dir, options.delay) as server:
                outcomes = list(ask(server, [q for q in questions if q["site"] == name], limit, options.warm))
            print_row(name, limit, outcomes)
            every += outcomes
        print_row("**Tuned on**", limit, [one for one in every if one.site in TUNING_SITES])
        print_row("**Others**", limit, [one for one in every if one.site not in TUNING_SITES])
        print_row("**All**", limit, every)


if __name__ == "__main__":
    main()
