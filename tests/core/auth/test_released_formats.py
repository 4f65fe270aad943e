"""Files as release 0.1.0 wrote them, with made-up secrets. Every later release must open them."""

import json
import time
from pathlib import Path

import pytest

from kimisearch import KimiSearchClient
from tests.support import FOUND, Answer, command

WRITTEN = Path(__file__).with_name("written_by_0.1.0")
THEIR_SERVER = "http://127.0.0.1:32875"


@pytest.fixture(params=["file", "keyring"])
def install(request, home, service, ring):
    """Put a login in place, with only its address changed to that of this test's server."""

    def install(name):
        config, secrets = (
            (WRITTEN / name / file).read_text().replace(THEIR_SERVER, service.url)
            for file in ("config.toml", "credentials.json")
        )
        (home / "config.toml").write_text(config.replace('"file"', f'"{request.param}"'))
        if request.param == "file":
            (home / "credentials.json").write_text(secrets)
        else:
            ring.entries["kimisearch", config.split('"')[-2]] = secrets
        return json.loads(secrets)

    return install


def test_an_api_key_and_the_settings_beside_it(install, service):
    install("api_key")
    service.says(FOUND, Answer(200, {"data": {"available_balance": 1}}))
    KimiSearchClient().search("q")
    sent = service.requests[0]
    assert sent.path == "/v1/tools/search"
    assert (sent.headers["Authorization"], sent.headers["X-Team"]) == (
        "Bearer sk-made-up-0123456789",
        "research",
    )
    shown = " ".join(command("doctor").stdout.split())
    assert "timeout 60.0 (from" in shown and "cache_ttl 30.0 (from" in shown


def test_an_oauth_login_is_renewed_with_what_was_saved(install, service, monkeypatch):
    tokens, clock = install("oauth")["oauth"], time.time
    monkeypatch.setattr(time, "time", lambda: max(clock(), tokens["expires_at"] + 1))
    service.says(Answer(200, {"access_token": "renewed", "refresh_token": "next"}), FOUND)
    KimiSearchClient().search("q")
    renewal, search = service.requests
    assert (renewal.body["refresh_token"], renewal.body["client_id"]) == (
        tokens["refresh_token"],
        "made-up-client",
    )
    assert renewal.headers["X-Msh-Device-Id"] == tokens["device_id"]
    assert (search.path, search.headers["Authorization"]) == ("/coding/v1/search", "Bearer renewed")
