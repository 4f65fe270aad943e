"""Reading a PDF: its title, and its Markdown page by page without the running headers and footers."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import pypdfium2  # type: ignore[import-untyped]
from pypdfium2 import raw

from kimisearch._dates import iso_date
from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.formats import Extraction
from kimisearch._extract.pdf_lines import BREAK, Letters, Line
from kimisearch._extract.pdf_tables import tables_in
from kimisearch._text import clean

_WORD = re.compile(rf"\w++(?:[-{BREAK}]\n?\w++)*+")
_BROKEN_WORD = re.compile(rf"(?<![\w-])([\w-]*+){BREAK}\n?(\w*)")
_COMPOUND = re.compile(r"(?:.+-.+|north|south|east|west|self|well|half|high|low|long|short|third|non)-\w{4,}")
_HEADING = re.compile(r"(?=.*[^\W\d_]{2})(?!.*(?:\. ?){4})\w.{,200}(?<![.,;])")  # Dots lead to a page number.
_MARKUP = re.compile(r"(?m)^(?=#+ |```|~~~)")
_LARGE_HEADING = re.compile(r"(?m)^(#{1,3}) (.+)")
_NUMBER = re.compile(r"(?<!\d)\d{1,5}(?!\d)")
_ROMAN_NUMBER = re.compile(r"[ivxl]{1,7}")
# What a program fills in when the author gives no title.
_NO_TITLE = re.compile(
    r"|untitled.*|unknown|title|microsoft \w+ - .*|powerpoint presentation"
    r"|.*\.(?:docx?|dvi|indd|odt|pdf|pptx?|tex)",
    re.IGNORECASE,
)
_MARGIN = 0.2  # The share of a page's height, at each end, where a header or a footer can be.
_MOST_RUNNING_LINES = 3  # At each end of a page.
_LONGEST_RUNNING_LINE = 200
_LEAST_REPEATS = 3
_BAND = 3  # Points by which the headers of facing pages may differ in level.
_LARGER = 1.15  # Type that is this many times the size of the body's is a heading.
_HEADING_SIZES = (1.7, 1.35, _LARGER)  # Of the first levels. The next is a short line in bold.
_LONGEST_BOLD_HEADING = 60
_SET_APART = 1.6  # Lines that are this many times their size apart are not of one paragraph.


Place = tuple[int, Line]  # With the number of its page.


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
            pdf.init_forms()
            sheets = [_sheet(pdf, number) for number in range(1, len(pdf) + 1)]
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        why = "locked with a password" if is_locked else "damaged"
        raise InvalidRequestError(f"This PDF is {why}. Use another source.") from None
    if not any(sheet.lines for sheet in sheets):
        raise InvalidRequestError("This PDF has no text, and may be a scan. Use another source.")
    running = _running_lines(sheets, _body_size(sheets, set()))
    body_size = _body_size(sheets, running)
    # A table's header repeats as a running one does.
    tables = tables_in(
        [one for one in lines if (at, one) not in running or one.pieces[2:]] for at, lines, _ in sheets
    )
    pages = _unbroken([_markdown(*page, running, body_size) for page in zip(sheets, tables, strict=True)])
    if _NO_TITLE.fullmatch(title):
        _, title = min(_LARGE_HEADING.findall(pages[0]), key=lambda found: found[0], default=("", ""))
    if not title:  # The header of a report with no large type is its name.
        title = next((line.text for line in sheets[0].lines[:1] if (1, line) in running), "")
        title = "" if _NUMBER.search(title) else title
    parts, anchors, offset = [], {}, 0
    for number, text in enumerate(pages, 1):
        if len(sheets) > 1:
            text = f"[Page {number}]\n\n{text}".rstrip()
        anchors[f"page={number}"] = offset
        parts.append(text)
        offset += len(text) + len("\n\n")
    return Extraction(title=title, markdown="\n\n".join(parts), date=date, anchors=anchors)


def _markdown(sheet: Sheet, in_table: dict[Line, str], running: set[Place], body: float) -> str:
    kept = [line for line in sheet.lines if line in in_table or (sheet.number, line) not in running]
    parts = []
    for (table, size, is_bold), run in groupby(kept, lambda one: (in_table.get(one), one.size, one.is_bold)):
        text = "\n".join(line.text for line in run)
        heading = text.replace(f"{BREAK}\n", BREAK).replace("\n", " ")
        is_a_label = is_bold and size >= body and len(text) <= _LONGEST_BOLD_HEADING and not text[0].islower()
        if table is not None:
            parts.append(table)
        elif (is_a_label or size >= _LARGER * body) and _HEADING.fullmatch(heading):
            parts.append(f"\n#{'#' * sum(size < least * body for least in _HEADING_SIZES)} {heading}\n")
        else:
            parts.append(_MARKUP.sub(r"\\", text))
    return "\n".join(filter(None, parts)).replace("\n\n\n", "\n\n").strip()


def _unbroken(pages: list[str]) -> list[str]:
    """A hyphen at a line's end stays in a compound. The best evidence is how the rest of the text spells."""
    words = {word for page in pages for word in _WORD.findall(page.lower())}

    def joined(found: re.Match[str]) -> str:
        head, tail = found.groups()
        whole, compound = f"{head}{tail}".lower(), f"{head}-{tail}".lower()
        is_compound = (
            compound in words or _COMPOUND.fullmatch(compound) or tail[:1].isupper() > head.isupper()
        )
        is_one_word = (head[-1:] + tail).isalpha() and tail and (whole in words or not is_compound)
        return head + tail if is_one_word else f"{head}-{tail}"

    return [_BROKEN_WORD.sub(joined, page) for page in pages]


def _sheet(pdf: pypdfium2.PdfDocument, number: int) -> Sheet:
    page = pdf[number - 1]
    letters = Letters(page)
    lines = letters.lines()
    if pdf.formenv and page.flatten() == raw.FLATTEN_SUCCESS:
        for value in Letters(pdf[number - 1]).lines(len(letters.text)):  # Each field goes after its label.
            gaps = [
                abs(value.y - one.y) + abs(value.pieces[0].left - one.pieces[0].left) / page.get_width()
                for one in lines
            ]
            lines.insert(gaps.index(min(gaps)) + 1 if gaps else 0, value)
    _, foot, _, head = page.get_bbox()
    page.close()
    margin = _MARGIN * (head - foot)
    upwards = sorted(lines, key=lambda line: line.level)
    footer = [line for line in _set_apart(upwards) if line.level < foot + margin]
    header = [line for line in _set_apart(upwards[::-1]) if line.level > head - margin]
    return Sheet(number, lines, [one for one in header + footer if len(one.text) <= _LONGEST_RUNNING_LINE])


def _set_apart(inwards: list[Line]) -> list[Line]:
    """The outermost lines, as far as a gap parts them from the rest of the page."""
    for count in range(min(_MOST_RUNNING_LINES, len(inwards) - 1), 0, -1):
        outer, inner = inwards[count - 1], inwards[count]
        if abs(outer.level - inner.level) > _SET_APART * outer.size:
            return inwards[:count]
    return []


def _body_size(sheets: list[Sheet], running: set[Place]) -> float:
    letters: Counter[float] = Counter()
    for sheet in sheets:
        for line in sheet.lines:
            letters[line.size] += 0 if (sheet.number, line) in running else len(line.text)
    return letters.most_common(1)[0][0]


def _running_lines(sheets: list[Sheet], body_size: float) -> set[Place]:
    """With its page's number, each line of a margin that other pages have at the same level."""
    places: dict[tuple[float, str], set[Place]] = {}
    for sheet in sheets:
        for line in sheet.margins:
            for form in _forms(line, sheet.number, body_size):
                for band in (line.level // _BAND, line.level // _BAND + 1):
                    places.setdefault((band, form), set()).add((sheet.number, line))
    least = _LEAST_REPEATS if len(sheets) > _LEAST_REPEATS else 2
    return {place for same in places.values() if len(same) >= least for place in same}


def _forms(line: Line, page: int, body_size: float) -> Iterator[str]:
    """What stays the same from page to page: the whole line, or all but a number that counts the pages."""
    if line.size >= _LARGER * body_size:
        return
    yield "roman" if _ROMAN_NUMBER.fullmatch(line.text) else line.text
    for number in _NUMBER.finditer(line.text):
        rest = line.text[: number.start()] + line.text[number.end() :]  # Facing pages swap their parts.
        yield f"{int(number[0]) - page}\0{sorted(rest.split())}"
