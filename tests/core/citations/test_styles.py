"""In each style that models write, an honest answer raises no alarm, and a changed quotation does."""

import pytest

from kimisearch.tools import check_citations

ENGLISH = {
    "u": "https://a.org/tide",
    "q": "The tide turns at six",
    "v": "https://b.org/",
    "r": "The moon rises at ten",
}
CHINESE = {
    "u": "https://a.org/潮汐",
    "q": "潮水在六点准时转向",
    "v": "https://b.org/月",
    "r": "月亮在十点从东方升起",
}
LIST = "\n\n[1] {u}\n[2] {v}"
MARKED = '"{q}" [1] and "{r}" [2].'
LINKED = '"{q}" ({u}) and "{r}" ({v}).'

ATTRIBUTED = [
    MARKED + LIST,
    MARKED + "\n\nSources: [1] {u} [2] {v}",
    MARKED + "\n\n| # | Source |\n|-|-|\n| 1 | {u} |\n| 2 | {v} |",
    MARKED + "\n\n- [[1] Docs]({u})\n- [[2] More]({v})",
    MARKED + "\n\n1. **Docs**\n   A site, 2024\n   Link: {u}\n2．More\n   链接：{v}",
    MARKED + " See argv[5], [0, 100], 10<sup>9</sup> and a book [3]." + LIST + "\n[3] A book",
    '"{q}"[^1^] and "{r}"[^2^].\n\n[^1^]: {u} "A title of several words"\n[^2^]: {v}',
    '"{q}"<sup>[1]</sup> and "{r}"<sup>2</sup>.' + LIST,
    '"{q}"¹ and "{r}"②.\n\n¹ {u}\n② {v}',
    '"{q}" \\[1\\] and "{r}"【2†source】.' + LIST,
    '"{q}" [Source 1] and "{r}"［2］.\n\nSource 1: {u}\n［2］{v}',
    '- [a]({u}): "{q}"\n- [b]({v}): "{r}"',
    '[a]({u}) says "{q}". [b]({v}) says "{r}".',
    '[a]({u}) says "{q}" and [b]({v}) says "{r}".',
    '[a]({u}) says "{q}" — and [b]({v}) says "{r}".',
    'According to [a]({u}), "{q}." According to [b]({v}), "{r}."',
    "[a]({u}) says:\n\n> {q}.\n\n[b]({v}) says:\n\n> {r}.",
    '1. [a]({u})\n   - "{q}"\n2. [b]({v})\n   - "{r}"',
    '- Quote: "{q}"\n- URL: {u}\n\n- Quote: "{r}"\n- URL: {v}',
    "- > {q}. ({u})\n- > {r}. ({v})",
    "> {q}. — The Manual ({u})\n\n> {r}. (Source: {v})",
    "> {q}.\n\n— *The manual*, {u}\n\n> {r}.\n> ([b]({v}), section 2)",
    '> The manual says: "{q}" ({u})\n\n> **Docs:** "{r}" ({v})',
    '"{q}" (Docs, 2024, {u}); "{r}" (More, p. 3, {v}).',
    '"{q} [emphasis added]" ({u}\'s page), "{r} [sic]" {v}?utm_source=x—so there.',
    '<a href="{u}">Docs</a> says "{q}". "{r}" ({v})',
    "它说“{q}。”[1]另外“{r}”。[2]所以如此。" + LIST,
    '”{q}” ({u}), “{r}" ({v}).',
    "根据[文档]({u})，“{q}”。[另一篇]({v})则指出“{r}”。",
    "详见{u}：“{q}”。详见{v}：“{r}”。",
    "> {q}。\n>\n> 出处：{u}\n\n> 原文：{r}。（来源：{v}）",
    "文档称'{q}'（{u}），又称＂{r}＂（{v}）。",
    *(
        f"{aside} {LINKED}"
        for aside in (
            'A 1/2 " pipe and a 3½" disk are common in homes.',
            'The "odd one is left open here.',
            "In the '90s people said that the users' files were big.",
            'Send {{"name": "a value of several words"}} with title="a value of several words".',
            'I searched for "when does the tide turn". 我搜索了“潮水什么时候开始转向”。',
            'You asked "when does the tide turn". It does not say "the tide is always safe".',
            "> **Bottom line:** you should leave it alone.\n\n> ✅ I could not verify this myself.\n\n",
        )
    ),
]
IN_DOUBT = [
    '"{q}." ([a]({u}), part 2) and "{r}" as [b]({v}) has it.',
    "**[a]({u})**\n> {q}.\n\n**[b]({v})**\n> {r}.",
    'Source: {u}\nQuote: "{q}"\n\nSource: {v}\nQuote: "{r}"',
    'It is old [2], and "{q}" is what the manual says [1]. "{r}" [2]' + LIST,
    'Unlike [b]({v}), the manual says "{q}" in its notes ({u}). "{r}" ({v})',
    'It says "{q}" and "{r}".\n\nSources:\n- {v}\n- {u}',
    '"{q}" {v},{u} and "{r}" {v}',
]


def problems(style, pages, **changes):
    sources = [{"url": pages["u"], "text": pages["q"]}, {"url": pages["v"], "text": pages["r"]}]
    return [one.problem for one in check_citations(style.format(**pages | changes), sources) if one.problem]


@pytest.mark.parametrize("style", ATTRIBUTED + IN_DOUBT)
def test_only_a_changed_quotation_is_a_problem(style):
    for pages in (ENGLISH, CHINESE):
        assert problems(style, pages) == []
        for name in "qr":
            assert problems(style, pages, **{name: f"{pages[name]} not"}) == ["quote_not_found"]


@pytest.mark.parametrize("style", ATTRIBUTED)
def test_a_quotation_from_the_other_page_is_a_problem(style):
    assert problems(style, ENGLISH, q=ENGLISH["r"], r=ENGLISH["q"]) == ["quote_not_found"] * 2


@pytest.mark.parametrize("url", ["http://localhost:8000/docs", "https://example.com/tides"])
def test_a_made_up_address_is_unknown_on_any_host(url):
    (citation,) = check_citations(f"See {url}.", [{"url": "https://e.org/a", "text": ""}])
    assert (citation.url, citation.problem) == (url, "unknown_url")


SOURCE = [{"url": ENGLISH["u"], "text": ENGLISH["q"]}]


@pytest.mark.parametrize(
    "style",
    [
        'See [it]({u}). The docs state: "{r}."',
        'See [it]({u}). The docs warn that "{r}."',
        'The key sentence is: "{r}."',
        "The [docs]({u}) say:\n\n> **Important:** {r}.",
        "> **Note:** {r}. ([docs]({u}))",
    ],
)
def test_an_attributed_invention_is_refused(style):
    assert "quote_not_found" in {one.problem for one in check_citations(style.format(**ENGLISH), SOURCE)}


@pytest.mark.parametrize(
    "style",
    [
        '它写道 "{q}"（“潮水在六点准时转向”）([docs]({u}))。',
        'Your "{r}" error comes from the tide ([docs]({u})).',
        'Think of it as "{r}" ([docs]({u})).',
        'I could not find "{r}" on [the page]({u}).',
        "See [it]({u}).\n\n> In short: {r}.",
    ],
)
def test_the_answers_own_words_beside_a_link_are_no_quotation(style):
    assert {one.problem for one in check_citations(style.format(**ENGLISH), SOURCE)} == {None}


@pytest.mark.parametrize("field", ["cited_text", "passage", "snippet"])
def test_a_field_that_holds_a_pages_words_is_checked(field):
    (citation,) = check_citations({field: ENGLISH["r"], "url": ENGLISH["u"]}, SOURCE)
    assert citation.problem == "quote_not_found"
