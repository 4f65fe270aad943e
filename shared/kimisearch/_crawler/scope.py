"""Which addresses belong to a site, and which of them are one page."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple, Self
from urllib.parse import unquote

from kimisearch._urls.url import WEB_FILE, crawl_key, parse_url, served_path, without_tracking

LANGUAGE = (
    "(?:ar|bg|bn|ca|cn|cs|da|de|el|en|es|fa|fi|fr|he|hi|hu|id|it|ja|jp|ko|kr|nl|no|pl|pt|ro|ru|sk|sr|sv|th|tr"
    "|tw|uk|vi|zh)(?:[-_][a-z]{2,4})?"
)
_VERSION = (
    r"(?:v|version-)?\d++(?:\.(?:\d++|x))++(?:-(?:alpha|beta|rc|dev|pre|lts|snapshot)\w*+)?|v\d++"
    "|next|latest|stable|current|dev|devel|nightly|main|master|beta"
)
_EDITION = re.compile(rf"(?i)(?<!/)/(?:{_VERSION}|{LANGUAGE})(?![^/])")
_MENU_LINKS = 4096  # Every page of a site links to the same menu, so these are worked out once.
_MOST_LINKS = 2 / 3
_MORE_THAN_A_CHAPTER = 1 / 4  # Of the links. With fewer, api/v1 or releases/1.0 is no version of the manual.
_INDEX_FILES = ("/index.html", "/index.htm", "/index.php")
_FILE = re.compile(rf"(?i)(?:{WEB_FILE}|\.md)\Z")


class Address(NamedTuple):
    url: str
    """What to ask for: the URL without its fragment, its login and its tracking parameters."""
    origin: str
    path: str
    """Decoded, as a server reads it."""
    key: str
    """What all the URLs of one page have in common."""


def address_of(url: str) -> Address | None:
    """None for anything but the address of a web page."""
    return _address_of(url.partition("#")[0])


@lru_cache(maxsize=_MENU_LINKS)
def _address_of(url: str) -> Address | None:
    if (parsed := parse_url(url)) is None:
        return None
    asked = without_tracking(parsed)._replace(path=parsed.path or "/")
    return Address(str(asked), parsed.origin, served_path(parsed), crawl_key(parsed))


@lru_cache(maxsize=_MENU_LINKS)
def edition_folders(address: Address) -> tuple[str, ...]:
    """The keys of the folders on its way that are named as a version or a language may be."""
    path = address.key.removeprefix(address.origin).partition("?")[0]
    return tuple(address.origin + path[: found.end()] for found in _EDITION.finditer(path))


@dataclass(frozen=True)
class Scope:
    """One scheme, host, port and folder, and any globs on the paths and queries of that origin."""

    origin: str
    folder: str
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    strays: frozenset[str] = frozenset()
    """The keys of pages beyond the folder that an index has, which are asked for all the same."""

    @classmethod
    def around(cls, start: Address, links: Iterable[Address], *, is_whole: bool = False) -> Self:
        """A folder with pages beneath it stays so, unless `is_whole`. Any other start means its manual."""
        others = {one.key: one for one in links if one.origin == start.origin and one.key != start.key}
        own = start.path[: start.path.rindex("/") + 1]
        if not _FILE.search(start.path) or "/" + start.path.removeprefix(own) in _INDEX_FILES:
            beneath = cls(start.origin, own if _FILE.search(start.path) else f"{start.path.rstrip('/')}/")
            paths = {one.path.rstrip("/") for one in others.values() if beneath.holds(one)}
            if paths - {start.path.rstrip("/")}:
                if not is_whole:
                    return beneath
                start = start._replace(path=f"{beneath.folder}index.html")
        return cls(start.origin, _manual_of(start, list(others.values())) if others else own)

    @property
    def url(self) -> str:
        return self.origin + self.folder

    def __str__(self) -> str:
        return self.url + "".join(f", with {glob}" for glob in self.include)

    def holds(self, address: Address) -> bool:
        """A `..` that is left in a path was encoded, so that only the server would act on it."""
        if address.origin != self.origin or "/.." in address.path:
            return False
        return f"{address.path}/".startswith(self.folder) or address.key in self.strays or self.names(address)

    def names(self, address: Address) -> bool:
        """Whether `include` does, which overrides the folder, the version and the language."""
        return self._matches(address, self.include)

    def wants(self, address: Address) -> bool:
        """A page that is not wanted is read only for its links."""
        return not self.include or self.names(address)

    def excludes(self, address: Address) -> bool:
        return self._matches(address, self.exclude)

    def on_its_scheme(self, url: str) -> str:
        """A site that has moved to https often still lists its pages with http."""
        secure = url.replace("http://", "https://", 1)
        return secure if secure.startswith(f"{self.origin}/") else url

    def _matches(self, address: Address, globs: Sequence[str]) -> bool:
        """A glob is on the whole path or, unless it starts with a slash, on the path within the folder."""
        if not globs:
            return False
        path, query = address.path, unquote(address.url.partition("?")[2])
        forms = {path, path.rstrip("/"), path.removesuffix("index.html")}
        if query:
            forms.add(f"{path}?{query}")
        forms |= {form.removeprefix(top) for form in forms for top in (self.folder, "/")}
        return any(fnmatchcase(form, glob) for glob in globs for form in forms)


def _of_other_editions(start: Address, links: list[Address]) -> set[Address]:
    """The links that repeat a path of the start's own version and language under another."""
    editions = edition_folders(start)
    own = {one for one in (start, *links) if edition_folders(one) == editions}
    paths = {_EDITION.sub("", key) for key in (*editions, *(one.key for one in own))}
    return {one for one in links if one not in own and _EDITION.sub("", one.key) in paths}


def _manual_of(start: Address, links: list[Address]) -> str:
    """The deepest folder that holds most of a page's links, but none above its version or its language."""
    folders = [start.path[: slash.end()] for slash in re.finditer("/(?!\\Z)|\\A/", start.path)]
    for folder in folders:
        if any(one.path == f"{folder}toc.html" for one in links):  # mdBook's menu is in that frame.
            return folder
    twins = _of_other_editions(start, links)
    paths = [f"{one.path}/" for one in (start, *links) if one not in twins]

    def share_of(folder: str) -> float:
        return sum(path.startswith(folder) for path in paths) / len(paths)

    editions = edition_folders(start)
    left = {next((one for one in editions if one not in edition_folders(twin)), "") for twin in twins}
    tops = (f"{one.removeprefix(start.origin)}/" for one in left if one)
    if top := max((one for one in tops if share_of(one) >= _MORE_THAN_A_CHAPTER), key=len, default=""):
        folders = [folder for folder in folders if folder.startswith(top)] or [top]
    return next((folder for folder in reversed(folders) if share_of(folder) >= _MOST_LINKS), folders[0])
