"""Noticing that many addresses give one text or lead to one target, as they do when a site is down."""

import re
from collections.abc import Hashable
from urllib.parse import unquote

from kimisearch._crawler.scope import Address, address_of
from kimisearch._crawler.triage import is_a_way_in
from kimisearch._crawler.visits import Site, Visit
from kimisearch._exceptions import InvalidRequestError

_LONGEST_NOTICE = 1500  # Characters.
_FEW, _SEVERAL, _MANY = 3, 5, 10
_ANY_NUMBER = re.compile(r"[\w:.-]*\d[\w:.-]*+")
_LONE_SLASH = re.compile(r"(?<![\w/])/(?![\w/])")  # The front page's path.
_LONG_NUMBER = re.compile(r"(?<![\w:.-])(?=[\w:.-]{6})[\w:.-]*\d[\w:.-]*+")
ONE_TEXT = (
    "Many addresses give this same short text, so it stands in for the page, as a notice of an outage does."
)
_ONE_TARGET = (
    "Many addresses redirect to one page, which stands in for them. If it is a sign-in, set site_headers."
)
_WANTS_A_LOGIN = "This page redirects to a sign-in. Give the site's login, or a new one, in site_headers."


def may_stand_in(visit: Visit) -> bool:
    return len(visit.page.markdown) <= _LONGEST_NOTICE


def mark_of(visit: Visit) -> Hashable:
    """The same for two notices that differ in a request's path, id or time. An archive's differ in links."""
    page, path = visit.page, visit.address.path.rstrip("/")
    numbers = _ANY_NUMBER if page.title else _LONG_NUMBER
    links = [unquote(url).replace(path, "") for url, _ in visit.links if not url.startswith(page.url)]
    text = _LONE_SLASH.sub("", page.markdown.replace("\\", "").replace(path, ""))
    if path.count("/") > 1:  # A single word could stand in the text by chance.
        text = text.replace(path[1:], "")
    return hash((page.title, numbers.sub("", text), *links))


class StandIns:
    """Each method returns the addresses that have just turned out to be failures."""

    def __init__(self, site: Site) -> None:
        self._fronts = (site.start.address.key, site.scope.origin, site.scope.url[:-1])
        self._groups: dict[Hashable, dict[str, Address]] = {}
        self._condemned: set[Hashable] = set()

    def same_text(self, visit: Visit) -> dict[Address, InvalidRequestError]:
        if not may_stand_in(visit):
            return {}
        return self._note(mark_of(visit), visit.address, _SEVERAL if visit.links else _FEW, ONE_TEXT)

    def same_target(self, asked: Address, url: str, visit: Visit) -> dict[Address, InvalidRequestError]:
        """Pages that were merged also lead to one target, but for good, and mostly to a place on it."""
        if (target := address_of(url)) is None or "#" in url:
            return {}
        mark = target.origin + target.path
        if visit.is_a_sign_in or is_a_way_in(target, asked):
            return self._note(mark, asked, 1, _WANTS_A_LOGIN)
        is_doubtful = visit.is_temporary or target.key in self._fronts
        return self._note(mark, asked, _FEW if is_doubtful else _MANY, _ONE_TARGET)

    def _note(
        self, mark: Hashable, address: Address, least: int, why: str
    ) -> dict[Address, InvalidRequestError]:
        group = self._groups.setdefault(mark, {})
        group[address.path] = address  # One page with many queries is only a copy.
        if len(group) < least and mark not in self._condemned:
            return {}
        self._condemned.add(mark)
        return {one: InvalidRequestError(why) for one in self._groups.pop(mark).values()}
