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


def powerpoint():
    slides = '<sldIdLst><sldId r:id="r"/></sldIdLst>'
    names = f'xmlns="{OOXML}/presentationml/2006/main" xmlns:r="{RELATIONS}"'
    text = f'<txBody><p xmlns="{OOXML}/drawingml/2006/main"><r><t>High tide</t></r></p></txBody>'
    parts = {
        "ppt/presentation.xml": f"<presentation {names}>{slides}</presentation>",
        "ppt/_rels/presentation.xml.rels": relation("slide", "slide.xml"),
        "ppt/slide.xml": f"<sld {names}><cSld><spTree><sp>{text}</sp></spTree></cSld></sld>",
    }
    return package(parts)


def opendocument():
    body = f'<body><text><p xmlns="{ODF}:text:1.0">High tide</p></text></body>'
    content = f'<document-content xmlns="{ODF}:office:1.0">{body}</document-content>'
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


def test_csv_that_is_called_excel_is_text(read):
    assert read(b"port,tide\nBergen,1", "application/vnd.ms-excel").markdown == "port,tide\nBergen,1"


@pytest.mark.parametrize(
    ("build", "why"),
    [
        (locked, "locked with a password"),
        (lambda: word()[:60], "damaged"),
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
