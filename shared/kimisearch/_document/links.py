"""The links of a page's Markdown, to list or to shorten, and the anchors that fragments lead to."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from kimisearch._document.blocks import Kind
from kimisearch._document.document import Document
from kimisearch._document.inline import INLINE_MARKUP, PERMALINKS, as_text, unlinked
from kimisearch._document.sections import without_markup
from kimisearch._text import folded
from kimisearch._urls.url import WEB_FILE, parse_url, without_fragment

_ORIGIN = re.compile(r"https?://[^/?#]++")
# After /docs/ or /docs/intro.html, every reader takes the same folder. After /docs/intro, some do not.
_PLAIN_FOLDER = re.compile(rf"(?P<folder>[^?]*/)(?:[^/?]*{WEB_FILE})?")
# guide.html or guide/intro, but nothing that looks like a host, a scheme or a word
_PLAINLY_RELATIVE = re.compile(rf"[\w-]++/|\w[\w.-]{{0,200}}{WEB_FILE}(?:[?#]|\Z)")
_BARE_TARGET = re.compile(r"\]\(([\w%-]++)\)")  # An excerpt takes [Guide](guide) for text. A crawl tries it.
# A link that is no image, and whose bare label cannot start a block of code or join the code beside it.
_MAY_BE_BARE = re.compile(
    r"""(?<![!`~]) (?!(?<=\))\[`) (?!(?<!\S)\[\W\]\S++[ \t])
    \[(?!\s|```)(?:[^\[\]\n~]++|\[[^\[\]\n~]*+\])++\]\((?:[^()]++|\([^()]*+\))*+\)(?![`~])""",
    re.VERBOSE,
)
_ENDS_A_LABEL = re.compile(r"[\\\[\]`]")
_ENDS_A_TARGET = str.maketrans({"(": "%28", ")": "%29", "<": "%3C", ">": "%3E"})

_TARGET = r"""\]\((?P<page>[^()\s\#]*+)\#(?P<linked>[^()\s]++)(?:[ ]"[^"\n]*+")?\)"""
# <a name="use"></a>, "Usage {#use}", [¶](#use), or a title that is a link to itself
_STATED = re.compile(
    rf"""(?P<alone>(?<=\n))?<a[ ](?:name|id)="(?P<named>[^"\n]++)"[^<>\n]*+>(?:</a>)?(?(alone)\s*+)
    | \{{\#(?P<explicit>[^{{}}\s]++)\}}
    | (?:(?P<sign>\[[{re.escape("".join(PERMALINKS))}]?)
        |\n(?P<hashes>\#++)?[ *`]*+\[(?:[^\[\]\n]++|\[[^\[\]\n]*+\])*+){_TARGET}
      (?(sign)|(?=[ ]*+(?(hashes)(?![^\n])|\n\n?[ ]*+:[ ])))""",
    re.VERBOSE,
)
_NOT_IN_A_SLUG = re.compile(r"[^\w -]")
_LONGEST_SLUG = 190


def compact_links(markdown: str, url: str) -> str:
    """The page at `url` with shorter links. Code is left as it is.

    Titles go, and a target on the same site becomes relative to `url`. A link becomes its label if it leads
    to this page.
    """
    return _with_prose_changed(markdown, partial(INLINE_MARKUP.sub, _Shortener(url).link))


def without_links(markdown: str) -> str:
    """Links as their labels. Code is left as it is."""
    return _with_prose_changed(markdown, as_text)


def _with_prose_changed(markdown: str, change: Callable[[str], str]) -> str:
    page, pieces, done = Document(markdown), list[str](), 0
    for start, end in page.prose():
        pieces += page.text[done:start], change(page.text[start : (done := end)])
    return "".join(pieces)[1:]


def links_in(markdown: str, url: str) -> dict[str, str]:
    """By its whole address, the first label of each link to a web page. Code has no links."""
    found: dict[str, str] = {}
    page = Document(_BARE_TARGET.sub(r"](./\1)", markdown))
    for start, end in page.prose() if "](" in markdown or "<http" in markdown else ():
        text, links = unlinked(page.text[start:end])
        for link in links:
            if link.target and (address := str(parse_url(link.target, url) or "")) and not found.get(address):
                label = text[link.start : link.end].replace(f"<{link.target}>", link.target)
                found[address] = " ".join(label.split())
    return found


def listed_link(label: str, address: str, url: str) -> str:
    """An item of a list, with a link from the page at `url`."""
    label = _ENDS_A_LABEL.sub(r"\\\g<0>", label)
    target = address.translate(_ENDS_A_TARGET)
    return f"- [{label}]({target if address == url else _Shortener(url).relative(target)})\n"


class _Shortener:
    def __init__(self, url: str) -> None:
        page = without_fragment(url)
        self._origin = origin[0] if (origin := _ORIGIN.match(page)) else ""
        path = page.removeprefix(self._origin) or "/"
        self._folder = plain["folder"] if (plain := _PLAIN_FOLDER.fullmatch(path)) else None
        self._this_page = ("", self.relative(path))

    def link(self, link: re.Match[str]) -> str:
        label, target = link["label"], self.relative(link["target"] or "")
        if not target or (" " in target and not target.startswith("<")):  # Few readers take it for a link.
            return link[0]
        if without_fragment(target) in self._this_page and _MAY_BE_BARE.match(link.string, link.start()):
            return "" if label in PERMALINKS else label
        return f"[{label}]({target})"

    def relative(self, target: str) -> str:
        """The shortest form that takes no thought to resolve, so never one with `../`."""
        path = target[len(self._origin) :] if target.startswith(f"{self._origin}/") else target
        if path.startswith("//"):
            return target
        if self._folder and path.startswith(self._folder):
            inside = path.removeprefix(self._folder)
            if _PLAINLY_RELATIVE.match(inside):
                return inside
        return path


def anchors_of(page: Document, url: str) -> dict[str, int]:
    """The offset of each anchor's line, by its name. A heading that states no anchor gets its words."""
    found: dict[str, int] = {}
    for anchor in _STATED.finditer(page.text):
        if anchor["sign"] or anchor["page"] in (None, "", url, url.rpartition("/")[2]):
            name = anchor["named"] or anchor["explicit"] or unquote(anchor["linked"])
            found.setdefault(name, page.text.rfind("\n", 0, anchor.end()) + 1)
    stated = set(found.values())
    repeats: Counter[str] = Counter()
    for heading in page.blocks:
        if heading.kind is Kind.HEADING and heading.is_title and heading.start not in stated:
            words = without_markup(heading.name).strip("# ").lower()
            name = slug = _NOT_IN_A_SLUG.sub("", words).replace(" ", "-")
            while name in found:  # As GitHub numbers them.
                repeats[slug] += 1
                name = f"{slug}-{repeats[slug]}"
            if folded(slug) and len(slug) <= _LONGEST_SLUG:
                found[name] = heading.start
    return found
