"""The fetcher works with no key, and takes its options from wherever people keep them."""

import json
import pickle

import pytest

from kimisearch import ConfigurationError, InvalidRequestError, KimiSearchClient, Link, LocalFetcher, Page
from kimisearch._fetcher.guard import check_addresses
from tests.support import KEY, command

HTML = "<title>Tides</title><p>The tide is <a href='/high'>high</a> today.</p>"


def test_with_no_key_it_fetches_and_a_search_says_what_is_missing(site, fetcher):
    client = pickle.loads(pickle.dumps(KimiSearchClient(fetcher=fetcher)))
    assert client.fetch(site.serves("/", HTML)).title == "Tides"
    assert (client.can_fetch, client.can_search) == (True, False)
    with pytest.raises(ConfigurationError, match="No Kimi key was found"):
        client.search("tides")


@pytest.mark.parametrize(
    "form", ["{}", "a.internal, {}", " a.internal;{} ", '["a.internal", "{}"]', "127.0.0.0/8"]
)
def test_allow_hosts_comes_from_a_variable_as_people_type_it(site, monkeypatch, form):
    monkeypatch.setenv("KIMISEARCH_ALLOW_HOSTS", form.format(site.host))
    url = site.serves("/", HTML)
    assert KimiSearchClient(fetcher="local").fetch(url).title == "Tides"
    with pytest.raises(InvalidRequestError, match="not a public address"):
        KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[])).fetch(url)


def test_the_command_reads_a_private_page_by_config_toml_and_prints_json(site, home):
    (home / "config.toml").write_text(f'fetcher = "local"\nallow_hosts = ["{site.host}"]\n')
    page = json.loads(command("fetch", site.serves("/", HTML), "--json").output)
    assert (page["title"], page["links"]) == ("Tides", [{"url": f"{site.url}/high", "text": "high"}])
    assert site.host in command("doctor").output


@pytest.mark.parametrize(("name", "value"), [("ALLOW_HOSTS", "*.internal"), ("USER_AGENT", "机器人")])
def test_a_bad_option_names_its_source(monkeypatch, name, value):
    monkeypatch.setenv(f"KIMISEARCH_{name}", value)
    with pytest.raises(ConfigurationError, match=f"came from KIMISEARCH_{name}"):
        KimiSearchClient(fetcher="local")


def test_a_service_on_the_internet_is_not_told_of_a_private_page(site, fetcher):
    client = KimiSearchClient(api_key=KEY, base_url="https://service.invalid", fetcher=fetcher)
    assert client.fetch(site.serves("/", HTML)).provider == "local"


@pytest.mark.parametrize(
    ("addresses", "is_allowed"),
    [
        (["10.1.2.3"], True),
        (["::ffff:10.1.2.3", "fd00::1"], True),
        (["10.2.0.1"], False),
        (["10.1.2.3", "192.168.0.1"], False),
    ],
)
def test_a_network_allows_its_own_addresses_and_no_others(addresses, is_allowed):
    allowed = LocalFetcher(allow_hosts=["10.1.7.7/16", "FD00::/64"]).allow_hosts
    assert allowed == ("10.1.0.0/16", "fd00::/64")
    if is_allowed:
        check_addresses("wiki.internal", addresses, allowed)
    else:
        with pytest.raises(InvalidRequestError, match="not a public address"):
            check_addresses("wiki.internal", addresses, allowed)


def test_a_fake_ip_is_answered_with_what_to_set_and_what_that_gives_up():
    addresses = ["198.18.0.7", "fdfe:dcba:9876::7"]
    with pytest.raises(InvalidRequestError, match="hands the check to the proxy") as raised:
        check_addresses("example.org", addresses, ())
    assert "198.18.0.0/15, in KIMISEARCH_ALLOW_HOSTS" in str(raised.value)
    check_addresses("example.org", addresses, ["198.18.0.0/15", "fdfe:dcba:9876::/64"])


def test_a_services_page_has_the_links_of_its_markdown():
    markdown = r"[**A**](./a_\(1\).html) ![i](i.png) `[c](c.html)` <https://b.org/>"
    markdown += " [again](/d/a_(1).html) [mail](mailto:a@b.org)"
    assert Page(url="https://e.org/d/", markdown=markdown).links == [
        Link(url="https://e.org/d/a_(1).html", text="**A**"),
        Link(url="https://b.org/", text="https://b.org/"),
    ]
