"""The manual's examples run, and its links lead somewhere."""

import logging
import re

import pytest

from kimisearch import KimiSearchClient
from tests.langchain_adapter.test_agent import Scripted
from tests.llamaindex_adapter.test_agent import Scripted as ScriptedLLM
from tests.support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", sorted(p for p in PAGES if examples(p, "python")), ids=lambda page: page.name
)
def test_python_examples_run(page, keyed, capsys, request):
    request.addfinalizer(lambda: logging.getLogger("kimisearch").setLevel(logging.NOTSET))
    names = {
        "model": Scripted(messages=iter(["Done."])),
        "llm": ScriptedLLM(replies=["Thought: I know.\nAnswer: Done."] * 2),
    }
    for example in examples(page, "python"):
        exec(compile(example, page.name, "exec"), names)
    assert "Error: kimi_" not in capsys.readouterr().out
    assert keyed.requests or page.name == "testing.md"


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
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
