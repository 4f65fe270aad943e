"""docs/api.md names all that is public, with the parameters that it really has."""

import inspect
import re
from importlib import import_module
from operator import attrgetter

import pytest

import kimisearch
from tests.support import ROOT

SECTIONS = re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", (ROOT / "docs/api.md").read_text("utf-8"), re.M | re.S)
ENTRIES = {module: dict(re.findall(r"^\| `([\w.]+)(\(.*?\))?`", text, re.M)) for module, text in SECTIONS}
FOR_BUILT_IN_PROVIDERS = {"rules", "on_a_lower_plan"}


@pytest.mark.parametrize(
    "module",
    [
        *("kimisearch", "kimisearch.tools", "kimisearch.testing"),
        *("langchain_kimisearch", "langchain_kimisearch.middleware", "llamaindex_kimisearch"),
    ],
)
def test_it_lists_what_each_module_exports(module):
    assert {name for name in ENTRIES[module] if "." not in name} == set(import_module(module).__all__)


@pytest.mark.parametrize("name", ["KimiSearchClient", "KimiSearchError", "Provider"])
def test_it_lists_every_member_of_the_main_classes(name):
    members = {one for one in vars(getattr(kimisearch, name)) if not one.startswith("_")}
    listed = {entry.partition(".")[2] for entry in ENTRIES["kimisearch"] if entry.startswith(f"{name}.")}
    assert listed == members - FOR_BUILT_IN_PROVIDERS


@pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module in ENTRIES for name in ENTRIES[module]]
)
def test_each_entry_exists_with_its_parameters(module, name):
    found, written = attrgetter(name)(import_module(module)), ENTRIES[module][name]
    if not written:
        assert not inspect.isfunction(found)
        return
    parameters = inspect.signature(found).parameters.values()
    actual = [one.name for one in parameters if one.name != "self" and one.kind is not one.VAR_KEYWORD]
    listed = re.findall(r"\w+", written)
    assert set(listed) <= set(actual) if "..." in written else listed == actual
