"""Reading a PDF: its title, and its text page by page without the running headers and footers."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, takewhile
from typing import NamedTuple

import pypdfium2  # type: ignore[import-untyped]

from kimisearch._dates import iso_date
from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.extraction import Extraction
from kimisearch._text import clean

_SOFT_HYPHEN = "\ufffe"  # PDFium writes it for a hyphen that splits a word over two lines.
_NUMBER = re.compile(r"(?<!\d)\d{1,5}(?!\d)")
_ROMAN_NUMBER = re.compile(r"[ivxl]{1,7}")
# What a program fills in when the author gives no title.
_NO_TITLE = re.compile(
    r"|untitled.*|unknown|title|microsoft \w+ - .*|powerpoint presentation"
    r"|.*\.(?:docx?|dvi|indd|odt|pdf|pptx?|tex)",
    re.IGNORECASE,
)
_LONGEST_TITLE = 300
_MARGIN = 0.2  # The share of a page's height, at each end, where a header or a footer can be.
_MOST_RUNNING_LINES = 3  # At each end of a page.
_LONGEST_RUNNING_LINE = 200
_LEAST_REPEATS = 3
_LARGER = 1.2  # Type that is this many times the size of the body's is a heading.
_SET_APART = 1.6  # Lines that are this many times their size apart are not of one paragraph.


class Line(NamedTuple):
    text: str
    level: float
    """How far above the foot of the page it is, in points."""
    size: float


class Sheet(NamedTuple):
    """A page of the PDF."""

    number: int
    lines: list[Line]
    margins: list[Line]
    """The lines that stand where a header or a footer would."""


def read_pdf(body: bytes) -> Extraction:
    try:
        with pypdfium2.PdfDocument(body) as pdf:
            title = " ".join(clean(pdf.get_metadata_value("Title")).split())
            date = iso_date(pdf.get_metadata_value("CreationDate"))
            sheets = [_sheet(number, page) for number, page in enumerate(pdf, 1)]
    except pypdfium2.PdfiumError:
        raise InvalidRequestError("This PDF is damaged or needs a password. Use another source.") from None
    if not any(sheet.lines for sheet in sheets):
        raise InvalidRequestError("This PDF has no text, and may be a scan. Use another source.")
    body_size = _body_size(sheets)
    if _NO_TITLE.fullmatch(title):
        title = _largest_text(sheets[0], body_size)
    running = _running_lines(sheets, body_size)
    if not title:  # The header of a report with no large type is its name.
        title = next((line.text for line in sheets[0].lines[:1] if (1, line) in running), "")
        title = "" if _NUMBER.search(title) else title
    parts, anchors, offset = [], {}, 0
    for sheet in sheets:
        text = "\n".join(line.text for line in sheet.lines if (sheet.number, line) not in running)
        if len(sheets) > 1:
            text = f"[Page {sheet.number}]\n\n{text}".rstrip()
        anchors[f"page={sheet.number}"] = offset
        parts.append(text)
        offset += len(text) + len("\n\n")
    return Extraction(title=title, markdown="\n\n".join(parts), date=date, anchors=anchors)


def _sheet(number: int, page: pypdfium2.PdfPage) -> Sheet:
    lines = list(_lines(page.get_textpage()))
    _, foot, _, head = page.get_bbox()
    page.close()
    margin = _MARGIN * (head - foot)
    upwards = sorted(lines, key=lambda line: line.level)
    footer = [line for line in _set_apart(upwards) if line.level < foot + margin]
    header = [line for line in _set_apart(upwards[::-1]) if line.level > head - margin]
    return Sheet(number, lines, [one for one in header + footer if len(one.text) <= _LONGEST_RUNNING_LINE])


def _lines(page: pypdfium2.PdfTextPage) -> Iterator[Line]:
    start = 0  # In UTF-16 units, as PDFium counts.
    for written in page.get_text_range(errors="replace").split("\r\n"):
        if text := clean(written.replace(_SOFT_HYPHEN, "")).strip():
            first = start + len(written) - len(written.lstrip())
            index = pypdfium2.raw.FPDFText_GetCharIndexFromTextIndex(page, first)
            _, bottom, _, top = page.get_charbox(index, loose=True) if index >= 0 else (0, 0, 0, 0)
            yield Line(text, bottom, top - bottom)
        start += len(f"{written}\r\n".encode("utf-16-le")) // 2


def _set_apart(inwards: list[Line]) -> list[Line]:
    """The outermost lines, as far as a gap parts them from the rest of the page."""
    for count in range(min(_MOST_RUNNING_LINES, len(inwards) - 1), 0, -1):
        outer, inner = inwards[count - 1], inwards[count]
        if abs(outer.level - inner.level) > _SET_APART * outer.size:
            return inwards[:count]
    return []


def _body_size(sheets: list[Sheet]) -> float:
    letters: Counter[float] = Counter()
    for sheet in sheets:
        for line in sheet.lines:
            letters[round(line.size, 1)] += len(line.text)
    return letters.most_common(1)[0][0]


def _largest_text(sheet: Sheet, body_size: float) -> str:
    """The first run of lines in the page's largest type, if that is larger than the body's."""
    largest = max((line.size for line in sheet.lines), default=0)
    if largest < _LARGER * body_size:
        return ""

    def is_large(line: Line) -> bool:
        return round(line.size) == round(largest)

    run = takewhile(is_large, dropwhile(lambda line: not is_large(line), sheet.lines))
    title = " ".join(line.text for line in run)
    return title if 1 < len(title) <= _LONGEST_TITLE else ""


def _running_lines(sheets: list[Sheet], body_size: float) -> set[tuple[int, Line]]:
    """With its page's number, each line of a margin that other pages have at the same level."""
    places: dict[tuple[int, str], set[tuple[int, Line]]] = {}
    for sheet in sheets:
        for line in sheet.margins:
            for form in _forms(line, sheet.number, body_size):
                places.setdefault((round(line.level), form), set()).add((sheet.number, line))
    least = _LEAST_REPEATS if len(sheets) > _LEAST_REPEATS else 2
    running = {place for same in places.values() if len(same) >= least for place in same}
    # A chapter's name changes too often to repeat, but it stands where the other headers do.
    levels = Counter(round(line.level) for _, line in running)
    for sheet in sheets[1:]:
        for line in sheet.margins:
            if levels[round(line.level)] > len(sheets) / 2 and line.size < _LARGER * body_size:
                running.add((sheet.number, line))
    return running


def _forms(line: Line, page: int, body_size: float) -> Iterator[str]:
    """What stays the same from page to page: the whole line, or all but a number that counts the pages."""
    if line.size >= _LARGER * body_size:
        return
    yield "roman" if _ROMAN_NUMBER.fullmatch(line.text) else line.text
    for number in _NUMBER.finditer(line.text):
        yield f"{line.text[: number.start()]}\0{int(number[0]) - page}\0{line.text[number.end() :]}"
