"""What a site's robots.txt asks of a crawler (RFC 9309)."""

from protego import Protego

MAX_ROBOTS = 500 * 1024
"""Bytes that are read of the file."""


class Robots:
    def __init__(self, text: str, user_agent: str, *, is_obeyed: bool = True) -> None:
        """One that is not obeyed still names the sitemaps."""
        rules = Protego.parse(text)
        self.user_agent, self._rules = user_agent, rules if is_obeyed else Protego.parse("")
        self.crawl_delay: float = self._rules.crawl_delay(user_agent) or 0
        """Seconds between requests."""
        self.sitemaps: list[str] = list(rules.sitemaps)

    def allows(self, url: str) -> bool:
        return bool(self._rules.can_fetch(url, self.user_agent))
