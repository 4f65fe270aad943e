"""A quotation is found whatever its form, and not if what it says differs."""

from urllib.parse import unquote

import pytest

from kimisearch.tools import check_citations

URL = "https://e.org/a"


def check(quote, text):
    (citation,) = check_citations(f"It says “{quote}” ({URL}).", [{"url": URL, "text": text}])
    return citation


def test_a_quotation_with_no_url_belongs_to_the_first_source_that_has_it():
    texts = ["Nothing of the kind.", "The tide turns at six."] * 2
    sources = [{"url": f"{URL}/{i}", "text": text} for i, text in enumerate(texts)]
    (citation,) = check_citations("It says “the tide turns at six”.", sources)
    assert (citation.url, citation.problem) == (f"{URL}/1", None)


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("The **default** is `-1`, see [the\nnotes](/n).", "the default is -1, see the notes"),
        ("Set work\\_mem to *at least* 4MB.", "Set `work_mem` to **at least** 4MB"),
        ("It’s the user’s “own” file — really.", "It's the user's 'own' file -- really"),
        ("From 1990–1995 it was −5 °C on 1,000 days.", "from 1990-1995 it was -5°C on 1000 days"),
        ("> - The first step\n>   is to wait.", "The first step is to wait."),
        ("| Name | Default |\n|-|-|\n| the retry limit | -1 |", "the retry limit | -1"),
        ("It was built in 1902.[3][4] It fell in 1950.", "built in 1902. It fell in 1950"),
        ("Fish &amp; chips cost 10^3^ yen<br>there.", "Fish & chips cost 10³ yen there"),
        ("The tide turns at six, as ever, and falls by noon.", "The tide turns … and falls [...] noon"),
        ("The tide turns at six. […] It falls by noon.", "The tide turns at six… It falls by noon"),
        ("So the tide turns at six.", "[T]he tide turns at six."),
        ("该选项的**默认值**为 `-1`，\n表示不限制（ＡＰＩ）。", "该选项的默认值为-1,表示不限制(api)"),
        ("潮水在六点转向，一如往常，中午退去。", "潮水在六点转向……中午退去"),
    ],
)
def test_a_true_quotation_is_found(text, quote):
    assert check(quote, text).problem is None


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("The default is -1.", "The default is 1"),
        ("The default is 1.", "The default is -1"),
        ("-1 is the default value.", "1 is the default value"),
        ("The default is 1.5 seconds.", "The default is 1"),
        ("The default is .5 seconds.", "The default is 5 seconds"),
        ("The default is 10.", "The default is 1"),
        ("Prices rose by 5% in May.", "Prices rose by 5"),
        ("It holds 10³ items at most.", "It holds 103 items at most"),
        ("It holds when a <= b only.", "It holds when a < b only"),
        ("It holds when a != b only.", "It holds when a = b only"),
        ("It returns a * b for these.", "It returns a b for these"),
        ("It returns a ** b for these.", "It returns a * b for these"),
        ("It returns a - b for these.", "It returns a b for these"),
        ("Pass --all to list them.", "Pass -all to list them"),
        ("It is written in C++ today.", "It is written in C today"),
        ("It reads items[0] at first.", "It reads items[1] at first"),
        ("The smallest is always heap[0].", "The smallest is always heap[1]."),
        ("It does not support tides.", "It does support tides"),
        ("It is unsafe to use this.", "safe to use this"),
        ("The tide turns. […] It falls by noon.", "The tide turns. It falls by noon"),
        ("The tide turns…\n\nIt falls by noon.", "The tide turns. It falls by noon"),
        ("The tide turns. It falls by noon.", "It falls by noon … The tide turns"),
        ("该选项的默认值为-1。", "默认值为1"),
        ("这个版本不支持多线程。", "这个版本支持多线程"),
    ],
)
def test_a_changed_quotation_is_not(text, quote):
    citation = check(quote, text)
    assert (citation.url, citation.problem, citation.link) == (URL, "quote_not_found", None)


@pytest.mark.parametrize(
    ("text", "quote", "fragment"),
    [
        ("So it’s **well-known**, A & B.", "it's well known A & B", "text=it’s well-known, A & B"),
        ("- One two three\n- four five.", "two three four five", "text=two three,four five"),
        ("One two three four five six.", "One two … five six", "text=One two&text=five six"),
        (words := " ".join("abcdefghijklmnopqrst"), words, "text=a b c d e f,o p q r s t"),
        ("潮水在六点转向，中午退去。", "在六点转向,中午退去", "text=在六点转向,中午退去"),
    ],
)
def test_the_link_names_the_passage_in_the_pages_own_words(text, quote, fragment):
    page, _, directive = check(quote, text).link.partition("#:~:")
    assert (page, unquote(directive)) == (URL, fragment)
    assert not set(directive) & set(" -")
