import gc
import json
import os
import signal
import subprocess
import sys
from functools import partial

import pexpect
import pytest

from kimisearch import KimiSearchClient
from tests.support import IMPORT_MAIN, ROW, Answer, command, eventually, python


def test_search_prints_the_observation(keyed):
    done = command("search", "with", "statement", "--limit", "2", "--include-content", "--max-tokens", "300")
    expected = KimiSearchClient().search("with statement", 2, True).to_markdown(300)
    assert (done.exit_code, done.stdout, done.stderr) == (0, expected.rstrip() + "\n", "")


def test_json_is_literal_and_site_filters(service, monkeypatch):
    monkeypatch.setenv("MOONSHOT_API_KEY", "sk-a")
    monkeypatch.setenv("MOONSHOT_BASE_URL", service.url)
    service.says(
        Answer(200, {"search_results": [{"url": "https://other.example"}, {**ROW, "title": "月之暗面"}]})
    )
    arguments = [sys.executable, "-m", "kimisearch", "search", "moon", "--json", "--site", "example.org"]
    printed = subprocess.check_output(arguments, env={**os.environ, "PYTHONIOENCODING": "ascii"}).decode()
    assert "月之暗面" in printed
    assert [result["url"] for result in json.loads(printed)["results"]] == [ROW["url"]]


def test_fetch(keyed):
    url = "https://docs.python.example/compound"
    assert "Part 2 of" in command("fetch", url, "--page", "2").stdout
    assert "A wildcard pattern always" in command("fetch", url, "--query", "wildcard").stdout


@pytest.mark.parametrize(
    "arguments",
    [("search", "q", "--limit", "0"), ("search", " "), ("fetch", "file:///a"), ("search", "q"), ("login",)],
)
def test_a_failure_is_a_message_on_standard_error(keyed, arguments):
    keyed.fail(401, message="\x1b[2Jno")
    done = command(*arguments)
    assert (done.exit_code > 0, done.stdout, "Error: " in done.stderr, "\x1b" in done.stderr) == (
        True,
        "",
        True,
        False,
    )


def test_doctor_shows_sources_and_spends_nothing(keyed, home, monkeypatch):
    (home / "config.toml").write_text("timeout = 7\n[headers]\nX-Gateway = 'hidden'")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hidden@127.0.0.1:1")
    done = command("doctor")
    for part in (
        "from MOONSHOT_API_KEY",
        "from MOONSHOT_BASE_URL",
        f"7.0  (from timeout in {home}",
        "key works",
    ):
        assert part in done.stdout
    assert not any(secret in done.output for secret in ("hidden", "sk-from"))
    assert [request.path for request in keyed.requests] == ["/v1/users/me/balance"]


@pytest.mark.parametrize(
    ("field", "exit_code", "said"), [("search_results", 0, "It found 1"), ("renamed", 1, "is not what")]
)
def test_doctor_makes_one_search(service, monkeypatch, field, exit_code, said):
    monkeypatch.setenv("KIMI_CODE_API_KEY", "sk-kimi-a")
    monkeypatch.setenv("KIMI_CODE_BASE_URL", service.url)
    service.says(Answer(200, {field: [ROW]}))
    done = command("doctor", "--search")
    assert (done.exit_code, said in done.output, len(service.requests)) == (exit_code, True, 1)


def test_help_imports_nothing_heavy():
    code = f"""
import sys
{IMPORT_MAIN}
main(["--help"], standalone_mode=False)
print(*sys.modules)"""
    assert not {"pydantic", "httpx", "asyncio", "keyring", "pygments", "rich"} & set(python(code).split())


def terminal(*arguments):
    """A program in the foreground has Ctrl-C, even if the tests were started with it ignored."""
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = ["-m", "kimisearch", *arguments]
    return pexpect.spawn(sys.executable, command, encoding="utf-8", timeout=60, preexec_fn=restore)


def test_login_asks_without_echo_and_for_the_region():
    with terminal("login") as screen:
        screen.expect("API key: ")
        screen.waitnoecho()
        screen.sendline("sk-kimi-typed")
        screen.expect(r"Region.*\[cn\]: ")
        assert "typed" not in screen.before
        screen.sendline("Global")
        assert "Logged in to https://api.kimi.ai/coding/v1" in screen.read()


def test_a_wait_shows_a_sign_of_life_and_ctrl_c_ends_it_quietly(keyed):
    keyed.latency = 60
    with terminal("search", "class") as screen:
        screen.expect(r"Searching\.\.\.")
        eventually(lambda: keyed.requests)
        screen.sendintr()
        rest = screen.read()
    assert ("Aborted" in rest, "Traceback" in rest) == (True, False)


def test_a_search_loads_only_what_it_needs(keyed):
    code = f"""
import sys
{IMPORT_MAIN}
main(["search", "class", "--limit=1"], standalone_mode=False)
print(*sys.modules)"""
    modules = python(code).splitlines()[-1].split()
    assert not {"kimisearch.tools", "keyring", "pygments", "rich"} & set(modules)


def test_a_missing_certificate_file_is_one_plain_error(monkeypatch, tmp_path, service):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    monkeypatch.setenv("MOONSHOT_API_KEY", "sk-from-the-environment")
    monkeypatch.setenv("MOONSHOT_BASE_URL", f"https://{service.host}")
    done = subprocess.run([sys.executable, "-m", "kimisearch", "search", "q"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), "FileNotFoundError" in done.stderr) == (1, 1, True)


def test_a_program_that_runs_the_command_keeps_its_own_settings(keyed):
    before = gc.get_threshold(), os.getenv("PYDANTIC_DISABLE_PLUGINS")
    assert command("search", "class").exit_code == 0
    assert (gc.get_threshold(), os.getenv("PYDANTIC_DISABLE_PLUGINS")) == before
