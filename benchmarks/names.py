"""Whether a fetch shows the entry that its query or its URL's fragment names, and in how many tokens.

    python -m benchmarks.names [DATA_DIR] [--every 5] [--first 0] [--show]

lxml finds the headings and the definitions in the manuals' HTML, and markdown-it-py in a data folder's pages.
An entry is shown if the observation holds all of its text or, where that is longer than the budget, its
start. In HTML, a heading's text is its first paragraph. `--every` counts pages.
"""

import argparse
import re
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from benchmarks.support.data import MANUAL_SETS, case_parser, fetched, manual_sets, read_sets
from benchmarks.support.judge import PARSER, Node, as_read, letters, text_of
from benchmarks.support.labels import LabelledPage, sample_pages
from kimisearch import Page

NAME = re.compile(r"(?:class |exception |classmethod |static )?([A-Za-z_][\w.]*)\(|(?:^|, )(--[a-z][\w-]+)")
SETTING = re.compile(r"[A-Za-z]+[_.][\w.]*\w(?= \(|$)")
FITS = 12_000  # Bytes of Markdown that the default budget has room for.
FITS_AS_TEXT = 6_000  # Bytes of text, which leave as many for links.
START = 200  # Letters.


class Entry(NamedTuple):
    kind: str
    name: str
    fragment: str
    text: str


def entries(page: Page) -> Iterator[Entry]:
    lines = page.markdown.split("\n")
    for node in Node(PARSER.parse(page.markdown)).walk():
        if node.type not in ("heading", "dt") or node.tag == "h1":
            continue
        body, following = [], node.next_sibling
        while (
            following
            and following.type != "dt"
            and not (following.type == "heading" and following.tag <= node.tag)
        ):
            body.append(following)
            following = following.next_sibling
        if not any(one.type != "heading" for one in body):
            continue
        source = "\n".join(lines[body[0].map[0] : body[-1].map[1]])
        inner = (
            one for block in body for one in block.walk() if one.type in ("inline", "fence", "code_block")
        )
        text = letters("".join(text_of(one) if one.children else one.content for one in inner))
        text = text if len(source.encode()) <= FITS else text[:START]
        line = text_of(node).strip(" ¶#")
        own = [one.attrs["href"] for one in node.walk() if one.type == "link"][-1:]
        fragment = own[0].partition("#")[2] if own and own[0].partition("#")[0] in ("", page.url) else ""
        if node.type == "heading":
            yield Entry("heading", line, fragment, text)
        elif found := NAME.search(line) if line.startswith("-") else NAME.match(line) or SETTING.match(line):
            yield Entry("term", found[found.lastindex or 0], fragment, text)


def labelled_entries(page: LabelledPage) -> Iterator[Entry]:
    for one in page.definitions:
        text = letters(one.text)
        fits = len(one.text.encode()) <= FITS_AS_TEXT
        yield Entry(one.kind, one.name, one.fragment, text if fits else text[:START])


def pages_by_set(options: argparse.Namespace) -> Iterator[tuple[str, list[tuple[Page, Iterator[Entry]]]]]:
    chosen = slice(options.first, None, options.every)
    if options.data_dir is None:
        for name, site in manual_sets(options.sets).items():
            pages = sample_pages(site)[chosen]
            yield f"docs-{name}", list(zip(fetched(site, pages), map(labelled_entries, pages), strict=True))
        return
    for name, cases in read_sets(options.data_dir, options.sets).items():
        results = list(dict.fromkeys(result for case in cases for result in case.response.results))
        pages = [Page(url=one.url, title=one.title, markdown=one.content) for one in results[chosen]]
        yield name, [(page, entries(page)) for page in pages]


def main() -> None:
    parser = case_parser(__doc__, MANUAL_SETS, every=5)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    print("| Set | Asked by | Entries | Shown | Median tokens |\n" + "|---" * 5 + "|")
    for name, pages in pages_by_set(options):
        rows: dict[str, list[tuple[bool, float]]] = {}
        for page, page_entries in pages:
            for entry in page_entries:
                texts = {entry.kind: page.to_markdown(query=entry.name)}
                if entry.fragment:
                    texts["fragment"] = page.model_copy(update={"fragment": entry.fragment}).to_markdown()
                for kind, text in texts.items():
                    is_shown = entry.text in as_read(text) or entry.text in letters(text)
                    rows.setdefault(kind, []).append((is_shown, len(text.encode()) / 4))
                    if options.show and not is_shown:
                        print(kind, page.url, repr(entry.name), entry.fragment, len(text))
        for kind, found in sorted(rows.items()):
            shown, tokens = zip(*found, strict=True)
            share = sum(shown) / len(found)
            print(f"| {name} | {kind} | {len(found):,} | {share:.1%} | {median(tokens):,.0f} |")


if __name__ == "__main__":
    main()
