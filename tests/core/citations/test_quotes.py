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
        ("An attempt was made to turn it.", "[a]n attempt was made"),
        ("They allow the tide to turn.", "allow[s] the tide to turn"),
        ("The tide turns\n\n[Page 2]\n\nat six today.", "The tide turns at six"),
        ('"The tide turns," Ann said. "It falls by noon."', "The tide turns. It falls by noon"),
        ("The tide turns. It is not high. It falls by noon.", "The tide turns … It falls by noon"),
        ("Dogs are not allowed here. Dogs are often allowed there.", "Dogs are … allowed"),
        ("buffer size, default: 20480", "default: 20480"),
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
        ("Dogs are not allowed on the beach.", "Dogs are … allowed on the beach"),
        ("Dogs are not, as a rule, allowed here.", "Dogs are [...] allowed here"),
        ("Dogs are by the rules never allowed here.", "Dogs are ... allowed here"),
        ("Dogs aren't allowed on the beach.", "Dogs … allowed on the beach"),
        ("Dogs are not welcome. Cats are allowed here.", "Dogs are … allowed here"),
        ("Dogs are not allowed on the beach.", "… allowed on the beach"),
        ("On the beach you should never swim.", "On the beach you should …"),
        ("这个版本并不支持多线程运行。", "这个版本……支持多线程运行"),
        ("buffer size, default: 20480", "default: 20480000"),
        ("It waits 30 seconds.", "60 seconds"),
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
        ("潮水在六点转向，中午退去。", "在六点转向,中午退", "text=潮水-,在六点转向，中午退,-去"),
        ("Lines end in `\\n` on Unix.", "Lines end in \\n on Unix", "text=Lines end in \\n on Unix"),
        ("It reads `*.pack` and \\*.idx.", "It reads *.pack and *.idx", "text=It reads *.pack and *.idx"),
        ("So 5 m² is 10^3^ ｆｔ here.", "5 m² is 10³ ft here", "text=5 m² is 103 ｆｔ here"),
        ("Note it.\n\nNote\n\nIt turns at six.", "Note: It turns at six", "text=it.-,Note,It turns at six"),
        ("It turns[3] at six today.", "It turns at six today", "text=It turns,at six today"),
    ],
)
def test_the_link_names_the_passage_in_the_pages_own_words(text, quote, fragment):
    page, _, directive = check(quote, text).link.partition("#:~:")
    assert (page, unquote(directive)) == (URL, fragment)
    assert not set(directive.replace("-,", "").replace(",-", "")) & set(" -")
