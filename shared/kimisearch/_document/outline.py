"""A page as a tree: its passages, and for each the passages that govern it."""

import re
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from kimisearch._document import blocks
from kimisearch._document.blocks import COLONS, Margin
from kimisearch._document.fences import code_blocks, escape_fences, has_fences, is_empty
from kimisearch._document.markup import Link, as_text, letters
from kimisearch._document.scopes import ASIDE, COLON, CONTAINER, HEADING, INTRODUCTION, Scopes
from kimisearch._document.sentences import CLOSERS, pieces, sentences
from kimisearch._text import size

MAX_PASSAGES = 30_000  # A manual of 1.3 million characters has 18,000.

_WHOLE_CODE = 480  # Bytes. A code block up to this size is one passage.
_CODE_LINES = re.compile(r"\s*+.++(?:\n.++){0,3}+")  # Up to four lines, to the next blank one.
_LONGEST_HEADING, _LONGEST_CAPTION = 200, 300
_LABELS_IN_A_RUN = 3
_LONGEST_UNDERLINE = 8
_WORD = re.compile(r"\w")
_ONLY_LINKS = re.compile(r"(?:[^\w\[]*+\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]\((?:[^()]++|\([^()]*+\))*+\))++\W*+")


class Kind(Enum):
    PROSE = auto()
    MENU = auto()
    """A line of nothing but links."""
    NAME = auto()
    """A heading, a term, a label or a table's header: it means little without what follows."""
    ROW = auto()
    CODE = auto()
    FENCE = auto()
    GAP = auto()
    """Text that was not read."""


class Block(NamedTuple):
    """What a run of passages has in common."""

    kind: Kind
    context: tuple[int, ...]
    """The passages to show with any of them."""
    first: int
    """The first passage of the paragraph, table or code block."""
    opening: str
    """The line breaks and the margin that stand before it."""


class Outline:
    """A page as passages: sentences, rows and lines of code, each with the white space before it."""

    def __init__(
        self,
        lines: str,
        title: str,
        *,
        is_flat: bool = False,
        note_links: bool = False,
        keep_markup: bool = False,
    ) -> None:
        """`lines` starts with a line feed. `is_flat` says that its line breaks had to be restored."""
        self.title = title
        self.passages: list[str] = []
        self.blocks: list[Block] = []
        """The block of each passage."""
        self.offsets: list[int] = []
        """Where the block of each passage starts in `lines`."""
        self.terms: set[int] = set()
        """The passages that a definition follows."""
        self.links: list[Link] | None = [] if note_links else None
        """The link that each `LINK_END` in the passages stands for."""
        self._as_text = str if keep_markup else partial(as_text, links=self.links)
        self._scopes = Scopes()
        self._paragraph = range(0)  # The paragraph just before, which may introduce the next block.
        self._labels: tuple[int, ...] = ()  # The labels just before.
        self.title_at: int | None = None
        """The heading that repeats the title, and so need not be shown with what it governs."""
        self._has_top_heading = False
        self._is_flat = is_flat

        at = 0
        while len(self.passages) < MAX_PASSAGES and (match := blocks.BLOCK.match(lines, at)):
            at = self._read_block(match)
            self.offsets += [match.start()] * (len(self.passages) - len(self.offsets))
        self.is_cut_short = at < len(lines)
        """Whether the page goes on past `MAX_PASSAGES`."""
        if not keep_markup and has_fences(lines):
            self._escape_false_fences()

    def _escape_false_fences(self) -> None:
        """A sentence on its own, or without its links, can look like the start of a code block."""
        for i, text in enumerate(self.passages):
            if has_fences(text) and self.blocks[i].kind not in (Kind.CODE, Kind.FENCE):
                self.passages[i] = escape_fences(text)

    def _read_block(self, match: re.Match[str]) -> int:
        """Add one block, and return where the next starts."""
        gap, written, bullet, paragraph = match.group("gap", "margin", "bullet", "paragraph")
        written = (written or "") + (bullet or "")
        margin, opening = blocks.read_margin(written), ("\n\n" if gap else "\n") + written
        if gap and ">" in gap:
            opening = f"\n{margin.indent.rstrip()}{opening[1:]}"
        scopes = self._scopes
        while scopes[-1].depth > margin.depth:
            scopes.pop()
            self._paragraph, self._labels = range(0), ()
        may_be_code = written and (gap or not self.passages) and match["opener"] is None
        if may_be_code and (end := self._indented(match, written, margin)):
            return end
        if margin.is_item:
            self._introduce()
        if paragraph is not None:
            self._paragraph_like(match, opening, paragraph, margin)
        elif match["opener"]:
            self._fenced_code(match, opening, margin)
        elif match["table"]:
            self._table(opening, match["table"], margin)
        elif match["skipped"]:
            scopes.end_labels(ASIDE, COLON, INTRODUCTION)
            self._add(Kind.GAP, "\n", [""])
        elif match["hashes"]:
            text = match.string[match.start("hashes") : match.end()]
            self._heading(opening, text, len(match["hashes"]), margin)
        return match.end()

    def _paragraph_like(self, match: re.Match[str], opening: str, text: str, margin: Margin) -> None:
        """A paragraph, unless the next line makes its last line a heading, a table's header or a term."""
        ending = match.lastgroup
        if ending in ("underline", "rows"):
            before, _, line = text.rpartition("\n")
            if before:
                self._prose(opening, before, margin)
                opening = "\n"
            if ending == "rows":
                self._table(opening, line + match["rows"], margin)
            else:
                underline = match["underline"]
                text = f"{line}\n{margin.indent}{underline[:_LONGEST_UNDERLINE]}"
                self._heading(opening, text, blocks.underlined_level(underline), margin)
        elif ending == "definition" and ":" not in opening:
            self._term(opening, text, margin)
        elif text.startswith(">>> "):
            self._introduce()
            self._code_lines(opening, text)
        else:
            self._prose(opening, text, margin)

    def _heading(self, opening: str, text: str, level: int, margin: Margin) -> None:
        is_a_comment = text.startswith("#") and margin.width >= self._scopes[-1].width + blocks.CODE_INDENT
        if margin.is_item or is_a_comment:
            self._prose(opening, text, margin)
            return
        text = self._as_text(text).rstrip()
        self._scopes.end_section(level)
        # In flattened text, a heading runs into its section.
        name, *section = sentences(text) if len(text) > _LONGEST_HEADING else [text]
        added = self._add(Kind.NAME, opening, [name])
        if level == 1 and not self._has_top_heading:
            self._has_top_heading = True
            self.title_at = added.start if letters(name.lower()) in letters(self.title.lower()) else None
        self._scopes.open(HEADING, () if added.start == self.title_at else (added.start,), level)
        self._paragraph = self._continue(Kind.PROSE, section)
        if not section and len(text) > _LONGEST_HEADING:
            self._paragraph = added

    def _term(self, opening: str, text: str, margin: Margin) -> None:
        if not (text := self._as_text(text).strip()):
            return
        aliases = self._labels[-1:]  # Such as a second signature of one function.
        if margin.is_item:
            self._scopes.open(CONTAINER, (), depth=margin.depth + 1, width=margin.width)
        else:
            self._introduce(only_by_colon=True)
            self._scopes.end_labels(blocks.label_style(text) or "name", ASIDE)
        added = self._add(Kind.NAME, opening, pieces(text))
        self.terms.add(added.start)
        own = (*(i for i in aliases if i not in self._scopes[-1].context), added.start)
        self._scopes.open(CONTAINER, own, depth=margin.depth + 1, width=margin.width + blocks.CODE_INDENT)

    def _prose(self, opening: str, written: str, margin: Margin) -> None:
        text = self._as_text(written)
        kind = Kind.MENU if len(text) < len(written) // 2 and _ONLY_LINKS.fullmatch(written) else Kind.PROSE
        if not (text := text.strip()):
            return
        if margin.is_item:
            self._item(kind, opening, text, margin)
            return
        if self._paragraph:
            self._introduce(only_by_colon=True)
        else:
            self._scopes.end_introduction()
        if ":" not in opening and (style := blocks.label_style(text)):
            self._label(style, kind, opening, text, margin)
            return
        may_run_in = "\n" in text or (self._is_flat and blocks.starts_with_a_name(text))
        if not (may_run_in and self._run_in_label(opening, text, margin)):
            self._paragraph = self._add(kind, opening, sentences(text))

    def _item(self, kind: Kind, opening: str, text: str, margin: Margin) -> None:
        """An item's first sentence governs all that the item holds."""
        first, *rest = sentences(text)
        added = self._add(kind, opening, [first])
        self._scopes.open(CONTAINER, (added.start,), depth=margin.depth + 1, width=margin.width)
        if rest:
            self._paragraph = self._continue(kind, rest)

    def _label(self, style: str, kind: Kind, opening: str, text: str, margin: Margin) -> None:
        run = self._labels
        if style == COLON:  # It may turn out to introduce just one list or example.
            self._scopes.end_labels(COLON)
            self._paragraph = self._add(Kind.NAME, opening, [text])
            return
        if ">" in opening and self._scopes[-1].depth < margin.depth:
            self._scopes.open(CONTAINER, (), depth=margin.depth, width=margin.width)
        self._end_for_label(style, continues_a_run=bool(run))
        # In a run of short lines, there is no telling which one governs which.
        added = self._add(kind if kind is Kind.MENU else Kind.NAME, opening, [text], run)
        self._scopes.open(style, (*run[-1:], added.start))
        self._labels = (*run[1 - _LABELS_IN_A_RUN :], added.start)

    def _run_in_label(self, opening: str, text: str, margin: Margin) -> bool:
        """Add a paragraph whose first sentence starts with a label, and so governs what follows."""
        lines, count = text.split("\n"), 0
        while count + 1 < len(lines) and blocks.is_run_in_label(lines[count], lines[count + 1]):
            count += 1
        if not count and len(lines) > 1 and not _hangs(lines[0], lines[1], margin):
            return False
        if count > _LABELS_IN_A_RUN:  # The lines before the last are a menu or a list.
            self._add(Kind.PROSE, opening, pieces("\n".join(lines[: count - 1])))
            opening, text = "\n", "\n".join(lines[count - 1 :])
        first, *rest = sentences(text)
        style = "run-in " + (blocks.label_style(lines[max(count - 1, 0)].strip() or "-") or "name")
        self._end_for_label(style)
        added = self._add(Kind.PROSE, opening, [first])
        self._scopes.open(style, (added.start,))
        self._paragraph = self._continue(Kind.PROSE, rest) or added
        return True

    def _table(self, opening: str, text: str, margin: Margin) -> None:
        caption = self._paragraph
        self._introduce()
        if len(caption) > 1 and sum(map(len, self.passages[caption.start :])) <= _LONGEST_CAPTION:
            self._scopes.pop()
            self._scopes.open(INTRODUCTION, tuple(caption))
        first, *rows = self._as_text(text).split("\n")
        rows = [first, *(f"\n{row}" for row in rows)]
        count = 2 if rows[1:] and blocks.TABLE_RULE.match(rows[1]) else 1
        if not _WORD.search(first) and len(rows) > count + 1:  # Converters leave the real header below.
            count += 1
        name, *rest = pieces("".join(rows[:count]))
        header = self._add(Kind.NAME if rows[count:] else Kind.ROW, opening, [name]).start
        self._continue(Kind.ROW, rest, header)
        for row in rows[count:]:
            start, *rest = pieces(row.rstrip() or "\n|")
            added = self._continue(Kind.ROW, [start], header)
            if rest:
                self._continue(Kind.ROW, rest, header, added.start)

    def _fenced_code(self, match: re.Match[str], opening: str, margin: Margin) -> None:
        self._introduce()
        if margin.is_item:
            self._scopes.open(CONTAINER, (), depth=margin.depth + 1, width=margin.width)
        if is_empty(match):
            return
        opener, code = match["opener"], match["code"]
        closer = match["closer"] or f"\n{margin.indent}{match['fence']}"
        if size(code) - code.count("\n") * len(margin.indent) <= _WHOLE_CODE:
            self._add(Kind.CODE, opening, [opener + code + closer])
            return
        lines = _CODE_LINES.findall(code.rstrip())
        first = len(self.passages)
        last = first + len(lines) + 1
        self._add(Kind.FENCE, opening, [opener], (first + 1, last))  # It never stands without code.
        self._continue(Kind.CODE, lines, first, last)
        self._continue(Kind.FENCE, [closer], first)

    def _indented(self, match: re.Match[str], written: str, margin: Margin) -> int:
        """Add a block that is indented as code and return its end, or return 0 for any other."""
        least = self._scopes[-1].width + blocks.CODE_INDENT
        if len(written[: len(written) - len(written.lstrip())].expandtabs(blocks.CODE_INDENT)) < least:
            return 0
        run = blocks.indented_lines(least).match(match.string, match.start("margin") - 1)
        if run is None:
            return 0
        self._introduce()
        fenced = next(code_blocks(run[0]), None)  # It is read as a block of its own, and keeps its fences.
        code = run[0][1 : fenced.start() if fenced else None]
        is_short = size(code) - code.count("\n") * least <= _WHOLE_CODE
        if not is_short and 4 * (code.count(".\n\n") + code.endswith(".")) > code.count("\n\n"):
            # Manuals in plain text indent their prose.
            self._scopes.open(CONTAINER, (), depth=least, width=margin.depth)
            return 0
        self._code_lines("\n\n", code, whole=is_short)
        return run.start() + 1 + len(code)

    def _code_lines(self, opening: str, code: str, *, whole: bool = False) -> None:
        if code := code.rstrip():
            whole = whole or size(code) <= _WHOLE_CODE
            self._add(Kind.CODE, opening, [code] if whole else _CODE_LINES.findall(code))

    def _introduce(self, *, only_by_colon: bool = False) -> None:
        """Let the last sentence before a list, a table or code govern it. A colon introduces anything."""
        if not (paragraph := self._paragraph):
            return
        self._paragraph = range(0)
        self._scopes.end_introduction()
        if has_colon := self.passages[paragraph[-1]].rstrip(CLOSERS).endswith(COLONS):
            self._scopes.end_labels(COLON)
        if has_colon or not only_by_colon:
            # Nothing shows where a list without markers ends, so its introduction stands like a label.
            self._scopes.open(
                COLON if only_by_colon and len(paragraph) == 1 else INTRODUCTION, (paragraph[-1],)
            )

    def _end_for_label(self, style: str, *, continues_a_run: bool = False) -> None:
        """A label ends the last one of its style, and any introduction that has had its turn."""
        is_introduced = continues_a_run or self._scopes[-1].own == (len(self.passages) - 1,)
        self._scopes.end_labels(style, *(() if is_introduced else (ASIDE, COLON, INTRODUCTION)))

    def _add(self, kind: Kind, opening: str, passages: list[str], also: tuple[int, ...] = ()) -> range:
        """Start a block."""
        first = len(self.passages)
        passages[0] = opening + passages[0]
        self.passages += passages
        self.blocks += [Block(kind, self._scopes[-1].context + also, first, opening)] * len(passages)
        self._paragraph, self._labels = range(0), ()
        return range(first, len(self.passages))

    def _continue(self, kind: Kind, passages: list[str], *also: int) -> range:
        """Add to the last block, under the scopes that it has opened."""
        start, last = len(self.passages), self.blocks[-1]
        self.passages += passages
        self.blocks += [Block(kind, self._scopes[-1].context + also, last.first, last.opening)] * len(
            passages
        )
        return range(start, len(self.passages))


def _hangs(line: str, following: str, margin: Margin) -> bool:
    """Whether a short line has its text indented beneath it, as an option has in a plain manual."""
    return len(following) - len(following.lstrip()) > margin.width + 1 and bool(blocks.label_style(line))
