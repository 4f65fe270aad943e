import pytest

from tests.support import filler, response


def shown(query, middle, budget=200, padding=filler):
    return response(query, padding(300), f"{padding(200)}\n\n{middle}\n\n{padding(200, 200)}").to_markdown(
        budget
    )


@pytest.mark.parametrize(
    ("query", "answer", "other"),
    [
        ("who signed the treaties", "Ada was signing one treaty, then more treaties.", "Line {} is dull."),
        ("cafe lodz creme", "Le CAFÉ de Łódź sert une crème brûlée.", "La phrase {} ne dit rien du tout."),
        ("Straße", "Die STRAßE ist lang.", "Satz {} sagt gar nichts."),
        ("Hà Nội", "Thu do la Ha Noi tu lau.", "Câu số {} không nói gì cả."),
        ("столица австралии", "Столицей АВСТРАЛИИ является Канберра.", "Предложение {} ни о чём не говорит."),
        ("ما هي العاصمة", "وَعَاصِمَةُ أستراليا كانبيرا.", "الجملة رقم {} لا تقول شيئا."),
        ("澳大利亚的首都是哪里", "澳大利亚首都为堪培拉。", "第{}句话没有任何内容。"),
        ("おいしいラーメン", "このラーメンはとてもおいしい。", "{}番目の文には何もありません。"),
        ("호주 수도", "호주의 수도는 캔버라이다.", "{}번째 문장은 아무 내용이 없다."),
        ("เมืองหลวงออสเตรเลีย", "แคนเบอร์ราเป็นเมืองหลวงของออสเตรเลีย", "ประโยคที่ {} ไม่มีอะไร"),
        ("भारत की राजधानी", "नई दिल्ली भारत की राजधानी है।", "वाक्य {} कुछ नहीं कहता।"),
        ("Python的GIL", "用ＰＹＴＨＯＮ时GIL会限制线程。", "第{}句话没有任何内容。"),
    ],
)
def test_the_answer_is_found_in_any_script(query, answer, other):
    assert answer in shown(query, answer, padding=lambda count, start=0: filler(count, start, other))


def test_passages_come_in_page_order_with_cuts_marked():
    text = shown(
        "okapi zebra", f"A zebra is here.\n\n{filler(50, 900)}\n\nAn okapi and a zebra are here.", 300
    )
    assert "[…]" in text[text.index("A zebra") : text.index("An okapi")]


@pytest.mark.parametrize("edge", ["|", ""])
def test_a_table_row_comes_with_its_header(edge):
    rows = [f"{edge}City {i} | {i}{edge}" for i in range(200)]
    rows[150] = f"{edge}Lyon. A city of St. Irenaeus | 522{edge}"
    header = f"{edge}Name | People{edge}\n{edge}:--- | ---:{edge}\n"
    text = shown("Lyon", header + "\n".join(rows))
    assert text.index(header) < text.index(f"\n{rows[150]}\n")


@pytest.mark.parametrize("heading", ["## {}", "{}\n-----"])
def test_a_passage_gains_from_its_heading_and_brings_it_along(heading):
    sections = [
        f"{heading.format(f'Plan{i}')}\n\n{filler(8)}\n\nThe price is {i} euros.\n\n{filler(8)}"
        for i in range(40)
    ]
    text = shown("plan33 price", "\n\n".join(sections), 150)
    assert text.index(heading.format("Plan33")) < text.index("The price is 33 euros.")


def test_code_keeps_its_fences_and_its_brackets():
    lines = [f"# step {i}" for i in range(300)]
    lines[200] = "    zebras[0](herd.size)"
    text = shown("zebras", "```python\n" + "\n".join(lines) + "\n```")
    assert text.index("\n```python\n") < text.index("\n    zebras[0](herd.size)\n") < text.index("\n```\n")


def test_images_menus_and_link_targets_cost_nothing():
    menu = "\n".join(f"* [Zebra {i}](/zebra/{i})" for i in range(9))
    prose = "The [zebra](https://e.org/Zebra_(animal)) is striped. [![zebra](https://e.org/z.png)](/z)"
    text = response(
        "zebra", f"{menu}\n\n![zebra](data:image/png;base64,AAAA)\n\n{prose}\n\n{filler(300)}"
    ).to_markdown(200)
    assert "The zebra is striped." in text
    assert not any(junk in text for junk in ("](", "png", "Zebra 1"))


def test_a_sentence_that_starts_with_links_is_no_menu():
    assert "Ann, Bo, Cy saw the zebra." in shown("zebra", "[Ann](/a), [Bo](/b), [Cy](/c) saw the zebra.")


def test_a_list_of_links_is_shown_when_only_it_has_the_answer():
    assert "Okapi 2.1" in shown("okapi", "* [Ant 1.0](/a)\n* [Okapi 2.1](/o)\n* [Bee 3](/b)")


def test_with_no_term_in_common_every_page_shows_its_opening():
    text = response("zebra", *(filler(300, 1000 * i) for i in range(3))).to_markdown(200)
    assert all(f"Summary: \n\nSentence number {1000 * i} " in text for i in range(3))


def test_a_wrapped_sentence_stays_whole():
    sentence = 'Dr. J. Smith of the U.S. Navy paid 3.5 dollars for\n   the zebra, e.g. at\n   "Acme" stores.'
    assert sentence in shown("zebra", sentence, 75)


@pytest.mark.parametrize("page", ["word " * 50_000, "x" * 250_000, "字" * 80_000])
def test_a_page_without_sentences_still_shows_something(page):
    assert page[:9] in response("word", page).to_markdown(40)


@pytest.mark.parametrize(
    "code", ["Call `zebra[a](b.c)` or `[zebra](/a)` or `![a](b.png)`.", "    return zebras[e.kind](e.data)"]
)
def test_code_outside_fences_is_not_taken_for_a_link(code):
    assert code in shown("zebra", code)


def test_a_link_straight_after_a_word_is_still_a_link():
    assert "The zebra[1] is code." in shown("zebra", "The zebra[[1]](#note) is [`code`](a.html).").replace(
        "`", ""
    )


def test_no_sentence_ends_inside_inline_code():
    sentence = "The zebra count that it returns is `(n+r-1)! / r! / (n-1)!` when there are any."
    assert sentence in response("zebra", f"{filler(99)}\n\n{sentence}").to_markdown(70)
