"""How often `check_citations` accepts a true quotation and refuses a changed one, and how fast.

    python -m benchmarks.citations [DATA_DIR] [--every 4] [--first 0] [--show]

A true quotation is a run of a paragraph, an item or a cell as markdown-it-py renders the page, which the
observation showed without a cut. Half of them are retyped with other quotation marks, dashes and case, and
some have an ellipsis. A changed one has one word, digit, sign or operator that differs. An ellipsis that
leaves out a negative word is counted apart, since it may or may not change the sense.
"""

import itertools
import random
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

from benchmarks.support.data import case_parser, data_sets
from benchmarks.support.judge import PARSER, Node, letters, shown_by_url, text_of
from benchmarks.support.timing import race
from kimisearch.tools import check_citations

SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s|$)|[。！？]|$)")
HAN = re.compile("[\u3400-\u9fff]")
UNIT = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff]+\s*|\s+")
RETYPED = str.maketrans("’‘“”–—，：", "''\"\"--,:")
NEGATIVE = re.compile(
    r"(?i)\b(?:not?|never|cannot|nor|none|nothing|without|nicht|kein\w*|pas|não|не)\b|n['’]t|[不没未无非]|ない|ません"
)
CHANGES = {
    "word": (r"\b[a-z]{3,}\b|[\u3400-\u9fff]", lambda old: "鲸" if HAN.match(old) else "whale"),
    "dropped word": (
        r"(?<=\w\w )[a-z]{2,} (?=\w\w)|(?<=[\u3400-\u9fff]{2})[\u3400-\u9fff](?=[\u3400-\u9fff]{2})",
        lambda old: "",
    ),
    "digit": (r"[0-9]", lambda old: str((int(old) + 1) % 10)),
    "sign": (r"(?<=[a-z] )-?\d|(?<=[\u3400-\u9fff])-?\d", lambda old: old[1:] if "-" in old else f"-{old}"),
    "operator": (r"(?<=\w)[+=/](?=\w)|(?<= )[+=<>](?= )", lambda old: "=" if old == "+" else "+"),
}
A_SOURCE = 3  # Quotations.


@cache
def sentences(content: str) -> list[tuple[str, str]]:
    """Each sentence of a page as a person sees it, and its letters."""
    blocks = (
        " ".join(text_of(one).split()) for one in Node(PARSER.parse(content)).walk() if one.type == "inline"
    )
    found = (sentence for block in blocks for sentence in SENTENCE.findall(block))
    return [
        (one, letters(one))
        for one in found
        if len(one) < 400 and len(letters(one)) > (14 if HAN.search(one) else 40)
    ]


def true_quotes(content: str, shown: str, dice: random.Random) -> Iterator[str]:
    runs = [letters(run) for run in re.split(r"…|\.\.\.", shown)]
    found = [one for one, plain in sentences(content) if "…" not in one and any(plain in run for run in runs)]
    for quote in dice.sample(found, min(A_SOURCE, len(found))):
        if dice.random() < 0.5:
            quote = quote.translate(RETYPED).lower()
        yield quote


def with_an_ellipsis(quote: str) -> tuple[str, str]:
    """The quotation's kind, and its text without the middle third."""
    units = UNIT.findall(quote)
    if (third := len(units) // 3) < 3:
        return "true", quote
    kind = "perhaps a hidden negation" if NEGATIVE.search("".join(units[third:-third])) else "true"
    return kind, f"{''.join(units[:third])} … {''.join(units[-third:])}"


def changed(quote: str, dice: random.Random) -> Iterator[tuple[str, str]]:
    for kind, (pattern, change) in CHANGES.items():
        if places := list(re.finditer(pattern, quote)):
            place = dice.choice(places)
            yield kind, quote[: place.start()] + change(place[0]) + quote[place.end() :]


def cited(quote: str, url: str) -> str:
    return f"「{quote}」 <{url}>" if "「" not in quote and "」" not in quote else f"> {quote}\n> — <{url}>"


def is_accepted(quote: str, source: dict) -> bool | None:
    """None if the quotation is too short to be taken for one."""
    found = [one for one in check_citations(cited(quote, source["url"]), [source]) if one.quote]
    return all(one.problem is None for one in found) if found else None


def timing(reports: list[tuple[str, dict]]) -> None:
    turns = itertools.count()

    def run(answer: str, sources: list[dict]) -> None:
        """Each turn has texts of its own, so that nothing is cached."""
        turn = next(turns)
        check_citations(answer, [one | {"text": f"{turn} {one['text']}"} for one in sources])

    runners = {}
    for count in (50, 500):
        pairs = list(itertools.islice(itertools.cycle(reports), 2 * count))
        sources = [
            {"url": f"https://e.org/{i}", "text": f"{i} {s['text']}"} for i, (_, s) in enumerate(pairs)
        ]
        lines = [cited(quote, f"https://e.org/{i}") for i, (quote, _) in enumerate(pairs[:count])]
        size = sum(len(source["text"].encode()) for source in sources) // 1000
        name = f"{count} citations over {2 * count} sources of {size} KB in all"
        runners[name] = partial(run, "\n\n".join(lines), sources)
        if count == 50:
            unnamed = "\n\n".join(f"“the whale {i} is not there”" for i in range(count))
            runners["The same sources, with 50 false quotations that name none"] = partial(
                run, unnamed, sources
            )
    for name, taken in race(runners, rounds=5).items():
        print(f"| {name} | {taken:.0f} ms |")


def main() -> None:
    parser = case_parser(__doc__, every=4)
    parser.add_argument("--show", action="store_true")
    options, dice = parser.parse_args(), random.Random(0)
    counts: Counter[tuple[str, str, bool]] = Counter()
    reports = []
    for cases in data_sets(options).values():
        for case in cases:
            contents = {result.url: result.content for result in case.response.results}
            for url, shown in shown_by_url(case.response.to_markdown(4000)).items():
                source = {"url": url, "text": shown}
                for i, quote in enumerate(true_quotes(contents[url], shown, dice)):
                    trials = [with_an_ellipsis(quote) if i == 1 else ("true", quote), *changed(quote, dice)]
                    reports += [(quote, source)] if i == 0 else []
                    for kind, text in trials:
                        if (accepted := is_accepted(text, source)) is not None:
                            is_right = accepted is (kind == "true")
                            counts[
                                "Chinese" if HAN.search(quote) else "English and others", kind, is_right
                            ] += 1
                            if options.show and not is_right:
                                print(kind, repr(text), repr(quote), source["url"])
    print("| Language | Quotation | Tried | Judged rightly |\n|---|---|---|---|")
    for language, kind in sorted({key[:2] for key in counts}):
        right, wrong = counts[language, kind, True], counts[language, kind, False]
        print(f"| {language} | {kind} | {right + wrong:,} | {right / (right + wrong):.2%} |")
    print("\n| Report | Time |\n|---|---|")
    dice.shuffle(reports)
    timing(reports)


if __name__ == "__main__":
    main()
