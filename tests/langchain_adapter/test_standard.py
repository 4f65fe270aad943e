"""LangChain's standard tests."""

import pytest
from langchain_tests import integration_tests, unit_tests

from langchain_kimisearch import KimiFetchTool, KimiSearchRetriever, KimiSearchTool

pytestmark = pytest.mark.usefixtures("keyed")


class Searching:
    tool_constructor = KimiSearchTool

    @property
    def tool_invoke_params_example(self):
        return {"query": "with statement", "limit": 3, "include_content": True}


class Fetching:
    tool_constructor = KimiFetchTool

    @property
    def tool_invoke_params_example(self):
        return {"url": "https://docs.python.example/with"}


class FromEnvironment:
    @property
    def init_from_env_params(self):
        return {"MOONSHOT_API_KEY": "sk-standard"}, {}, {"max_tokens": 4000}


class TestSearchUnit(Searching, FromEnvironment, unit_tests.ToolsUnitTests):
    pass


class TestFetchUnit(Fetching, FromEnvironment, unit_tests.ToolsUnitTests):
    pass


class TestSearch(Searching, integration_tests.ToolsIntegrationTests):
    pass


class TestFetch(Fetching, integration_tests.ToolsIntegrationTests):
    pass


class TestRetriever(integration_tests.RetrieversIntegrationTests):
    retriever_constructor = KimiSearchRetriever
    retriever_query_example = "class attributes"
