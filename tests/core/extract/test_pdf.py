"""What the local fetcher makes of a PDF."""

import pytest

from kimisearch import InvalidRequestError
from tests.support import Answer

BODIES = [("The tide comes", "in twice"), ("a day, and", "it goes"), ("out twice", "as"), ("well.", "Ebb.")]


@pytest.fixture
def read_pdf(client, site):
    return lambda body: client.fetch(site.serves("/", Answer(200, body, {"Content-Type": "application/pdf"})))


def drawn(level, size, text, left=50):
    return f"BT /F {size} Tf {left} {level} Td ({text}) Tj ET"


def prose(*lines, top=700):
    return [(top - 13 * at, 11, line) for at, line in enumerate(lines)]


def table(rows, top=600):
    return [
        (top - 18 * y, 11, cell, 50 + 110 * x) for y, row in enumerate(rows) for x, cell in enumerate(row)
    ]


def pdf(pages, info="", catalog="", page="", font="", objects="", trailer=""):
    """Each page is a list of what `drawn` takes. The rest is added to the part that it is named for."""
    kids = " ".join(f"{10 + 2 * at} 0 R" for at in range(len(pages)))
    parts = [
        f"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R{catalog}>>endobj\n{objects}",
        f"2 0 obj<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>endobj\n3 0 obj<<{info}>>endobj",
    ]
    for at, lines in enumerate(pages):
        stream = "\n".join(drawn(*line) for line in lines)
        parts += [
            f"{10 + 2 * at} 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {11 + 2 * at} 0 R",
            f"{page}/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica{font}>>>>>>>>endobj",
            f"{11 + 2 * at} 0 obj<</Length {len(stream)}>>stream\n{stream}\nendstream endobj",
        ]
    return "\n".join([*parts, f"trailer<</Root 1 0 R/Info 3 0 R{trailer}>>"]).encode()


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


def test_a_locked_pdf_is_not_called_damaged(read_pdf):
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>/ID[<01><01>]"
    with pytest.raises(InvalidRequestError, match="is locked with a password"):
        read_pdf(pdf([prose("Secret")], trailer=lock))


def test_a_table_keeps_its_empty_cells_and_its_place(read_pdf):
    rows = [["Level", "Ack", "Update", "Fix"], ["SEV1", "5", "15", "4"], ["SEV2", "", "8", "10"]]
    rows += [["SEV3", "a|b", "60", "72"]]
    page = read_pdf(pdf([prose("Before."), prose("Times.") + table(rows) + prose("After.", top=400)]))
    assert page.markdown[page.anchors["page=2"] :] == (
        "[Page 2]\n\nTimes.\n\n| Level | Ack | Update | Fix |\n| --- | --- | --- | --- |\n"
        "| SEV1 | 5 | 15 | 4 |\n| SEV2 |  | 8 | 10 |\n| SEV3 | a\\|b | 60 | 72 |\n\nAfter."
    )


def test_prose_in_columns_is_no_table(read_pdf):
    left = [
        "The harbour board met on Monday",
        "and agreed after a long debate",
        "that the north pier will be",
    ]
    right = ["rebuilt before the herring come", "and that the ferry will use", "the south pier until then."]
    page = prose(*left) + [(*line, 320) for line in prose(*right)] + table([["a", "b"]] * 2, top=200)
    assert read_pdf(pdf([page])).markdown.startswith("\n".join(left + right))


def test_large_type_is_a_heading_and_a_comment_is_not(read_pdf):
    page = [(760, 22, "Tides"), (725, 16, "Setup"), *prose("# as root", "Run the installer and wait for it.")]
    assert read_pdf(pdf([page])).markdown.startswith("# Tides\n\n## Setup\n\n\\# as root\n")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("the evalu-", "ation of it", "the evaluation of"),
        ("the north-", "facing wall", "the north-facing wall"),
        ("the north-", "ern wall", "the northern wall"),
        ("a sea-level and a sea-", "level mark", "a sea-level mark"),
        ("the Soekarno-", "Hatta airport", "Soekarno-Hatta"),
        ("of COVID-", "19 cases", "COVID-19"),
    ],
)
def test_a_hyphen_at_a_lines_end_stays_only_in_a_compound(read_pdf, first, second, expected):
    assert expected in read_pdf(pdf([prose(first, second)])).markdown


def test_a_footer_that_changes_sides_goes_and_is_not_glued_to_a_word(read_pdf):
    first = [*prose("The tide", "is inter-"), (30, 9, "Tide Report 1")]
    second = [*prose("national, and", "free."), (31, 9, "2 Tide Report")]
    markdown = read_pdf(pdf([first, second])).markdown
    assert markdown == "[Page 1]\n\nThe tide\nis inter-\n\n[Page 2]\n\nnational, and\nfree."


@pytest.mark.parametrize(("glyphs", "letters"), [("⽂⻓", "文长"), ("ﻡﻼﺳ", "سلام")])
def test_glyphs_become_the_letters_that_a_reader_sees(read_pdf, glyphs, letters):
    names = "".join(f"/uni{ord(glyph):04X}" for glyph in glyphs)
    body = pdf([prose("ABC"[: len(glyphs)])], font=f"/Encoding<</Differences[65{names}]>>")
    assert read_pdf(body).markdown == letters


def test_a_forms_value_follows_its_label(read_pdf):
    field = "4 0 obj<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/V(Marigold)/F 4/Rect[120 695 300 712]>>endobj"
    font = "/DR<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>/DA(/F 11 Tf)"
    form = f"/AcroForm<</Fields[4 0 R]{font}>>"
    body = pdf([prose("Vessel:", "Sign below.")], catalog=form, page="/Annots[4 0 R]", objects=field)
    assert read_pdf(body).markdown == "Vessel:\nMarigold\nSign below."


def written(rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


@pytest.mark.parametrize("pitch", [38, 110])
@pytest.mark.parametrize("is_right_aligned", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "Item,Q1,Q2,Q3 Bolt,10,,30 Nut,,-5, Peg,200,7.5,(3) Pin,,,9",
        ",2026,,2027, Item,H1,H2,H1,H2 A,1,2,,4 B,,6,7,8",
        "SKU,Cost,Net K0,,100 K1,1,101 K2,2,102",
    ],
)
def test_each_number_stays_under_its_column(read_pdf, text, pitch, is_right_aligned):
    rows = [row.split(",") for row in text.split()]
    page = [
        (600 - 18 * y, 11, cell, 100 + pitch * x - 6 * len(cell) * is_right_aligned)
        for y, row in enumerate(rows)
        for x, cell in enumerate(row)
    ]
    assert read_pdf(pdf([page])).markdown == written(rows)


def test_a_cell_that_wraps_stays_one_cell(read_pdf):
    page = [*table([["Plan", "Note", "Seats"], ["Free", "For small"]]), (569, 11, "teams", 160)]
    page += [(582, 11, "3", 270), *table([["Pro", "", "9"]], top=551)]
    rows = [["Plan", "Note", "Seats"], ["Free", "For small teams", "3"], ["Pro", "", "9"]]
    assert read_pdf(pdf([page])).markdown == written(rows)


def test_a_table_that_goes_on_has_its_header_on_each_page(read_pdf):
    header, rows = ["SKU", "Cost"], [[f"K{n}", str(n)] for n in range(9)]
    markdown = read_pdf(pdf([table([header, *rows[:3]]), table(rows[3:6]), table(rows[6:])])).markdown
    assert all(written([header, *rows[at : at + 3]]) in markdown for at in (0, 3, 6))


@pytest.mark.parametrize("mark", ["-", "1."])
def test_a_list_is_no_table(read_pdf, mark):
    assert "|" not in read_pdf(pdf([table([[mark, "Ebb"], [mark, "Flood"], [mark, "Slack"]])])).markdown


@pytest.mark.parametrize(
    ("level", "power", "read"), [(705, "6", "^6^"), (705, "-6", "^-6^"), (700, "6", "6")]
)
def test_a_superscript_does_not_change_its_number(read_pdf, level, power, read):
    assert read_pdf(pdf([[(700, 11, "10"), (level, 7, power, 62.3)]])).markdown == f"10{read}"
