"""A refresh makes an index equal to a site, deletes only on evidence, and does only what changed."""

import asyncio
import os
import random
import sqlite3
import threading
from contextlib import closing, suppress
from email.utils import formatdate, parsedate
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kimisearch import ConfigurationError, InvalidRequestError, KimiSearchClient, LocalFetcher
from kimisearch.testing._server import Answer
from kimisearch.tools import SiteLoader
from tests.core.crawler.conftest import asked, moved, page
from tests.core.crawler.test_accounting import FORM, OUTAGES, for_now
from tests.refresh.conftest import KilledError, Shelf, article, contents


def sources(shelf, site):
    return sorted({one.metadata["source"].removeprefix(site.url) for one in shelf.documents.values()})


def test_an_unchanged_site_takes_one_conditional_request_a_page_and_adds_nothing(docs, shelf, refresh):
    docs.pages |= {"/b": moved("/b/"), "/b/": article("B")}
    assert len(refresh().added) == 3
    assert shelf.log == [("add", 6)]
    docs.requests.clear()
    report = refresh()
    assert (len(report.unchanged), report.added, report.changed, shelf.log) == (3, [], [], [("add", 6)])
    assert sorted(asked(docs)) == ["/", "/a", "/b/"]
    assert sum("if-none-match" in request.headers for request in docs.requests) == 3


def test_a_sitemap_is_read_each_time_with_no_worker(docs, refresh, monkeypatch):
    docs.pages |= {"/sitemap.xml": f"{docs.url}/c", "/c": article("C"), "/d": article("D")}
    assert len(refresh().added) == 4
    with monkeypatch.context() as patch:
        patch.delattr("kimisearch._fetcher.workers.Workers.run")
        assert len(refresh().unchanged) == 4
    docs.pages["/sitemap.xml"] += f"\n{docs.url}/d"
    assert refresh().added == [f"{docs.url}/d"]


def test_it_sends_the_date_where_there_is_no_etag(docs, refresh):
    date = "Thu, 01 Jan 2026 00:00:00 GMT"
    docs.pages["/a"] = Answer(200, page("A"), {"Content-Type": "text/html", "Last-Modified": date})
    refresh(), refresh()
    assert [one.headers.get("if-modified-since") for one in docs.requests if one.path == "/a"] == [None, date]


def dated(day):
    """As a server does that has no ETags, and calls any page unchanged that is not newer."""
    date = formatdate(day * 86_400, usegmt=True)
    headers = {"Content-Type": "text/html", "Last-Modified": date}

    def answer(request):
        is_unchanged = (parsedate(request.headers.get("if-modified-since", "")) or ()) >= parsedate(date)
        return Answer(304, b"", headers) if is_unchanged else Answer(200, page(f"Day {day}"), headers)

    return answer


def test_a_page_that_was_rolled_back_is_noticed_by_the_date_of_its_304(docs, refresh):
    docs.pages["/a"] = dated(2)
    refresh()
    docs.pages["/a"] = dated(1)
    assert (refresh().changed, refresh().changed) == ([f"{docs.url}/a"], [])


def test_a_site_that_was_rolled_back_is_noticed_by_the_date_of_its_start(tmp_path, shelf):
    def publish(day):
        for name, text in {"index.html": page("Home", "a.html"), "a.html": page(f"Day {day}")}.items():
            (tmp_path / name).write_text(text)
            os.utime(tmp_path / name, (day * 86_400, day * 86_400))
        return SiteLoader(client).refresh(url, shelf, tmp_path / "site.db")

    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)  # Its 304 has no date.
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        client = KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[url.split("/")[2]]))
        changed = [publish(day).changed for day in (2, 1, 1)]
        server.shutdown()
    assert changed == [[], [f"{url}a.html"], []]


def test_only_a_changed_section_is_added_and_it_goes_in_before_the_old_one_goes_out(docs, shelf, refresh):
    refresh()
    docs.pages["/a"] = article("A", text="second")
    assert refresh().changed == [f"{docs.url}/a"]
    assert shelf.log[1:] == [("add", 1), ("remove", 1)]


@pytest.mark.parametrize("answer", [Answer(404), Answer(410), moved("/b")])
@pytest.mark.parametrize("is_linked", [True, False])
def test_a_page_that_is_gone_is_removed(docs, shelf, refresh, answer, is_linked):
    refresh()
    docs.pages["/a"] = answer
    if not is_linked:
        docs.pages["/"] = article("Home", "b")
    assert (refresh().removed, sources(shelf, docs)) == ([f"{docs.url}/a"], ["/", "/b"])


@pytest.mark.parametrize("options", [{"exclude": "/a"}, {"include": ["/", "/b"]}])
def test_a_page_that_the_options_now_leave_out_is_removed(docs, shelf, refresh, options):
    refresh()
    assert (refresh(**options).removed, sources(shelf, docs)) == ([f"{docs.url}/a"], ["/", "/b"])


def test_a_page_that_nothing_links_to_or_that_lies_beyond_the_limit_stays(docs, shelf, refresh):
    refresh()
    docs.pages |= {"/": article("Home", "b"), "/a": article("A", text="second")}
    assert (refresh(limit=1).removed, refresh().changed) == ([], [f"{docs.url}/a"])


@pytest.mark.parametrize(
    "answer", [Answer(500), Answer(403), "", FORM, for_now("/b"), for_now("/oops"), page("Page not found")]
)
def test_without_evidence_a_page_stays_as_it_was(docs, shelf, refresh, answer):
    refresh()
    before, docs.pages["/a"] = dict(shelf.documents), answer
    assert ("old text of 1 page" in refresh().incomplete, shelf.documents) == (True, before)


def test_where_only_the_start_answers_its_pages_stay_until_it_drops_their_links(docs, shelf, refresh):
    docs.pages |= {"/": article("Home", "a", "b", "c"), "/c": article("C")}
    refresh()
    docs.pages = {"/": docs.pages["/"]}
    assert ("old text of 3 pages" in refresh().incomplete, len(sources(shelf, docs))) == (True, 4)
    docs.pages = {"/": article("Home", "https://elsewhere.example/")}
    assert (len(refresh().removed), sources(shelf, docs)) == (3, ["/"])


def test_a_new_version_replaces_the_old(docs, shelf, refresh):
    for version in ("1.0", "2.0"):
        paths = [f"/{version}/{name}" for name in ("", "a", "b", "c", "d")]
        docs.pages |= {"/latest": for_now(paths[0]), **{path: article(path, *paths) for path in paths}}
        assert refresh(f"{docs.url}/latest").incomplete == ""
        assert sources(shelf, docs) == paths


@pytest.mark.parametrize("outage", OUTAGES)
def test_an_outage_changes_nothing(docs, shelf, refresh, outage):
    paths = [f"/p{number}" for number in range(6)]
    docs.pages = {"/": article("Home", *paths), "/tor": FORM, **{path: article(path) for path in paths}}
    refresh()
    before = dict(shelf.documents)
    docs.pages |= dict.fromkeys(paths, OUTAGES[outage])
    assert refresh().incomplete
    docs.pages["/"] = OUTAGES[outage]
    with suppress(InvalidRequestError):
        assert refresh().incomplete
    assert shelf.documents == before


def test_another_size_redoes_the_sections_without_a_download(client, docs, shelf, refresh):
    refresh()
    assert len(refresh(max_tokens=None).changed) == 3
    assert contents(shelf.documents.values()) == contents(SiteLoader(client).load(docs.url))


def test_another_release_reads_the_pages_anew_and_adds_only_what_differs(docs, shelf, refresh, monkeypatch):
    refresh()
    docs.requests.clear()
    monkeypatch.setattr("kimisearch.tools._refresh.refreshing.__version__", "99")
    assert (len(refresh().unchanged), len(shelf.log)) == (3, 1)
    assert not any("if-none-match" in request.headers for request in docs.requests)


def test_an_index_that_was_not_saved_is_made_right_again(client, docs, shelf, refresh):
    refresh()
    saved = dict(shelf.documents)
    docs.pages |= {"/a": article("A", "c", text="second"), "/b": Answer(404), "/c": article("C")}
    lost, shelf.documents, shelf.log = refresh(), saved, []
    report = refresh()
    assert (report.added, report.changed, report.removed) == tuple([f"{docs.url}/{one}"] for one in "cab")
    assert (report.unchanged, shelf.log[0][0]) == (lost.unchanged, "add")
    assert contents(shelf.documents.values()) == contents(SiteLoader(client, max_tokens=100).load(docs.url))


def test_an_index_that_cannot_look_up_ids_is_finished_after_a_kill(client, docs, shelf, refresh):
    def cannot_tell(ids):
        raise NotImplementedError

    shelf.held, shelf.steps_left = cannot_tell, 2
    shelf.remove = lambda ids: [shelf.documents.pop(one, None) for one in ids]
    with pytest.raises(KilledError):
        refresh()
    shelf.steps_left = None
    assert (len(refresh().added), len(refresh().unchanged)) == (3, 3)
    assert contents(shelf.documents.values()) == contents(SiteLoader(client, max_tokens=100).load(docs.url))


def test_it_works_with_a_login_and_keeps_that_out_of_its_file(docs, shelf, tmp_path):
    home = docs.pages["/"]
    docs.pages["/"] = lambda request: home(request) if "authorization" in request.headers else Answer(401)
    fetcher = LocalFetcher(site_headers={docs.url: {"Authorization": "Bearer s3cret"}})
    report = SiteLoader(KimiSearchClient(fetcher=fetcher)).refresh(docs.url, shelf, file := tmp_path / "a.db")
    assert (len(report.added), b"s3cret" in file.read_bytes(), file.stat().st_mode & 0o077) == (3, False, 0)


def test_a_file_of_another_site_is_refused(sites, shelf, refresh):
    refresh()
    sites[1].pages = {"/": article("Other")}
    with pytest.raises(ConfigurationError, match=f"belongs to {sites[0].url}/"):
        refresh(sites[1].url)
    assert len(refresh().unchanged) == 3


def execute(file, statement):
    with closing(sqlite3.connect(file)) as connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda file: file.write_text("My notes. " * 100), "is damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:9000]), "is damaged"),
        (lambda file: execute(file, "PRAGMA application_id = 0"), "is not a refresh's file"),
        (lambda file: execute(file, "PRAGMA user_version = 2"), "a later release"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(shelf, refresh, tmp_path, spoil, problem):
    refresh()
    spoil(file := tmp_path / "site.db")
    before = file.read_bytes()
    with pytest.raises(ConfigurationError, match=problem):
        refresh()
    assert (file.read_bytes(), len(shelf.documents)) == (before, 6)


async def test_a_second_run_at_once_is_refused_and_a_cancelled_one_frees_its_file(
    client, docs, shelf, refresh, tmp_path
):
    asking, answering = threading.Event(), threading.Event()
    docs.pages["/a"] = lambda request: (asking.set(), answering.wait(30), page("A"))[-1]
    first = asyncio.create_task(SiteLoader(client).arefresh(docs.url, shelf, tmp_path / "site.db"))
    await asyncio.to_thread(asking.wait)
    with pytest.raises(ConfigurationError, match="in use by another refresh"):
        refresh()
    first.cancel()
    await asyncio.sleep(0)
    answering.set()
    with pytest.raises(asyncio.CancelledError):
        await first
    assert len(refresh().added) == 3


@pytest.mark.parametrize("seed", range(15))
def test_after_any_history_one_healthy_refresh_gives_the_index_of_a_fresh_load(client, site, tmp_path, seed):
    chance, shelf = random.Random(seed), Shelf()
    texts, moves = {f"/p{number}": "first" for number in range(6)}, {}

    def publish():
        site.pages = {"/": article("Home", *texts), "/tor": FORM}
        site.pages |= {path: article(path, text=text) for path, text in texts.items()}
        site.pages |= {old: moved(new) for old, new in moves.items() if old not in texts}

    def refresh(max_tokens):
        return SiteLoader(client, max_tokens=max_tokens).refresh(site.url, shelf, tmp_path / "site.db")

    for step in range(8):
        path = f"/p{chance.randrange(8)}"
        event = chance.choice(["edit", "edit", "move", "delete"])
        if event == "edit":
            texts[path] = chance.choice(["first", "second", "third"])
        elif texts.pop(path, None) and event == "move":
            texts[moves.setdefault(path, f"/new{step}")] = "first"
        publish()
        if chance.random() < 0.3:
            site.pages |= dict.fromkeys(
                chance.sample(sorted(site.pages), 3), chance.choice([*OUTAGES.values()])
            )
        shelf.steps_left = chance.choice([None, 0, 1, 3])
        with suppress(KilledError, InvalidRequestError):
            refresh(chance.choice([100, 100, None]))

    publish()
    shelf.steps_left = None
    assert refresh(100).incomplete == ""
    assert contents(shelf.documents.values()) == contents(SiteLoader(client, max_tokens=100).load(site.url))


def test_a_page_that_fails_once_is_not_joined_by_its_markdown_copy(docs, shelf, refresh):
    docs.pages["/llms.txt"] = Answer(200, f"- [A]({docs.url}/a.md)", {"Content-Type": "text/plain"})
    docs.pages["/a.md"] = Answer(200, "# A\n\nThe same in Markdown.", {"Content-Type": "text/markdown"})
    refresh()
    docs.pages["/a"] = Answer(502)
    report = refresh()
    assert (report.added, sources(shelf, docs)) == ([], ["/", "/a", "/b"])
    assert f"1 page, which may still exist: {docs.url}/a" in report.incomplete
