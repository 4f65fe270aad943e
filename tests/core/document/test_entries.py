"""A name gets its entry, a fragment opens its place, and what a page lacks is said."""

import re

import pytest

from kimisearch import Page
from kimisearch.testing._server import Answer
from kimisearch.tools import FetchTool, Loader
from tests.support import filler, response

ENTRY = "It caps the memory of a sort. The default is 4MB.\n\nIt may be exceeded by hashes."
LAYOUTS = {
    "heading": "### `{name}`\n\n{text}",
    "numbered heading": "### 4.2. {name}\n\n{text}",
    "underlined heading": "{name}\n---------\n\n{text}",
    "term": "`{name}` (`integer`)\n:   {indented}",
    "label": "{name} (integer)\n\n{text}",
    "bold label": "**{name}**\n\n{text}",
    "item": "-   `{name}`: {indented}",
}


def manual(layout, name="work_mem"):
    def entry(name, text):
        return layout.format(name=name, text=text, indented=text.replace("\n\n", "\n\n    "))

    others = [entry(f"other_{i}", f"It is like {name}, but for case {i}. {filler(3)}") for i in range(200)]
    entries = [*others[:150], entry(name, ENTRY), *others[150:]]
    return Page(url="https://e.org/a", markdown="## Memory\n\n" + "\n\n".join(entries))


def page(markdown, fragment=""):
    text = f"{filler(600)}\n\n{markdown}\n\n# End\n\n{filler(600, 600)}"
    return Page(url="https://e.org/a", markdown=text, fragment=fragment)


def assert_only_the_entry(text):
    assert "The default is 4MB." in text
    assert "exceeded by hashes." in text
    assert "but for case" not in text
    assert len(text) < 400


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("query", ["work_mem", "`WORK_MEM`", "default value of work_mem", "work_mem sort"])
def test_a_name_gets_its_entry_whole_and_little_else(layout, query):
    assert_only_the_entry(manual(layout).to_markdown(query=query))


@pytest.mark.parametrize(
    ("term", "query"),
    [
        ("-f, --force-with-lease[=<ref>]", "--force-with-lease"),
        ("**--[no-]verify**", "--no-verify"),
        ("**-A**, **--all**", "-A"),
        ("str.removeprefix(*prefix*, */*)", "str.removeprefix"),
        ("str.removeprefix(*prefix*, */*)", "removeprefix()"),
        ("*class* pathlib.Path(*\\*parts*)", "Path"),
        ("int PyList_Append(PyObject \\*list)", "PyList_Append"),
    ],
)
def test_each_name_in_a_term_finds_it(term, query):
    indented = ENTRY.replace("\n\n", "\n\n    ")
    found = page(f"-a\n:   It is but for case 1.\n\n{term}\n:   {indented}\n\n--force\n:   But for case 2.")
    assert_only_the_entry(found.to_markdown(query=query))


def test_a_method_is_found_under_its_own_class():
    classes = (
        f"class {name}(x)\n:   A {name}.\n\n    close()\n    :   Ends the {name}."
        for name in ("Pool", "Pipe")
    )
    text = page("\n\n".join(classes)).to_markdown(query="Pipe.close")
    assert "class Pipe(x)" in text
    assert "Ends the Pipe." in text
    assert "Pool" not in text


def test_a_question_that_ends_in_a_qualified_name_asks_for_more_than_its_entry():
    found = page(
        "class Pipe(x)\n:   Of net.\n\n    close()\n    :   Ends it.\n\n# Stalls\n\nDeadlocks are rare."
    )
    assert "Deadlocks are rare." in found.to_markdown(query="are deadlocks rare in net.Pipe.close")


def test_a_row_is_an_entry_under_its_header():
    rows = "".join(f"\n| option_{i} | It sets number {i}. |" for i in range(99))
    text = page(f"| Name | Use |\n|-|-|{rows}").to_markdown(query="option_50")
    assert text.endswith(
        "| Name | Use |\n|-|-|\n[… 50 more rows]\n| option_50 | It sets number 50. |\n[… 48 more rows]\n\n[…]"
    )


def test_every_section_of_one_name_is_shown_under_its_own_heading():
    log = "\n\n".join(f"## {v}.0\n\n### Added\n\n- New {v}.\n\n### Removed\n\n- Old {v}." for v in (2, 1))
    text = page(log).to_markdown(query="Removed")
    assert text.endswith(
        "## 2.0\n[…]\n\n### Removed\n\n- Old 2.\n\n## 1.0\n[…]\n\n### Removed\n\n- Old 1.\n\n[…]"
    )


def test_a_section_too_long_for_the_budget_says_where_it_goes_on():
    found = page(f"## Usage\n\n{filler(400, 2000)}")
    text = found.to_markdown(query="Usage")
    assert "[There is more of that name, from page=4 on.]" in text
    assert "Sentence number 2399" in found.to_markdown(page=4) + found.to_markdown(page=5)


def test_a_flattened_page_has_entries_too():
    found = manual("## {name}\n\n{text}")
    flat = Page(url=found.url, markdown=" ".join(found.markdown.split()))
    assert_only_the_entry(flat.to_markdown(query="work_mem"))


def test_a_name_that_the_page_lacks_is_noted_before_the_nearest_passages():
    text = manual(LAYOUTS["term"]).to_markdown(query="temp_mem")
    assert '\n["temp_mem" is not on this page.]\n' in text
    assert "work_mem" in text


@pytest.mark.parametrize(
    ("query", "is_absent"),
    [
        ('"caps the  Memory"', False),
        ('"caps the disk" memory', True),
        ("--work-mem", True),
        ("work_me", True),
        ("other_7 e.g. on example.com", False),
    ],
)
def test_only_what_is_really_absent_is_noted(query, is_absent):
    assert ("not on this page" in manual(LAYOUTS["heading"]).to_markdown(query=query)) is is_absent


def test_a_query_in_another_script_is_told_to_use_the_pages_language():
    note = "ask again in this page's language"
    assert note in manual(LAYOUTS["heading"]).to_markdown(query="排序能用多少内存")
    assert note not in Page(url="https://e.org", markdown="排序的内存。" * 5000).to_markdown(query="内存")


@pytest.mark.parametrize(
    ("place", "fragment"),
    [
        ("## Getting started!", "getting-started"),
        ("## 3.1 Getting started", "user-content-getting-started"),
        ("## Notes\n\nThe first.\n\n## Notes", "notes-1"),
        ("## 安装", "%E5%AE%89%E8%A3%85"),
        ("`work_mem` (integer)", "GUC-WORK-MEM"),
        ("str.split(*sep*)", "str.split"),
        ('## Setup[¶](https://e.org/a#id7 "Permalink")', "id7"),
        ('<a name="x9"></a>\n\n## Setup', "x9"),
        ("## Setup {#x9}", "x9"),
        ("A [word](/b) before.", ":~:text=word%20before-,here%20it,is"),
    ],
)
def test_a_fragment_opens_the_page_at_its_place(place, fragment):
    text = page(f"{place}\n\nHere it is.", fragment).to_markdown()
    assert "\nPart 3 of 5. For the next, use page=4.\n" in text
    assert text.index("Here it is.") < 200
    assert "The first." not in text


def test_a_fragment_at_the_top_never_names_its_own_part_as_the_next():
    markdown = "Menu\n\n# Top\n\n" + "word " * 2000
    found = Page(url="https://e.org/a", title="Guide", markdown=markdown, fragment="top", anchors={"top": 6})
    assert "For the next, use page=2." in found.to_markdown(max_tokens=300)


def test_a_fragment_that_names_no_place_is_noted():
    text = page("## Usage\n\nHere.", "wrong-usage").to_markdown()
    assert "Part 1 of 5" in text
    assert "[The place that the URL's fragment names was not found.]" in text


def test_a_fragment_costs_no_second_request(service):
    markdown = page("## Usage\n\nHere it is.").markdown
    service.says(Answer(200, {"url": "https://e.org/a", "markdown": markdown}))
    tool = FetchTool(service.client())
    assert "Here it is." not in tool.run({"url": "https://e.org/a"}).text
    assert "## Usage\n\nHere it is." in tool.run({"url": "https://e.org/a#usage"}).text
    assert "Part 4 of 5" in tool.run({"url": "https://e.org/a#usage", "page": 4}).text
    assert tool.client.usage.paid == 1


def test_a_short_section_that_answers_a_question_is_not_cut():
    text = manual(LAYOUTS["heading"]).to_markdown(300, query="what caps the memory of a sort")
    assert f"### `work_mem`\n\n{ENTRY}" in text


def test_the_rest_of_a_definition_stays_inside_it():
    text = page(f"Pool(x)\n:   {filler(1)}\n\n    close()\n    :   Ends it.").to_markdown(query="Pool.close")
    assert "Pool(x)\n:   […]\n\n    close()\n    :   Ends it." in text


def test_a_search_says_what_none_of_its_pages_holds():
    pages = manual(LAYOUTS["term"]).markdown, filler(9)
    assert (
        response("temp_mem", *pages)
        .to_markdown()
        .startswith('["temp_mem" is not in the text of any result.]\n\nTitle: ')
    )
    assert "is not in" not in response("work_mem", *pages).to_markdown()
    assert "is not in" not in response("temp_mem", "", snippet="Only a snippet.").to_markdown()
    assert (
        "ask again in these pages' language.]\n\nTitle: Page 0"
        in response("排序的内存", *pages).to_markdown()
    )


@pytest.mark.parametrize(("name", "kind"), [("KeepAlive", "Directive"), ("Timeout", "property")])
def test_a_heading_may_say_what_kind_of_thing_it_names(name, kind):
    assert_only_the_entry(manual(f"### {{name}} {kind}\n\n{{text}}", name).to_markdown(query=name))


@pytest.mark.parametrize("query", ["`WriteOnlyMapped`", "WriteOnlyMapped", "how to use `WriteOnlyMapped`"])
def test_a_name_is_absent_where_the_page_only_has_its_words(query):
    found = page("A write only mapped collection is never loaded.")
    assert found.to_markdown(query=query).split("\n")[2] == '["WriteOnlyMapped" is not on this page.]'
    assert response(query, found.markdown).to_markdown().startswith('["WriteOnlyMapped" is not in the text')


@pytest.mark.parametrize("gap", ["\n\n", "\n"])
@pytest.mark.parametrize("count", [12, 3000], ids=["parsed whole", "skimmed"])
def test_a_bold_keyword_ends_the_entry_before_it_and_is_a_name(gap, count):
    more = filler(
        count, sentence=f"**tune.size-{{0}}** <n>{gap}It sets size {{0}} of a thing.\n\nSee size {{0}}"
    )
    found = page(
        f"**option foo**\n\nArguments : none\n\nIt turns foo on.\n\n{more}\n\n"
        f"**deny** <status>{gap}It rejects the zebra at once.\n\n**option bar**\n\nIt turns bar on."
    )
    for query in ("deny", "what rejects a zebra"):
        text = found.to_markdown(150, query=query)
        assert f"**deny** <status>{gap}It rejects the zebra at once." in text
        assert not any(other in text.partition("**deny**")[0] for other in ("option foo", "Arguments"))
    text = found.to_markdown(query="option foo")
    assert "It turns foo on." in text
    assert "tune.size" not in text


@pytest.mark.parametrize(("query", "own", "other"), [("C", "plain", "sharp"), ("C#", "sharp", "plain")])
def test_a_hash_at_the_end_of_a_word_is_part_of_the_name(query, own, other):
    text = page("## C ##\n\nThe plain one.\n\n## C#\n\nThe sharp one.").to_markdown(query=query)
    assert own in text
    assert other not in text


def test_the_url_of_each_section_opens_that_section(service):
    headings = ["Step 1", "Step", "Step", "C", "C#", "Step-2", "Other {#step-3}", "Step"]
    markdown = "\n\n".join(f"## {name}\n\nText {i} is here." for i, name in enumerate(headings))
    client = service.says(Answer(200, {"markdown": markdown})).client()
    sections = list(Loader(client, max_tokens=100).load(["https://e.org/a"]))
    assert len({section.metadata["url"] for section in sections}) == len(headings)
    for i, section in enumerate(sections):
        opened = FetchTool(client).run({"url": section.metadata["url"]}).text
        assert re.search(r"Text \d", opened)[0] == f"Text {i}"


@pytest.mark.parametrize(
    "text", ["Run `a\n[label](a.html)` for the zebra.", "Write \\[label](a.html) for the zebra."]
)
def test_what_only_looks_like_a_link_is_unchanged(text):
    found = page(text)
    assert text in found.to_markdown(query="which zebra")
    assert text in response("zebra", found.markdown).to_markdown()


@pytest.mark.parametrize("name", ["Note", "Example"])
@pytest.mark.parametrize("layout", ["heading", "term"])
def test_a_heading_or_a_tab_with_the_name_of_an_aside_is_an_entry(layout, name):
    assert_only_the_entry(manual(LAYOUTS[layout], name).to_markdown(query=name))


def test_the_parameters_inside_an_entry_are_not_the_section_of_that_name():
    markdown = "sort(rows)\n:   Parameters\n    :   The rows.\n\n## Parameters\n\nThey are set in a file."
    text = page(markdown).to_markdown(query="Parameters")
    assert "set in a file" in text and "The rows." not in text


def test_a_term_with_brackets_in_its_link_opens_by_its_fragment():
    url = "https://man.example/date.html"
    terms = [("-d", "d", "Show a date."), ("-I[FMT]", "x7", "Use ISO 8601.")]
    markdown = "# date\n\n" + "".join(f"[**{term}**]({url}#{at})\n:   {text}\n\n" for term, at, text in terms)
    shown = Page(url=url, markdown=markdown, fragment="x7").to_markdown()
    assert ("ISO 8601" in shown, "Show a date" in shown) == (True, False)


def test_a_remark_that_starts_with_a_name_is_not_its_entry():
    markdown = f"```\nint open_v3(int flags);\n```\n\n{filler(60)}\n\nopen_v3() differs only in its flags."
    text = page(markdown).to_markdown(query="open_v3")
    assert "int open_v3(int flags);" in text
