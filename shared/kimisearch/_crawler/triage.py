"""Telling a site's documents from its assets, source views, indexes, error pages and stubs."""

import hashlib
import re
from urllib.parse import unquote

from kimisearch._crawler.ledger import Fate
from kimisearch._crawler.scope import Address, edition_folders
from kimisearch._document.blocks import Kind
from kimisearch._document.document import Document
from kimisearch._document.inline import between_web_targets
from kimisearch._exceptions import InvalidRequestError
from kimisearch._extract.formats import NEEDS_JAVASCRIPT, SIGN_IN
from kimisearch._models import Page

_ASSET = re.compile(
    r"""(?ix) \.(?:png|jpe?g|gif|svgz?|webp|avif|ico|bmp|tiff?|eps|ps|psd|mp[34]|m4[av]|ogg|wav|webm|mov|avi
        |css|wasm|woff2?|[ot]tf|eot|rss|atom|inv|ipynb|zip|gz|tgz|bz2|xz|zst|7z|rar|whl|jar|deb|rpm|exe|msi
        |dmg|apk|iso|epub|mobi|rst\.txt)\Z
    | /_sources/ | /_llms-txt/ | /llms(?:-\w++)?\.txt\Z | /robots\.txt\Z"""
)
# Mostly data or code, but /package.json, /Array.map and /Node.js are pages. Only the reply can tell.
_MAY_BE_A_FILE = re.compile(r"(?i)\.(?:[cm]?js|map|json|xml|ya?ml|toml|csv|py|patch|diff|tar|bin|asc|sig)\Z")
# By their addresses, what generators add to a site: source views, indexes, and forms of it for printing.
_GENERATED = re.compile(
    r"""(?ix) /_modules/ | /_print/
    | /src/.*\.(?:rs|[jt]s|py|[ch]|[ch]pp|go|java)\.html\Z | _8\w{1,4}_source\.html\Z   # rustdoc, Doxygen
    | /src-html/ | /src/(?-i:(?:[A-Z]\w*+\.){2,}+)html\Z                                # Javadoc, Haddock
    | /(?:index-all|index-files/index-\d++|allclasses-\w++|doc-index(?:-\w++)?)\.html\Z
    | /(?:genindex(?:-[^/]*)?|py-modindex|modindex|bookindex|print_page)(?:\.html?|/)?\Z
    | /_(?:side|nav)bar\.md\Z
    | (?-i:(?:Concept|Function|Variable|Option|Command|Key|Tag|Type|General)s?-Index|_abt)\.html\Z  # Texinfo
    | /ix\d\d\.html\Z
    | [?&](?:print(?:able)?=|action=(?:edit|history|raw|info)|(?:oldid|diff|replytocom)=)"""
)
# A manual may well have a page on searching or printing, so these need a second sign.
_SEARCH_PATH = re.compile(r"(?i)/search(?:\.\w{3,4}|/|/index\.html)?\Z")
_SITES_TOP = re.compile(r"(?:/[^/]++)?")  # Also that of a project, on a host of many.
_SEARCH_QUERY = re.compile(r"[?&](?:q|s|query|search)=(?![^&]*/)")  # Drupal names its pages ?q=node/1.
_PRINT_PATH = re.compile(r"(?i)/print(?:\.html?|/)?\Z")
_CONTENTS_PATH = re.compile(r"/toc\.html\Z")
_SIGN_IN = re.compile(r"(?i)(?<![a-z])(?:log|sign)[-_]?(?:in|on)(?:\.\w++|/)?\Z")
_SIGN_OUT = re.compile(
    r"""(?ix) (?-i:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])) (?:log|sign)[-_ ]?(?:out|off)(?-i:(?![a-z]))
    | sessions?/(?:destroy|delete|end)\b | \bend[-_ ]?session
    | 退出 | 注销 | 登出 | ログアウト | 로그아웃 | abmelden | déconnexion | cerrar[ ]sesión | выйти"""
)
_DOUBTFUL_PATHS = (_PRINT_PATH, _CONTENTS_PATH, _MAY_BE_A_FILE)
_CHAPTERS_OF_A_BOOK = 2
_ERROR_TITLE = re.compile(
    r"(?i)(?:error )?(?:404\W{0,3})?(?:(?:page|file|document) )?not found|404(?: error)?"
    r"|页面(?:不存在|未找到)"
)
_TITLE_PARTS = re.compile(r" [-|–—·] ")
_REDIRECT_NOTICE = re.compile(r"(?i)\W*+(?:redirecting|this page has (?:been )?moved)")
_SOURCE_ENDING = re.compile(r"(?:/index)?(?:\.html)?\.(?:md|txt)\Z")
_LONGEST_NOTICE = 600  # Characters in an error page or a stub.
_LONGEST_TITLE = 24
_LONGEST_FORM = 1000  # A search form is so short that the site's footer is taken for its content.


def is_an_asset(address: Address) -> bool:
    """Whether it is not worth a request, since it has neither text for a reader nor links."""
    return bool(_ASSET.search(address.path))


def is_generated(address: Address) -> bool:
    """Whether its address alone shows that it is no document."""
    target = address.url.removeprefix(address.origin)
    return bool(_GENERATED.search(target) or _SEARCH_QUERY.search(target))


def may_be_generated(address: Address) -> bool:
    is_doubtful = any(sign.search(address.path) for sign in _DOUBTFUL_PATHS)
    return is_doubtful or is_generated(address) or _is_where_a_search_form_lies(address)


def _is_where_a_search_form_lies(address: Address) -> bool:
    if not (search := _SEARCH_PATH.search(address.path)):
        return False
    folder = address.path[: search.start()]
    return bool(_SITES_TOP.fullmatch(folder)) or address.origin + folder in edition_folders(address)


def may_be_a_sign_in(address: Address) -> bool:
    return bool(_SIGN_IN.search(address.path))


def is_a_way_in(target: Address, asked: Address) -> bool:
    """Whether a redirect leads to a sign-in, by its name or by being told where to return."""
    query = unquote(target.url.partition("?")[2])
    returns = asked.path in query if len(asked.path) > 1 else query.endswith(("=/", asked.url))
    return target.path != asked.path and (returns or may_be_a_sign_in(target))


def signs_out(address: Address, text: str) -> bool:
    return bool(_SIGN_OUT.search(unquote(address.url.removeprefix(address.origin))) or _SIGN_OUT.match(text))


def triage(address: Address, page: Page, obstacle: str, top: str) -> Fate | InvalidRequestError | None:
    """Why a page that was read is no document, if it is none. `top` is the manual's folder."""
    if is_generated(address):
        return Fate.GENERATED
    if obstacle == SIGN_IN:
        return Fate.SIGN_IN if may_be_a_sign_in(address) else InvalidRequestError(obstacle)
    if obstacle == NEEDS_JAVASCRIPT:
        return Fate.NEEDS_JAVASCRIPT
    if _MAY_BE_A_FILE.search(address.path) and page.html_links is None:
        return Fate.ASSET
    if not page.markdown.strip():
        return Fate.NO_TEXT if page.html_links else InvalidRequestError("This page is empty.")
    if _is_the_generators_own(address, page, top):
        return Fate.GENERATED
    if len(page.markdown) > _LONGEST_NOTICE:
        return None
    names = [
        *_TITLE_PARTS.split(page.title),
        Document(page.markdown).blocks[0].name or page.markdown.partition("\n")[0],
    ]
    if any(_ERROR_TITLE.fullmatch(name.strip()) for name in names):
        return Fate.ERROR_PAGE
    return Fate.MOVED_FOR_NOW if _REDIRECT_NOTICE.match(page.markdown) else None


def _is_the_generators_own(address: Address, page: Page, top: str) -> bool:
    """Unlike a page on searching or printing, a generator's form lies at the top or has no text."""
    path = address.path
    if search := _SEARCH_PATH.search(path):
        is_at_the_top = search.start() < len(top) and _is_where_a_search_form_lies(address)
        return len(page.markdown) <= (_LONGEST_FORM if is_at_the_top else _LONGEST_TITLE)
    if _CONTENTS_PATH.search(path):
        return all(one.kind is not Kind.PROSE for one in Document(page.markdown).passages)
    blocks = Document(page.markdown).blocks if _PRINT_PATH.search(path) else []
    return sum(block.level == 1 for block in blocks) >= _CHAPTERS_OF_A_BOOK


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
    text = "".join(between_web_targets(page.markdown))
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
