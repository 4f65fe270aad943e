"""A web address as a browser reads it, which never has a login, and when two are the same page."""

import re
from typing import NamedTuple, TypeVar
from urllib.parse import quote, unquote

from ada_url import join_url, normalize_url

T = TypeVar("T")

MAX_URL = 8000
DEFAULT_PORTS = {"http": 80, "https": 443}
PRINTABLE_ASCII = bytes(range(33, 127))
WEB_FILE = r"\.(?:[sx]?html?|php|aspx?|jsp|pdf|txt|(?:doc|xls|ppt)x|od[tsp])"
"""The end of a file's name that is no top-level domain, so that `guide.html` cannot be taken for a host."""

# The parser's output has one form, so this is enough to take it apart.
_PARTS = re.compile(
    r"(?P<scheme>https?)://(?:[^/@]*+@)?(?P<host>\[[^\]]++\]|[^/:]++)(?::(?P<port>\d++))?"
    r"(?P<path>[^?#]*+)(?P<query>[^#]*+)#?(?P<fragment>.*+)"
)
_ENCODED_LETTERS = re.compile(r"(?:%[89A-F][0-9A-F])++")
_SCHEME = re.compile(r"\A(?:\w++:)?[/\\]{2}")
# People paste a password with its slashes and other marks as they are, where a browser would end the host.
_LOGIN = re.compile(
    r"""(?<=://)(?:
          [^\s/?#:@"]++@[^\s/?#:@"]++:[^\s"@]{1,200}+@      # me@acme.example:pass/word@
        | [^\s/\\?#"<>]+@                                   # me:password@
        | [^\s/?#:\["]++:(?!\d++(?![^/?#\s]))[^\s"@]{1,200}+@)  # me:pass/word@, DOMAIN\me:password@
    | (?<!\S)[\w.-]++:[^\s@/]++@(?=[\w-]++(?:\.[\w-]++)++(?::\d++)?/)  # me:password@wiki.example/""",
    re.VERBOSE,
)
_ROUTES = ("/", "!")  # A fragment that starts so, as `#/a` and `#!a` do, names another page.
# Needless encoding, dot segments and more slashes at the end could spell out a message to the site.
_PADDING = re.compile(r"(?i)%(?:3\d|[46][1-9a-f]|[57][\da])|(?<!/)//++\Z|[/\\](?:\.|%2e){1,2}(?=[/\\]|\Z)")
# Parameters that tell where a visitor came from, or how to show a page, and never which page it is.
_TRACKING = re.compile(
    r"(?i)(?:utm_\w+|[fgd]b?clid|msclkid|yclid|igshid|mc_[ce]id|_ga|_gl|spm|ref_src|highlight"
    r"|jsessionid|phpsessid|sessionid)(?:=|\Z)"
)
# default.html and Index.html can be pages of their own. Where they are copies, their text shows it.
_INDEX_FILE = re.compile(r"/index\.(?:[sx]?html?|php|aspx?)\Z")
# Most URLs are like this, and parsing would leave them as they are. It would add a tenth to a small search.
_PLAIN = re.compile(r"https?://((?:[a-z0-9-]++\.)++[a-z]++(?:/[\w~-][\w.~-]*+)*+)/?", re.ASCII)
_SLASHES = re.compile(r"[/\\]++")


class Url(NamedTuple):
    scheme: str
    host: str
    """In ASCII and lower case. An IPv6 address has its brackets."""
    port: int
    path: str
    """Letters beyond ASCII stay as they were written, since encoded they take three times the tokens."""
    query: str = ""
    """With its question mark."""
    fragment: str = ""

    def __str__(self) -> str:
        address = self.origin + self.path + self.query
        return f"{address}#{self.fragment}" if self.fragment else address

    @property
    def origin(self) -> str:
        if self.port == DEFAULT_PORTS[self.scheme]:
            return f"{self.scheme}://{self.host}"
        return f"{self.scheme}://{self.host}:{self.port}"

    @property
    def name(self) -> str:
        """The host without the dot that may end it."""
        return self.host.rstrip(".")

    @property
    def target(self) -> str:
        """What a request asks its host for."""
        return quote((self.path or "/") + self.query, PRINTABLE_ASCII)

    @property
    def page(self) -> "Url":
        """Without a fragment that only names a place on the page."""
        return self if self.fragment.startswith(_ROUTES) else self._replace(fragment="")


def parse_url(text: str, base: str = "") -> Url | None:
    """The address of a web page, or None for anything else. A relative one is read against `base`."""
    try:
        href = join_url(base, text) if base else normalize_url(text)
    except ValueError:
        return None
    if "%" in href and not (written := base + text).isascii():
        href = _ENCODED_LETTERS.sub(lambda run: one if (one := unquote(run[0])) in written else run[0], href)
    if (parts := _PARTS.fullmatch(href)) is None:
        return None
    scheme, host, port, path, query, fragment = parts.groups()
    if path == "/" and text.endswith((host, f":{port}")):  # The ids of documents depend on the spelling.
        path = ""
    return Url(scheme, host, int(port or DEFAULT_PORTS[scheme]), path, query, fragment)


def host_of(text: str) -> str:
    """The host that a browser would visit, whatever the scheme and without one, or "" if there is none."""
    url = parse_url(f"http://{_SCHEME.sub('', text)}")
    return url.name if url else ""


def without_fragment(reference: str) -> str:
    """Like `Url.page`, for an address that may be relative."""
    page, _, fragment = reference.partition("#")
    return reference if fragment.startswith(_ROUTES) else page


def without_login(url: T) -> T | str:
    """What a caller gave as a URL, safe to keep and to show even if it turns out to be none.

    A public method calls this first, because error reporters show the locals of each frame.
    """
    if not isinstance(url, str) or "@" not in url:
        return url
    bare = without_logins(url)
    if parsed := parse_url(bare):
        return str(parsed) if bare.count("@") > str(parsed).count("@") else bare
    return "…@" + url.rpartition("@")[2]  # There is no telling where the login ends.


def without_logins(text: str) -> str:
    """A text such as a query, without the login of any URL in it."""
    return _LOGIN.sub("", text) if "@" in text else text


def says_no_more_than(url: str, known: str) -> bool:
    """For known URLs: whether a visit to `url` tells its site nothing that a visit to `known` would not."""
    padding, known_padding = (_PADDING.findall(without_fragment(one)) for one in (url, known))
    return page_key(url) == page_key(known) and padding in ([], known_padding)


def page_key(text: str) -> str:
    """For results and citations: the same whatever the scheme, the encoding, the fragment or a last slash."""
    if plain := _PLAIN.fullmatch(text):
        return plain[1]
    url = parse_url(text)
    address = str(url.page) if url else without_fragment(text.strip())
    return unquote(address.split("://", 1)[-1].rstrip("/"))


def crawl_key(url: Url) -> str:
    """For a crawl: also the same with an index file, tracking parameters or another order of parameters."""
    key = url.origin + _INDEX_FILE.sub("", served_path(url)).rstrip("/")
    if parameters := _page_parameters(url):
        key += f"?{'&'.join(sorted(map(unquote, parameters)))}"
    return key


def without_tracking(url: Url) -> Url:
    parameters = _page_parameters(url)
    return url._replace(query=f"?{'&'.join(parameters)}" if parameters else "")


def served_path(url: Url) -> str:
    """The path decoded, as a server reads it."""
    return _SLASHES.sub("/", unquote(url.path)) or "/"


def _page_parameters(url: Url) -> list[str]:
    return [one for one in url.query[1:].split("&") if one and not _TRACKING.match(one)]
