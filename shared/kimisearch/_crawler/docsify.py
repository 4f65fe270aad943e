"""A Docsify site is one page whose script shows Markdown files, so a crawl reads those."""

import re
from collections.abc import Iterable

from kimisearch._crawler.scope import Scope

SIGN = b"$docsify"
_FIRST_FILES = ("README.md", "_sidebar.md", "_navbar.md")
_BEFORE_THE_ROUTE = re.compile(r"\A[^#]*+#/")
_AFTER_THE_ROUTE = re.compile(r"[?#].*+")
_ENDING = re.compile(r"\.[A-Za-z]\w{1,4}\Z")


def first_links(scope: Scope) -> list[tuple[str, str]]:
    return [(scope.url + name, "") for name in _FIRST_FILES]


def files_of(links: Iterable[tuple[str, str]], scope: Scope) -> list[tuple[str, str]]:
    return [(_file_of(url, scope), text) for url, text in links if url.startswith(f"{scope.origin}/")]


def _file_of(url: str, scope: Scope) -> str:
    """A link such as `guide`, `/guide/` or `#/guide` as the file that the script would show for it."""
    route = _BEFORE_THE_ROUTE.sub("", url.removeprefix(scope.url).removeprefix(scope.origin))
    url = scope.url + _AFTER_THE_ROUTE.sub("", route).lstrip("/")
    if url.endswith("/"):
        return f"{url}README.md"
    return url if _ENDING.search(url) else f"{url}.md"
