"""`kimisearch map` and `kimisearch crawl` need no key, and write only where they may."""

import json
import sys

import pexpect
import pytest

from kimisearch.testing._server import Answer
from tests.core.crawler.conftest import page
from tests.support import command


@pytest.fixture
def docs(site, monkeypatch):
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", site.host)
    site.pages = {"/": page("Home", "guide/tides.html"), "/guide/tides.html": page("Tides")}
    return site


def test_map_prints_a_line_for_each_page(docs):
    assert command("map", docs.url).stdout == f"{docs.url}/\tHome\n{docs.url}/guide/tides.html\tTides\n"
    assert json.loads(command("map", docs.url, "--json").stdout)["is_partial"] is False


def test_crawl_prints_the_passages(docs):
    assert "All about Tides." in command("crawl", docs.url, "--query", "tides").stdout


def test_crawl_saves_the_site_and_a_second_run_replaces_its_own_files(docs, tmp_path):
    for _ in range(2):
        assert command("crawl", docs.url, "--out", str(out := tmp_path / "out")).exit_code == 0
    assert sorted(path.relative_to(out).as_posix() for path in out.rglob("*.md")) == [
        "guide/tides.md",
        "index.md",
    ]
    assert (out / "guide/tides.md").read_text() == (
        f'---\nurl: "{docs.url}/guide/tides.html"\ntitle: "Tides"\n---\n\n# Tides\n\nAll about Tides.\n'
    )


def test_a_page_that_fails_is_named_and_the_exit_code_says_so(docs, tmp_path):
    docs.pages["/guide/tides.html"] = Answer(500)
    done = command("crawl", docs.url, "--out", str(tmp_path))
    assert (done.exit_code, (tmp_path / "index.md").exists()) == (1, True)
    assert "tides.html was not read" in done.stderr


def test_a_terminal_sees_a_progress_bar(docs, tmp_path):
    output = pexpect.run(f"{sys.executable} -m kimisearch crawl {docs.url} --out {tmp_path}")
    assert b"page/s" in output


@pytest.mark.parametrize("options", [[], ["--query", "a", "--out", "b"], ["--query", "a", "--include", "*"]])
def test_it_takes_a_query_or_a_folder(options):
    assert command("crawl", "https://docs.example", *options).exit_code == 2
