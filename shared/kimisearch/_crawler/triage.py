"""Telling a site's documents from its assets, source views, indexes, error pages and stubs."""

import hashlib
import re

from kimisearch._crawler.scope import Address
from kimisearch._document.document import Document
from kimisearch._document.inline import between_web_targets
from kimisearch._models import Page

_ASSET = re.compile(
    r"""(?ix) \.(?:png|jpe?g|gif|svgz?|webp|avif|ico|bmp|tiff?|eps|ps|psd|mp[34]|m4[av]|ogg|wav|webm|mov|avi
        |css|wasm|woff2?|[ot]tf|eot|rss|atom|inv|ipynb|zip|gz|tgz|bz2|xz|zst|7z|rar|whl|jar|deb|rpm|exe|msi
        |dmg|apk|iso|epub|mobi|rst\.txt)\Z
    | /_sources/ | /llms(?:-\w++)?\.txt\Z | /robots\.txt\Z"""
)
# Mostly data or code, but /package.json, /Array.map and /Node.js are pages. Only the reply can tell.
_MAY_BE_A_FILE = re.compile(r"(?i)\.(?:[cm]?js|map|json|xml|ya?ml|toml|csv|py|patch|diff|tar|bin|asc|sig)\Z")
# By their addresses, what generators add to a site: source views, indexes, and forms of it for printing.
_GENERATED = re.compile(
    r"""(?ix) /_modules/ | /_print/
    | /src/.*\.(?:rs|[jt]s|py|[ch]|[ch]pp|go|java)\.html\Z | _8\w{1,4}_source\.html\Z   # rustdoc, Doxygen
    | /src-html/ | /src/(?-i:(?:[A-Z]\w*+\.){2,}+)html\Z                                # Javadoc, Haddock
    | /(?:index-all|index-files/index-\d++|allclasses-\w++|doc-index(?:-\w++)?)\.html\Z
    | /(?:genindex(?:-[^/]*)?|py-modindex|modindex|bookindex|print_page)(?:\.html?|/)?\Z | /404\.html\Z
    | (?-i:(?:Concept|Function|Variable|Option|Command|Key|Tag|Type|General)s?-Index|_abt)\.html\Z  # Texinfo
    | /ix\d\d\.html\Z
    | [?&](?:print(?:able)?=|action=(?:edit|history|raw|info)|(?:oldid|diff|replytocom)=)"""
)
# A manual may well have a page on searching or printing, so these need a second sign.
_SEARCH_PATH = re.compile(r"(?i)/search(?:\.\w{3,4}|/|/index\.html)?\Z")
_SEARCH_QUERY = re.compile(r"[?&](?:q|s|query|search)=(?![^&]*/)")  # Drupal names its pages ?q=node/1.
_PRINT_PATH = re.compile(r"(?i)/print(?:\.html?|/)?\Z")
_DOUBTFUL_PATHS = (_SEARCH_PATH, _PRINT_PATH, _MAY_BE_A_FILE)
_CHAPTERS_OF_A_BOOK = 2
_ERROR_TITLE = re.compile(
    r"(?i)(?:error )?(?:404\W{0,3})?(?:(?:page|file|document) )?not found|404(?: error)?"
    r"|页面(?:不存在|未找到)"
)
_TITLE_PARTS = re.compile(r" [-|–—·] ")
_REDIRECT_NOTICE = re.compile(r"(?i)\W*+(?:redirecting|this page has (?:been )?moved)")
_SOURCE_ENDING = re.compile(r"(?:/index)?(?:\.html)?\.(?:md|txt)\Z")
_LONGEST_NOTICE = 600  # Characters in an error page or a stub.
_LONGEST_FORM = 1000  # A search form is so short that the site's footer is taken for its content.


def is_an_asset(address: Address) -> bool:
    """Whether it is not worth a request, since it has neither text for a reader nor links."""
    return bool(_ASSET.search(address.path))


def is_generated(address: Address) -> bool:
    """Whether its address alone shows that it is no document."""
    return bool(
        _GENERATED.search(address.url.removeprefix(address.origin)) or _SEARCH_QUERY.search(address.url)
    )


def may_be_generated(address: Address) -> bool:
    return is_generated(address) or any(sign.search(address.path) for sign in _DOUBTFUL_PATHS)


def is_a_document(address: Address, page: Page) -> bool:
    if is_generated(address) or not page.markdown.strip():
        return False
    if _MAY_BE_A_FILE.search(address.path) and page.html_links is None:
        return False
    if _PRINT_PATH.search(address.path) and _chapters(page) >= _CHAPTERS_OF_A_BOOK:
        return False
    if len(page.markdown) > (_LONGEST_FORM if _SEARCH_PATH.search(address.path) else _LONGEST_NOTICE):
        return True
    first = Document(page.markdown).blocks[0]
    names = [*_TITLE_PARTS.split(page.title), first.name or page.markdown.partition("\n")[0]]
    is_an_error = any(_ERROR_TITLE.fullmatch(name.strip()) for name in names)
    return not (is_an_error or _SEARCH_PATH.search(address.path) or _REDIRECT_NOTICE.match(page.markdown))


def _chapters(page: Page) -> int:
    return sum(block.level == 1 for block in Document(page.markdown).blocks)


def may_be_a_source(address: Address) -> bool:
    return address.key.endswith((".md", ".txt"))


def pages_of_source(address: Address) -> list[str]:
    """For guide.md or guide.html.md, the keys of the pages that would say the same as HTML."""
    if not may_be_a_source(address):
        return []
    stem = _SOURCE_ENDING.sub("", address.key)
    return [f"{stem}.html", stem] if address.key.endswith(".md") else [f"{stem}.html"]


def fingerprint(page: Page) -> bytes:
    """The same for copies of a page, whose links may lead to other copies."""
    digest = hashlib.blake2b(digest_size=16)
    for piece in between_web_targets(page.markdown):
        digest.update(piece.encode())
    return digest.digest()
