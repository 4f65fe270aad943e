import time

import pytest

from kimisearch import ConfigurationError, KimiSearchClient, Provider, Request, ServiceError
from tests.support import BUILT_IN, KEY, Setup, resolve

MOONSHOT, MOONSHOT_CN = "https://api.moonshot.ai/v1", "https://api.moonshot.cn/v1"
CODE, CODE_GLOBAL = "https://api.kimi.com/coding/v1", "https://api.kimi.ai/coding/v1"
GATEWAY = "https://gateway.example/v1"


@pytest.mark.parametrize(
    ("variables", "arguments", "expected"),
    [
        ({}, {"api_key": "a"}, ("moonshot", MOONSHOT, "a")),
        ({}, {"api_key": "a", "region": "cn"}, ("moonshot", MOONSHOT_CN, "a")),
        ({}, {"api_key": "sk-kimi-a"}, ("kimi-code", CODE, "sk-kimi-a")),
        ({"KIMISEARCH_REGION": " Global"}, {"api_key": "sk-kimi-a"}, ("kimi-code", CODE_GLOBAL, "sk-kimi-a")),
        ({"MOONSHOT_API_KEY": "m", "KIMI_CODE_API_KEY": "c"}, {}, ("moonshot", MOONSHOT, "m")),
        (
            {"MOONSHOT_API_KEY": "m", "KIMI_CODE_API_KEY": "c"},
            {"provider": "kimi-code"},
            ("kimi-code", CODE, "c"),
        ),
        (
            {"MOONSHOT_API_KEY": "", "KIMI_CODE_API_KEY": "c", "KIMI_API_KEY": "k"},
            {},
            ("kimi-code", CODE, "c"),
        ),
        (
            {"MOONSHOT_API_KEY": "sk-kimi-m", "MOONSHOT_BASE_URL": GATEWAY},
            {},
            ("kimi-code", CODE, "sk-kimi-m"),
        ),
        ({"MOONSHOT_API_KEY": "m", "MOONSHOT_API_BASE": GATEWAY + "/"}, {}, ("moonshot", GATEWAY, "m")),
        ({"MOONSHOT_API_KEY": "m", "KIMI_BASE_URL": GATEWAY}, {}, ("moonshot", MOONSHOT, "m")),
        ({"KIMI_API_KEY": "k", "KIMI_BASE_URL": GATEWAY}, {}, ("moonshot", GATEWAY, "k")),
        (
            {"KIMI_API_KEY": "sk-kimi-k", "KIMI_CODE_BASE_URL": GATEWAY},
            {},
            ("kimi-code", GATEWAY, "sk-kimi-k"),
        ),
        (
            {"MOONSHOT_API_KEY": "m", "MOONSHOT_BASE_URL": GATEWAY},
            {"region": "cn"},
            ("moonshot", MOONSHOT_CN, "m"),
        ),
        ({"MOONSHOT_API_KEY": "m"}, {"api_key": "a"}, ("moonshot", MOONSHOT, "a")),
        *(
            ({"MOONSHOT_API_KEY": typed}, {}, ("moonshot", MOONSHOT, "m"))
            for typed in ("m\r\n", '"m"', " 'm' ")
        ),
        (
            {"BRAVE_API_KEY": "b", "MOONSHOT_API_KEY": "m", "KIMISEARCH_BASE_URL": GATEWAY},
            {"provider": "brave"},
            ("brave", "https://api.search.brave.com/res/v1", "b"),
        ),
    ],
)
def test_provider_address_and_key(monkeypatch, variables, arguments, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    settings = resolve(**arguments)
    assert (
        settings.service.provider.name,
        settings.service.route.base_url,
        settings.key.value.get_secret_value(),
    ) == expected


def test_no_key_lists_the_ways_to_give_one(monkeypatch, tmp_path):
    monkeypatch.setenv("BRAVE_API_KEY", "only when named")
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("MOONSHOT_API_KEY=never-read")
    with pytest.raises(
        ConfigurationError, match=r"kimisearch login.*api_key=.*MOONSHOT_API_KEY.*KIMI_CODE_API_KEY"
    ):
        KimiSearchClient()


def test_arguments_beat_the_environment_which_beats_the_file(monkeypatch, home):
    (home / "config.toml").write_text("timeout = 1\nmax_retries = 1\ncache_ttl = 0\n")
    monkeypatch.setenv("KIMISEARCH_TIMEOUT", "2")
    monkeypatch.setenv("KIMISEARCH_MAX_RETRIES", "2")
    settings = resolve(KEY, timeout=90)
    assert (settings.timeout, settings.max_retries, settings.cache_ttl) == (90, 2, 0)
    assert settings.sources["max_retries"] == "KIMISEARCH_MAX_RETRIES"


def test_what_the_file_says_of_one_service_does_not_reach_another(home):
    (home / "config.toml").write_text(
        f'base_url = "{GATEWAY}"\ntimeout = 7\n[headers]\nX-Gateway-Key = "g"\n'
    )
    brave = resolve(KEY, provider="brave")
    assert (brave.service.route.base_url, brave.service.headers, brave.timeout) == (
        "https://api.search.brave.com/res/v1",
        (),
        7,
    )
    assert resolve(KEY, base_url="https://other.example").service.headers == ()
    assert (resolve(KEY).service.route.base_url, len(resolve(KEY).service.headers)) == (GATEWAY, 1)


@pytest.mark.parametrize(
    ("saved", "address"),
    [
        (b'\xef\xbb\xbfversion = 1\r\nregion = "CN"\r\n', MOONSHOT_CN),
        (b'  region   = " cn " # home\nprovider = "Moonshot"\nbase_url = ""\n', MOONSHOT_CN),
        (b'version = "1"\nbase_url = " HTTPS://Gateway.example/v1/ "', GATEWAY),
    ],
)
def test_a_file_as_people_save_it(home, saved, address):
    (home / "config.toml").write_bytes(saved)
    assert KimiSearchClient(api_key=KEY).base_url == address


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"\n\ntimeuot = 5", "toml: timeuot is not an option"),
        (b'region = "mars"', "toml: region should be 'global' or 'cn'"),
        (b"\nregion = cn", "line 2"),
        (b"timeout = true", "toml: timeout"),
        (b"version = 2", "Upgrade"),
        (f'api_key = "{KEY}"'.encode(), "kimisearch login"),
        (b'\n[login]\nprovider = "moonshot"', "toml: login.base_url is missing"),
        ('region = "cn"'.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_damaged_file_is_named_with_the_place(home, saved, message):
    (home / "config.toml").write_bytes(saved)
    with pytest.raises(ConfigurationError, match=message) as caught:
        KimiSearchClient(api_key=KEY)
    assert str(home / "config.toml") in str(caught.value)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"api_key": f"{KEY} x"}, "has a space"),
        ({"api_key": f"{KEY}密"}, "outside ASCII"),
        ({"api_key": ""}, "is empty"),
        ({"api_key": KEY.encode()}, "must be text"),
        ({"provider": KEY}, "'moonshot'"),
        ({"provider": "searxng"}, "SEARXNG_URL"),
        ({"base_url": f"https://me:{KEY}@a.example"}, "no login"),
        ({"base_url": "api.moonshot.cn"}, "https://"),
        ({"headers": {"X-Key": f"{KEY}\nmore"}}, "x-key"),
        ({"headers": {f"Bearer {KEY}": "x"}}, "header name"),
        ({"headers": {"Content-Length": "1"}}, "cannot set"),
        ({"timeout": 0}, "timeout"),
        ({"rate_limit": float("nan")}, "rate_limit"),
        ({"max_retries": -1}, "max_retries"),
        ({"max_paid_calls": -1}, "max_paid_calls"),
        ({"store": f"postgres://me:{KEY}@a.example"}, "redis://"),
        ({"store": f"redis://me:{KEY}/x@a.example"}, "percent-encoded"),
        ({"store": "cache.internal:6379"}, "Put redis://"),
        ({"fallback": "brave"}, "fallback"),
    ],
)
def test_a_bad_option_is_named_and_its_value_is_not(options, message):
    with pytest.raises(ConfigurationError, match=message) as caught:
        KimiSearchClient(**{"api_key": KEY} | options)
    assert KEY not in str(caught.value)


def test_a_key_function_is_asked_once_for_each_call(service):
    client = service.client(None, api_key=iter(["first\n", "second", "sk-kimi-third"]).__next__)
    for query in "abc":
        client.search(query)
    assert [(request.path, request.headers["Authorization"]) for request in service.requests] == [
        ("/tools/search", "Bearer first"),
        ("/tools/search", "Bearer second"),
        ("/search", "Bearer sk-kimi-third"),
    ]


def test_a_failing_key_function_is_a_configuration_error(service):
    with pytest.raises(ConfigurationError, match="raised KeyError"):
        service.client(api_key=lambda: {}["vault"]).search("q")


async def test_a_slow_key_function_counts_against_the_timeout_of_an_async_call(sandbox):
    sandbox.latency = 0.6
    client = KimiSearchClient(api_key=lambda: time.sleep(0.6) or KEY, base_url=sandbox.base_url(), timeout=1)
    with pytest.raises(ServiceError, match="timed out"):
        await client.asearch("class")


class Outsider(Provider):
    """A service with an optional key and regions of its own."""

    name = "outsider"

    def search_request(self, search):
        return Request("POST", "/search", json={"query": search.query})

    def read_search(self, reply):
        return reply.json()["search_results"]


@pytest.fixture
def outsider(monkeypatch, service):
    regions = {"us": service.url, "eu": f"{service.url}/eu"}
    setup = Setup("outsider", Outsider, key_variable="OUTSIDER_KEY", regions=regions)
    monkeypatch.setitem(BUILT_IN, setup.name, setup)


def test_one_entry_adds_a_provider_with_its_variable_and_regions(outsider, service, monkeypatch):
    monkeypatch.setenv("KIMI_API_KEY", "sk-for-kimi")
    KimiSearchClient(provider="outsider").search("moon")
    monkeypatch.setenv("OUTSIDER_KEY", "its-own-key")
    KimiSearchClient(provider="Outsider", region="eu").search("moon")
    sent = [(request.path, request.headers["Authorization"]) for request in service.requests]
    assert sent == [("/search", None), ("/eu/search", "Bearer its-own-key")]


def test_another_provider_is_used_only_when_it_is_named(outsider, monkeypatch):
    monkeypatch.setenv("OUTSIDER_KEY", "its-own-key")
    with pytest.raises(ConfigurationError, match="No Kimi key"):
        KimiSearchClient()


def test_a_region_of_another_provider_is_refused(outsider):
    with pytest.raises(ConfigurationError, match="outsider has no region cn, which the region argument"):
        KimiSearchClient(provider="outsider", region="cn")
