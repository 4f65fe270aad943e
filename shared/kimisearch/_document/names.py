"""The names that a heading, a term, a label or the first words of a paragraph define."""

import re

from kimisearch._document.blocks import Kind
from kimisearch._document.identifiers import IDENTIFIER
from kimisearch._document.inline import as_text
from kimisearch._document.labels import bold_keyword
from kimisearch._document.passages import Passage
from kimisearch._document.sections import OPENERS

_MARKUP = re.compile(r"[*`\\¶]")
_HEADING_MARKS = re.compile(r"\A#++ | #++\Z")  # The last one of "C#" is none.
_NUMBERING = re.compile(r"\A(?:(?:[A-Z]\.)?\d++(?:\.\d++)*+\.?\s++(?=\D))")
_EXPLICIT_ID = re.compile(r"\s*+\{#[^{}\s]*+\}\Z")
_AROUND_A_NAME = " \"'“”‘’「」:：?？"
_DECLARES = (
    r"(?:(?:class|exception|def|async|await(?:able)?|coroutine|(?:abstract|class|static)\s?(?:method)?"
    r"|property|function|pub|const|unsafe|fn|struct|enum|trait|type|final)\s++|@)*+"
)
# The first word of a signature or a setting, before its arguments, type or value.
_LEADING = re.compile(rf"{_DECLARES}(?P<name>[\w$%][\w.$-]*+(?:::\w++)*+)(?P<rest>.*+)", re.DOTALL)
_AFTER_A_NAME = re.compile(r"\s*+(?:[(\[<=:|—–]|-\s|\Z)|\s++[A-Z][a-z]")
_KIND = r"[ ](?i:directive|method|property|function|class|statement)"  # As in "KeepAlive Directive".
_C_FUNCTION = re.compile(r"(?:\w++\s++){1,4}(?P<name>\w++)\(")
_OPTIONS = re.compile(r"(?:\A|[,|/]\s*+|\s(?=-)|\n\s*+)(--?(?:\[no-\])?[\w?#][\w-]*+)")
_START_OF_A_TEXT = re.compile(r"\s[A-Z][a-z]++\s")
_OTHER_NAMES = re.compile(r"\A[\w.]++(?:,\s*+[\w.]++)++\Z")
_LONGEST_LINE = 300  # Characters in which a line's names stand.


def without_markup(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())


def as_a_name(text: str) -> str:
    return _HEADING_MARKS.sub("", without_markup(text)).strip(_AROUND_A_NAME).removesuffix("()")


def without_numbering(heading: str) -> str:
    return _NUMBERING.sub("", heading)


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
        names = {whole, line := _NUMBERING.sub("", whole)}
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
