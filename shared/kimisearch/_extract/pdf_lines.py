"""The lines of a PDF's page, and where their words stand."""

import ctypes
import math
import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

import pypdfium2  # type: ignore[import-untyped]
from pypdfium2 import raw

from kimisearch._text import clean

BREAK = "\ufffe"  # PDFium writes it for a hyphen at the end of a line, and for that end.
_LINE = re.compile(rf"[^\s{BREAK}][^\r\n{BREAK}]*+{BREAK}?")
_LINE_BREAK = re.compile(r"(?<=\S)\r\n(?=\S)")
_SPACE = re.compile(r"((?<=\d)\s++(?=\d))|\s++")
_NUMBER = re.compile(r"\S\0*+[-−]?\d++(?:[.,\0]++\d++)*+(?:\0*+[-−]\d++)?")  # With the letter before it.
_ASTRAL = re.compile(r"[\U00010000-\U0010ffff]")
_GLYPHS = re.compile(r"[\u2e80-\u2fd5\ufb00-\ufdff\ufe70-\ufefc]+")  # Radicals, ligatures and Arabic shapes.
_RADICALS = str.maketrans(  # Unicode's normal forms leave these as they are.
    "⺠⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻨⻩⻬⻮⻰", "民西见角贝车長长门青韦页风飞食马骨鬼鱼鸟麦黄齐齿龙"
)
_BOLD_FONT = re.compile(rb"(?i)bold|black|demi|-medi\b|bx\d")
_FIXED_FONT = re.compile(rb"(?i)mono|monl|courier|consol|tt\d")
_FontName = ctypes.c_char * 128
# Distances, in sizes of the type.
_GUTTER, _GUTTER_OF_FIGURES = 0.7, 0.4  # A wider gap is no space between words.
_HAIR, _RAISED = 0.15, 0.25
_WIDEST_PROSE, _SHORTEST_PROSE = 0.46, 40  # For each letter, and in letters.


class Piece(NamedTuple):
    """Words with no gap between them."""

    left: float
    right: float
    text: str


class Line(NamedTuple):
    text: str
    level: float  # How far above the foot of the page it is, in points.
    size: float
    is_bold: bool
    is_fixed: bool
    y: float  # Its baseline. This grows downwards and `left` rightwards as it is read, however it is turned.
    pieces: tuple[Piece, ...]


class Letters:
    """A page's text, and how the letter at each offset of it is set."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self.page = page.get_textpage()
        self.box, self.numbers = raw.FS_RECTF(), [ctypes.c_double() for _ in range(4)]  # For PDFium to fill.
        self.cos, self.sin = 1.0, 0.0  # The direction of the line in hand.
        # With two places for what takes two units of UTF-16, as PDFium counts.
        text = _ASTRAL.sub("\\g<0>\0", self.page.get_text_range(errors="replace"))
        self.indices: range | list[int] = range(len(text))
        if len(text) != self.page.count_chars():
            self.indices = [raw.FPDFText_GetCharIndexFromTextIndex(self.page, at) for at in self.indices]
        self.text = _LINE_BREAK.sub(self._mended, text)

    def lines(self, start: int = 0) -> list[Line]:
        return [one for found in _LINE.finditer(self.text, start) for one in self._parts(found) if one.text]

    def _parts(self, found: re.Match[str]) -> Iterator[Line]:
        """On a page with little but a table, PDFium may take several rows for one line."""
        start, end = found.start(), found.start() + len(found[0].rstrip())
        size, font = self._style(start)
        if abs(self._baseline(start) - self._baseline(end - 1)) > size:
            for space in _SPACE.finditer(self.text, start, end):
                if abs(self._baseline(start) - self._baseline(space.end())) > size:
                    yield self._line(start, space.start(), size, font)
                    start = space.end()
        yield self._line(start, end, size, font)

    def _mended(self, found: re.Match[str]) -> str:
        """PDFium also breaks a line around a superscript. NUL keeps the offsets, and is removed later."""
        _, end = self._edges(found.start() - 1)
        bottom, top = self.box.bottom, self.box.top
        gap = self._edges(found.end())[0] - end
        height = max(top - bottom, self.box.top - self.box.bottom)
        if max(abs(gap), abs(self.box.bottom - bottom)) < _GUTTER * height:
            return "\0\0" if gap < _HAIR * height else "  "
        return found[0]

    def _line(self, start: int, end: int, size: float, font: bytes) -> Line:
        last_size, last_font = self._style(end - 1)
        pieces = tuple(one for one in self._pieces(start, end, size) if one.text)
        self._edges(start)
        level, size = self.box.bottom, min(size, last_size)
        is_bold, is_fixed = (all(map(one.search, (font, last_font))) for one in (_BOLD_FONT, _FIXED_FONT))
        text = " ".join(one.text for one in pieces)
        return Line(text, level, size, is_bold, is_fixed, self._baseline(start), pieces)

    def _pieces(self, start: int, end: int, size: float) -> Iterator[Piece]:
        """A long line with no room for a gap is prose, and its words are not measured."""
        width, cuts = self._edges(end - 1)[1] - self._edges(start)[0], [start]
        is_prose = end - start > _SHORTEST_PROSE and 0 < width < _WIDEST_PROSE * size * (end - start)
        for space in () if is_prose else _SPACE.finditer(self.text, start, end):
            (a, b), (c, d) = sorted(self._edges(space.start() - 1)), sorted(self._edges(space.end()))
            if max(c - b, a - d) > size * (_GUTTER_OF_FIGURES if space[1] else _GUTTER):
                cuts += space.span()
        for first, last in zip(cuts[::2], [*cuts[1::2], end], strict=True):
            left, *_, right = sorted(self._edges(first) + self._edges(last - 1))
            yield Piece(left, max(right, left + 1), _letters(self._with_superscripts(first, last, size)))

    def _with_superscripts(self, start: int, end: int, size: float) -> str:
        """Between signs, as in HTML, or 10⁶ would read as 106."""
        text = self.text[start:end]
        for found in reversed(list(_NUMBER.finditer(text))):
            at, above = found.end(), self._baseline(start + found.start()) - _RAISED * size
            while at > found.start() + 1 and self._foot(start + at - 1) < above:
                at -= 1
            if at < found.end():
                text = f"{text[:at]}^{text[at : found.end()]}^{text[found.end() :]}"
        return text

    def _edges(self, at: int) -> tuple[float, float]:
        raw.FPDFText_GetLooseCharBox(self.page.raw, self.indices[at], box := self.box)
        return self.cos * box.left + self.sin * box.bottom, self.cos * box.right + self.sin * box.top

    def _foot(self, at: int) -> float:
        raw.FPDFText_GetCharBox(self.page.raw, self.indices[at], *self.numbers)
        left, right, bottom, top = self.numbers
        return max(
            self.sin * left.value - self.cos * bottom.value, self.sin * right.value - self.cos * top.value
        )

    def _baseline(self, at: int) -> float:
        raw.FPDFText_GetCharOrigin(
            self.page.raw, self.indices[at], x := self.numbers[0], y := self.numbers[1]
        )
        return self.sin * x.value - self.cos * y.value

    def _style(self, at: int) -> tuple[float, bytes]:
        """A letter's size in points, and its font. Its direction becomes that of what is measured next."""
        index, matrix, font = self.indices[at], raw.FS_MATRIX(), _FontName()
        raw.FPDFText_GetMatrix(self.page.raw, index, matrix)
        raw.FPDFText_GetFontInfo(self.page.raw, index, font, len(font), None)
        size = raw.FPDFText_GetFontSize(self.page.raw, index) * math.hypot(matrix.c, matrix.d)
        angle = math.atan2(matrix.b, matrix.a)
        self.cos, self.sin = math.cos(angle), math.sin(angle)
        return round(abs(size), 1) or 1, font.value


def _letters(text: str) -> str:
    text = _GLYPHS.sub(lambda found: normalize("NFKC", found[0]).translate(_RADICALS), clean(text))
    return " ".join(text.split())
