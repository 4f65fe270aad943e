"""Escaping the page's text only where Markdown would misread it.

Whether a star starts emphasis depends on its neighbours in the finished line. So the text's own punctuation
and the page's emphasis go through the converter as marks, and are written afterwards.
"""

import re
import string
from html import unescape
from unicodedata import category

from kimisearch._extract.markdown.marks import (
    ANY_MARK,
    BOLD,
    CLOSE,
    CODE,
    ITALIC,
    LITERALS,
    NOTHING,
    Formulas,
)

EMPHASIS = "em, i, var, dfn, b, strong"

# These read HTML as the parser writes it, with every tag closed and "<" and ">" nowhere else.
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_CODE = re.compile(r"(?s)(<pre\b.*?</pre>|<code\b.*?</code>|<kbd\b.*?</kbd>|<samp\b.*?</samp>|<tt\b.*?</tt>)")
_ADJACENT_CODE = re.compile(r"</(code|kbd|samp|tt)><\1\b[^>]*+>")  # Their backticks would run together.
_LINE_BREAK = re.compile(r"\n\s*+")
_EMPHASIS_TAGS = [
    (re.compile(r"<(?:em|i|var|dfn)(?: [^>]*+)?>(\s*+)"), rf"\1{ITALIC}"),
    (re.compile(r"<(?:b|strong)(?: [^>]*+)?>(\s*+)"), rf"\1{BOLD}"),
    (re.compile(r"</(?:em|i|var|dfn|b|strong)>"), CLOSE),
]
_IN_LATEX = r"(?:[^<$\ufdd0-\ufdef]|<br>)"
_NEXT_TO_MARK = re.compile(
    rf"""(?P<before>(?:[^<*_`~\\&$\]!]++ | <[^>]*+> | (?<=[^\W_])_++(?=[^\W_]) | &(?!lt;|amp;\#?\w++;)
            | \](?!(?:<[^>]*+>|{CLOSE})*+[(:]) | !(?!(?:</[^>]*+>|{CLOSE})*+<a[ ]))*+)
        (?: (?P<latex>\$\${_IN_LATEX}{{1,2000}}+\$\$
                | \$(?!\s)(?=[^<$]{{0,200}}?(?:\\[a-zA-Z|{{]|[_^]\{{))
                    [^<$\ufdd0-\ufdef]{{1,500}}+(?<!\s)\$(?!\d)
                | \\\((?:(?!\\[()]){_IN_LATEX}){{1,2000}}+\\\)
                | \\\[(?:(?!\\[\[\]]){_IN_LATEX}){{1,2000}}+\\\])
            | (?P<bracket>\](?:<[^>]*+>|{CLOSE})*+)?(?P<literal>&lt;|&amp;|.) | \Z)""",
    re.VERBOSE | re.DOTALL,
)
_LITERAL_MARKS = {**LITERALS, "&lt;": LITERALS["<"], "&amp;": LITERALS["&"]}

_CHARACTERS = {mark: character for character, mark in LITERALS.items()}
_STAR = LITERALS["*"]
_PARAGRAPH_END = re.compile(r"\n(?<!  \n)")
_EMPHASIZED = re.compile(f"([{ITALIC}{BOLD}])([^{ITALIC}{BOLD}{CLOSE}]*+){CLOSE}")
_SPLIT_EMPHASIS = re.compile(f"([{ITALIC}{BOLD}])([^{ITALIC}{BOLD}{CLOSE}]*+){CLOSE}\\1")
_SPLIT_CODE = re.compile(f"`(?<!``){NOTHING}++`(?!`)")
_RUN = re.compile(f"([{''.join(_CHARACTERS)}])\\1*+")
_CONTAINERS = re.compile(r"(?:[ >]|[-:] |[0-9]{1,9}\. )*+")
_BLOCK_START = re.compile(
    rf"^({_CONTAINERS.pattern}){NOTHING}[ {NOTHING}]*+"
    r"([0-9]{1,9}(?=[.)](?:\s|$))|(?=>|(?:#{1,6}|[-+])(?:\s|$)|[-=][-= ]*+$))",
    re.MULTILINE,
)
_TAG = re.compile(r"<(?:[!?]|/?[A-Za-z]|[^\s<>]++>)")  # Or an autolink.


def mark_text(html: str, formulas: Formulas) -> str:
    """HTML with marks for the emphasis, the LaTeX and the doubtful punctuation outside its code."""

    def mark(found: re.Match[str]) -> str:
        if latex := found["latex"]:
            return found["before"] + formulas.mark(unescape(latex.replace("<br>", " ")))
        literal = found["literal"] or ""
        return found["before"] + (found["bracket"] or "") + _LITERAL_MARKS.get(literal, literal)

    parts = _CODE.split(_ADJACENT_CODE.sub("", _COMMENT.sub("", html)))
    prose = CODE.join(parts[::2]).replace("\n", " ")
    for tag, replacement in _EMPHASIS_TAGS:
        prose = tag.sub(replacement, prose)
    parts[1::2] = [code if code.startswith("<pre") else _LINE_BREAK.sub(" ", code) for code in parts[1::2]]
    parts[::2] = _NEXT_TO_MARK.sub(mark, prose).split(CODE)
    return "".join(parts)


def write_text(markdown: str) -> str:
    """Markdown with the marks of `mark_text` written out, and with the same number of lines."""
    return "\n".join(
        _paragraph(one) if ANY_MARK.search(one) else one for one in _PARAGRAPH_END.split(markdown)
    )


def _paragraph(text: str) -> str:
    if CLOSE in text:
        text = _EMPHASIZED.sub(_emphasis, _SPLIT_EMPHASIS.sub(r"\1\2", text))
    for mark in (ITALIC, BOLD, CLOSE):
        text = text.replace(mark, NOTHING)
    if NOTHING in text:
        text = _BLOCK_START.sub(r"\1\2\\", _SPLIT_CODE.sub("", text)).replace(NOTHING, "")
    if not _RUN.search(text):
        return text
    paragraph = _Paragraph(text)
    return _RUN.sub(paragraph.write, text)


def _emphasis(found: re.Match[str]) -> str:
    """Emphasis is left out where its stars would be read as text, or be taken for the text's own."""
    text, inside = found.string, found[2]
    words = inside.strip(f"{NOTHING} \xa0")
    space_before, _, space_after = inside.partition(words) if words else ("", "", "")
    before = space_before.replace(NOTHING, "")[-1:] or _neighbour(text, found.start() - 1, -1)
    after = space_after.replace(NOTHING, "")[:1] or _neighbour(text, found.end(), 1)
    is_crowded = _STAR in inside or before in (_STAR, CLOSE) or after == _STAR or " | " in inside
    is_code = found[1] == ITALIC and words.startswith("`") and words.endswith("`")
    if not words or is_crowded or is_code or not (_flanks(before, words[0]) and _flanks(after, words[-1])):
        return f"{NOTHING}{inside}{NOTHING}"
    stars = "**" if found[1] == BOLD else "*"
    return f"{space_before}{stars}{words}{stars}{space_after}"


def _neighbour(text: str, at: int, step: int) -> str:
    while 0 <= at < len(text) and text[at] in (NOTHING, ITALIC, BOLD):
        at += step
    return text[at] if 0 <= at < len(text) else " "


def _flanks(outer: str, inner: str) -> bool:
    """CommonMark's test of whether a run of delimiters leans on the character `inner`."""
    return not inner.isspace() and (not _is_punctuation(inner) or outer.isspace() or _is_punctuation(outer))


def _is_punctuation(character: str) -> bool:
    return category(character)[0] in "PS" or bool(ANY_MARK.match(character))


class _Paragraph:
    """Decides, for each run of a paragraph's own punctuation, whether it needs backslashes."""

    def __init__(self, marked: str) -> None:
        self.text = text = _RUN.sub(lambda run: _CHARACTERS[run[1]] * len(run[0]), marked)
        self.line_starts = {found.end() for found in re.finditer(f"(?m)^{_CONTAINERS.pattern}", marked)}
        self.has_a_label = any(text.startswith("[", start) for start in self.line_starts)
        # For each delimiter, where the first run that can open starts, and the last that can close.
        self.first_opener: dict[str, int] = {}
        self.last_closer: dict[str, int] = {}
        for run in re.finditer(r"\*++|_++|~~++", text):
            opens, closes = self._roles(*run.span())
            if opens:
                self.first_opener.setdefault(run[0][0], run.start())
            if closes:
                self.last_closer[run[0][0]] = run.start()

    def write(self, run: re.Match[str]) -> str:
        character, (start, end) = _CHARACTERS[run[1]], run.span()
        written = f"\\{character}" if self._is_misread(character, start, end) else character
        return written * (end - start)

    def _is_misread(self, character: str, start: int, end: int) -> bool:
        text, starts_a_line = self.text, start in self.line_starts
        match character:
            case "\\":  # Each but the last stands before another backslash.
                return end - start > 1 or (end < len(text) and text[end] in string.punctuation)
            case "<":
                return bool(_TAG.match(text, end - 1))
            case ":":
                return self.has_a_label
            case "~" if end - start == 1:
                return False
            case "*" | "_" | "~":
                if starts_a_line and (end - start >= 3 or not text[end : end + 1].strip()):
                    return True
                opens, closes = self._roles(start, end)
                is_closed = opens and self.last_closer.get(character, -1) > start
                return is_closed or (closes and self.first_opener.get(character, end) < start)
        return True

    def _roles(self, start: int, end: int) -> tuple[bool, bool]:
        """Whether a run of delimiters can open emphasis, and whether it can close it."""
        before, after = self.text[start - 1 : start] or " ", self.text[end : end + 1] or " "
        left, right = _flanks(before, after), _flanks(after, before)
        if self.text[start] == "_":
            return left and (not right or _is_punctuation(before)), right and (
                not left or _is_punctuation(after)
            )
        return left, right
