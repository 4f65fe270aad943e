"""Run a search with an installed kimisearch, outside the checkout. The argument is the extra it has."""

import os
import subprocess
import sys
from importlib.metadata import files
from importlib.util import find_spec
from pathlib import Path

from kimisearch.testing import Sandbox

extra = sys.argv[1]
assert sum(file.name == "py.typed" for file in files("kimisearch")) == 3
assert bool(find_spec("langchain_core")) == (extra == "langchain")
assert bool(find_spec("llama_index")) == (extra == "llamaindex")

with Sandbox() as sandbox:
    os.environ |= {"MOONSHOT_API_KEY": "sk-installed", "MOONSHOT_BASE_URL": sandbox.base_url()}
    if extra == "langchain":
        from langchain_kimisearch import KimiSearchTool

        text = KimiSearchTool().invoke({"query": "assert statement"})
    elif extra == "llamaindex":
        from llamaindex_kimisearch import KimiSearchTool

        text = KimiSearchTool().call(query="assert statement").content
    else:
        command = Path(sys.executable).with_name("kimisearch")
        text = subprocess.check_output([command, "search", "assert statement"], text=True)

assert "URL: https://docs.python.example/assert" in text, text
print(f"{extra}: searched")
