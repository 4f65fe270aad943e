"""What the local fetcher makes of a PDF."""

import pytest

from kimisearch import InvalidRequestError
from tests.support import Answer

BODIES = [("The tide comes", "in twice"), ("a day, and", "it goes"), ("out twice", "as"), ("well.", "Ebb.")]


@pytest.fixture
def read_pdf(client, site):
    return lambda body: client.fetch(site.serves("/", Answer(200, body, {"Content-Type": "application/pdf"})))


def pdf(pages, info=""):
    """Each page is a list of lines: the level, the size and the text."""
    kids = " ".join(f"{10 + 2 * at} 0 R" for at in range(len(pages)))
    parts = [
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj",
        f"2 0 obj<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>endobj\n3 0 obj<<{info}>>endobj",
    ]
    for at, lines in enumerate(pages):
        stream = "\n".join(f"BT /F {size} Tf 50 {level} Td ({text}) Tj ET" for level, size, text in lines)
        parts += [
            f"{10 + 2 * at} 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {11 + 2 * at} 0 R",
            "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj",
            f"{11 + 2 * at} 0 obj<</Length {len(stream)}>>stream\n{stream}\nendstream endobj",
        ]
    return "\n".join([*parts, "trailer<</Root 1 0 R/Info 3 0 R>>"]).encode()


def report(header="Tide Report", info=""):
    pages = [
        [(770, 9, header.format(n)), (700, 11, first), (687, 11, second), (30, 9, f"Page {n} of 44")]
        for n, (first, second) in enumerate(BODIES, 41)
    ]
    return pdf(pages, info)


@pytest.mark.parametrize("header", ["Tide Report", "{} Tides", "Chapter 2: Tides {}"])
def test_pages_have_marks_and_no_running_lines(read_pdf, header):
    document = read_pdf(report(header))
    assert document.markdown == "\n\n".join(f"[Page {n}]\n\n{a}\n{b}" for n, (a, b) in enumerate(BODIES, 1))
    assert document.markdown[document.anchors["page=3"] :].startswith("[Page 3]\n\nout twice")
    assert document.markdown in document.to_markdown()


def test_headings_and_rows_that_only_look_alike_stay(read_pdf):
    pages = [[(760, 20, f"Part {n}"), (700, 11, "Depth"), (687, 11, f"{n} m of water")] for n in range(1, 6)]
    markdown = read_pdf(pdf(pages)).markdown
    assert all(text in markdown for page in pages for _, _, text in page)


def test_a_pdf_labelled_as_html_gives_its_title_and_date(client, site):
    body = report(info="/Title(On Tides)/CreationDate(D:20240305120000+01'00')")
    page = client.fetch(site.serves("/", Answer(200, body, {"Content-Type": "text/html"})))
    assert (page.title, page.date, len(page.anchors)) == ("On Tides", "2024-03-05", 4)


@pytest.mark.parametrize("info", ["", "/Title(Microsoft Word - draft3.doc)"])
def test_the_largest_type_is_the_title_where_none_is_given(read_pdf, info):
    lines = [(760, 9, "Preprint"), (700, 20, "On the"), (676, 20, "Tides"), (600, 11, "It comes in. " * 5)]
    assert read_pdf(pdf([lines], info)).title == "On the Tides"


def test_a_scan_is_an_error(read_pdf):
    with pytest.raises(InvalidRequestError, match="no text"):
        read_pdf(pdf([[], []]))
