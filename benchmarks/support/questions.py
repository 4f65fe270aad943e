"""Questions that are made by rule from what a manual defines. They share their words with the page.

| Kind | The query | The answer |
|---|---|---|
| name | A name | The first sentence of its definition |
| description | A few words of that sentence | The name |
| detail | A name, and two words of a later sentence | That sentence |
| vague | Two words of the first sentence, and two from elsewhere on the page | That sentence |
"""

import random
import re
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import PurePosixPath
from typing import NamedTuple

from benchmarks.support.labels import Definition, LabelledPage, Sentence, is_telling

KINDS = ("name", "description", "detail", "vague")
WORD = re.compile(r"[A-Za-z]{4,}|[\u3400-\u9fff]{2}")
DESCRIPTION_WORDS, DETAIL_WORDS, VAGUE_WORDS = 4, 2, 2
SHORTEST_NAME = 8  # Bytes. A shorter one, or one plain word, would be in an observation by chance.
PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*")


class Question(NamedTuple):
    kind: str
    query: str
    answer: str
    page: str


def some_words(sentence: Sentence, count: int, known: str, dice: random.Random) -> str:
    """So many of its words that are not in `known`, in their order. Nothing if it has too few."""
    words = [word for word in dict.fromkeys(WORD.findall(sentence.text)) if word.lower() not in known.lower()]
    if len(words) <= count:
        return ""
    return " ".join(sorted(dice.sample(words, count), key=words.index))


def questions_on(definition: Definition, page: LabelledPage, dice: random.Random) -> Iterator[Question]:
    name, (first, *later) = definition.name, definition.sentences
    # Many commands have the same option, so a question on one names its command.
    command = PurePosixPath(page.path).stem.replace("-", " ") if name.startswith("--") else ""
    if is_telling(first):
        yield Question("name", f"{command} {name}".strip(), first.stretch, page.path)
    is_distinct = len(name.encode()) >= SHORTEST_NAME and not PLAIN_WORD.fullmatch(name)
    if is_distinct and (words := some_words(first, DESCRIPTION_WORDS, name, dice)):
        yield Question("description", f"{command} {words}".strip(), name, page.path)
    if is_telling(first) and (words := some_words(first, VAGUE_WORDS, name, dice)):
        misleading = (
            some_words(dice.choice(page.sentences), 1, first.text, dice) for _ in range(VAGUE_WORDS)
        )
        query = " ".join(filter(None, [command, words, *misleading]))
        yield Question("vague", query, first.stretch, page.path)
    if later := list(filter(is_telling, later)):
        sentence = dice.choice(later)
        if words := some_words(sentence, DETAIL_WORDS, name, dice):
            yield Question("detail", f"{command} {name} {words}".strip(), sentence.stretch, page.path)


def questions_for(pages: list[LabelledPage], count: int) -> list[Question]:
    """The kinds take turns, and so do the pages. A page's terms come before its headings."""
    by_kind: dict[str, list[list[Question]]] = {kind: [] for kind in KINDS}
    for page in pages:
        dice = random.Random(page.path)
        definitions = dice.sample(page.definitions, len(page.definitions))
        definitions.sort(key=lambda one: one.kind != "term")
        asked = [list(questions_on(definition, page, dice)) for definition in definitions]
        chosen = [dice.choice(options) for options in asked if options]  # One on each name.
        for kind in KINDS:
            by_kind[kind].append([question for question in chosen if question.kind == kind])
    questions = in_turns([in_turns(lists) for lists in by_kind.values()])[:count]
    random.Random(0).shuffle(questions)  # Or every fourth one would be of the same kind.
    return questions


def in_turns(lists: list[list[Question]]) -> list[Question]:
    return list(filter(None, chain.from_iterable(zip_longest(*lists))))
