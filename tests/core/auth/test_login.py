"""Saving an API key, and using it."""

import asyncio
import os
import shutil
import stat
import subprocess
import sys
import tomllib

import pytest

from kimisearch import AuthenticationError, ConfigurationError, KimiSearchClient
from kimisearch.tools import client_for
from tests.support import IMPORT_MAIN, KEY, command, inside, log_in


def sent_key(sandbox, client=None, query="class"):
    (client or KimiSearchClient()).search(query)
    return sandbox.requests[-1].headers["Authorization"].removeprefix("Bearer ")


def test_a_key_goes_to_the_keyring_after_a_free_check(sandbox, ring, home):
    done = log_in(sandbox.base_url())
    assert (done.exit_code, done.stdout, "system keyring" in done.stderr) == (0, "", True)
    assert [request.path for request in sandbox.requests] == ["/v1/users/me/balance"]
    assert KEY not in done.stderr + "".join(path.read_text() for path in home.iterdir())
    assert sent_key(sandbox) == KEY
    assert command("logout").exit_code == 0
    assert ring.entries == {}
    with pytest.raises(ConfigurationError, match="No Kimi key"):
        KimiSearchClient()


def test_a_keyring_that_refuses_means_a_private_file(sandbox, ring, home):
    ring.read_only = True
    forced = log_in(sandbox.base_url(), "--storage", "keyring")
    assert (forced.exit_code, KEY in forced.output, (home / "config.toml").exists()) == (1, False, False)
    assert str(home / "credentials.json") in log_in(sandbox.base_url()).stderr
    assert stat.S_IMODE((home / "credentials.json").stat().st_mode) == 0o600
    assert sent_key(sandbox) == KEY
    assert ring.reads == 0
    command("logout")
    assert not (home / "credentials.json").exists()


def test_changing_storage_leaves_no_secret_behind(sandbox, ring, home):
    log_in(sandbox.base_url(), "--storage", "file")
    log_in(sandbox.base_url(), "--storage", "keyring")
    assert (len(ring.entries), (home / "credentials.json").exists()) == (1, False)
    log_in(sandbox.base_url(), "--storage", "file")
    assert ring.entries == {}


async def test_a_locked_keyring_is_an_error_and_untouched_when_a_key_is_given(sandbox, ring, override):
    log_in(sandbox.base_url())
    override(keyring_wait=0.3)
    ring.unlocked.clear()
    ring.reads = 0
    assert sandbox.client().search("class").results
    assert ring.reads == 0
    client = KimiSearchClient()
    errors = await asyncio.gather(*(client.asearch(f"q{i}") for i in range(9)), return_exceptions=True)
    assert all("keyring is locked" in str(error) for error in errors)
    assert ring.reads == 1


def test_a_rejected_key_is_not_saved(sandbox, home):
    sandbox.fail(401)
    done = log_in(sandbox.base_url())
    assert (done.exit_code, "does not accept" in done.stderr, list(home.iterdir())) == (1, True, [])


def test_a_kimi_code_key_is_not_spent_on_a_check_and_gets_the_terms(sandbox):
    done = command("login", "--key-stdin", "--region", "GLOBAL", input='"sk-kimi-abc"\r\n')
    assert "personal, interactive use only" in done.stderr
    assert "api.kimi.ai" in repr(KimiSearchClient())


def test_a_running_client_follows_a_new_login_and_a_logout(sandbox):
    log_in(sandbox.base_url())
    client = client_for(None, None)
    assert sent_key(sandbox, client) == KEY
    log_in(sandbox.base_url(), key="sk-newer")
    assert sent_key(sandbox, client, "loop") == "sk-newer"
    command("logout")
    with pytest.raises(AuthenticationError, match="removed"):
        client.search("yield")


def test_a_login_is_sent_only_to_its_address(sandbox, service, home, monkeypatch):
    log_in(sandbox.base_url())
    for options in ({"base_url": service.url}, {"region": "cn"}, {"provider": "kimi-code"}):
        with pytest.raises(ConfigurationError):
            KimiSearchClient(**options)
    assert "api.moonshot.ai" in repr(KimiSearchClient(api_key="sk-another"))
    config = home / "config.toml"
    config.write_text(config.read_text().replace(sandbox.base_url(), service.url))
    with pytest.raises(ConfigurationError, match="sent nowhere else"):
        KimiSearchClient().search("q")
    assert service.requests == []


def test_login_says_when_a_variable_will_win(keyed):
    assert "not used while MOONSHOT_API_KEY is set" in log_in(keyed.base_url()).stderr


def test_saving_keeps_settings_and_comments(sandbox, home):
    config = home / "config.toml"
    config.write_bytes(b"\xef\xbb\xbf# Mine\r\ntimeout = 7  # short\r\n")
    log_in(sandbox.base_url())
    config.write_text(config.read_text() + '\n# For the gateway\n[headers]\nX-Team = "blue"\n')
    for step in (lambda: log_in(sandbox.base_url()), lambda: command("logout")):
        assert step().exit_code == 0
        text = config.read_text()
        assert text.startswith("# Mine\ntimeout = 7  # short\nversion = 1\n")
        assert '# For the gateway\n[headers]\nX-Team = "blue"' in text


@pytest.mark.parametrize("name", ["config.toml", "credentials.json"])
def test_a_damaged_file_is_named_and_not_overwritten(sandbox, home, name):
    log_in(sandbox.base_url())
    (home / name).write_text(damaged := (home / name).read_text()[:-4])
    for done in (log_in(sandbox.base_url()), command("search", "class")):
        assert (done.exit_code, str(home / name) in done.stderr, KEY[:12] in done.stderr) == (1, True, False)
    assert (home / name).read_text() == damaged


def test_format_version_1_opens(sandbox, home):
    """Literal files, as users have them. A later release must keep this passing."""
    url = sandbox.base_url("kimi-code")
    (home / "config.toml").write_text(
        f'version = 1\n[login]\nprovider = "kimi-code"\nbase_url = "{url}"\nstorage = "file"\nentry = "0f"\n'
    )
    (home / "credentials.json").write_text(
        f'{{"version":1,"base_url":"{url}","api_key":"sk-kimi-old","oauth":{{"host":"{sandbox.url}",'
        '"client_id":"c","device_id":"d","access_token":"a","refresh_token":"r","refresh_at":1.0,"expires_at":2.0}}'
    )
    assert sent_key(sandbox) == "sk-kimi-old"


HAS_GNOME = shutil.which("gnome-keyring-daemon") and shutil.which("dbus-run-session")


@pytest.mark.skipif(not (HAS_GNOME or os.getenv("CI")), reason="needs gnome-keyring and dbus-run-session")
def test_a_real_keyring(sandbox, home, tmp_path):
    script = """
        printf password | gnome-keyring-daemon --unlock --components=secrets >/dev/null
        echo "$KEY" | "$PYTHON" -m kimisearch login --key-stdin --base-url "$URL" 2>&1
        "$PYTHON" -m kimisearch search "assert statement" --limit 1
        "$PYTHON" -c "import secretstorage as s; s.get_default_collection(s.dbus_init()).lock()"
        "$PYTHON" -m kimisearch search locked 2>&1 || echo refused
    """
    (runtime := tmp_path / "run").mkdir(mode=0o700)
    hidden = ("PYTHON_KEYRING_BACKEND", "DISPLAY", "WAYLAND_DISPLAY", "GNOME_KEYRING_CONTROL")
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    env |= {name: str(tmp_path) for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME")}
    env |= {"XDG_RUNTIME_DIR": str(runtime), "KEY": KEY, "URL": sandbox.base_url(), "PYTHON": sys.executable}
    with open(tmp_path / "said", "w") as said:
        subprocess.run(
            ["dbus-run-session", "sh", "-ec", script], env=env, stdout=said, timeout=100, check=True
        )
    said = (tmp_path / "said").read_text()
    assert all(
        part in said for part in ("in the system keyring", "python.example/assert", "is locked", "refused")
    )
    assert sandbox.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
    assert not (home / "credentials.json").exists()


@pytest.mark.parametrize("layout", ["[\tlogin ]\n{lines}", "login = {{ {fields} }}", "{dotted}"])
def test_logout_reads_any_layout_of_the_table(home, layout):
    pairs = ['provider = "moonshot"', 'base_url = "https://a.example"', 'storage = "file"', 'entry = "e"']
    forms = {
        "lines": "\n".join(pairs),
        "fields": ", ".join(pairs),
        "dotted": "login." + "\nlogin.".join(pairs),
    }
    (home / "config.toml").write_text(f"timeout = 7\n{layout.format(**forms)}\n")
    assert command("logout").stderr == "Logged out.\n"
    assert tomllib.loads((home / "config.toml").read_text()) == {"version": 1, "timeout": 7}


def test_a_key_in_utf_16_is_refused_clearly():
    assert "Copy it again" in command("login", "--key-stdin", input=KEY.encode("utf-16")).stderr


def test_a_blank_login_setting_is_replaced(sandbox, home):
    (home / "config.toml").write_text('login = ""\ntimeout = 7\n')
    log_in(sandbox.base_url())
    assert sent_key(sandbox) == KEY


def test_logout_removes_the_file_of_a_login_that_was_killed(sandbox, home):
    code = f"""
import os, sys
{IMPORT_MAIN}
replace = os.replace
os.replace = lambda old, new: os._exit(0) if "credentials" in old else replace(old, new)
main(["login", "--key-stdin", "--storage", "file", "--base-url", sys.argv[1]])"""
    subprocess.run([sys.executable, "-c", code, sandbox.base_url()], input=KEY.encode(), capture_output=True)
    assert any(KEY in path.read_text() for path in home.iterdir())
    command("logout")
    assert not any(KEY in path.read_text() for path in home.iterdir())


def test_logout_removes_the_keyring_entry_of_a_login_that_was_killed(sandbox, ring, override):
    write_login = inside("write_login")
    override(write_login=lambda *_: sys.exit(9))
    log_in(sandbox.base_url())
    override(write_login=write_login)
    assert ring.entries
    command("logout")
    assert not ring.entries
