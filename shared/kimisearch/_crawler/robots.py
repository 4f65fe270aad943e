"""What a site's robots.txt asks of a crawler (RFC 9309).

The time to read it is linear, however many agents share a group, and a URL is compared with few of its rules.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from kimisearch._text import in_pages

MAX_ROBOTS = 500 * 1024
"""Bytes that are read of the file."""
_GRAM = 4  # Characters.
_MOST_COMPARED = 3_000_000  # Characters for one URL, which take a few milliseconds.
_LEAST_COMPARED = 200  # What a comparison costs, in characters, however short the URL is.
_ANY_BROWSER = "mozilla"  # The first token of most agents, which names none of them.
_RECORD = re.compile(
    r"(?i)\s*+(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>d[ia]++s++a?l++[oa]w)"
    r"|(?P<delay>crawl[- ]delay)|(?P<sitemap>site-?maps?))(?:\s*+:|\s)"
)
_PRODUCT_TOKEN = re.compile(r"[a-z][\w-]*+")
_SECONDS = re.compile(r"\d{1,9}(?:\.\d*)?|\.\d+")
_ENCODED_SLASH = re.compile(r"(?i)%2F")
_ORIGIN = re.compile(r"\Ahttps?://[^/?]*+")


class _Rule(NamedTuple):
    """Of two that match, the greater one holds."""

    length: int
    allows: bool
    parts: tuple[str, ...]
    """What stands between its wildcards."""

    def matches(self, path: str) -> bool:
        end = 0
        for part in self.parts:
            if (start := path.find(part, end)) < 0:
                return False
            end = start + len(part)
        return path.startswith(self.parts[0])


class Robots:
    def __init__(self, text: str, user_agent: str, *, is_obeyed: bool = True) -> None:
        """One that is not obeyed still names the sitemaps."""
        records = list(_records(text))
        self.user_agent = user_agent
        self.sitemaps = [value for name, value in records if name == "sitemap" and value]
        self.crawl_delay = 0.0
        """Seconds between requests."""
        self._rules: defaultdict[str, list[_Rule]] = defaultdict(list)
        """Each rule is filed under a few characters that a path must have to match it."""
        for name, value in _group_for(user_agent, records) if is_obeyed else ():
            if name == "delay" and _SECONDS.fullmatch(value):
                self.crawl_delay = float(value)
            elif name in ("allow", "disallow") and value:
                self._add(value, allows=name == "allow")
            if name == "allow" and value.endswith("/index.html"):
                self._add(value.removesuffix("index.html") + "$", allows=True)

    def time_for(self, pages: int) -> str:
        taken = timedelta(seconds=round(pages * self.crawl_delay))
        asks = f"The site's robots.txt asks for {self.crawl_delay:g} s between requests"
        return f"{asks}, so {in_pages(pages)} would take {taken}."

    def allows(self, url: str) -> bool:
        """A URL that would take too long to match counts as forbidden."""
        if not self._rules:
            return True
        path = _normalized(_ORIGIN.sub("", url)) + "$"
        rules = [rule for gram in {"", *_grams(path)} for rule in self._rules.get(gram, ())]
        if sum(len(rule.parts) for rule in rules) * max(len(path), _LEAST_COMPARED) > _MOST_COMPARED:
            return False
        matching = [rule for rule in rules if rule.matches(path)]
        return not matching or max(matching).allows

    def _add(self, pattern: str, *, allows: bool) -> None:
        parts = [_normalized(part) for part in pattern.removesuffix("$").split("*")]
        if pattern.endswith("$"):
            parts[-1] += "$"
        grams = (gram for part in parts for gram in _grams(part))
        rarest = min(grams, key=lambda gram: len(self._rules.get(gram, ())), default="")
        self._rules[rarest].append(_Rule(len("*".join(parts)), allows, tuple(parts)))


def _records(text: str) -> Iterator[tuple[str, str]]:
    for line in text.splitlines():
        if (found := _RECORD.match(line)) and found.lastgroup:
            yield found.lastgroup, line[found.end() :].partition("#")[0].strip()


def _group_for(user_agent: str, records: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """The records for the longest of our product tokens that the file names, or else those for any agent."""
    named = {_token_of(value) for name, value in records if name == "agent"} - {_ANY_BROWSER}
    tokens = [token for token in _PRODUCT_TOKEN.findall(user_agent.lower()) if token in named]
    ours = max(tokens, key=len, default="*")
    is_ours = has_rules = False
    for name, value in records:
        if name == "agent":
            is_ours, has_rules = _token_of(value) == ours or (is_ours and not has_rules), False
        elif name != "sitemap":
            has_rules = True
            if is_ours:
                yield name, value


def _token_of(agent: str) -> str:
    return found[0] if (found := _PRODUCT_TOKEN.search(agent.lower())) else agent


def _normalized(text: str) -> str:
    """One spelling of each character. No `$` is left, so that one can mark the end."""
    return "%2F".join(quote(unquote_to_bytes(piece)) for piece in _ENCODED_SLASH.split(text))


def _grams(text: str) -> Iterator[str]:
    return (text[i : i + _GRAM] for i in range(len(text) - _GRAM + 1))
