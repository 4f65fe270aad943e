"""How often a question to a real site shows its answer, and what a question costs.

    python -m benchmarks.asking [SITES_DIR] [--limits 20 ...] [--sites NAME ...] [--every 1] [--delay 0.05]

It asks Debian's manuals the questions of support/questions.py. SITES_DIR has other sites and questions:
the list in sites.json, and in dev.jsonl lines with `site`, `question`, `page` and `answers`.
benchmarks/unseen is such a folder, with model-written questions. Tune nothing on it.
Every question starts with an empty cache, unless --warm is given. "Kept" is the share of answers shown
when their page was read.
"""

import argparse
import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.support.data import local_client, plain
from benchmarks.support.labels import sample_pages
from benchmarks.support.manuals import Site, read_sites, site_parser
from benchmarks.support.questions import questions_for
from benchmarks.support.served_sites import served

QUESTIONS = 12  # For each manual.


class Outcome(NamedTuple):
    site: str
    is_read: bool
    is_shown: bool
    tokens: float
    requests: int
    seconds: float


def shows(observation: str, answers: list[str]) -> bool:
    """A note may repeat the query or name a section, and an anchor may hold an answer. Those do not count."""
    _, _, sections = observation.rpartition("\n\n")[0].partition("Title: ")
    text = plain(re.sub(r"(?m)^URL: .*", "", sections))
    return any(plain(answer) in text for answer in answers)


def questions_on(name: str, site: Site, folder: Path | None) -> list[dict]:
    if folder:
        lines = (folder / "dev.jsonl").read_text(encoding="utf-8").splitlines()
        return [one for one in map(json.loads, lines) if one["site"] == name]
    return [
        {"site": name, "question": one.query, "page": one.page, "answers": [one.answer]}
        for one in questions_for(sample_pages(site), QUESTIONS)
    ]


def ask(site: Site, questions: list[dict], limit: int, options: argparse.Namespace) -> Iterator[Outcome]:
    cache_ttl = 3600 if options.warm else 0
    with served(site, options.delay) as (start, requests), local_client(start, cache_ttl) as client:
        for question in questions:
            requests.value = 0
            started = time.perf_counter()
            response = client.crawl(start, question[options.field], limit=limit)
            observation = response.to_markdown()
            seconds = time.perf_counter() - started
            yield Outcome(
                question["site"],
                site.file_at(question["page"]) in {site.file_at(result.url) for result in response.results},
                shows(observation, question["answers"]),
                len(observation.encode()) / 4,
                requests.value,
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
        f"{mean(one.is_shown for one in read):.0%}" if read else "",
        f"{mean(one.tokens for one in outcomes):,.0f}",
        f"{mean(one.requests for one in outcomes):.1f} ({max(one.requests for one in outcomes)})",
        f"{mean(one.seconds for one in outcomes):.2f}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = site_parser(__doc__)
    parser.add_argument("sites_dir", type=Path, nargs="?")
    parser.add_argument("--limits", type=int, nargs="+", default=[20])
    parser.add_argument("--every", type=int, default=1, help="Take one question in this many.")
    parser.add_argument("--field", default="question", help="The field of dev.jsonl that is asked.")
    parser.add_argument("--delay", type=float, default=0, help="Seconds that each request waits.")
    parser.add_argument("--warm", action="store_true", help="Keep the cache between a site's questions.")
    options = parser.parse_args()
    folder = options.sites_dir
    if options.field != "question" and not folder:
        parser.error("--field needs SITES_DIR")
    sites = read_sites(options.sites, options.list or (folder and folder / "sites.json"), options.cache)
    questions = {name: questions_on(name, site, folder)[:: options.every] for name, site in sites.items()}

    columns = "Sites | Limit | Questions | Page read | Shown | Kept | Tokens | Requests (most)"
    print(f"| {columns} | Seconds |\n{'|---' * 9}|")
    for limit in options.limits:
        every = []
        for name, site in sites.items():
            outcomes = list(ask(site, questions[name], limit, options))
            print_row(name, limit, outcomes)
            every += outcomes
        print_row("**All**", limit, every)


if __name__ == "__main__":
    main()
