"""The policies for when two URLs are the same page, from the strictest to the loosest."""

import re
from urllib.parse import unquote

from kimisearch._urls.url import Url, parse_url, without_fragment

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
