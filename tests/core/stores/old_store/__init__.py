"""A store as release 0.2.0 wrote it, and the calls that filled it. `write.py` makes it."""

from datetime import date
from pathlib import Path

from kimisearch import KimiSearchClient, SearchFilters

HERE = Path(__file__).parent
PORT = 28020  # The names in a store depend on the address and the key.
CENTURY = 100 * 365 * 24 * 3600
KEYS = {"moonshot": "sk-old", "kimi-code": "sk-kimi-old", "brave": "BSA-old", "searxng": None}
URL = "https://example.org/moon"
SEARCHES = {
    "plain": {"query": "moon"},
    "with content": {"query": "lunar  Orbit", "limit": 3, "include_content": True},
    "in Chinese": {"query": "月球 轨道", "limit": 20},
    "with a phrase": {"query": '"far side" !moon'},
    "with operators": {"query": "tides site:example.org -site:old.example.org"},
    "on two sites": {"query": "craters", "filters": SearchFilters(sites=["example.org", "example.com"])},
    "with dates": {
        "query": "eclipse",
        "filters": SearchFilters(after=date(2020, 1, 1), before=date(2020, 3, 1)),
    },
}


def answers(store):
    """Each call's answer, by a name for the call."""
    found = {}
    for provider, key in KEYS.items():
        base_url = f"http://127.0.0.1:{PORT}/{provider}"
        options = {"provider": provider, "api_key": key, "base_url": base_url}
        with KimiSearchClient(store=store, cache_ttl=CENTURY, **options) as client:
            for name, arguments in SEARCHES.items():
                found[f"{provider}, {name}"] = client.search(**arguments)
            if provider in ("moonshot", "kimi-code"):
                found[f"{provider}, a page"] = client.fetch(URL)
    return found


def substance(answer):
    """What was paid for."""
    if hasattr(answer, "markdown"):
        return [answer.url, answer.title, answer.markdown]
    return [[r.url, r.title, r.snippet, r.content, r.date, r.site_name] for r in answer.results]
