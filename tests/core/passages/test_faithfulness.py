"""A passage is shown with everything that governs it, or not at all."""

import re

import pytest

from tests.support import filler, response

BUDGETS = (150, 400, 4000)


def excerpt(query, page, budget):
    text = response(query, page).to_markdown(budget).partition("Summary: ")[2]
    assert "[…" in text
    return text


def nearest(pattern, text, sentence):
    """The last match above the sentence, which is what a reader takes it to stand under."""
    return re.findall(pattern, text[: text.index(sentence)])[-1]


def about(i):
    return " ".join(f"Remark {i}-{n} runs on about nothing much at all." for n in range(6))


SETTING_LAYOUTS = {
    "label": "{name} (integer)\n\n{about}\n\n{default}\n\n",
    "bold label": "**{name}**\n\n{about}\n\n{default}\n\n",
    "label above an aside": "{name}\n\n{about}\n\nNote\n\nMind this well.\n\n{default}\n\n",
    "no blank lines": "{name} (integer)\nThis one sets a limit on things.\n{about}\n{default}\n",
    "definition": "{name}\n:   {about}\n\n    {default}\n\n",
    "item": "- `{name}` sets a limit on things. {about}\n  - {default}\n",
    "plain manual": "       --{name}\n              {about}\n\n              {default}\n\n",
    "quote": "> **{name}**\n>\n> {about}\n>\n> {default}\n\n",
    "flattened": "{name} (integer) Sets a limit on things. {about} {default} ",
    "flattened headings": "## {name} This one sets a limit on things. {about} {default} ",
}


@pytest.mark.parametrize("count", [80, 900], ids=["parsed whole", "skimmed"])
@pytest.mark.parametrize("layout", SETTING_LAYOUTS.values(), ids=SETTING_LAYOUTS)
def test_each_default_stands_under_its_own_name(layout, count):
    page = "".join(
        layout.format(name=f"mem_{i}", about=about(i), default=f"The default value is {i} kB.")
        for i in range(count)
    )
    for budget in BUDGETS:
        text = excerpt("default value of mem_57", f"The manual starts with this sentence.\n\n{page}", budget)
        assert "is 57 kB" in text or "Sets a" in layout or "##" in layout or budget < 4000
        for number in re.findall(r"The default value is (\d+) kB", text):
            assert nearest(r"mem_(\d+)", text, f"The default value is {number} kB") == number


def test_a_label_far_above_a_skimmed_passage_still_governs_it():
    page = f"\n\n{filler(900)}\n\n".join(["# Old", "## New\n\nmem_1", "mem_2", "A zebra grazes."])
    text = excerpt("zebra", page, 100)
    assert re.search(r"(?s)# Old.*## New.*mem_2.*A zebra grazes", text)
    assert "mem_1" not in text


def test_a_term_brings_its_definition_and_a_definition_its_term():
    page = f"{filler(400)}\n\nos.path.abspath(path)\n:   Return a normalized version.\n\n{filler(400)}"
    for query in ("normalized", "abspath"):
        assert "os.path.abspath(path)\n:   Return a normalized version." in excerpt(query, page, 100)


@pytest.mark.parametrize(
    "version", ["## 0.{}.0\n\n### Fixed", "Version 0.{}.0\n\nFixed", "**0.{}.0**\n\n**Fixed**"]
)
def test_a_fix_stands_under_its_own_version(version):
    page = "\n\n".join(
        f"{version.format(i)}\n\n- {about(i)}\n- A leak in part {i} is gone." for i in range(90)
    )
    text = excerpt("leak", page, 400)
    assert (parts := re.findall(r"A leak in part (\d+)", text))
    assert all(nearest(r"0\.(\d+)\.0", text, f"part {part} is") == part for part in parts)


@pytest.mark.parametrize(
    "layout",
    [
        "{}\n\n- {}\n- {}\n\n",
        "{}\n1. {}\n2. {}\n",
        "{}\n\n• {}\n\n• {}\n\n",
        "{}\n\n{}\n\n{}\n\n",
        "{}\n{}\n{}\n",
        "{} - {} - {} ",
    ],
)
def test_an_item_stands_under_its_own_introduction(layout):
    lists = layout.format("Dogs can safely eat these:", "Apples, which dogs eat gladly.", "Carrots too.")
    lists += layout.format("Never give any of the following:", about(0), "Grapes, fresh or dried.")
    text = excerpt("can dogs eat grapes", lists + " ".join(map(about, range(80))), 80)
    assert nearest("safely|Never", text, "Grapes") == "Never"


def test_an_introduction_ends_an_item_that_has_no_full_stop():
    page = f"Safe:\n- Apples\nNever give these:\n- {about(0)}\n- Grapes\n\n{filler(400)}"
    assert nearest("Safe|Never", excerpt("grapes", page, 50), "Grapes") == "Never"


@pytest.mark.parametrize("newline", ["\n", " "], ids=["lines", "flattened"])
def test_a_row_brings_its_header_and_caption(newline):
    rows = newline.join(f"| Shop{i} | {i} |" for i in range(900))
    page = (
        f"{about(0)} All figures in thousands of yen:{newline}| Shop | Sales |{newline}|-|-|{newline}{rows}"
    )
    text = excerpt("shop512", page, 80)
    assert re.search(r"(?s)thousands of yen:\n\| Shop \| Sales \|\n\|-\|-\|.*\n\| Shop512 \| 512 \|", text)


def test_the_real_header_under_an_empty_one_is_kept():
    page = "| | |\n|-|-|\n| Shop | Sales |\n" + "\n".join(f"| Place{i} | {i} |" for i in range(900))
    assert "| Shop | Sales |" in excerpt("place512", page, 80)


def test_images_become_their_alt_text():
    page = "| | Free | Pro |\n|-|-|-|\n| SSO | ![Not included](no.svg) | ![Included](yes.svg) |\n\n" + filler(
        400
    )
    assert "| SSO | Not included | Included |" in excerpt("sso", page, 100)


@pytest.mark.parametrize("layout", ["```py\n{}\n```", "    {}"], ids=["fenced", "indented"])
def test_a_short_code_block_is_whole_or_absent(layout):
    def code(i):
        lines = [f"herd{i} = load()", "", f"zebra{i} = herd{i}[0]", f"feed(zebra{i})", f"done({i})"]
        return layout.format(("\n" if "`" in layout else "\n    ").join(lines))

    page = "\n\n".join(f"Example {i} goes like this:\n\n{code(i)}" for i in range(300))
    for budget in BUDGETS:
        text = excerpt("feed zebra", page, budget)
        assert (shown := set(re.findall(r"(?:herd|zebra|done\()(\d+)", text)))
        assert all(f"Example {i} goes like this:\n\n{code(i)}" in text for i in shown)


def test_a_long_code_block_is_cut_between_lines():
    lines = [f"value_{i} = compute({i}). Next. Thing" for i in range(900)]
    text = excerpt("value_400", "```\n" + "\n".join(lines) + "\n```", 150)
    assert lines[400] in text
    assert set(text.strip().splitlines()) <= {*lines, "```", "[…]"}


@pytest.mark.parametrize(
    "sentence",
    [
        "The zebra was first described for science by the naturalist\nCarl Linnaeus in the year\n1758. ",
        "To feed the zebra in the morning, the keeper has to call the function\n`feed()` twice.",
        "The zebra was counted, on the orders of Prof. Smith and Gen. Jones, in Sept. 1990 at last.",
        'Use the name "." (a single full stop) to make the zebra read from standard input.',
        "斑马是一种生活在非洲草原上的动物，它们的身上有黑白相间的\n条纹，十分醒目。",
        "The zebra " + "trots on and on, " * 35 + "and then it stops.",
    ],
)
def test_a_sentence_is_whole_however_it_is_wrapped(sentence):
    assert sentence.strip() in excerpt("zebra 斑马", f"{filler(200)} {sentence}\n\n{filler(200)}", 200)


def test_the_title_is_not_repeated_and_cut_marks_never_run():
    page = f"# Page 0\n\n{filler(200)}\n\n## Zoo\n\n{about(1)} A zebra grazes here all day. {filler(200)}"
    text = excerpt("zebra", page, 45)
    assert re.search(r"## Zoo\n\n\[…\] .*A zebra grazes here all day.*\s\[…\]", text)
    assert "# Page 0" not in text
    assert not re.search(r"\[…\]\s*\[…\]", excerpt("zebra remark 7", page, 500))


def test_a_deeply_indented_comment_is_not_a_heading():
    code = "   i = 5   # This ends\n           # the old loop"
    page = f"{code}\n\n{filler(60)}\n\n## Zebras\n\nThe zebra has stripes.\n\n{filler(60, 60)}"
    assert "the old loop" not in excerpt("zebra stripes", page, 60)
