"""Imports point one way."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

import pytest

import kimisearch.tools
from tests.support import ROOT

CORE = ROOT / "shared/kimisearch"
LAYERS = [
    *(
        "__main__",
        "_cli",
        "testing",
        "_mcp",
        "tools",
        "_citations",
        "_client",
        "_pacing",
        "_stores",
        "_crawler",
        "_fetcher",
        "_extract",
        "_auth",
        "_settings",
        "_providers",
    ),
    *(
        "_models",
        "_render",
        "_passages",
        "_document",
        "_search",
        "_urls",
        "_http",
        "_dates",
        "_text",
        "_exceptions",
        "_version",
    ),
]
MODULES = {
    ".".join(path.relative_to(CORE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in CORE.rglob("*.py")
    if path != CORE / "__init__.py"
}


def imports(path):
    """The modules of the core that a file imports, wherever in it and under whatever condition."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("kimisearch."):
            package = node.module.removeprefix("kimisearch.")
            yield from (
                f"{package}.{a.name}" if f"{package}.{a.name}" in MODULES else package for a in node.names
            )
        elif isinstance(node, ast.ImportFrom) and node.module == "kimisearch":
            yield "_cli"  # The public names are for the very top.


def test_imports_point_down_the_layers():
    def depth(module):
        return LAYERS.index(module.partition(".")[0])

    assert [(a, b) for a, path in MODULES.items() for b in imports(path) if depth(b) < depth(a)] == []


def test_there_is_no_cycle():
    graph = {module: set(imports(path)) - {module} for module, path in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


@pytest.mark.parametrize("adapter", ["langchain_kimisearch", "llamaindex_kimisearch"])
def test_an_adapter_uses_only_public_names_of_the_core(adapter):
    public = {f"kimisearch.{name}" for name in (*kimisearch.__all__, "tools")}
    public |= {f"kimisearch.tools.{name}" for name in kimisearch.tools.__all__}
    used = set()
    for path in (ROOT / adapter).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "tools":
                used.add(f"kimisearch.tools.{node.attr}")
    of_the_core = {name for name in used if name.startswith("kimisearch.")}
    assert of_the_core
    assert of_the_core <= public


MARKDOWN_SYNTAX = re.compile(r"\]\((?:http|\Z)|\\\]\\\(|```|~~~|#\{1,6\}|\n# ")
WRITE_MARKDOWN = ("_document", "_extract", "testing")


def test_only_the_document_reads_markdowns_syntax():
    def literals(path):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        return [
            node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]

    others = {module: path for module, path in MODULES.items() if not module.startswith(WRITE_MARKDOWN)}
    assert [
        module for module, path in others.items() if any(map(MARKDOWN_SYNTAX.search, literals(path)))
    ] == []


def test_no_folder_has_more_than_twenty_files():
    folders = Counter(
        path.parent for top in (CORE, ROOT / "tests", ROOT / "benchmarks") for path in top.rglob("*.py")
    )
    assert [folder for folder, count in folders.items() if count > 20] == []
