"""How much content and how much boilerplate the local fetcher keeps, and how fast. It takes a file of pages.

Each line is JSON: `url`, `html`, `with` (phrases of the content) and `without` (phrases of boilerplate).
"""

import re
import sys
import time
from pathlib import Path

import trafilatura
from data import read
from selectolax.lexbor import LexborHTMLParser

from kimisearch._fetcher.worker import convert

LINK_TARGET = re.compile(r"\]\((?:[^()\n]|\([^()\n]*\))*\)")


def ours(page):
    document = convert(page["html"].encode(), "html", "text/html; charset=utf-8", page["url"])
    return f"{document.title}\n{document.markdown}"


def kimi_cli(page):
    options = {"include_comments": True, "include_tables": True, "with_metadata": True}
    return trafilatura.extract(page["html"], output_format="txt", **options) or ""


def letters(text):
    return "".join(filter(str.isalnum, text.casefold()))


def measure(method, pages):
    found, seconds = {"with": [], "without": []}, 0
    for page in pages:
        start = time.process_time()
        text = method(page)
        seconds += time.process_time() - start
        kept, whole = letters(LINK_TARGET.sub("]", text)), letters(LexborHTMLParser(page["html"]).text())
        for label, outcomes in found.items():
            outcomes += [phrase in kept for phrase in map(letters, page[label]) if phrase in whole]
    return *(sum(outcomes) / len(outcomes) for outcomes in found.values()), seconds / len(pages)


def main(path):
    pages = read(path)
    print("| Pages | Method | Content kept | Boilerplate kept | A page |\n|---|---|---|---|---|")
    for method in (ours, kimi_cli):
        method(pages[0])
    # The rules were written while reading the first, the third and so on.
    for name, part in {"held out": pages[1::2], "all": pages}.items():
        for label, method in {"kimisearch": ours, "Kimi CLI's": kimi_cli}.items():
            content, boilerplate, seconds = measure(method, part)
            figures = f"{content:.1%} | {boilerplate:.1%} | {1000 * seconds:.1f} ms"
            print(f"| {len(part)} {name} | {label} | {figures} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
