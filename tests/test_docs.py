"""The manual's examples run, and its links lead somewhere."""

import json
import logging
import re

import pytest

from cookbook.stand_ins import ChatModel, StandIn, objection
from kimisearch import KimiSearchClient
from tests.core.fetcher.conftest import Site
from tests.support import ROOT, Answer, command

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
EXAMPLE_SITE = re.compile(r"https://docs\.(?:acme\.example|python\.org/[\w/-]*)")


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def chat_model(monkeypatch):
    with StandIn(ChatModel) as server:
        monkeypatch.setenv("MOONSHOT_API_BASE", server.url)
        yield
        server.shutdown()


@pytest.fixture
def docs_site(monkeypatch):
    """What stands for the site that the examples read."""
    site = Site()
    html = "<title>{0}</title><h1>{0}</h1><p>{1} See <a href='/install.html'>how to install it</a>."
    site.serves("/", html.format("Acme", "Acme sends reports."))
    site.serves("/install.html", html.format("Install", "Set the proxy in acme.toml."))
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", site.host)
    yield site
    site.close()


@pytest.mark.parametrize(
    "page", sorted(p for p in PAGES if examples(p, "python")), ids=lambda page: page.name
)
def test_python_examples_run(page, keyed, service, chat_model, docs_site, capsys, request, monkeypatch):
    request.addfinalizer(lambda: logging.getLogger("kimisearch").setLevel(logging.NOTSET))
    monkeypatch.setenv("SEARXNG_URL", service.says(Answer(200, {"results": [{"url": service.url}]})).url)
    monkeypatch.chdir(request.getfixturevalue("tmp_path"))
    names = {"__name__": "example"}
    for example in examples(page, "python"):
        exec(compile(EXAMPLE_SITE.sub(docs_site.url, example), page.name, "exec"), names)
    assert "Error: kimi_" not in capsys.readouterr().out
    assert keyed.requests or service.requests or docs_site.requests or page.name == "testing.md"


@pytest.mark.parametrize(
    "change",
    [
        {"model": "kimi-k2.6"},
        {"thinking": {"type": "disabled"}},
        {"temperature": 0.1},
        {"reasoning_effort": "medium"},
        {"messages": [{"role": "assistant", "content": "Hello."}]},
    ],
)
def test_the_stand_in_model_refuses_what_kimi_does(change):
    accepted = {"model": "kimi-k3", "temperature": 1.0, "messages": []}
    assert not objection(accepted)
    assert objection(accepted | change)


def test_the_example_mcp_config_names_our_command():
    (example,) = examples(ROOT / "docs/mcp.md", "json")
    arguments = json.loads(example)["mcpServers"]["kimisearch"]["args"]
    assert command(*arguments, "--help").exit_code == 0


def test_the_example_config_is_valid(home):
    (example,) = examples(ROOT / "docs/configuration.md", "toml")
    (home / "config.toml").write_text(example)
    assert KimiSearchClient(api_key="sk-a").base_url == "https://api.moonshot.cn/v1"


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
