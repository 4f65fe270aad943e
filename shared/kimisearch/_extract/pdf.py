"""Reading a PDF: its title, and its Markdown page by page without the running headers and footers."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby, pairwise
from typing import NamedTuple
from unicodedata import normalize

import pypdfium2  # type: ignore[import-untyped]
from liteparse import LiteParse, ParseError
from liteparse.types import LayoutBlock, LayoutCell, TextItem
from pypdfium2 import raw

from kimisearch._dates import iso_date
from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.extraction import Extraction
from kimisearch._text import clean

_BREAK = "\ufffe"  # PDFium writes it for a hyphen at the end of a line, and for that end.
_LINE = re.compile(rf"\S[^\r\n{_BREAK}]*+({_BREAK}?)")
_ASTRAL = re.compile(r"[\U00010000-\U0010ffff]")
_GLYPHS = re.compile(r"[\u2e80-\u2fd5\ufb00-\ufdff\ufe70-\ufefc]+")  # Radicals, ligatures and Arabic shapes.
_RADICALS = str.maketrans(  # Unicode's normal forms leave these as they are.
    "⺠⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻨⻩⻬⻮⻰", "民西见角贝车長长门青韦页风飞食马骨鬼鱼鸟麦黄齐齿龙"
)
_WORD = re.compile(rf"\w++(?:[-{_BREAK}]\n?\w++)*+")
_BROKEN_WORD = re.compile(rf"(?<![\w-])([\w-]*+){_BREAK}\n?(\w*)")
_COMPOUND = re.compile(r"(?:.+-.+|north|south|east|west|self|well|half|high|low|long|short|third|non)-\w{4,}")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_BOLD_FONT = re.compile(rb"(?i)bold|black|demi|-medi\b|bx\d")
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
_WORD_SPACE = 3  # Points.
_LINE_OF_PROSE = 4  # Words, at least.
_WIDEST_LETTER = 0.62  # Of its size, on average over a line with no gaps.
_ROW = 150  # Points in height, at most.
_MOST_PAGES_WITH_TABLES, _BATCH = 1000, 25  # These bound the time and the memory for a long book.
_SET_APART = 1.6  # Lines that are this many times their size apart are not of one paragraph.


class Line(NamedTuple):
    text: str
    level: float
    """How far above the foot of the page it is, in points."""
    size: float
    is_bold: bool
    has_gaps: bool
    x: int
    y: int
    """Where its first letter is, in points from the top left of the page as it is shown."""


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
    body_size, tables = _body_size(sheets, running), dict(_tables(body, sheets))
    pages = _unbroken([_markdown(one, tables.get(one.number, {}), running, body_size) for one in sheets])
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


def _markdown(sheet: Sheet, in_table: dict[Line, str], running: set[tuple[int, Line]], body: float) -> str:
    kept = [line for line in sheet.lines if line in in_table or (sheet.number, line) not in running]
    parts = []
    for (table, size, is_bold), run in groupby(kept, lambda one: (in_table.get(one), one.size, one.is_bold)):
        text = "\n".join(line.text for line in run)
        heading = text.replace(f"{_BREAK}\n", _BREAK).replace("\n", " ")
        is_a_label = is_bold and size >= body and len(text) <= _LONGEST_BOLD_HEADING and not text[0].islower()
        if table is not None:
            parts.append(table)
        elif (is_a_label or size >= _LARGER * body) and _HEADING.fullmatch(heading):
            parts.append(f"\n#{'#' * sum(size < least * body for least in _HEADING_SIZES)} {heading}\n")
        else:
            parts.append(_MARKUP.sub(r"\\", text))
    return "\n".join(filter(None, parts)).replace("\n\n\n", "\n\n").strip()


def _tables(body: bytes, sheets: list[Sheet]) -> Iterator[tuple[int, dict[Line, str]]]:
    """What LiteParse takes for tables. It is slow and often wrong, so it sees only likely pages."""
    likely = [str(one.number) for one in sheets if _may_have_a_table(one.lines)][:_MOST_PAGES_WITH_TABLES]
    for start in range(0, len(likely), _BATCH):
        pages = ",".join(likely[start : start + _BATCH])
        parser = LiteParse(
            ocr_enabled=False, extract_blocks=True, keep_headers_footers=True, target_pages=pages
        )
        with suppress(ParseError):
            for page in parser.parse(body).pages:
                lines = sheets[page.page_num - 1].lines
                found = (_replacements(block, lines, page.text_items) for block in page.blocks or ())
                yield page.page_num, {line: text for table in found for line, text in table.items()}


def _may_have_a_table(lines: list[Line]) -> bool:
    """Cells leave gaps in a line, or make lines of their own that stand side by side."""
    pairs = pairwise(lines)
    return sum((a.has_gaps and b.has_gaps) or (b.x > a.x and 0 <= a.y - b.y < _ROW) for a, b in pairs) > 1


def _replacements(table: LayoutBlock, lines: list[Line], items: list[TextItem]) -> dict[Line, str]:
    """The table in place of its lines, if it has just their words and numbers and is not prose in columns."""
    if not (table.rows and (box := table.bbox)):
        return {}
    lines = [one for one in lines if 0 <= one.x - box.x <= box.width and 0 <= one.y - box.y <= box.height]
    rows = [[_letters(cell.text) for cell in table.header]] if table.header else []
    rows += [[*map(_letters, one)] for one in _rows(table.rows, lines, items)]
    tokens = _TOKEN.findall(" ".join(line.text for line in lines))
    cells, text = [[_TOKEN.findall(cell) for cell in row] for row in rows], " ".join(tokens)
    running_on = sum(
        any(len(a) >= _LINE_OF_PROSE and b and " ".join(a + b) in text for a, b in zip(*two, strict=False))
        for two in pairwise(cells)
    )
    is_whole = Counter(tokens) == Counter(token for row in cells for cell in row for token in cell)
    is_torn = any(  # A sentence that was cut into cells.
        a.bbox and b.bbox and 0 < b.bbox.x - a.bbox.x - a.bbox.width < _WORD_SPACE and b.text[:1].islower()
        for a, b in chain(*map(pairwise, (table.header or [], *table.rows[:2])))
    )
    if not (lines and is_whole and rows[0][1:]) or is_torn or running_on >= (len(rows) - 1) / 2:
        return {}
    rows.insert(1, ["---"] * len(rows[0]))
    written = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in rows)
    return dict.fromkeys(lines, "") | {lines[0]: "\n" + "".join(written)}


def _rows(rows: list[list[LayoutCell]], lines: list[Line], items: list[TextItem]) -> Iterator[list[str]]:
    """LiteParse takes a row with an empty cell for more of the row above. Each line with gaps is a row."""
    tops = [min((cell.bbox.y for cell in row if cell.bbox), default=math.inf) for row in rows]
    for row, (top, bottom) in zip(rows, pairwise([*tops, math.inf]), strict=True):
        levels = [line.y for line in lines if line.has_gaps and top <= line.y < bottom]
        if not levels or max(levels) - min(levels) <= _WORD_SPACE:
            yield [cell.text for cell in row]
            continue
        for level in sorted(set(levels)):
            found = [item for item in items if 0 <= level - item.y <= item.height]
            yield [
                " ".join(one.text for one in found if box and -one.width < one.x - box.x < box.width)
                for box in (cell.bbox for cell in row)
            ]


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


def _letters(text: str) -> str:
    return _GLYPHS.sub(lambda found: normalize("NFKC", found[0]).translate(_RADICALS), clean(text)).strip()


def _sheet(pdf: pypdfium2.PdfDocument, number: int) -> Sheet:
    page = pdf[number - 1]
    lines = list(_lines(page))
    if pdf.formenv and page.flatten() == raw.FLATTEN_SUCCESS:
        for value in list(_lines(pdf[number - 1]))[len(lines) :]:  # Each field goes after its label.
            gaps = [abs(value.y - one.y) + abs(value.x - one.x) / page.get_width() for one in lines]
            lines.insert(gaps.index(min(gaps)) + 1 if gaps else 0, value)
    _, foot, _, head = page.get_bbox()
    page.close()
    margin = _MARGIN * (head - foot)
    upwards = sorted(lines, key=lambda line: line.level)
    footer = [line for line in _set_apart(upwards) if line.level < foot + margin]
    header = [line for line in _set_apart(upwards[::-1]) if line.level > head - margin]
    return Sheet(number, lines, [one for one in header + footer if len(one.text) <= _LONGEST_RUNNING_LINE])


def _lines(page: pypdfium2.PdfPage) -> Iterator[Line]:
    letters = page.get_textpage()
    shown = pypdfium2.PdfPosConv(page, (0, 0, *map(round, page.get_size()), 0))
    # With two places for what takes two units of UTF-16, as PDFium counts.
    written = _ASTRAL.sub("\\g<0>\0", letters.get_text_range(errors="replace"))
    for found in _LINE.finditer(written):
        if text := _letters(found[0].removesuffix(_BREAK)):
            ends = found.start(), found.start() + len(found[0].rstrip()) - 1
            first, last = (max(0, raw.FPDFText_GetCharIndexFromTextIndex(letters, end)) for end in ends)
            left, bottom, right, top = letters.get_charbox(first, loose=True)
            size, is_bold = map(min, _style(letters, first), _style(letters, last))
            spot = shown.to_bitmap((left + right) / 2, (bottom + top) / 2)
            has_gaps = " " in text and letters.get_charbox(last)[2] - left > _WIDEST_LETTER * size * len(text)
            yield Line(text + found[1], bottom, size, bool(is_bold), has_gaps, *spot)


def _style(letters: pypdfium2.PdfTextPage, index: int) -> tuple[float, bool]:
    """A letter's size in points, and whether it is bold."""
    matrix, font = raw.FS_MATRIX(), ctypes.create_string_buffer(128)
    raw.FPDFText_GetMatrix(letters, index, matrix)
    raw.FPDFText_GetFontInfo(letters, index, font, len(font), None)
    size = raw.FPDFText_GetFontSize(letters, index) * math.hypot(matrix.c, matrix.d)
    return round(abs(size), 1), bool(_BOLD_FONT.search(font.value))


def _set_apart(inwards: list[Line]) -> list[Line]:
    """The outermost lines, as far as a gap parts them from the rest of the page."""
    for count in range(min(_MOST_RUNNING_LINES, len(inwards) - 1), 0, -1):
        outer, inner = inwards[count - 1], inwards[count]
        if abs(outer.level - inner.level) > _SET_APART * outer.size:
            return inwards[:count]
    return []


def _body_size(sheets: list[Sheet], running: set[tuple[int, Line]]) -> float:
    letters: Counter[float] = Counter()
    for sheet in sheets:
        for line in sheet.lines:
            letters[line.size] += 0 if (sheet.number, line) in running else len(line.text)
    return letters.most_common(1)[0][0]


def _running_lines(sheets: list[Sheet], body_size: float) -> set[tuple[int, Line]]:
    """With its page's number, each line of a margin that other pages have at the same level."""
    places: dict[tuple[float, str], set[tuple[int, Line]]] = {}
    for sheet in sheets:
        for line in sheet.margins:
            for form in _forms(line, sheet.number, body_size):
                for band in (line.level // _BAND, line.level // _BAND + 1):
                    places.setdefault((band, form), set()).add((sheet.number, line))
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
        rest = line.text[: number.start()] + line.text[number.end() :]  # Facing pages swap their parts.
        yield f"{int(number[0]) - page}\0{sorted(rest.split())}"
