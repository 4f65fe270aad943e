"""What the local fetcher makes of Word, Excel, PowerPoint and OpenDocument files."""

import io
import struct
import sys
import zipfile

import pytest

from kimisearch import InvalidRequestError
from kimisearch._extract.convert import convert
from langchain_kimisearch import KimiSiteLoader
from tests.support import Answer

OOXML = "http://schemas.openxmlformats.org"
RELATIONS = f"{OOXML}/officeDocument/2006/relationships"
ODF = "urn:oasis:names:tc:opendocument:xmlns"


@pytest.fixture
def read(client, site):
    return lambda body, kind="": client.fetch(site.serves("/", Answer(200, body, {"Content-Type": kind})))


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text, zipfile.ZIP_STORED if name == "mimetype" else None)
    return file.getvalue()


def relation(kind, target):
    one = f'<Relationship Id="r" Type="{RELATIONS}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{one}</Relationships>'


def package(parts):
    return zipped({"_rels/.rels": relation("officeDocument", next(iter(parts)))} | parts)


def word(text="High tide"):
    body = f"<body><p><r><t>{text}</t></r></p></body>"
    return package(
        {"word/document.xml": f'<document xmlns="{OOXML}/wordprocessingml/2006/main">{body}</document>'}
    )


def excel(row="<row><c t='str'><v>High tide</v></c></row>"):
    names = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{RELATIONS}"'
    parts = {
        "xl/workbook.xml": f'<workbook {names}><sheets><sheet name="S" r:id="r"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": relation("worksheet", "sheet.xml"),
        "xl/sheet.xml": f"<worksheet {names}><sheetData>{row}</sheetData></worksheet>",
    }
    return package(parts)


def powerpoint(runs="<a:r><a:t>High tide</a:t></a:r>", placeholder='<p:ph type="title"/>'):
    slides = '<p:sldIdLst><p:sldId r:id="r"/></p:sldIdLst>'
    names = f'xmlns:p="{OOXML}/presentationml/2006/main" xmlns:a="{OOXML}/drawingml/2006/main"'
    shape = f"<p:nvSpPr><p:nvPr>{placeholder}</p:nvPr></p:nvSpPr><p:txBody><a:p>{runs}</a:p></p:txBody>"
    slide = f"<p:cSld><p:spTree><p:sp>{shape}</p:sp></p:spTree></p:cSld>"
    parts = {
        "ppt/presentation.xml": f'<p:presentation {names} xmlns:r="{RELATIONS}">{slides}</p:presentation>',
        "ppt/_rels/presentation.xml.rels": relation("slide", "slides/slide1.xml"),
        "ppt/slides/slide1.xml": f"<p:sld {names}>{slide}</p:sld>",
    }
    return package(parts)


def opendocument(text="High tide"):
    names = " ".join(f'xmlns:{name}="{ODF}:{name}:1.0"' for name in ("text", "style"))
    style = (
        '<style:style style:name="T1"><style:text-properties style:text-position="super 58%"/></style:style>'
    )
    body = f"<automatic-styles>{style}</automatic-styles><body><text><text:p>{text}</text:p></text></body>"
    content = f'<document-content xmlns="{ODF}:office:1.0" {names}>{body}</document-content>'
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def locked():
    """A compound file with the two streams, here empty, in which Office keeps an encrypted document."""
    end, free = -2, -1

    def entry(name, kind, sibling, child):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3i36xiQ", name, len(name), kind, 1, free, sibling, child, end, 0)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x", 62, 3, 0xFFFE, 9, 6)
    header += struct.pack("<10i", 0, 1, 1, 0, 4096, end, 0, end, 0, 0)
    entries = entry("Root Entry", 5, free, 1) + entry("EncryptionInfo", 2, 2, free)
    entries += entry("EncryptedPackage", 2, free, free) + struct.pack("<68x3i48x", free, free, free)
    return header.ljust(512, b"\xff") + struct.pack("<2i", -3, end).ljust(512, b"\xff") + entries


@pytest.mark.parametrize("build", [word, excel, powerpoint, opendocument])
def test_a_file_is_read_whatever_the_server_calls_it(client, site, build):
    kinds = ["application/octet-stream", "application/zip", "application/msword", "text/html", "text/plain"]
    for at, kind in enumerate(kinds):
        assert (
            "High tide"
            in client.fetch(site.serves(f"/{at}", Answer(200, build(), {"Content-Type": kind}))).markdown
        )


RAISED = '</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>'


@pytest.mark.parametrize(
    "body",
    [
        word(f"10{RAISED}-{RAISED}6"),
        powerpoint('<a:r><a:t>10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>-6</a:t></a:r>'),
        opendocument('10<text:span text:style-name="T1">-6</text:span>'),
    ],
    ids=["docx", "pptx", "odt"],
)
def test_a_superscript_does_not_change_its_number(read, body):
    assert read(body).markdown.removeprefix("## ") == "10^-6^"


def test_a_slide_with_no_title_starts_its_own_section(read):
    assert read(powerpoint(placeholder="")).markdown == "## Untitled slide\n\nHigh tide"


def test_the_header_of_a_sheet_is_the_row_below_its_title(read):
    rows = [["Stock"], [], ["SKU", "Cost"], ["K1", "2"]]
    cells = ("".join(f"<c t='str'><v>{cell}</v></c>" for cell in row) for row in rows)
    markdown = read(excel("".join(f"<row>{row}</row>" for row in cells))).markdown
    assert markdown == "Stock\n\n| SKU | Cost |\n| --- | --- |\n| K1 | 2 |"


def test_csv_that_is_called_excel_is_text(read):
    assert read(b"port,tide\nBergen,1", "application/vnd.ms-excel").markdown == "port,tide\nBergen,1"


@pytest.mark.parametrize(
    ("build", "why"),
    [
        (locked, "locked with a password"),
        (lambda: word()[:60], "damaged"),
        (bytes, "damaged"),
        (lambda: word(""), "has no text"),
        (lambda: word(" " * 2**27), "too large"),
        (lambda: excel(f"<row>{'<c><v>1</v></c>' * 10}</row>" * 100_000), "too large"),
    ],
)
def test_an_error_says_what_is_wrong_with_the_file(read, build, why):
    with pytest.raises(InvalidRequestError, match=why):
        read(build(), "application/msword")


def test_another_archive_is_no_office_file(read):
    with pytest.raises(InvalidRequestError, match="unknown kind"):
        read(zipped({"setup.py": "pass"}), "application/zip")


def test_the_error_names_the_converter_where_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "anydoc", None)
    with pytest.raises(InvalidRequestError, match=r"firecrawl-anydoc.*Windows on Arm"):
        convert(word(), "office", "", "")


def test_a_site_load_reads_the_files_that_pages_link_to(site, monkeypatch):
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", site.host)
    site.serves("/tides.docx", Answer(200, word(), {"Content-Type": "application/octet-stream"}))
    start = site.serves("/", '<h1>Harbour</h1><p>See the <a href="tides.docx">table of tides</a>.</p>')
    assert "High tide" in [one.page_content for one in KimiSiteLoader(start).load()]
