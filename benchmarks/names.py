"""Whether a fetch shows the entry that its query or its URL's fragment names, and in how many tokens.

    python -m benchmarks.names DATA_DIR [--every 5] [--first 0] [--show]

markdown-it-py finds the headings and the definitions of the manuals. An entry is shown if the observation
holds all of its text or, where that is longer than the budget, its start.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.faithfulness import PARSER, Node, as_read, letters, text_of
from benchmarks.support.data import data_sets
from kimisearch import Page

NAME = re.compile(r"(?:class |exception |classmethod |static )?([A-Za-z_][\w.]*)\(|(?:^|, )(--[a-z][\w-]+)")
SETTING = re.compile(r"[A-Za-z]+[_.][\w.]*\w(?= \(|$)")
FITS = 12_000  # Bytes of Markdown that the default budget has room for.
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--every", type=int, default=5, help="Take one page in this many.")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    print("| Set | Asked by | Entries | Shown | Median tokens |\n" + "|---" * 5 + "|")
    for name, cases in data_sets(options.data_dir, "dev-docs-*").items():
        results = list(dict.fromkeys(result for case in cases for result in case.response.results))
        rows: dict[str, list[tuple[bool, float]]] = {}
        for result in results[options.first :: options.every]:
            page = Page(url=result.url, title=result.title, markdown=result.content)
            for entry in entries(page):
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
