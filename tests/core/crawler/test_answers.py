"""A question to a site gets whole sections, as few as will do, and is told what it did not get."""

import pytest

from kimisearch import KimiSearchClient, LocalFetcher
from kimisearch.tools import CrawlTool, FetchTool, KnownUrls, check_citations, skip_repeats
from tests.core.crawler.conftest import asked, moved, page

LIMIT = "The largest message in bytes that the server accepts. Larger ones are sent back at once."
SETTINGS = f"""<title>Settings</title><main><h1>Settings</h1><h2 id="mail">Mail</h2><dl>
<dt id="size">message_size_limit<dd><p>{LIMIT}<p>See also <a href="/queue">the queue</a>.
<dt id="box">mailbox_size_limit<dd><p>It must not be less than message_size_limit.
<dt id="force">-f<dt>--force<dd><p>Send it whatever its size.</dl>
<h2 id="links">Writing links</h2><pre><code>first

[label](page.md)</code></pre></main>"""
FILLERS = {f"/p{i}": page(f"Page {i}") for i in range(30)}


def article(title, body, *links):
    return page(title, *links).replace("</main>", f"{body}</main>")


@pytest.fixture
def ask(client, site):
    site.pages = {"/": page("Home", "settings"), "/settings": SETTINGS}

    def ask(query, path="/", max_tokens=4000, **more):
        return CrawlTool(client, max_tokens).run({"url": site.url + path, "query": query, **more})

    return ask


def test_a_name_gets_its_whole_entry_under_its_headings_and_the_next_best_by_title(ask, site):
    assert ask("message_size_limit").text == (
        f"Title: Settings\nDate: \nURL: {site.url}/settings#size\nSummary: \n\n"
        f"## Mail\n\nmessage_size_limit\n\n: {LIMIT}\n\n  See also the queue.\n\n"
        f"[Sections that were not shown: mailbox_size_limit {site.url}/settings#box"
        f" | --force {site.url}/settings#force ] [Searched 2 of the 2 pages found.]"
    )


@pytest.mark.parametrize("name", ["-f", "--force", "settings --force"])
def test_each_name_of_an_entry_finds_it(ask, name):
    (source,) = ask(name).sources
    assert source["text"].endswith("-f\n\n--force\n\n: Send it whatever its size.")
    assert "limit" not in source["text"]


def test_a_heading_elsewhere_does_not_hide_the_page_of_that_name(ask, site):
    site.pages["/"] = article("News", "<h2>Queues</h2><p>They are faster now.", "q")
    site.pages["/q"] = article("Queues and their order", "<p>Queues hold mail that waits.")
    assert "hold mail" in ask("queues").text


def test_a_question_that_starts_with_a_pages_title_gets_more_than_its_opening(ask, site):
    stop = "<h2>Modes</h2><p>To stop a server at once, give mailctl the fast mode."
    site.pages["/settings"] = article("mailctl", f"<p>It can start or stop a server.{stop}")
    site.pages["/settings"] = site.pages["/settings"].replace("mailctl", "mail_ctl")
    assert "the fast mode" in ask("mail_ctl stop a server").text


def test_a_definition_comes_before_a_mention(ask, site):
    words = "Makes the parcel lighter."
    body = f"<h2>Tips</h2><p>{words}<h2>Flags</h2><dl><dt>--shrink<dd><p>{words}</dl>"
    site.pages["/settings"] = article("Parcels", body)
    text = ask("lighter parcel").text
    assert text.index("--shrink") < text.index("## Tips")


@pytest.mark.parametrize("field", ["Returns", "See also", "Template Parameters", "Raises:", "Warning"])
def test_a_field_stays_with_the_entry_above_it(ask, site, field):
    body = f"<h2>solve()</h2><p>Takes a matrix.<dl><dt>{field}<dd><p>The nearest okapi.</dl>"
    site.pages["/settings"] = article("Solvers", body)
    (source,) = ask("nearest okapi").sources
    assert source["text"] == f"## solve()\n\nTakes a matrix.\n\n{field}\n\n: The nearest okapi."


def test_an_absent_name_gets_only_the_nearest_few_sections(ask, site):
    limits = "".join(f"<h2>message_{i}_limit</h2><p>It is number {i}." for i in range(40))
    site.pages["/settings"] = article("Settings", limits)
    assert ask("message_rate_limit").text.count("URL: ") == 3


def test_a_pointer_does_not_turn_optional_arguments_into_others(ask, site):
    body = "<h2 id=a>fs.open(path)</h2><p>Opens it.<h2 id=b>fs.read(fd[, size])</h2><p>It follows fs.open."
    site.pages["/settings"] = article("Files", body)
    assert f"not shown: fs.read(fd… {site.url}/settings#b ]" in ask("fs.open").text


def test_a_top_heading_that_says_more_than_the_title_is_shown(ask, site):
    site.pages["/settings"] = SETTINGS.replace("<h1>Settings", "<h1>Settings since version 2")
    assert "# Settings since version 2\n\n## Mail" in ask("message_size_limit").text


def test_a_top_heading_that_is_the_title_with_code_is_left_out(ask, site):
    site.pages["/settings"] = SETTINGS.replace("<h1>Settings", "<h1><code>Settings</code>")
    assert "Summary: \n\n## Mail" in ask("message_size_limit").text


def test_a_section_that_does_not_fit_whole_is_cut_to_the_budget(ask, site):
    rest = "".join(f"Sentence {i} tells of other things. " for i in range(25))
    site.pages["/settings"] = article("Zoo", f"<h2>Food</h2><p>{rest}Okapis eat leaves.")
    text = ask("okapis leaves", max_tokens=100).text
    assert len(text.encode()) <= 400
    assert text.index("## Food\n\n[…] Sentence") < text.index("Okapis eat leaves.")


def contents(*names):
    links = "".join(f"<p><a href='p{i}'>{name}</a>" for i, name in enumerate(names))
    return FILLERS | {"/": article("Home", links)}


def test_a_page_that_the_query_names_is_read_before_one_that_shares_a_rarer_word(ask, site):
    site.pages = contents("Full speed", "vacuum(1)", "Vacuum tubes", *(f"Topic {i}" for i in range(20)))
    ask("vacuum full", limit=2)
    assert asked(site) == ["/", "/p1"]


def test_the_words_that_people_ask_with_choose_no_page(ask, site):
    site.pages = contents("Something other than that", "All kinds of fractions", "Tides")
    ask("how do I show something other than fractions", limit=2)
    assert asked(site) == ["/", "/p1"]


def test_a_match_on_a_short_page_comes_before_an_equal_one_on_a_long_page(ask, site):
    topics = "".join(f"<h2>Topic {i}</h2><p>It is number {i}." for i in range(40))
    site.pages["/"] = article("Home", f"<h2>Food</h2><p>Okapis eat leaves daily.{topics}", "settings")
    site.pages["/settings"] = article("Zoo", "<h2>Food</h2><p>Okapis eat leaves often.")
    assert ask("okapis leaves").sources[0]["title"] == "Zoo"


def test_an_entry_does_not_stand_for_another_name_that_only_starts_alike(ask, site):
    body = "<h2>mod_mail</h2><p>It sets a charset.<h2>The CharsetDefault directive</h2><p>It is in mod_mail."
    site.pages["/settings"] = article("Modules", body)
    assert "It is in mod_mail." in ask("mod_mail CharsetDefault").text


def test_a_lone_row_of_a_name_and_its_fields_heads_the_text_below_it(ask, site):
    row = "<table><tr><td>{0}<td>Type: <i>integer</i><td>Default: {1}</table><p>The {0} is set here."
    site.pages["/settings"] = article("Options", row.format("port", 25) + row.format("size_limit", 50))
    (source,) = ask("port").sources
    assert source["text"] == "###### port\n\nType: *integer*\n\nDefault: 25\n\nThe port is set here."


def test_a_row_of_an_index_is_not_the_entry_of_its_name(ask, client, site):
    index = (
        "<table><tr><td><th>Index Entry<th>Section<tr><td><td><a href=#m>keep_object</a>:<td>Memory</table>"
    )
    site.pages["/settings"] = article(
        "Manual",
        f"<h2 id=m>Memory</h2><p>A call to keep_object saves it.<h2>Index</h2>{index}{'<p>Words.' * 99}",
    )
    text = ask("keep_object").text
    assert ("saves it" in text, "Index Entry" in text) == (True, False)
    assert "saves it" in client.fetch(f"{site.url}/settings").to_markdown(100, query="keep_object")


def test_a_name_that_is_only_mentioned_gets_few_sections_that_lack_it(ask, site):
    texts = ["An r is present."] * 8 + ["It is absent."] * 40
    others = "".join(f"<h2>Topic {i}</h2><p>{text}" for i, text in enumerate(texts))
    site.pages["/settings"] = article(
        "Manual", f"<h2>Memory</h2><p>Call R_PreserveObject.{LIMIT * 9}{others}"
    )
    text = ask("R_PreserveObject").text
    assert ("Call R" in text, text.count("URL: ")) == (True, 3)


@pytest.mark.parametrize(("query", "is_cut"), [("kinds okapi", True), ("kinds zebra", False)])
def test_a_list_of_terms_that_goes_on_ends_in_a_cut(ask, site, query, is_cut):
    terms = "<dl><dt>public<dd><p>Such as an okapi.<dt>hidden<dd><p>Such as a zebra.</dl>"
    site.pages["/settings"] = article("Zoo", f"<h2 id=a>Animals</h2><p>There are these kinds{terms}")
    (source,) = ask(query).sources
    assert source["text"].endswith("[…]") == is_cut


def test_a_pages_own_ellipsis_in_brackets_is_no_cut_between_neighbours(ask, site):
    body = "<h2 id=a>Animals</h2><p>Okapis say hm […]<hr><p>Okapis say no more."
    site.pages["/settings"] = article("Zoo", body)
    assert "hm […]\n\nOkapis say no more." in ask("okapis say").text


def test_no_cut_parts_code_from_the_paragraph_that_leads_to_it(ask, site):
    before = "<p>" + "This is wrong, for a reason. " * 18
    lead = "<p>" + "Okapis want it done otherwise. " * 18 + "The right way is:"
    code = "<pre>" + "feed(leaves, water)\n" * 10 + "</pre>"
    site.pages["/settings"] = article("Zoo", f"<h2>Food</h2>{before}{lead}{code}")
    assert "The right way is:\n\n```\nfeed(" in ask("okapis want").text


def test_a_link_in_code_is_left_as_it_is(ask):
    assert "first\n\n[label](page.md)\n```" in ask("writing links").text


def test_a_copy_of_a_section_is_shown_once(ask, site):
    shared = "<h2>Colours</h2><p>The paint dries in an hour."
    site.pages = {"/": article("Home", shared, "a"), "/a": article("Other", shared)}
    assert ask("when is the paint dry").text.count("dries in an hour") == 1


@pytest.mark.parametrize("max_tokens", [100, 300, 1000])
def test_a_broad_question_fills_the_budget_and_a_narrow_one_does_not(ask, site, max_tokens):
    knots = "".join(f"<h2>Knot {i}</h2><p>Knot number {i} takes {i} turns of rope." for i in range(80))
    site.pages = {"/": article("Knots", f"{knots}<h2>Bowline</h2><p>This knot makes a fixed loop.")}
    assert (
        0.6 < len(ask("overview of the fixed loop knot", max_tokens=max_tokens).text) / (4 * max_tokens) <= 1
    )
    assert ask("which knot makes a fixed loop", max_tokens=max_tokens).text.count("URL: ") == 1


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("largest message", "Title: Settings"),
        ("server for baking sourdough bread", "[Only weak matches were found."),
        ("serverless", "[Only weak matches were found."),
        ("message_rate_limit", '["message_rate_limit" is not on any page that was searched.]'),
        (
            "server 最大的邮件有多大",
            "[Passages are matched by their words, so ask again in these pages' language.]",
        ),
        ("邮件", "[No page that was read has a word of the query."),
        ('"*^', "[No page that was read has a word of the query."),
    ],
)
def test_a_doubt_is_said_first(ask, query, note):
    assert ask(query).text.startswith(note)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("斑马的条纹很多", "条纹"),
        ("얼룩말의 줄무늬", "줄무늬가"),
        ("Столица у моря", "столицей"),
        ("Große Straße", "strasse"),
    ],
)
def test_words_are_found_in_any_script(ask, site, text, query):
    site.pages = {"/": article("Home", f"<h2>One</h2><p>{text}")}
    assert text in ask(query).text


def test_a_source_is_a_page_and_a_citation_of_an_anchor_is_borne_out(ask, site):
    sources = ask("largest message, and sending whatever its size").sources
    assert [source["url"] for source in sources] == [f"{site.url}/settings"]
    answer = f'"Larger ones are sent back at once." ({site.url}/settings#size)'
    assert [(one.quote is None, one.problem) for one in check_citations(answer, sources)] == [(False, None)]


def test_a_fetch_skips_the_section_that_a_question_has_shown(ask, client, site):
    first = ask("message_size_limit").text
    _, second = skip_repeats([first, FetchTool(client).run({"url": f"{site.url}/settings"}).text])
    assert LIMIT not in second
    assert "It must not be less" in second


def test_the_places_that_it_names_may_be_fetched(ask, site):
    site.pages["/"] = article("Home", "<h2>News</h2><p>Each message is signed.", "settings", "size")
    site.pages["/"] = site.pages["/"].replace("To settings", "message_size_limit")
    observation, known = ask("message_size_limit", limit=2), KnownUrls()
    known.add_result(observation.text, observation.sources)
    assert {f"{site.url}/", f"{site.url}/size"} <= set(known)


def test_a_clear_answer_ends_the_reading(ask, site):
    long = "<p>" + "Words about nothing much. " * 100
    site.pages |= {path: article(path, long) for path in FILLERS}
    site.pages["/"] = article("Home", long, "settings", *FILLERS)
    site.pages["/settings"] = SETTINGS.replace("</main>", f"{long}</main>")
    assert LIMIT in ask("message_size_limit").text
    assert len(asked(site)) <= 5


def test_a_folder_stands_for_its_whole_manual_and_its_own_pages_come_first(ask, site):
    others = {f"/docs/api/{i}": page(f"Call {i}") for i in range(5)}
    site.pages = others | {
        "/docs/guide/": page("Guide", *others, "tides"),
        "/docs/guide/tides": page("Tides"),
    }
    ask("moon", "/docs/guide/", limit=2)
    assert asked(site) == ["/docs/guide/", "/docs/guide/tides"]
    assert ask("call 4", "/docs/guide/").sources[0]["title"] == "Call 4"


@pytest.mark.parametrize("redirect", [moved, lambda to: f'<meta http-equiv="refresh" content="0; url={to}">'])
def test_redirects_do_not_count_against_the_limit(client, site, redirect):
    names = [f"{letter}{letter}" for letter in "abcdefghijk"]
    site.pages = {f"/old-{name}": redirect(f"/{name}") for name in names}
    site.pages |= {"/": page("Home", *site.pages)} | {f"/{name}": page(name) for name in names}
    assert len(client.crawl(site.url, "moon", limit=12).results) == 12


@pytest.mark.parametrize(("key", "is_found"), [("sk-a", True), ("sk-b", False)])
def test_a_later_question_searches_the_pages_that_its_account_has_cached(site, key, is_found):
    site.pages = FILLERS | {"/": page("Home", *FILLERS, "settings"), "/settings": SETTINGS}
    site.pages["/hidden"] = article("Hidden", "<p>The largest parcel weighs a ton.")
    fetcher = LocalFetcher(allow_hosts=[site.host])
    first, second = (KimiSearchClient(api_key=one, fetcher=fetcher) for one in ("sk-a", key))
    first.crawl(site.url, "settings", limit=2)
    first.fetch(f"{site.url}/hidden")
    text = second.crawl(f"{site.url}/", "largest", limit=1).to_markdown()
    assert (LIMIT in text, "weighs a ton" in text) == (is_found, is_found)


def test_a_cached_page_of_another_version_is_not_searched(ask, client, site):
    site.pages["/v1.0/settings"] = SETTINGS.replace("largest", "oldest")
    client.fetch(f"{site.url}/v1.0/settings")
    assert "oldest" not in ask("message_size_limit").text


@pytest.mark.parametrize(
    ("layout", "cuts"),
    [
        ("{0}{1}", (False, True)),
        ("{1}{0}{1}", (True, True)),
        ("{1}{0}", (True, False)),
        ("{0}", (False, False)),
    ],
)
def test_a_part_of_a_long_section_is_marked_where_it_was_cut(ask, site, layout, cuts):
    rest = "".join(f"<p>Paragraph {i} tells of other things, at some length." for i in range(60))
    site.pages["/settings"] = article(
        "Settings", "<h2>Food</h2>" + layout.format("<p>Okapis eat leaves.", rest)
    )
    (source,) = ask("okapis leaves").sources
    assert (source["text"].startswith("## Food\n\n[…]\n\n"), source["text"].endswith("\n\n[…]")) == cuts


def test_parts_of_one_section_stand_under_one_head(ask, site):
    rest = "".join(f"<p>Paragraph {i} tells of other things, at some length." for i in range(90))
    site.pages["/settings"] = article(
        "Zoo", f"<h2>Food</h2><p>Okapis eat leaves.{rest}<p>Okapis like leaves."
    )
    text = ask("okapis leaves").text
    assert (text.count("URL: "), text.count("## Food"), text.count("Okapis")) == (1, 1, 2)
    assert text.index("eat leaves") < text.index("[…]") < text.index("like leaves")


def test_neighbouring_parts_read_as_the_page_does(ask, site):
    steps = [f"Step {i} feeds the okapi, and takes a little while to do." for i in range(60)]
    body = "".join(f"<p>{step}" for step in steps)
    site.pages["/settings"] = article("Zoo", f"<dl><dt>feed_all<dd>{body}</dl>")
    for query in ("feed_all", "okapi step"):
        (source,) = ask(query).sources
        assert source["text"].replace(": ", "").split() == f"feed_all {' '.join(steps)}".split()


def test_a_long_answer_names_more_of_the_sections_that_it_left_out(ask, site):
    knots = "".join(f"<h2 id=k{i}>Knot {i}</h2><p>It takes {i} turns of rope." for i in range(80))
    site.pages = {"/": article("Knots", knots)}
    assert ask("turns of rope", max_tokens=2000).text.rpartition("not shown:")[2].count("#k") == 8
    assert ask("knot 7").text.rpartition("not shown:")[2].count("http") == 3


def test_entries_between_rules_are_sections_with_their_own_anchors(ask, site):
    entries = "".join(
        f'<hr><a name="{name}"></a><p>The {name} pragma is set here.' for name in ("okapi", "zebra")
    )
    site.pages["/settings"] = article("Pragmas", f'<h2 id="toc">List</h2><p>They follow.{entries}')
    text = ask("zebra").text
    assert f"URL: {site.url}/settings#zebra\n" in text
    assert "okapi" not in text
