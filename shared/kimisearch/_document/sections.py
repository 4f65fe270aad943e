"""The sections of a page: each heading, term or label, with the text that it governs and its names."""

import re

from kimisearch._document.blocks import NAMES, Kind
from kimisearch._document.document import Document
from kimisearch._document.inline import IDENTIFIER, as_text
from kimisearch._document.labels import bold_keyword, is_aside
from kimisearch._document.passages import Passage

OPENERS = (Kind.HEADING, Kind.TERM, Kind.LABEL)
"""What opens a section, the surest first. Less surely, the first words of a paragraph or a row do."""
_OPTION = re.compile(r"\s*+[*`]*+--?\w")
_MOST_ALIASES = 8
INDEX_HEADER = "| Index Entry |"  # Texinfo's. Its rows only say where a name is defined.

_MARKUP = re.compile(r"[*`\\¶]")
_HEADING_MARKS = re.compile(r"\A#++ | #++\Z")  # The last one of "C#" is none.
NUMBERING = re.compile(r"\A(?:(?:[A-Z]\.)?\d++(?:\.\d++)*+\.?\s++(?=\D))")
_EXPLICIT_ID = re.compile(r"\s*+\{#[^{}\s]*+\}\Z")
_AROUND_A_NAME = " \"'“”‘’「」:：?？"
_DECLARES = (
    r"(?:(?:class|exception|def|async|await(?:able)?|coroutine|(?:abstract|class|static)\s?(?:method)?"
    r"|property|function|pub|const|unsafe|fn|struct|enum|trait|type|final)\s++|@)*+"
)
# The first word of a signature or a setting, before its arguments, type or value.
_LEADING = re.compile(rf"{_DECLARES}(?P<name>[\w$%][\w.$-]*+(?:::\w++)*+)(?P<rest>.*+)", re.DOTALL)
_AFTER_A_NAME = re.compile(r"\s*+(?:\((?!\) [a-z])|[\[<=:|—–]|-\s|\Z)|\s++[A-Z][a-z]")
_KIND = r"[ ](?i:directive|method|property|function|class|statement)"  # As in "KeepAlive Directive".
_C_FUNCTION = re.compile(r"(?:\w++\s++){1,4}(?P<name>\w++)\(")
_OPTIONS = re.compile(r"(?:\A|[,|/]\s*+|\s(?=-)|\n\s*+)(--?(?:\[no-\])?[\w?#][\w-]*+)")
_START_OF_A_TEXT = re.compile(r"\s[A-Z][a-z]++\s")
_OTHER_NAMES = re.compile(r"\A[\w.]++(?:,\s*+[\w.]++)++\Z")
_LONGEST_LINE = 300  # Characters in which a line's names stand.


def section_starts(page: Document) -> list[int]:
    return [
        i
        for i, passage in enumerate(page.passages)
        if (passage.kind is Kind.ROW and INDEX_HEADER not in passage.block.head)
        or (passage.first == i and passage.kind in (*OPENERS, Kind.PROSE) and not _is_an_aside(passage))
    ]


def _is_an_aside(passage: Passage) -> bool:
    """A heading or a tab may be called "Example", but the "Parameters" inside an entry name nothing."""
    block = passage.block
    is_in_an_entry = block.parent is not None and block.parent.kind is Kind.TERM
    return (is_in_an_entry or not block.is_title) and is_aside(passage.words)


def doubt(kind: Kind) -> int:
    """How unsure it is that a passage of this kind opens a section. A term is as sure as a heading."""
    return max(OPENERS.index(kind), 1) if kind in OPENERS else len(OPENERS)


def end_of(page: Document, i: int) -> int:
    """The first passage after those that passage `i` governs, with its aliases, or its paragraph."""
    passages = page.passages
    if i == page.title_at:
        return len(passages)
    governor = i
    for j in range(i + 1, len(passages)):
        if j == governor + 1 and j - i <= _MOST_ALIASES and _is_an_alias_of_the_next(page, governor):
            governor = j
            continue
        kind, _, _, context, first = passages[j]
        is_in_its_paragraph = first == passages[i].first and kind in (Kind.PROSE, *NAMES)
        if not (governor in context or i in context or is_in_its_paragraph):
            return j
    return len(passages)


def _is_an_alias_of_the_next(page: Document, i: int) -> bool:
    """Of several labels in a row, such as `-f` and `--force`, the last has the text of them all."""
    if i + 2 >= len(page.passages) or page.passages[i].kind is not Kind.LABEL:
        return False
    return page.passages[i + 1].kind in (Kind.LABEL, Kind.TERM)


def above(page: Document, i: int) -> list[int]:
    """The passages before this one that govern it."""
    found = sorted({j for j in page.passages[i].context if j < i})
    if _OPTION.match(page.passages[i].text):  # An earlier label is another option, unless it is an alias.
        return [j for j in found if j >= i - 1 or page.passages[j].kind is not Kind.LABEL]
    return found


def without_markup(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())


def as_a_name(text: str) -> str:
    return _HEADING_MARKS.sub("", without_markup(text)).strip(_AROUND_A_NAME).removesuffix("()")


def first_line(section: Passage) -> str:
    """The text that opens a section, without the marks of a heading or a row."""
    if section.kind is Kind.HEADING:
        return _HEADING_MARKS.sub("", section.block.name[: min(len(section.words), _LONGEST_LINE)])
    return section.words[:_LONGEST_LINE].lstrip("| ")


def defined_names(section: Passage) -> set[str]:
    """The whole line and, where it is a signature or a list of options, each name in it."""
    line = _EXPLICIT_ID.sub("", without_markup(first_line(section)))
    names = set()
    if section.kind in OPENERS:
        whole = line.strip(_AROUND_A_NAME)
        names = {whole, line := NUMBERING.sub("", whole)}
    if keyword := bold_keyword(section.words):
        names.add(without_markup(keyword))
    if line.startswith("-"):
        for option in _OPTIONS.findall(_START_OF_A_TEXT.split(line, 1)[0]):
            names |= {option.replace("[no-]", ""), option.replace("[no-]", "no-")}
    elif _OTHER_NAMES.match(line) and IDENTIFIER.match(line):
        names.update(name.strip() for name in line.split(","))
    elif section.kind is Kind.TERM and (function := _C_FUNCTION.match(line)):
        names.add(function["name"])
    elif (first := _LEADING.match(line)) and _starts_with_its_name(first, section.kind):
        names.add(first["name"].rstrip("."))
    return names


def _starts_with_its_name(first: re.Match[str], kind: Kind) -> bool:
    if first["rest"].startswith("(") and kind in OPENERS:
        return True
    if kind is Kind.TERM and (first.start("name") or first["name"].isupper()):
        return True
    if kind is Kind.HEADING and re.fullmatch(_KIND, first["rest"]):
        return True
    is_code = bool(IDENTIFIER.fullmatch(first["name"]))
    return (is_code or kind is Kind.TERM) and bool(_AFTER_A_NAME.match(first["rest"]))


def may_define(markdown: str, names: list[str]) -> bool:
    """A quick test that saves parsing. Where it is defined, a name ends its line or a mark follows it."""
    text = _MARKUP.sub("", as_text(markdown)).casefold() if names else ""
    patterns = (re.escape(name.casefold()).replace(r"\ ", r"\s++") for name in names)
    return any(
        re.search(rf"{words}(?=(?:{_KIND})?[ ]*+(?:[\n:—–(\[<=#{{?？]|\Z))", text) for words in patterns
    )
