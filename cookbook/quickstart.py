"""Ask one question through both frameworks' tools: python cookbook/quickstart.py "your question"."""

import sys
from contextlib import ExitStack

import langchain_kimisearch
import llamaindex_kimisearch
from kimisearch import ConfigurationError, KimiSearchClient, KimiSearchError
from kimisearch.testing import Sandbox

question = " ".join(sys.argv[1:]).strip() or "When does a Python with statement call __exit__?"

with ExitStack() as stack:
    try:
        client = KimiSearchClient()  # The key comes from the environment or from `kimisearch login`.
        print(f"Searching the web with {client}.")
    except ConfigurationError as error:
        client = stack.enter_context(Sandbox()).client()
        print(f"{error}\n\nSo this searches the sandbox: a local copy of the Python reference, not the web.")

    arguments = {"query": question, "limit": 3, "include_content": True}
    try:
        from_llamaindex = llamaindex_kimisearch.KimiSearchTool(client=client, max_tokens=700).call(
            **arguments
        )
    except KimiSearchError as error:
        sys.exit(str(error))
    from_langchain = langchain_kimisearch.KimiSearchTool(client=client, max_tokens=700).invoke(arguments)

print(f"\nQuestion: {question}\n\n{from_langchain}")
same = "the same" if from_langchain == from_llamaindex.content else "a different"
print(f"That was LangChain's tool. LlamaIndex's gave {same} observation.")
