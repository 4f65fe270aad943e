"""robots.txt is read as RFC 9309 says, at any size."""

import pytest

from kimisearch import InvalidRequestError, KimiSearchClient, LocalFetcher
from kimisearch.tools import SiteLoader
from tests.core.crawler.conftest import text as plain


@pytest.fixture
def allows(site):
    """Whether a load may start at a path. The site has no page, so one that may ends in a 404."""

    def may_start(text, path, agent=None):
        site.serves("/robots.txt", plain(text))
        client = KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[site.host], user_agent=agent))
        with pytest.raises(InvalidRequestError, match=r"HTTP 404|robots\.txt forbids") as raised:
            list(SiteLoader(client).load(site.url + path))
        return raised.value.status_code == 404

    return may_start


@pytest.mark.parametrize(
    ("rules", "allowed", "forbidden"),
    [
        ("Disallow: /private # or not", "/a/private", "/private-notes"),
        ("Disallow: /\nAllow: /$", "/", "/a"),
        ("Disallow: /*.pdf$", "/a.pdf?page=2", "/a/b.pdf.pdf"),
        ("Disallow: /*?*sort=", "/sort=1", "/a?b=1&sort=2"),
        ("Allow: /docs\nDisallow: /docs/old", "/docs/new", "/docs/older"),
        ("Disallow: /a\nAllow: /a\nDisallow: /b\nDisallow:", "/a", "/b"),
        ("Disallow: /%7ejo/潮", "/~jo/", "/~jo/%e6%bd%ae"),
        ("Disallow: /a%2fb", "/a/b", "/a%2Fb"),
        ("Disallow: /a$b\nDisallow: /%2A", "/a", "/a$b"),
        ("Disallow: /\nAllow: /docs/index.html", "/docs/", "/docs/a"),
        ("DISSALLOW /a", "/b", "/a"),
    ],
)
def test_the_longest_rule_that_matches_holds(allows, rules, allowed, forbidden):
    assert allows(f"User-agent: *\n{rules}", allowed)
    assert not allows(f"User-agent: *\n{rules}", forbidden)


@pytest.mark.parametrize(
    ("agent", "forbidden"),
    [("kimisearch/1.0", ["/a", "/c"]), ("Mozilla/5.0 (compatible; Acme/2)", ["/a"]), ("other", ["/any"])],
)
def test_the_groups_for_our_product_token_hold_together(allows, agent, forbidden):
    text = """Disallow: /b
        User-agent: KimiSearch/0.1
        Sitemap: https://a.example/map.xml
        User-agent: acme
        Disallow: /a$
        User-agent: Kimi
        User-agent: Mozilla
        Disallow: /b
        User-agent: *
        Disallow: /any
        User-agent: kimisearch
        Disallow: /c"""
    assert [path for path in ("/a", "/b", "/c", "/any") if not allows(text, path, agent)] == forbidden


def test_thousands_of_agents_share_thousands_of_rules(allows):
    agents = "".join(f"User-agent: bot{i}\n" for i in range(12_000))
    rules = "".join(f"Disallow: /*q{i}/\n" for i in range(12_000))
    text = f"{agents}User-agent: *\n{rules}"
    assert [allows(text, f"/a/q{i}/") for i in (0, 11_999, 12_000)] == [False, False, True]


def test_a_url_that_would_take_too_long_to_match_is_forbidden(allows):
    text = "User-agent: *\n" + "Disallow: /*a*a*b\n" * 1000
    assert allows(text, "/aaa")
    assert not allows(text, "/" + "a" * 7000)
