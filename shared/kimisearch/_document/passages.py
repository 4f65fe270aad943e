"""A page's blocks as passages, each with the passages that govern it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from kimisearch._document import labels
from kimisearch._document.blocks import CODE_INDENT, TABLE_RULE, Block, Kind, Margin, read_blocks
from kimisearch._document.fences import escape_fences, has_fences, is_blank
from kimisearch._document.inline import as_text, unlinked
from kimisearch._document.labels import ASIDE, COLON, CONTAINER, HEADING, INTRODUCTION, KEYWORD, Scopes
from kimisearch._document.sentences import CLOSERS, pieces, sentences
from kimisearch._text import letters, size

MAX_PASSAGES = 30_000  # A manual of 1.3 million characters has 18,000.

_WHOLE_CODE = 480  # Bytes. A code block up to this size is one passage.
_CODE_LINES = re.compile(r"\s*+.++(?:\n.++){0,3}+")  # Up to four lines, to the next blank one.
_LONGEST_HEADING, _LONGEST_CAPTION = 200, 300
_LABELS_IN_A_RUN = 3
_LONG_UNDERLINE = re.compile(r"(?<=[=-]{8})[=-]++\s*+\Z")
_INDENTATION = re.compile(r"(?m)^ {0,64}+(?=.*\S)")
_NEXT_ROW = re.compile(r"\n[^|\n]*+\|")
_WORD = re.compile(r"\w")
_NEEDS_NO_ESCAPE = (Kind.FENCED_CODE, Kind.INDENTED_CODE, Kind.FENCE)


class Passage(NamedTuple):
    """A sentence, a name, a row or some lines of code."""

    kind: Kind
    text: str
    """Without links, and with the white space and the margin before it."""
    block: Block
    context: tuple[int, ...]
    """The passages to show with it."""
    first: int
    """The first passage of its paragraph, table or code block."""

    @property
    def words(self) -> str:
        return self.text.removeprefix(self.block.opening).strip()


class PassageReader:
    def __init__(self, text: str, title: str, blocks: Iterable[Block], *, was_flat: bool) -> None:
        self.passages: list[Passage] = []
        self.title_at: int | None = None
        self._text, self._title, self._was_flat = text, title, was_flat
        self._scopes = Scopes()
        self._paragraph = range(0)  # The paragraph just before, which may introduce the next block.
        self._labels: tuple[int, ...] = ()  # The labels just before.
        self._has_top_heading = False
        self._read_again = (0, 0)
        self.is_cut_short = False
        self._read(blocks)

    def _read(self, blocks: Iterable[Block]) -> None:
        scopes = self._scopes
        for block in blocks:
            if len(self.passages) >= MAX_PASSAGES:
                self.is_cut_short = True
                return
            self._block, kind, margin = block, block.kind, block.margin
            written = self._text[block.start + len(margin.written) : block.end]
            if kind is Kind.ROW and not block.body[1]:
                self._row(self._text[block.start : block.end])
                continue
            while scopes[-1].depth > margin.depth:
                scopes.pop()
                self._paragraph, self._labels = range(0), ()
            if margin.is_item:
                self._introduce()
            if kind is Kind.PROSE and not written.startswith(">>> "):
                self._prose(written, margin)
            elif kind is Kind.HEADING:
                self._heading(written, block.level, margin)
            elif kind is Kind.TERM:
                self._term(written, margin)
            elif kind is Kind.ROW:
                self._table(written)
            elif kind is Kind.FENCED_CODE:
                self._fenced_code(block)
            elif kind is Kind.INDENTED_CODE and margin.written.expandtabs().startswith(" " * CODE_INDENT):
                self._indented(block)
            elif kind is Kind.GAP:
                scopes.end_labels(ASIDE, COLON, INTRODUCTION)
                self._add(Kind.GAP, [""])
            elif written.startswith(">>> "):
                self._code_lines(written, is_short=size(written) <= _WHOLE_CODE)
            elif kind is not Kind.RULE:
                self._prose(written, margin)

    def _heading(self, written: str, level: int, margin: Margin) -> None:
        is_a_comment = written.startswith("#") and margin.width >= self._scopes[-1].width + CODE_INDENT
        if margin.is_item or is_a_comment:
            self._prose(written, margin)
            return
        text = as_text(_LONG_UNDERLINE.sub("", written) if "\n" in written else written).rstrip()
        self._enter_quotation(margin)
        self._scopes.end_section(level)
        # In flattened text, a heading runs into its section.
        name, *section = sentences(text) if len(text) > _LONGEST_HEADING else [text]
        added = self._add(Kind.HEADING, [name])
        if level == 1 and not self._has_top_heading:
            self._has_top_heading = True
            self.title_at = added.start if letters(name.lower()) in letters(self._title.lower()) else None
        self._scopes.open(HEADING, () if added.start == self.title_at else (added.start,), level)
        self._paragraph = self._continue(Kind.PROSE, section)
        if not section and len(text) > _LONGEST_HEADING:
            self._paragraph = added

    def _term(self, written: str, margin: Margin) -> None:
        if not (text := as_text(written).strip()):
            return
        aliases = self._labels[-1:]  # Such as a second signature of one function.
        if margin.is_item:
            self._scopes.open(CONTAINER, (), depth=margin.depth + 1, width=margin.width)
        else:
            self._introduce(only_by_colon=True)
            self._scopes.end_labels(labels.label_style(text) or "name", ASIDE)
        added = self._add(Kind.TERM, pieces(text))
        own = (*(i for i in aliases if i not in self._scopes[-1].context), added.start)
        self._scopes.open(CONTAINER, own, depth=margin.depth + 1, width=margin.width + CODE_INDENT)

    def _prose(self, written: str, margin: Margin) -> None:
        text = as_text(written)
        kind = Kind.MENU if len(text) < len(written) // 2 and _is_only_links(written) else Kind.PROSE
        if not (text := text.strip()):
            return
        if margin.is_item:
            self._item(kind, text, margin)
            return
        if self._paragraph:
            self._introduce(only_by_colon=True)
        else:
            self._scopes.end_introduction()
        if not margin.is_definition and (style := labels.label_style(text)):
            self._label(style, kind, text, margin)
            return
        may_run_in = "\n" in text or (self._was_flat and labels.RUN_IN_NAME.match(text))
        if not (may_run_in and self._run_in_label(text, margin)):
            self._paragraph = self._add(kind, sentences(text))

    def _item(self, kind: Kind, text: str, margin: Margin) -> None:
        """An item's first sentence governs all that the item holds."""
        first, *rest = sentences(text)
        added = self._add(kind, [first])
        self._scopes.open(CONTAINER, (added.start,), depth=margin.depth + 1, width=margin.width)
        self._paragraph = self._continue(kind, rest)

    def _label(self, style: str, kind: Kind, text: str, margin: Margin) -> None:
        run = self._labels
        if style == COLON:  # It may turn out to introduce just one list or example.
            self._scopes.end_labels(COLON)
            self._paragraph = self._add(Kind.LABEL, [text])
            return
        self._enter_quotation(margin)
        self._end_for_label(style, continues_a_run=bool(run))
        # In a run of short lines, there is no telling which one governs which.
        added = self._add(kind if kind is Kind.MENU else Kind.LABEL, [text], run)
        self._scopes.open(style, (*run[-1:], added.start))
        self._labels = (*run[1 - _LABELS_IN_A_RUN :], added.start)

    def _enter_quotation(self, margin: Margin) -> None:
        """A heading or a label in a block quote governs only that, and ends nothing outside it."""
        if ">" in margin.written and self._scopes[-1].depth < margin.depth:
            self._scopes.open(CONTAINER, (), depth=margin.depth, width=margin.width)

    def _run_in_label(self, text: str, margin: Margin) -> bool:
        """Add a paragraph whose first sentence starts with a label, and so governs what follows."""
        lines, count = text.split("\n"), 0
        while count + 1 < len(lines) and labels.is_run_in_label(lines[count], lines[count + 1]):
            count += 1
        if not count and len(lines) > 1 and not _hangs(lines[0], lines[1], margin):
            return False
        if count > _LABELS_IN_A_RUN:  # The lines before the last are a menu or a list.
            self._add(Kind.PROSE, pieces("\n".join(lines[: count - 1])))
            self._block, text = replace(self._block, opening="\n"), "\n".join(lines[count - 1 :])
        first, *rest = sentences(text)
        style = labels.label_style(lines[max(count - 1, 0)].strip() or "-") or "name"
        style = style if style == KEYWORD else f"run-in {style}"
        self._end_for_label(style)
        added = self._add(Kind.PROSE, [first])
        self._scopes.open(style, (added.start,))
        self._paragraph = self._continue(Kind.PROSE, rest) or added
        return True

    def _table(self, written: str) -> None:
        caption = self._paragraph
        self._introduce()
        if len(caption) > 1 and sum(len(self.passages[i].text) for i in caption) <= _LONGEST_CAPTION:
            self._scopes.pop()
            self._scopes.open(INTRODUCTION, tuple(caption))
        lines, goes_on = written.split("\n"), _NEXT_ROW.match(self._text, self._block.end)
        count = 2 if lines[1:] and TABLE_RULE.match(lines[1]) else 1
        if not _WORD.search(lines[0]) and (goes_on or len(lines) > count + 1):
            count += 1  # Converters leave the real header below an empty one.
        name, *rest = pieces(as_text("\n".join(lines[:count])))
        added = self._add(Kind.HEADER if goes_on or lines[count:] else Kind.ROW, [name])
        self._continue(Kind.ROW, rest, added.start)
        for line in lines[count:]:
            self._row(line)

    def _row(self, written: str) -> None:
        header = self.passages[-1].first
        start, *rest = pieces(f"\n{as_text(written)}".rstrip() or "\n|")
        added = self._continue(Kind.ROW, [start], header)
        self._continue(Kind.ROW, rest, header, added.start)

    def _fenced_code(self, block: Block) -> None:
        margin = block.margin
        self._introduce()
        if margin.is_item:
            self._scopes.open(CONTAINER, (), depth=margin.depth + 1, width=margin.width)
        opener, code = block.head[len(margin.indent) : -1], self._text[block.body[0] - 1 : block.body[1]]
        if is_blank(code, margin.written):
            return
        if not (closer := self._text[block.body[1] : block.end]):
            code, closer = code.rstrip(), block.tail
        if size(code) - code.count("\n") * len(margin.indent) <= _WHOLE_CODE:
            self._add(block.kind, [opener + code + closer])
            return
        lines = _CODE_LINES.findall(code.rstrip())
        first = len(self.passages)
        last = first + len(lines) + 1
        self._add(Kind.FENCE, [opener], (first + 1, last))  # It never stands without code.
        self._continue(block.kind, lines, first, last)
        self._continue(Kind.FENCE, [closer], first)

    def _indented(self, block: Block) -> None:
        code, least = self._text[block.start : block.end], self._scopes[-1].width + CODE_INDENT
        is_short = size(code) - code.count("\n") * least <= _WHOLE_CODE
        is_prose = not is_short and 4 * (code.count(".\n\n") + code.endswith(".")) > code.count("\n\n")
        is_prose = is_prose or len(block.margin.written.expandtabs(CODE_INDENT)) < least
        if not is_prose or (block.start, block.end) == self._read_again:
            self._code_lines(code, is_short=is_short)
            return
        self._introduce()  # Manuals in plain text indent their prose.
        self._read_again = (block.start, block.end)
        edge = min(map(len, _INDENTATION.findall(code.expandtabs(CODE_INDENT))))
        self._scopes.open(CONTAINER, (), depth=min(least, edge), width=block.margin.depth)
        self._read(read_blocks(self._text, block.start - 1, block.end, " " * edge))

    def _code_lines(self, code: str, *, is_short: bool) -> None:
        self._introduce()
        if code := code.rstrip():
            self._add(Kind.INDENTED_CODE, [code] if is_short else _CODE_LINES.findall(code))

    def _introduce(self, *, only_by_colon: bool = False) -> None:
        """Let the last sentence before a list, a table or code govern it. A colon introduces anything."""
        if not (paragraph := self._paragraph):
            return
        self._paragraph = range(0)
        self._scopes.end_introduction()
        if has_colon := self.passages[paragraph[-1]].text.rstrip(CLOSERS).endswith(labels.COLONS):
            self._scopes.end_labels(COLON)
        if has_colon or not only_by_colon:
            # Nothing shows where a list without markers ends, so its introduction stands like a label.
            role = COLON if only_by_colon and len(paragraph) == 1 else INTRODUCTION
            self._scopes.open(role, (paragraph[-1],))

    def _end_for_label(self, style: str, *, continues_a_run: bool = False) -> None:
        """A label ends the last one of its style, and any introduction that has had its turn."""
        is_introduced = continues_a_run or self._scopes[-1].own == (len(self.passages) - 1,)
        self._scopes.end_labels(style, *(() if is_introduced else (ASIDE, COLON, INTRODUCTION)))

    def _add(self, kind: Kind, texts: list[str], also: tuple[int, ...] = ()) -> range:
        """Start a paragraph, a table or a code block."""
        self._first = len(self.passages)
        self._paragraph, self._labels = range(0), ()
        texts[0] = self._block.opening + texts[0]
        return self._continue(kind, texts, *also)

    def _continue(self, kind: Kind, texts: list[str], *also: int) -> range:
        """Add to it, under the scopes that it has opened."""
        start, context = len(self.passages), self._scopes[-1].context + also
        for text in texts:
            if has_fences(text) and kind not in _NEEDS_NO_ESCAPE:  # Alone, a sentence can look like a fence.
                text = escape_fences(text)
            self.passages.append(Passage(kind, text, self._block, context, self._first))
        return range(start, len(self.passages))


def _is_only_links(written: str) -> bool:
    text, links = unlinked(written)
    edges = [0, *(edge for link in links for edge in (link.start, link.end)), len(text)]
    return not any(_WORD.search(text, start, end) for start, end in zip(edges[::2], edges[1::2], strict=True))


def _hangs(line: str, following: str, margin: Margin) -> bool:
    """Whether a short line has its text indented beneath it, as an option has in a plain manual."""
    return len(following) - len(following.lstrip()) > margin.width + 1 and bool(labels.label_style(line))
