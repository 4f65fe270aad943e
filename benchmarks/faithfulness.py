"""Whether excerpts are true to their pages, as judged by markdown-it-py and not by our own parser.

    python -m benchmarks.faithfulness [DATA_DIR] [--every N] [--show]

A sentence or a code block is judged when the excerpt shows a part of it that the page has only once.
Then every kind of observation of every set is checked for fences that are open, empty or around prose.
Without DATA_DIR it takes one case in 15, because each of a case's pages is also read in all its parts.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt

from benchmarks.support.data import MANUAL_SETS, Case, case_parser, data_sets, parse
from benchmarks.support.internals import retrieved_texts
from benchmarks.support.judge import PARSER, Node, as_read, letters, shown_by_url, text_of
from kimisearch import Page, SearchResult
from kimisearch.tools import skip_repeats

COMMONMARK = MarkdownIt()
BUDGETS = (500, 1000, 4000)  # The cases take turns at these.
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][)\"”])\s+|(?<=[。！？])")
LABEL = re.compile(r".{0,79}(?:[^.!,;:。：)\"”]|\w\)|\.\.\.)")  # A short line that is no sentence.
PROBE = 30  # Letters that identify a sentence or a line, and that are asked of its context.
SHORT_CODE = 400
INTRODUCED = ("bullet_list", "ordered_list", "fence", "code_block", "table")


class Unit(NamedTuple):
    kind: str
    text: str
    probes: list[str]
    context: tuple[tuple[str, str], ...]


def units(parent: Node, context: tuple, title: str) -> Iterator[Unit]:
    headings: dict[int, tuple] = {}
    label: tuple = ()
    for node in parent.children:
        before, text = node.previous_sibling, text_of(node) if node.type in ("heading", "paragraph") else ""
        if node.type == "heading":
            level, label = int(node.tag[1]), ()
            headings = {outer: one for outer, one in headings.items() if outer < level}
            if level > 1 or letters(text).lower() not in letters(title).lower():
                headings[level] = ("heading", letters(text)[:PROBE])
            continue
        if node.type == "paragraph" and LABEL.fullmatch(text.strip()) and parent.type != "list_item":
            label = (("label", letters(text)[:PROBE]),)
            continue
        here = (*context, *headings.values(), *label)
        if node.type in INTRODUCED and before and before.type == "paragraph":
            here += (("introduction", letters(SENTENCE_END.split(text_of(before).strip())[-1])[-PROBE:]),)
        if node.type == "dd":
            while before.type != "dt":
                before = before.previous_sibling
            here += (("term", letters(text_of(before))[:PROBE]),)
        if parent.type == "list_item" and before and parent.children[0].type == "paragraph":
            here += (("item", letters(SENTENCE_END.split(text_of(parent.children[0]))[0])[:PROBE]),)
        if node.type == "tbody":
            here += (("header", letters(text_of(before))[:PROBE]),)
        if node.type == "dl":
            label, here = (), (*context, *headings.values())
        if node.type in ("fence", "code_block"):
            kind = "short code" if len(node.content.encode()) <= SHORT_CODE else "code"
            yield Unit(kind, letters(node.content), list(map(letters, node.content.splitlines())), here)
        elif node.type in ("paragraph", "tr"):
            for sentence in map(letters, SENTENCE_END.split(text) if text else [text_of(node)]):
                yield Unit("sentence", sentence, [sentence[:PROBE], sentence[-PROBE:]], here)
        else:
            yield from units(node, here, title)


@cache
def judged_units(content: str, title: str) -> list[Unit]:
    """The units of a page, with only those probes that it holds once."""
    whole = as_read(content)
    seen = Counter(whole[i : i + PROBE] for i in range(len(whole)))
    return [
        unit._replace(probes=[p[:PROBE] for p in unit.probes if len(p) >= PROBE and seen[p[:PROBE]] == 1])
        for unit in units(Node(PARSER.parse(content)), (), title)
    ]


def judge(content: str, title: str, excerpt: str, counts: Counter) -> None:
    shown, as_written = as_read(excerpt), letters(excerpt)
    for unit in judged_units(content, title):
        if (at := max(map(shown.find, unit.probes), default=-1)) < 0:
            continue
        is_whole = unit.text in shown or unit.text in as_written
        missing = [
            one for one in unit.context if one[1] not in shown[: at + PROBE] and one[1] not in as_written
        ]
        counts.update({unit.kind: 1, f"{unit.kind} cut": not is_whole, f"{unit.kind} bare": bool(missing)})
        if "--show" in sys.argv and (missing or (not is_whole and unit.kind != "code")):
            print(f"{title}: {unit.kind} {unit.text[:90]!r} lacks {missing or 'a part'}")


@cache
def lines_of(content: str, *kinds: str) -> set[str]:
    """The long lines of a page's blocks of these kinds."""
    blocks = (token.content for token in PARSER.parse(content) if token.type in kinds)
    return {line for block in blocks for line in map(letters, block.split("\n")) if len(line) >= PROBE}


def is_prose(line: str, results: list[SearchResult]) -> bool:
    is_code = any(line in lines_of(result.content, "fence", "code_block") for result in results)
    return not is_code and any(line in lines_of(result.content, "inline") for result in results)


def fence_faults(text: str, results: list[SearchResult]) -> set[str]:
    faults = set()
    if "```" not in text and "~~~" not in text:
        return faults
    for token in (*PARSER.parse(text), *COMMONMARK.parse(text)):
        if token.type == "fence":
            lines = token.content.splitlines()
            if token.map[1] - token.map[0] < len(lines) + 2:
                faults.add("open")
            if not token.content.replace("[…]", "").replace("[Shown above.]", "").strip():
                faults.add("empty")
            if any(is_prose(letters(line), results) for line in lines):
                faults.add("prose")
    if faults and "--show" in sys.argv:
        print(faults, [result.url for result in results], text)
    return faults


def observations(case: Case, budget: int, seen: set[str]) -> Iterator[tuple[str, str]]:
    """Each kind of text that a model may get for a case. A page is read in parts only once."""
    query, results = case.response.query, case.response.results
    search = case.response.to_markdown(budget)
    yield "search", search
    yield "skipped repeats", skip_repeats([case.response.to_markdown(budget // 2), search])[1]
    yield from (("retriever", text) for text in retrieved_texts(case.response, budget))
    for result in results:
        if result.url not in seen:
            seen.add(result.url)
            page = Page(url=result.url, title=result.title, markdown=result.content)
            yield "fetch", page.to_markdown(budget, query=query)
            count = re.search(r"Part 1 of (\d+)", page.to_markdown(budget))
            for number in range(1, int(count[1]) + 1) if count else ():
                yield "part", page.to_markdown(budget, page=number)


def well_formed(sets: dict[str, list[Case]]) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    for cases in sets.values():
        for turn, budget in enumerate(BUDGETS):
            seen: set[str] = set()
            for case in cases[turn :: len(BUDGETS)]:
                for kind, text in observations(case, budget, seen):
                    counts.update((kind, fault) for fault in ("", *fence_faults(text, case.response.results)))
    print("\n| Observation | Checked | Open fence | Empty fence | Prose in a fence |\n" + "|---" * 5 + "|")
    for kind in sorted({kind for kind, _ in counts}):
        print(
            f"| {kind} | {' | '.join(f'{counts[kind, one]:,}' for one in ('', 'open', 'empty', 'prose'))} |"
        )


def in_context(sets: dict[str, list[Case]]) -> None:
    print(
        "| Set | Budget | Sentences | Without context | Cut | Short code blocks | Cut |\n" + "|---" * 7 + "|"
    )
    for name, cases in sets.items():
        for budget in (1000, 4000):
            counts: Counter[str] = Counter()
            for case in cases:
                shown = shown_by_url(case.response.to_markdown(budget))
                for result in case.response.results:
                    excerpt = shown[result.url].removeprefix(result.snippet).partition("\n\n")[2]
                    judge(result.content, result.title, excerpt, counts)
            bare, cut = (counts[f"sentence {fault}"] / counts["sentence"] for fault in ("bare", "cut"))
            code = f"{counts['short code']} | {counts['short code cut']}"
            print(f"| {name} | {budget} | {counts['sentence']:,} | {bare:.2%} | {cut:.2%} | {code} |")


def main() -> None:
    parser = case_parser(__doc__)
    parser.add_argument("--show", action="store_true")
    sets = data_sets(parse(parser, every=15))
    well_formed(sets)
    print()
    in_context({name: cases for name, cases in sets.items() if fnmatch(name, MANUAL_SETS)})


if __name__ == "__main__":
    main()
