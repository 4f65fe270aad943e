"""Labels, which govern what follows them, and the scopes in force at one point of a page."""

import re
from typing import NamedTuple

from kimisearch._document.sentences import CLOSERS, OTHER_ENDS
from kimisearch._text import size

HEADING, CONTAINER, INTRODUCTION = "heading", "container", "introduction"
ASIDE, COLON = "aside", "colon"
"""Labels such as "Note" and "Avoid these:", which the next label ends whatever its style."""
KEYWORD = "bold name"
"""A label that opens an entry. It also ends the plain labels of the entry before it."""

COLONS = (":", "：")
NAME_THEN_TEXT = (  # An option or a setting that runs into its description.
    r"[`*]*+(?:--?[a-z]|[a-z]++\\?[_.]\w)[\w.\\=-]*+[`*]*+(?:[ ]?\([^()]{0,80}\))?[ ](?:[A-Z][a-z]|:[ ])"
)
RUN_IN_NAME = re.compile(NAME_THEN_TEXT)
_SENTENCE_ENDS = tuple(".!,;，；、" + OTHER_ENDS.replace("？", ""))
_LONGEST_LABEL, _LONGEST_MARKED_LABEL, _LONGEST_RUN_IN_LABEL = 100, 240, 48  # Bytes.
_WORDS_IN_A_WRAPPED_LABEL = 8
_ASIDE = re.compile(
    r"(?i)[\W_]*+(?:notes?|tip|warning|caution|important|examples?|see also|returns|raises"
    r"|(?:template )?parameters|return (?:type|values)|注意|示例)[\W_]*+"
)
_NAME = re.compile(r"^[*_]*+[`\\-]|\w[_.(=]\w|\d\.\d|\(\)|\\_")  # --all, work_mem, os.path, 2.1
_KEYWORD = re.compile(r"\*\*([a-z][^*\n]*+)\*\*")  # **deny** <status>
_OPEN_ENDED = re.compile(
    r"(?:,|\b(?:a|an|the|of|to|in|on|by|for|and|or|is|are|as|with|from|that|see))$", re.I
)


def label_style(line: str) -> str | None:
    """For a paragraph that is a label, how it is written. A label ends the last one of its style."""
    marked = line.startswith(("**", "__", "`"))
    if size(line) > (_LONGEST_MARKED_LABEL if marked else _LONGEST_LABEL):
        return None
    if "\n" in line and len(line.split()) > _WORDS_IN_A_WRAPPED_LABEL and not marked:
        return None
    bare = line.rstrip(CLOSERS)
    is_bold = marked and line.endswith(line[:2])
    if bare.endswith(_SENTENCE_ENDS) and not bare.endswith("..") and not is_bold:
        return None
    if _ASIDE.fullmatch(line):
        return ASIDE
    if bare.endswith(COLONS) and not marked:
        return COLON
    if bold_keyword(line):
        return KEYWORD
    return ("bold " if line[0] in "*_" else "") + ("name" if _NAME.search(line) else "words")


def bold_keyword(line: str) -> str:
    """The words in bold that it starts with, if they are in lower case as a setting's are."""
    return found[1] if (found := _KEYWORD.match(line)) else ""


def is_run_in_label(line: str, following: str) -> bool:
    """Whether the first line of a paragraph is more likely a label than the start of a wrapped sentence."""
    short = size(line) <= _LONGEST_RUN_IN_LABEL or 3 * len(line) <= min(len(following), 3 * _LONGEST_LABEL)
    first = following.lstrip()[:1]
    return short and first.isalnum() and not first.islower() and not _OPEN_ENDED.search(line)


def is_aside(paragraph: str) -> bool:
    """Whether it is a label such as "Note" or "Example"."""
    may_be_one = len(paragraph) <= _LONGEST_LABEL and _ASIDE.fullmatch(paragraph)
    return bool(may_be_one) and label_style(paragraph) == ASIDE


class Scope(NamedTuple):
    """Passages that govern what follows, until something ends them."""

    role: str
    """One of the roles above, or the style of a label. A container is an item, a term or a quotation."""
    depth: int
    """A block further left than this column ends it."""
    width: int
    """The column at which text inside it starts."""
    own: tuple[int, ...]
    context: tuple[int, ...]
    """Its own passages, after those of the scopes around it."""
    level: int = 0


class Scopes(list[Scope]):
    """A stack, with the whole page at the bottom and the innermost scope on top."""

    def __init__(self) -> None:
        super().__init__([Scope(CONTAINER, 0, 0, (), ())])

    def open(self, role: str, own: tuple[int, ...], level: int = 0, depth: int = 0, width: int = 0) -> None:
        outer = self[-1]
        self.append(Scope(role, depth or outer.depth, width or outer.width, own, outer.context + own, level))

    def end_section(self, level: int) -> None:
        """End all that a new heading of this level ends."""
        while self[-1].role != CONTAINER and (self[-1].role != HEADING or self[-1].level >= level):
            self.pop()

    def end_introduction(self) -> None:
        if self[-1].role == INTRODUCTION:
            self.pop()

    def end_labels(self, *roles: str) -> None:
        """End the labels of these roles in this section. The others go on, as a version does past "Fixed"."""
        kept = []
        while self[-1].role not in (CONTAINER, HEADING):
            if (scope := self.pop()).role not in roles:
                kept.append(scope)
            elif scope.role == KEYWORD:
                kept = [inner for inner in kept if inner.role.startswith("bold")]
        for scope in reversed(kept):
            self.open(scope.role, scope.own)
