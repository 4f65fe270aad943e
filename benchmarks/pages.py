"""How much content and how much boilerplate the local fetcher keeps, and how fast.

    python -m benchmarks.pages [FILE ...] [--sites NAME ...]

In a manual, the content is sentences of the main part, and the boilerplate is what only the navigation says.
Each line of a FILE is JSON: `url`, `html`, `with` (phrases of the content) and `without` (of boilerplate).
An article is lost when none of its phrases is kept.
"""

import re
import time
from pathlib import Path
from typing import NamedTuple

import trafilatura
from selectolax.lexbor import LexborHTMLParser
from trafilatura.meta import reset_caches

from benchmarks.support.data import ORIGIN, read
from benchmarks.support.internals import converted
from benchmarks.support.labels import sample_pages
from benchmarks.support.manuals import read_sites, site_parser
from kimisearch import KimiSearchError

LINK_TARGET = re.compile(r"\]\((?:[^()\n]|\([^()\n]*\))*\)")
PAGES = 20  # Of each manual.
PHRASES = 6  # Of each kind, from a page of a manual.
PAGES_A_TURN = 10  # The methods take turns, so that a busy moment slows them alike.


class Outcome(NamedTuple):
    """Whether each phrase of one page was kept."""

    content: list[bool]
    boilerplate: list[bool]
    seconds: float


def ours(page):
    try:
        return "\n".join(converted(page["html"], page["url"]))
    except KimiSearchError:
        return ""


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
    shares = " | ".join(f"{sum(one) / len(one):.1%}" if one else "" for one in (content, boilerplate))
    return f"{shares} | {lost} | {milliseconds:.1f} ms"


def spread(phrases):
    """A few of them, from the first to the last."""
    places = {i * (len(phrases) - 1) // (PHRASES - 1) for i in range(PHRASES)}
    return [phrase for i, phrase in enumerate(phrases) if i in places]


def pages_of(site):
    return [
        {
            "url": ORIGIN + page.path,
            "html": page.html,
            "with": spread([sentence.stretch for sentence in page.sentences]),
            "without": spread(page.navigation),
        }
        for page in sample_pages(site, PAGES)
    ]


def main():
    parser = site_parser(__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    options, parts = parser.parse_args(), {"all": slice(None)}
    if options.files:
        sets = {path.name.partition(".")[0]: read(path) for path in options.files}
        # The rules were written while reading the first, the third and so on.
        parts = {"held out": slice(1, None, 2), **parts}
    else:
        sites = read_sites(options.sites, options.list, options.cache)
        sets = {name: pages_of(site) for name, site in sites.items()}
    print("| Set | Pages | Method | Content kept | Boilerplate kept | Articles lost | A page |")
    print("|---|---|---|---|---|---|---|")
    for name, pages in sets.items():
        for page in pages:  # Some page makes trafilatura load a date parser, which takes a second, once.
            kimi_cli(page)
        ours(pages[0])
        reset_caches()
        outcomes = {label: [] for label in METHODS}
        for start in range(0, len(pages), PAGES_A_TURN):
            for label, method in METHODS.items():
                outcomes[label] += [measure(method, page) for page in pages[start : start + PAGES_A_TURN]]
        for part, chosen in parts.items():
            for label, measured in outcomes.items():
                print(f"| {name} | {len(pages[chosen])} {part} | {label} | {figures(measured[chosen])} |")


if __name__ == "__main__":
    main()
