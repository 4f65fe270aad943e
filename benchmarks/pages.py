"""How much content and how much boilerplate the local fetcher keeps, and how fast. It takes files of pages.

Each line is JSON: `url`, `html`, `with` (phrases of the content) and `without` (phrases of boilerplate).
An article is lost when none of its phrases is kept.
"""

import re
import sys
import time
from pathlib import Path
from typing import NamedTuple

import trafilatura
from selectolax.lexbor import LexborHTMLParser
from trafilatura.meta import reset_caches

from benchmarks.support.data import read
from kimisearch import KimiSearchError
from kimisearch._extract.convert import convert

LINK_TARGET = re.compile(r"\]\((?:[^()\n]|\([^()\n]*\))*\)")
PAGES_A_TURN = 10  # The methods take turns, so that a busy moment slows them alike.


class Outcome(NamedTuple):
    """Whether each phrase of one page was kept."""

    content: list[bool]
    boilerplate: list[bool]
    seconds: float


def ours(page):
    try:
        document = convert(page["html"].encode(), "html", "text/html; charset=utf-8", page["url"])
    except KimiSearchError:
        return ""
    return f"{document.title}\n{document.markdown}"


def kimi_cli(page):
    options = {"include_comments": True, "include_tables": True, "with_metadata": True}
    return trafilatura.extract(page["html"], output_format="txt", **options) or ""


def without_comments(page):
    return trafilatura.extract(page["html"], include_comments=False) or ""


METHODS = {"kimisearch": ours, "Kimi CLI's": kimi_cli, "trafilatura, no comments": without_comments}


def letters(text):
    return "".join(filter(str.isalnum, text.casefold()))


def measure(method, page):
    start = time.process_time()
    text = method(page)
    seconds = time.process_time() - start
    kept, whole = letters(LINK_TARGET.sub("]", text)), letters(LexborHTMLParser(page["html"]).text())

    def found(phrases):
        return [phrase in kept for phrase in map(letters, phrases) if phrase in whole]

    return Outcome(found(page["with"]), found(page["without"]), seconds)


def figures(outcomes):
    content = [is_kept for outcome in outcomes for is_kept in outcome.content]
    boilerplate = [is_kept for outcome in outcomes for is_kept in outcome.boilerplate]
    lost = sum(1 for outcome in outcomes if outcome.content and not any(outcome.content))
    milliseconds = 1000 * sum(outcome.seconds for outcome in outcomes) / len(outcomes)
    shares = " | ".join(f"{sum(phrases) / len(phrases):.1%}" for phrases in (content, boilerplate))
    return f"{shares} | {lost} | {milliseconds:.1f} ms"


def main(paths):
    print("| Set | Pages | Method | Content kept | Boilerplate kept | Articles lost | A page |")
    print("|---|---|---|---|---|---|---|")
    for path in paths:
        pages = read(path)
        for page in pages:  # Some page makes trafilatura load a date parser, which takes a second, once.
            kimi_cli(page)
        ours(pages[0])
        reset_caches()
        outcomes = {label: [] for label in METHODS}
        for start in range(0, len(pages), PAGES_A_TURN):
            for label, method in METHODS.items():
                outcomes[label] += [measure(method, page) for page in pages[start : start + PAGES_A_TURN]]
        # The rules were written while reading the first, the third and so on.
        for part, chosen in {"held out": slice(1, None, 2), "all": slice(None)}.items():
            for label, measured in outcomes.items():
                name = path.name.partition(".")[0]
                print(f"| {name} | {len(pages[chosen])} {part} | {label} | {figures(measured[chosen])} |")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
