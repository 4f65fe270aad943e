import asyncio
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kimisearch import AuthenticationError, KimiSearchClient, ServiceError
from tests.support import Answer, SavedLogin, command, eventually, log_in, python, server_of, settled


def saved(home):
    return json.loads((home / "credentials.json").read_text())["oauth"]


def age(home, **times):
    secrets = json.loads((home / "credentials.json").read_text())
    secrets["oauth"] |= times
    (home / "credentials.json").write_text(json.dumps(secrets))


def test_the_device_flow_on_the_wire(service, monkeypatch, override, home):
    start = {
        "device_code": "dc",
        "user_code": "AB\x1b-CD",
        "verification_uri": "https://k.example",
        "interval": 2,
    }
    service.says(
        Answer(200, {**start, "verification_uri_complete": "https://k.example/?AB", "expires_in": 600}),
        Answer(400, {"error": "authorization_pending"}),
        Answer(502),
        Answer(400, {"error": "slow_down"}),
        Answer(200, {"access_token": "access-1", "refresh_token": "refresh-1", "expires_in": 900}),
    )
    pauses = []
    clock = {"sleep": pauses.append, "time": time.time, "monotonic": time.monotonic}
    override(oauth_clock=type("Clock", (), clock))
    monkeypatch.setenv("KIMI_CODE_OAUTH_HOST", service.url)
    done = command("login", "--oauth", "--client-id", "mine")
    assert "Open https://k.example/?AB and confirm the code AB-CD." in done.stderr
    assert (done.exit_code, pauses, "access-1" in done.output) == (0, [2, 2, 2, 7], False)
    first, *_, last = service.requests
    assert (first.path, first.body) == ("/api/oauth/device_authorization", {"client_id": "mine"})
    grant = "urn:ietf:params:oauth:grant-type:device_code"
    assert (last.path, last.body) == (
        "/api/oauth/token",
        {"client_id": "mine", "device_code": "dc", "grant_type": grant},
    )
    assert (last.headers["X-Msh-Platform"], last.headers["X-Msh-Device-Id"]) == (
        "kimisearch",
        saved(home)["device_id"],
    )
    assert socket.gethostname() not in last.headers.values()


@pytest.mark.parametrize(
    ("outcome", "message"),
    [("expired_token", "expired"), ("access_denied", "declined"), ("other", "400 other")],
)
def test_a_login_that_ends_badly_saves_nothing(sandbox, oauth_login, home, outcome, message):
    sandbox.oauth.polls = ["authorization_pending", outcome]
    done = oauth_login()
    assert (done.exit_code, message in done.stderr, list(home.iterdir())) == (1, True, [])


def test_no_client_id_is_built_in():
    assert "does not hand out" in command("login", "--oauth").stderr


def test_a_token_is_refreshed_before_it_expires(sandbox, oauth_login, home):
    oauth_login()
    assert KimiSearchClient().search("class").results
    assert sandbox.oauth.refreshes == 0
    age(home, refresh_at=time.time() - 1)
    assert KimiSearchClient().search("class").results
    assert (sandbox.oauth.refreshes, {request.status for request in sandbox.requests}) == (1, {200})


def test_a_401_causes_one_refresh_and_no_more(sandbox, oauth_login, monkeypatch):
    oauth_login()
    monkeypatch.setattr(sandbox.oauth, "accepts", lambda token: False)
    with pytest.raises(AuthenticationError, match="saved login"):
        KimiSearchClient().search("class")
    assert sandbox.oauth.refreshes == 1


def test_threads_that_meet_a_dead_token_refresh_once(sandbox, oauth_login):
    oauth_login()
    sandbox.oauth.expire_access_tokens()
    clients = [KimiSearchClient(), KimiSearchClient()]
    with ThreadPoolExecutor(16) as pool:
        assert all(r.results for r in pool.map(lambda i: clients[i % 2].search(f"class {i}"), range(16)))
    assert sandbox.oauth.refreshes == 1


def test_eight_processes_that_meet_a_dead_token_refresh_once(sandbox, oauth_login, monkeypatch):
    oauth_login()
    everyone, answer = threading.Barrier(8, timeout=90), server_of(sandbox).answer

    def refuse_all_together(request):
        if (reply := answer(request)).status == 401:
            everyone.wait()
        return reply

    monkeypatch.setattr(server_of(sandbox), "answer", refuse_all_together)
    sandbox.oauth.expire_access_tokens()
    code = "import kimisearch; print(len(kimisearch.KimiSearchClient().search('class').results))"
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(python, [code] * 8)) == {"5\n"}
    assert [request.body.get("grant_type") for request in sandbox.requests].count("refresh_token") == 1


async def test_a_cancelled_caller_does_not_lose_the_new_token(sandbox, oauth_login, home, monkeypatch):
    oauth_login()
    age(home, refresh_at=0)
    old, cancelled, serve = saved(home), threading.Event(), sandbox.oauth.serve
    monkeypatch.setattr(sandbox.oauth, "serve", lambda request: (serve(request), cancelled.wait(20))[0])
    call = asyncio.create_task(KimiSearchClient().asearch("class"))
    await asyncio.to_thread(eventually, lambda: sandbox.oauth.refreshes)
    call.cancel()
    await settled()
    cancelled.set()
    eventually(lambda: saved(home) != old)
    assert KimiSearchClient().search("class").results
    assert sandbox.oauth.refreshes == 1


def test_a_new_token_that_cannot_be_saved_is_still_used(sandbox, ring, oauth_login):
    oauth_login()
    ring.read_only, client = True, KimiSearchClient()
    for query in ("class", "loop", "yield"):
        sandbox.oauth.expire_access_tokens()
        assert client.search(query).results


def test_a_dead_refresh_token_says_to_log_in_again(sandbox, oauth_login):
    oauth_login()
    sandbox.oauth.revoke()
    with pytest.raises(AuthenticationError, match="Log in again"):
        KimiSearchClient().search("class")


def test_a_403_on_refresh_is_a_dead_token(sandbox, oauth_login, home):
    oauth_login()
    age(home, refresh_at=0, expires_at=0)
    sandbox.fail(403)
    with pytest.raises(AuthenticationError, match="Log in again"):
        KimiSearchClient().search("class")


def test_an_outage_of_the_auth_server_loses_nothing(sandbox, oauth_login, home, no_pauses):
    oauth_login()
    age(home, refresh_at=0)
    sandbox.fail(503)
    assert KimiSearchClient().search("class").results
    age(home, expires_at=0)
    sandbox.fail(503, times=4)
    with pytest.raises(ServiceError, match="failing"):
        KimiSearchClient().search("class")
    assert KimiSearchClient().search("class").results


def test_the_token_is_used_first_and_the_key_when_there_is_none(sandbox, oauth_login, home):
    log_in(sandbox.base_url("kimi-code"), key="sk-kimi-spare")
    oauth_login()
    client = KimiSearchClient()
    client.search("class")
    assert sandbox.requests[-1].headers["Authorization"] == f"Bearer {saved(home)['access_token']}"
    sandbox.oauth.revoke()
    client.search("loop")
    assert sandbox.requests[-1].headers["Authorization"] == "Bearer sk-kimi-spare"


def test_a_read_only_home_uses_the_key_beside_an_expired_token(sandbox, oauth_login, home):
    log_in(sandbox.base_url("kimi-code"), key="sk-kimi-spare")
    oauth_login()
    age(home, refresh_at=0, expires_at=0)
    (home / "login.lock").unlink(missing_ok=True)
    (home / "login.lock").mkdir()  # Not even root can take this lock.
    assert KimiSearchClient().search("class").results
    assert (sandbox.requests[-1].headers["Authorization"], sandbox.oauth.refreshes) == (
        "Bearer sk-kimi-spare",
        0,
    )


def test_a_login_is_one_account_whatever_its_token(sandbox, oauth_login, home):
    oauth_login()
    KimiSearchClient().search("class")
    age(home, refresh_at=0, expires_at=0)
    assert KimiSearchClient().search("class").cached
    assert sandbox.oauth.refreshes == 1


def test_a_stalled_auth_server_does_not_hold_up_a_valid_token(sandbox, service, oauth_login, home, override):
    override(early_refresh_wait=0.05)
    oauth_login()
    answered = threading.Event()
    age(home, refresh_at=0, host=service.says(lambda request: answered.wait(20) and Answer(503)).url)
    assert KimiSearchClient(timeout=10).search("class").results
    answered.set()


async def test_a_call_may_arrive_at_any_step_of_loading_the_login(sandbox, oauth_login, home):
    oauth_login()
    age(home, refresh_at=0, expires_at=0)
    login, calls = SavedLogin(home / "config.toml", sandbox.base_url("kimi-code")), []
    while not calls or not calls[0].done():
        time.sleep(0.005)  # The load ends here, just before the next call starts.
        calls.append(asyncio.create_task(login.get(())))
        await asyncio.sleep(0)
    keys = {auth.key.get_secret_value() for auth in await asyncio.gather(*calls)}
    assert (keys, sandbox.oauth.refreshes) == ({saved(home)["access_token"]}, 1)
