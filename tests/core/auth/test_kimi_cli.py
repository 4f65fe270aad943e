import json
import time

import pytest

from kimisearch import AuthenticationError, ConfigurationError, KimiSearchClient
from tests.support import command

NAME = "kimi-code-env-0e4f99c69cc27850"
SEARCH = """
[services.moonshot_search]
base_url = "{url}/search"
api_key = ""
custom_headers = {{ X-Team = "blue", X-Msh-Device-Name = "my-laptop", User-Agent = "KimiCLI/1" }}
oauth = {{ storage = "file", key = "oauth/{name}" }}
"""
PROVIDER = """
[providers."managed:kimi-code"]
base_url = "{url}"
api_key = ""
oauth = {{ storage = "keyring", key = "oauth/{name}" }}
"""


def install(folder, service, config=SEARCH, token="token-1", expires_at=0):
    (folder / "credentials").mkdir(parents=True, exist_ok=True)
    (folder / "config.toml").write_text(config.format(url=service.url, name=NAME))
    (folder / "credentials/kimi-code.json").write_text('{"access_token": "stale"}')
    login = {"access_token": token, "refresh_token": "never-used", "expires_at": expires_at}
    (folder / f"credentials/{NAME}.json").write_text(json.dumps(login))


@pytest.fixture(params=["kimi_code_home", "kimi_share_dir"])
def cli(request, tmp_path):
    return tmp_path / request.param


def test_it_is_used_only_when_asked_read_afresh_and_never_copied(cli, service, home):
    install(cli, service)
    with pytest.raises(ConfigurationError):
        KimiSearchClient()
    assert command("login", "--from-cli").exit_code == 0
    client = KimiSearchClient()
    client.search("a")
    install(cli, service, token="token-2", expires_at=time.time() + 900)
    before = {path: path.stat().st_mtime_ns for path in cli.rglob("*")}
    client.search("b")
    assert [(r.path, r.headers["Authorization"]) for r in service.requests] == [
        ("/search", "Bearer token-1"),
        ("/search", "Bearer token-2"),
    ]
    sent = service.requests[0].headers
    assert (sent["X-Team"], sent["X-Msh-Device-Name"], sent["User-Agent"][:11]) == (
        "blue",
        None,
        "kimisearch/",
    )
    assert "token-" not in "".join(path.read_text() for path in home.iterdir())
    command("logout")
    assert before == {path: path.stat().st_mtime_ns for path in cli.rglob("*")}


@pytest.mark.parametrize(
    ("change", "message"),
    [({"expires_at": 1}, "expired.*renew.*does not expire"), ({"token": ""}, "logged out")],
)
def test_an_unusable_login_says_what_to_do(cli, service, change, message):
    install(cli, service)
    command("login", "--from-cli")
    install(cli, service, **change)
    with pytest.raises(AuthenticationError, match=message):
        KimiSearchClient().search("a")
    assert service.requests == []


def test_an_old_install_with_only_a_provider_and_the_keyring(cli, service, ring):
    install(cli, service, PROVIDER)
    (cli / f"credentials/{NAME}.json").unlink()
    ring.entries["kimi-code", f"oauth/{NAME}"] = '{"access_token": "from-keyring"}'
    command("login", "--from-cli")
    KimiSearchClient().search("a")
    assert (service.requests[0].path, service.requests[0].headers["Authorization"]) == (
        "/search",
        "Bearer from-keyring",
    )


def test_a_third_partys_endpoint_is_used_whole(cli, service):
    install(cli, service, '[services.moonshot_search]\nbase_url = "{url}/v2/lookup"\napi_key = "theirs"')
    command("login", "--from-cli")
    KimiSearchClient().search("a")
    assert (service.requests[0].path, service.requests[0].headers["Authorization"]) == (
        "/v2/lookup",
        "Bearer theirs",
    )


def test_a_token_for_a_new_address_does_not_go_to_the_old(cli, service, sandbox):
    install(cli, service)
    command("login", "--from-cli")
    install(cli, sandbox)
    with pytest.raises(ConfigurationError, match="--from-cli"):
        KimiSearchClient().search("a")
    assert service.requests == sandbox.requests == []


def test_a_section_without_an_address_leaves_it_to_the_provider(cli, service):
    install(cli, service, '[services.moonshot_search]\napi_key = ""\n' + PROVIDER)
    command("login", "--from-cli")
    KimiSearchClient().search("a")
    assert (service.requests[0].path, service.requests[0].headers["Authorization"]) == (
        "/search",
        "Bearer token-1",
    )


def test_the_clis_key_variable_replaces_its_login(cli, service, monkeypatch):
    install(cli, service)
    command("login", "--from-cli")
    monkeypatch.setenv("KIMI_WEB_SEARCH_API_KEY", "from-the-variable")
    KimiSearchClient().search("a")
    assert service.requests[0].headers["Authorization"] == "Bearer from-the-variable"


def test_the_clis_address_variable_gets_nothing_from_its_files(cli, service, sandbox, monkeypatch):
    install(cli, sandbox)
    monkeypatch.setenv("KIMI_WEB_SEARCH_BASE_URL", f"{service.url}/lookup")
    assert "without KIMI_WEB_SEARCH_API_KEY" in command("login", "--from-cli").stderr
    monkeypatch.setenv("KIMI_WEB_SEARCH_API_KEY", "from-the-variable")
    command("login", "--from-cli")
    KimiSearchClient().search("a")
    (request,) = service.requests
    assert (request.path, request.headers["Authorization"]) == ("/lookup", "Bearer from-the-variable")
    assert (request.headers["X-Team"], KimiSearchClient().can_fetch) == (None, False)


def test_no_cli():
    done = command("login", "--from-cli")
    assert (done.exit_code, "No Kimi CLI login" in done.stderr) == (1, True)


def test_a_setting_that_names_the_same_service_is_no_conflict(cli, service):
    install(cli, service)
    command("login", "--from-cli")
    assert KimiSearchClient(base_url=service.url).search("a").results


MODEL = """
default_model = "{model}"
[models.own]
provider = "gateway"
[models.keyed]
provider = "gateway"
api_key = "the-models"
[providers.gateway]
search_url = "{{url}}/v2/lookup"
{secret}
"""
OWN_SECTION = '[services.moonshot_search]\nbase_url = "{url}/mine"\napi_key = "the-sections"'


@pytest.mark.parametrize(
    ("model", "secret", "rest", "path", "key"),
    [
        ("own", 'api_key = "theirs"', "", "/v2/lookup", "theirs"),
        ("own", 'api_key = "theirs"', SEARCH, "/v2/lookup", "theirs"),
        ("own", 'api_key = "theirs"', OWN_SECTION, "/mine", "the-sections"),
        ("own", 'api_key_env = "GATEWAY_KEY"', PROVIDER, "/v2/lookup", "from-the-shell"),
        ("own", 'env.KIMI_API_KEY = "from-the-table"', "", "/v2/lookup", "from-the-table"),
        ("keyed", 'api_key = "theirs"', "", "/v2/lookup", "the-models"),
        ("other", 'api_key = "theirs"', SEARCH, "/search", "token-1"),
        ("other", "", PROVIDER + 'search_url = "{url}/managed"', "/managed", "token-1"),
    ],
)
def test_a_providers_search_url_counts_as_in_the_cli(
    cli, service, monkeypatch, model, secret, rest, path, key
):
    monkeypatch.setenv("GATEWAY_KEY", "from-the-shell")
    install(cli, service, MODEL.format(model=model, secret=secret) + rest)
    assert command("login", "--from-cli").exit_code == 0
    KimiSearchClient().search("a")
    assert [(r.path, r.headers["Authorization"]) for r in service.requests] == [(path, f"Bearer {key}")]


def test_a_search_url_with_no_secret_gets_no_other(cli, service, monkeypatch):
    monkeypatch.setenv("KIMI_WEB_SEARCH_API_KEY", "for-kimi")
    install(cli, service, MODEL.format(model="own", secret="") + PROVIDER)
    assert command("login", "--from-cli").exit_code != 0
    assert service.requests == []
