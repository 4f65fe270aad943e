"""What must be the same in LangChain and LlamaIndex."""

import copy
import json
import pickle

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool

import langchain_kimisearch
import llamaindex_kimisearch
from kimisearch import ConfigurationError, KimiSearchError, SearchFilters
from tests.core.client.test_secrecy import as_reported
from tests.support import KEY, python

ADAPTERS = [langchain_kimisearch, llamaindex_kimisearch]


def ask(tool, **arguments):
    if hasattr(tool, "invoke"):
        return tool.invoke(arguments)
    try:
        return tool.call(**arguments).content
    except KimiSearchError as error:
        return str(error)


@pytest.fixture(params=ADAPTERS, ids=["langchain", "llamaindex"])
def adapter(request):
    return request.param


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("KimiSearchTool", {"query": "with statement"}),
        ("KimiSearchTool", {"query": "with statement", "limit": "7", "include_content": "true"}),
        ("KimiSearchTool", {"query": "zzzz", "limit": None, "invented": 1}),
        ("KimiFetchTool", {"url": "https://docs.python.example/compound", "page": "2", "query": ""}),
        ("KimiFetchTool", {"url": "https://docs.python.example/compound", "query": "wildcard pattern"}),
    ],
)
async def test_one_observation_everywhere(sandbox, name, arguments):
    one, other = (getattr(adapter, name)(client=sandbox.client()) for adapter in ADAPTERS)
    text = one.invoke(arguments)
    assert text.startswith(("Title: ", "No results"))
    assert len(text.encode()) <= 16_000
    assert (
        text
        == await one.ainvoke(arguments)
        == ask(other, **arguments)
        == (await other.acall(**arguments)).content
    )


def test_the_schema_that_the_model_sees():
    options = {"api_key": KEY, "limit": 8, "include_content": True, "filters": SearchFilters(sites=["a.org"])}
    one = convert_to_openai_tool(langchain_kimisearch.KimiSearchTool(**options))["function"]
    other = llamaindex_kimisearch.KimiSearchTool(**options).metadata.to_openai_tool()["function"]
    for parameter in other["parameters"]["properties"].values():
        del parameter["title"]
    assert one == other
    said = [parameter.pop("description") for parameter in one["parameters"]["properties"].values()]
    assert ("the time" in said[0], said[1].endswith("Default: 8."), said[2].endswith("Default: true.")) == (
        True,
    ) * 3
    assert (one["name"], one["parameters"]) == (
        "kimi_search",
        {
            "type": "object",
            "required": ["query"],
            "properties": {
                "query": {"type": "string"},
                "limit": {"type": "integer", "default": 8},
                "include_content": {"type": "boolean", "default": True},
            },
        },
    )


def test_the_tools_values_are_defaults_and_the_models_win(adapter, service):
    tool = adapter.KimiSearchTool(client=service.client(), limit=9, include_content=True)
    ask(tool, query="a")
    ask(tool, query="b", limit="2", include_content="false")
    assert [(r.body["limit"], r.body["include_content"]) for r in service.requests] == [(9, True), (2, False)]


@pytest.mark.parametrize(
    ("arguments", "message"), [({"query": "q", "limit": 500}, "1 to 20"), ({}, "missing")]
)
def test_bad_arguments_are_an_error_that_names_the_range(adapter, service, arguments, message):
    text = ask(adapter.KimiSearchTool(client=service.client()), **arguments)
    assert text.startswith("Error: kimi_search failed. ")
    assert message in text
    assert service.requests == []


def test_further_parts_cost_no_request(adapter, sandbox):
    tool = adapter.KimiFetchTool(client=sandbox.client())
    assert all(
        f"Part {n} of" in ask(tool, url="https://docs.python.example/compound", page=n) for n in (1, 2, 3)
    )
    assert len(sandbox.requests) == 1


def test_tools_with_equal_settings_share_a_client(keyed):
    tools = [cls() for adapter in ADAPTERS for cls in (adapter.KimiSearchTool, adapter.KimiFetchTool)]
    assert len({id(tool.client) for tool in tools}) == 1
    assert langchain_kimisearch.KimiSearchTool(api_key=KEY).client is not tools[0].client


def test_pickle_and_deepcopy(adapter, sandbox, tmp_path):
    tool = adapter.KimiSearchTool(
        client=sandbox.client(), limit=2, filters=SearchFilters(exclude_sites=["a.org"])
    )
    text = ask(tool, query="class")
    assert ask(copy.deepcopy(tool), query="class") == text
    (tmp_path / "tool").write_bytes(pickle.dumps(tool))
    code = """
import json, pathlib, pickle, sys, warnings
warnings.simplefilter("ignore", DeprecationWarning)
tool = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
print(json.dumps(tool.invoke("class") if hasattr(tool, "invoke") else tool.call("class").content))"""
    assert json.loads(python(code, str(tmp_path / "tool"))) == text


@pytest.mark.parametrize("name", ["KimiSearchTool", "KimiFetchTool", "KimiSearchRetriever"])
def test_the_key_is_in_no_repr_or_constructor_error(adapter, name):
    cls = getattr(adapter, name)
    assert KEY not in f"{cls(api_key=KEY)!r} {vars(cls(api_key=KEY))}"
    for options in (
        {"apikey": KEY},
        {"max_tokens": 0},
        {"max_tokens": "lots"},
        {"client": KEY},
        {"filters": "a.org"},
        {"limit": 0},
    ):
        with pytest.raises(ConfigurationError) as caught:
            cls(api_key=KEY, **options)
        assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("package", "foreign"),
    [
        ("langchain_kimisearch", ["llama_index", "keyring"]),
        ("llamaindex_kimisearch", ["langchain_core", "keyring"]),
        ("kimisearch.tools, kimisearch.testing", ["llama_index", "langchain_core", "keyring"]),
    ],
)
def test_no_import_of_what_is_not_used(package, foreign):
    code = f"import warnings; warnings.simplefilter('ignore'); import sys, {package}; print(*sys.modules)"
    assert not set(foreign) & set(python(code).split())


@pytest.mark.parametrize(
    ("extra", "framework"), [("langchain", "langchain_core"), ("llamaindex", "llama_index")]
)
def test_a_missing_extra_gives_the_install_command(extra, framework):
    code = f"""
import sys
sys.modules["{framework}"] = None
try:
    import {extra}_kimisearch
except ImportError as error:
    print(error)"""
    assert f'pip install "kimisearch[{extra}]"' in python(code)


def schemas():
    for name in ("KimiSearchTool", "KimiFetchTool"):
        one, other = (getattr(adapter, name)(api_key=KEY) for adapter in ADAPTERS)
        yield one, convert_to_openai_tool(one)["function"]["parameters"]
        yield one, other.metadata.get_parameters_dict()


def test_the_schemas_fit_every_vendor():
    """Gemini needs plain types, Anthropic's strict mode no bounds, and OpenAI's every parameter required."""
    for tool, schema in schemas():
        assert schema.keys() == {"type", "properties", "required"}
        for parameter in schema["properties"].values():
            assert parameter["type"] in ("string", "integer", "boolean")
            assert parameter.keys() <= {"type", "description", "default", "title"}
            assert parameter.get("default", 0) is not None
        strict = convert_to_openai_tool(tool, strict=True)["function"]["parameters"]
        assert (strict["required"], strict["additionalProperties"]) == (list(schema["properties"]), False)
        assert len(tool.description) <= 1024


def test_no_frame_of_a_failed_call_or_constructor_holds_the_key(adapter, keyed):
    keyed.fail(401)

    def retrieve():
        retriever = adapter.KimiSearchRetriever(api_key=KEY)
        return retriever.invoke("q") if hasattr(retriever, "invoke") else retriever.retrieve("q")

    for fails in (
        retrieve,
        lambda: adapter.KimiSearchTool(api_key=KEY, limit=0),
        lambda: adapter.KimiFetchTool(api_key=f"{KEY} x"),
    ):
        assert KEY not in as_reported(fails)
