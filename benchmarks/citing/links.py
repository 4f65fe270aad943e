"""How often a citation's link makes Chromium mark the quotation, on Debian's manuals served on loopback.

    python -m benchmarks.citing.links [--links 200] [--seed 0] [--show]

Half of the quotations are Chinese. Each is drawn from the text that the browser shows: a sentence, a part of
one, or a run across two blocks. Its source is what the fetch tool shows for its words. A link is right if a
screenshot has the marker's colour on nine tenths of the quotation, and on little else.
"""

import argparse
import io
import math
import random
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote as percent_encoded
from urllib.parse import unquote, urljoin

import numpy
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.citations import HAN, SENTENCE, UNIT, cited
from benchmarks.support.data import local_client
from benchmarks.support.manuals import Site, read_sites
from benchmarks.support.served_sites import served
from kimisearch.tools import FetchTool, check_citations

SHARES = {"handbook-zh": 1 / 2, "python": 1 / 6, "git": 1 / 6, "postgresql": 1 / 6}
FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
MARKER = (255, 0, 255)
STYLE = f"::target-text {{ background: rgb{MARKER}; color: rgb{MARKER} }} * {{ scroll-behavior: auto }}"
LEAST_MARKED, MOST_ELSEWHERE = 0.9, 0.15
WAITS = (50, 300, 1000)  # Milliseconds. The browser marks the text some time after the page has loaded.
# For each place where the page has the quotation, the boxes of its text on the screen.
BOXES = """quote => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), places = [], found = [];
    let text = "";
    while (walker.nextNode())
        if (walker.currentNode.parentElement.checkVisibility({visibilityProperty: true}))
            for (const letter of walker.currentNode.data.matchAll(/\\S/g)) {
                text += letter[0];
                places.push([walker.currentNode, letter.index]);
            }
    quote = quote.replace(/\\s/g, "");
    for (let at = text.indexOf(quote); at >= 0; at = text.indexOf(quote, at + 1))
        found.push(places.slice(at, at + quote.length).map(([node, offset]) => {
            const range = new Range();
            range.setStart(node, offset);
            range.setEnd(node, offset + 1);
            const box = range.getBoundingClientRect();
            return [box.left, box.top, box.right, box.bottom].map(Math.round);
        }));
    return found;
}"""


def drawn(tab: Page, is_chinese: bool, dice: random.Random) -> str | None:
    lines = [" ".join(line.split()) for line in tab.inner_text("body").split("\n") if line.strip()]
    long_ones = [i for i, line in enumerate(lines[:-1]) if len(line.encode()) > 90]
    if not long_ones:
        return None
    at, kind = dice.choice(long_ones), dice.random()
    quote = dice.choice(SENTENCE.findall(lines[at]))
    if kind < 0.15:
        quote = f"{SENTENCE.findall(lines[at])[-1]} {SENTENCE.findall(lines[at + 1])[0]}"
    elif kind < 0.5:
        units = UNIT.findall(quote)
        third = len(units) // 3
        quote = "".join(units[dice.randint(0, third) : len(units) - dice.randint(0, third)]).strip()
    is_fit = 40 < len(quote.encode()) < 600 and not re.search(r"…|\.\.\.", quote)
    return quote if is_fit and (len(HAN.findall(quote)) > 8) is is_chinese else None


def links_of(site: Site, is_chinese: bool, tab: Page, dice: random.Random) -> Iterator[tuple[str, str]]:
    """Without end, a quotation that the check accepts, and its link."""
    files = site.files()
    with served(site) as (start, _), local_client(start) as client:
        while True:
            url = urljoin(start, "/" + percent_encoded(str(dice.choice(files).relative_to(site.root))))
            tab.goto(url)
            if quote := drawn(tab, is_chinese, dice):
                sources = FetchTool(client).run({"url": url, "query": quote}).sources
                found = [one for one in check_citations(cited(quote, url), sources) if one.quote]
                if len(found) == 1 and found[0].link:
                    yield found[0].quote, found[0].link


def is_marked(tab: Page, quote: str) -> bool:
    pixels = numpy.asarray(Image.open(io.BytesIO(tab.screenshot())).convert("RGB"))
    marked = (pixels == MARKER).all(axis=2)
    for boxes in tab.evaluate(BOXES, quote):
        letters, near = numpy.zeros_like(marked), numpy.zeros_like(marked)
        for left, top, right, bottom in (box for box in boxes if min(box) >= 0):
            letters[top:bottom, left:right] = True
            near[max(top - 8, 0) : bottom + 8, max(left - 12, 0) : right + 12] = True
        area = letters.sum()
        if (marked & letters).sum() > LEAST_MARKED * area and (marked & ~near).sum() < MOST_ELSEWHERE * area:
            return True
    return False


def works(tab: Page, quote: str, link: str) -> bool:
    tab.goto("about:blank")
    tab.goto(link)
    tab.add_style_tag(content=STYLE)
    for wait in WAITS:
        tab.wait_for_timeout(wait)
        if is_marked(tab, quote):
            return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--links", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="Print each link that fails.")
    options = parser.parse_args()
    dice, counts = random.Random(options.seed), Counter()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        tab = browser.new_page(viewport={"width": 1000, "height": 700})
        for name, site in read_sites(list(SHARES)).items():
            language = "Chinese" if name.endswith("-zh") else "English"
            links = links_of(site, language == "Chinese", tab, dice)
            for _, (quote, link) in zip(range(math.ceil(SHARES[name] * options.links)), links, strict=False):
                counts[language, is_right := works(tab, quote, link)] += 1
                if options.show and not is_right:
                    print(repr(quote), unquote(link), flush=True)
            links.close()
        print(f"Chromium {browser.version}\n\n| Language | Links | Mark the quotation |\n|---|---|---|")
    for language in ("Chinese", "English"):
        print(
            f"| {language} | {counts[language, True] + counts[language, False]} | {counts[language, True]} |"
        )


if __name__ == "__main__":
    main()
