"""The URLs that an agent was given, as opposed to those that it, or a page, has made up."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from kimisearch._citations.urls import readings, urls_in
from kimisearch._exceptions import InvalidRequestError
from kimisearch._models import UNREAD_PAGES
from kimisearch._urls.url import page_key, says_no_more_than, without_fragment, without_logins
from kimisearch.tools._arguments import read_url, unpack

# As people write an address: docs.python.org/3/
_WITHOUT_A_SCHEME = re.compile(
    r"(?<![\w@/.:-])(?:[A-Za-z0-9-]{1,63}+\.){1,9}+[A-Za-z]{2,24}+(?![\w@-])", re.ASCII
)
_LOST_IN_AN_ECHO = re.compile(r"[\s\\+]|amp;")
_NOTE_OF_A_CRAWL = re.compile(rf"{UNREAD_PAGES}((?: https?://\S++)++) \]")
_UNKNOWN = (
    "This URL was not given by the user or by a tool, so it was not visited. "
    "Search first, and then use a URL from the results exactly as it stands there."
)


class KnownUrls:
    """Those that stand in the user's messages and in tools' results. Iterating gives them."""

    def __init__(self, urls: Iterable[str] = ()) -> None:
        self._urls: dict[str, str] = {}
        self._with_a_login: set[str] = set()
        for url in urls:
            self._know(url)

    def __iter__(self) -> Iterator[str]:
        return iter(self._urls.values())

    def add_message(self, text: str) -> None:
        """Take in a message from the user or the developer."""
        self._add(urls_in(_WITHOUT_A_SCHEME.sub(r" https://\g<0>", text)))
        self._add(urls_in(text))

    def add_result(
        self, text: str, sources: Sequence[Mapping[str, Any]] = (), arguments: object = ""
    ) -> None:
        """Take in a tool's result, but never an error. A URL that repeats `arguments` stays unknown."""
        for source in sources:
            self._know(source["url"])
            self._add(urls_in(source["text"], source["url"]))
        if sources:  # The rest of an observation is the sources again, and the model's own query.
            text = " ".join(_NOTE_OF_A_CRAWL.findall(text))
        said = _bare(str(arguments))
        self._add(url for url in urls_in(text) if not _repeats(url, said))

    def check(self, arguments: object) -> None:
        """Raise `InvalidRequestError` if the arguments of a fetch or a crawl name a URL that is not known."""
        given = unpack(arguments, "url")
        for value in [given["url"]] if "url" in given else given.values():
            try:
                url = read_url(value)
            except InvalidRequestError:
                if "://" in str(value):  # A user's own schema may read it in another way.
                    raise
                continue
            known = self._urls.get(key := page_key(url))
            has_a_new_login = url != without_logins(url) and key not in self._with_a_login
            if known is None or has_a_new_login or not says_no_more_than(url, known):
                raise InvalidRequestError(_UNKNOWN)

    def _add(self, urls: Iterable[str]) -> None:
        for url in urls:
            for reading in reversed(readings(url)):
                self._know(reading)

    def _know(self, url: str) -> None:
        self._urls.setdefault(key := page_key(url), bare := without_logins(url))
        if bare != url:
            self._with_a_login.add(key)


def _repeats(url: str, said: str) -> bool:
    addresses = (without_fragment(reading).partition("://")[2].rstrip("/") for reading in readings(url))
    return any(_bare(address) in said for address in addresses)


def _bare(text: str) -> str:
    """The same however a tool has encoded or escaped what it repeats."""
    return _LOST_IN_AN_ECHO.sub("", unquote(text)).casefold()
