"""`kimisearch mcp`, through the client of whichever version of the SDK is installed."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import asynccontextmanager
from importlib.metadata import version

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from kimisearch.tools import FetchTool, SearchTool
from tests.support import IMPORT_MAIN, KEY, Answer, log_in, overriding

COMMAND = ["-m", "kimisearch", "mcp"]
TIDES = Answer(200, "<h1>Tides</h1><p>They turn at six.", {"Content-Type": "text/html"})


@pytest.fixture(autouse=True)
def no_bus_of_the_users(monkeypatch, tmp_path):
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))


@pytest.fixture
def no_key(service, monkeypatch):
    """The manual's set-up for private documentation."""
    monkeypatch.setenv("KIMISEARCH_FETCHER", "local")
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", service.host)


@asynccontextmanager
async def server(arguments=COMMAND, env=None, **options):
    parameters = StdioServerParameters(command=sys.executable, args=arguments, env=env or dict(os.environ))
    async with (
        stdio_client(parameters, sys.__stderr__) as streams,
        ClientSession(*streams, **options) as session,
    ):
        await session.initialize()
        yield session


def as_sent(model):
    return model.model_dump(by_alias=True, exclude_none=True)


def outcome(result):
    assert "structuredContent" not in as_sent(result)
    return as_sent(result)["isError"], result.content[0].text


async def test_it_serves_the_same_schemas_and_text_with_the_saved_login(sandbox):
    log_in(sandbox.base_url())
    search, fetch = SearchTool(sandbox.client(), 300), FetchTool(sandbox.client(), 300)
    calls = [
        (search, {"query": "class", "limit": "2", "include_content": True}),
        (fetch, {"url": "docs.python.example/compound", "page": 2}),
    ]
    async with server([*COMMAND, "--max-tokens", "300"]) as client:
        listed = (await client.list_tools()).tools
        for (tool, arguments), offered in zip(calls, listed, strict=True):
            assert (offered.name, offered.description) == (tool.name, tool.description)
            assert as_sent(offered)["inputSchema"] == tool.schema.model_json_schema()
            assert as_sent(offered)["annotations"]["readOnlyHint"]
            assert outcome(await client.call_tool(tool.name, arguments)) == (False, tool.run(arguments).text)
        sandbox.fail(401)
        for name, arguments in (("kimi_search", {"query": "loop"}), ("kimi_search", {}), ("other", {})):
            is_error, text = outcome(await client.call_tool(name, arguments))
            assert (is_error, text[:6]) == (True, "Error:")


WITH_A_CALENDAR = f"""
import pathlib, sys, types
{IMPORT_MAIN}
calendar = types.SimpleNamespace(today=pathlib.Path(sys.argv[1]).read_text)
{overriding(calendar="calendar", date_check_interval="0.02")}
main(["mcp", "--max-tokens=300"])
"""


def set_the_day(calendar, day):
    (draft := calendar.with_suffix(".new")).write_text(day)
    draft.replace(calendar)


async def test_it_tells_the_host_once_of_each_new_day(keyed, tmp_path):
    set_the_day(calendar := tmp_path / "calendar", "2031-12-31")
    messages = asyncio.Queue()
    async with server(["-c", WITH_A_CALENDAR, str(calendar)], message_handler=messages.put) as client:
        assert (await client.list_tools()).tools[0].description.endswith("Today is 2031-12-31.")
        for day in ("2032-01-01", "2032-01-02"):
            await asyncio.sleep(0.1)
            assert messages.empty()
            set_the_day(calendar, day)
            message = await asyncio.wait_for(messages.get(), 20)
            assert as_sent(message)["method"] == "notifications/tools/list_changed"
            assert (await client.list_tools()).tools[0].description.endswith(f"Today is {day}.")


@pytest.mark.skipif(version("mcp").startswith("1."), reason="version 1 has no subscriptions")
async def test_it_tells_a_host_that_subscribes_of_a_new_day(keyed, tmp_path):
    from mcp import Client

    set_the_day(calendar := tmp_path / "calendar", "2031-12-31")
    arguments = ["-c", WITH_A_CALENDAR, str(calendar)]
    parameters = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with (
        Client(stdio_client(parameters, sys.__stderr__)) as client,
        client.listen(tools_list_changed=True) as changes,
    ):
        await client.list_tools()
        set_the_day(calendar, "2032-01-01")
        await asyncio.wait_for(anext(aiter(changes)), 20)
        assert (await client.list_tools()).tools[0].description.endswith("Today is 2032-01-01.")


async def test_it_does_not_offer_a_fetch_that_can_only_fail(service, home):
    (home / "config.toml").write_text(f'provider = "searxng"\nbase_url = "{service.url}"')
    async with server() as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["kimi_search"]


@pytest.mark.parametrize(
    ("config", "advice"), [("", "Run `kimisearch login`"), ("timeout = 0", "toml: timeout")]
)
async def test_a_call_says_what_is_missing_until_that_is_mended(sandbox, home, config, advice):
    (home / "config.toml").write_text(config)
    calls = {"kimi_search": {"query": "class"}, "kimi_fetch": {"url": "docs.python.example/compound"}}
    async with server() as client:
        listed = (await client.list_tools()).tools
        assert [tool.name for tool in listed] == list(calls)
        for name, arguments in calls.items():
            is_error, text = outcome(await client.call_tool(name, arguments))
            assert is_error and text.startswith("Error:") and advice in text
        (home / "config.toml").unlink()
        log_in(sandbox.base_url())
        for name, arguments in calls.items():
            is_error, text = outcome(await client.call_tool(name, arguments))
            assert not is_error and "python.example" in text
        assert (await client.list_tools()).tools == listed


async def test_with_the_fetcher_and_no_key_it_serves_fetch_and_crawl(service, no_key):
    service.says(TIDES)
    async with server() as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["kimi_fetch", "kimi_crawl"]
        result = await client.call_tool("kimi_crawl", {"url": service.url, "query": "潮汐 tides"})
        assert "They turn at six." in result.content[0].text


async def test_a_long_call_reports_rising_progress_until_it_is_answered(service, no_key):
    reported, is_reported_twice = [], threading.Event()
    service.says(lambda request: is_reported_twice.wait(30) and TIDES)

    async def note(progress, total, message):
        reported.append(progress)
        if len(reported) == 2:
            is_reported_twice.set()

    async with server() as client:
        unwatched, watched = await asyncio.gather(
            client.call_tool("kimi_fetch", {"url": f"{service.url}/a"}),
            client.call_tool("kimi_fetch", {"url": f"{service.url}/b"}, progress_callback=note),
        )
    assert reported[:2] == [1, 2]
    assert all("They turn at six." in result.content[0].text for result in (unwatched, watched))


@pytest.mark.parametrize("is_busy", [False, True])
def test_it_ends_quietly_on_the_first_ctrl_c(service, no_key, hung, is_busy):
    service.says(hung)
    # A job in the background inherits a SIGINT that is ignored.
    code = f"""
import signal
{IMPORT_MAIN}
signal.signal(signal.SIGINT, signal.default_int_handler)
main(["mcp"])
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "a", "version": "1"},
        }
        send(id=1, method="initialize", params=hello)
        assert "kimisearch" in process.stdout.readline()
        send(method="notifications/initialized")
        if is_busy:
            call = {"name": "kimi_fetch", "arguments": {"url": service.url}, "_meta": {"progressToken": 0}}
            send(id=2, method="tools/call", params=call)
            assert "notifications/progress" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(20), process.stderr.read().strip()) == (-signal.SIGINT, "")


@pytest.fixture
def keyring_login(sandbox, home, tmp_path_factory):
    """A login in a real keyring, on a bus of its own at ROOT/UID/bus. Gives ROOT and a host's variables."""
    if not (shutil.which("gnome-keyring-daemon") and shutil.which("dbus-daemon")) and not os.getenv("CI"):
        pytest.skip("needs gnome-keyring and dbus-daemon")
    root = tmp_path_factory.mktemp("run")  # A socket's path must be short.
    (runtime := root / str(os.getuid())).mkdir(mode=0o700)
    from_a_host = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    from_a_host |= {"HOME": str(root), "KIMISEARCH_HOME": str(home), "no_proxy": "*"}
    address = f"unix:path={runtime}/bus"
    desktop = from_a_host | {"XDG_RUNTIME_DIR": str(runtime), "DBUS_SESSION_BUS_ADDRESS": address}
    start = ["dbus-daemon", "--session", "--print-address", f"--address={address}"]
    with subprocess.Popen(start, env=desktop, stdout=subprocess.PIPE) as bus:
        try:
            bus.stdout.readline()
            unlock = ["gnome-keyring-daemon", "--unlock", "--components=secrets"]  # It ends with its bus.
            subprocess.run(unlock, input=b"password", env=desktop, stdout=subprocess.DEVNULL, check=True)
            login = ["login", "--key-stdin", "--storage", "keyring", "--base-url", sandbox.base_url()]
            subprocess.run(
                [sys.executable, "-m", "kimisearch", *login], input=KEY.encode(), env=desktop, check=True
            )
            yield root, from_a_host
        finally:
            bus.terminate()


async def test_it_reads_a_login_in_the_keyring_with_only_the_variables_that_hosts_pass(
    sandbox, keyring_login
):
    async def search(runtime_root, env):
        code = f"""
import pathlib
{IMPORT_MAIN}
{overriding(runtime_root=f"pathlib.Path({str(runtime_root)!r})")}
main(["mcp"])
"""
        async with server(["-c", code], env) as client:
            return outcome(await client.call_tool("kimi_search", {"query": "assert statement"}))

    root, env = keyring_login
    is_error, text = await search(root, env)
    assert not is_error and "python.example/assert" in text
    assert sandbox.requests[-1].headers["Authorization"] == f"Bearer {KEY}"

    is_error, text = await search(root / "nowhere", env)
    assert is_error and "DBUS_SESSION_BUS_ADDRESS, which is not set" in text
