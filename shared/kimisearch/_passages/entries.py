"""The places of a page that a query or a URL's fragment asks for by name."""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from urllib.parse import unquote

from kimisearch._document.blocks import NAMES, Kind
from kimisearch._document.document import Document
from kimisearch._document.inline import IDENTIFIER, QUALIFIER
from kimisearch._document.sections import (
    OPENERS,
    above,
    as_a_name,
    defined_names,
    doubt,
    end_of,
    first_line,
    may_define,
    section_starts,
    without_markup,
)
from kimisearch._passages.terms import ENDING, Query, occurrences, query_words
from kimisearch._text import folded

_LONGEST_NAME = 150  # Characters.
_MOST_READ = 50  # Entries in which the other words of a query are looked for.
# Words that ask for an entry, and that the entry need not hold.
_ABOUT_AN_ENTRY = re.compile(
    r"(?i)\b(?:defaults?|values?|options?|settings?|flags?|parameters?|arguments?|functions?|methods?"
    r"|class|variable|section|usage|use[ds]?|means?|meaning|definition|description|documentation|docs"
    r"|syntax|signature|what|does|do|is|the|of|and|for|vs)\b|默认值?|参数|选项|函数|用法|含义|作用|[的是]|什么"
)

# text=before-,start,end,-after, of which only the start is required
_TEXT_DIRECTIVE = re.compile(r"(?<![^&])text=(?:([^,&]*)-,)?([^,&]*+)(,(?!-)[^,&]*+)?(?:,-([^,&]*+))?")
_SEPARATOR = re.compile(r"[-.:_]")
# What generators put before a heading's own words.
_PREFIX = re.compile(r"(?i)\A(?:user-content|term|section|sec|module|heading|h)[-_.:]")
_LONGEST_FRAGMENT = 200


def may_name_an_entry(query: str, markdown: str) -> bool:
    names = [name for name in _whole_names(query) if len(name) <= _LONGEST_NAME]
    return bool(IDENTIFIER.search(without_markup(query))) or may_define(markdown, names)


def _whole_names(query: str) -> list[str]:
    names = (as_a_name(query), as_a_name(_ABOUT_AN_ENTRY.sub(" ", query)))
    return [name for name in dict.fromkeys(names) if name]


def entries(query: str, page: Document) -> list[int]:
    """The sections that the query names, in page order. There are none if it asks for more than they say."""
    for name in _whole_names(query):
        if found := named(name, page):
            return found
    each = [named(name, page) for name in IDENTIFIER.findall(without_markup(query))]
    found = sorted({i for sections in each for i in sections})
    rest = _ABOUT_AN_ENTRY.sub(" ", IDENTIFIER.sub(" ", without_markup(query)))
    text = " ".join(one.text for i in found[:_MOST_READ] for one in page.passages[i : end_of(page, i)])
    in_full = [ENDING.sub("", word) for word in query_words(rest) if word.isascii()]  # A stem is too loose.
    return found if all(each) and all(occurrences([*Query(rest).terms, *in_full], [text])) else []


def named(name: str, page: Document) -> list[int]:
    """The sections that define a name: as it is written, or else in any case, or else less qualified."""
    last = QUALIFIER.split(name)[-1].casefold().removeprefix("--no-").lstrip("-")
    candidates = {
        i: defined_names(page.passages[i])
        for i in section_starts(page)
        if last in without_markup(first_line(page.passages[i])).casefold() and _has_text(page, i)
    }
    tests: list[Callable[[str, int], bool]] = [lambda defined, _: defined == name]
    if not name.startswith("-") or name.startswith("--"):  # -a is not -A.
        tests.append(lambda defined, _: defined.casefold() == name.casefold())
    tests.append(lambda defined, i: _is_qualified(name, defined, page, i))
    for test in tests:
        if found := [i for i, names in candidates.items() if any(test(defined, i) for defined in names)]:
            least = min(doubt(page.passages[i].kind) for i in found)
            if name.startswith("-"):
                least = max(least, doubt(Kind.LABEL))
            return [i for i in found if doubt(page.passages[i].kind) <= least]
    return []


def _is_qualified(name: str, defined: str, page: Document, i: int) -> bool:
    """Whether `Path.exists` is the page's `pathlib.Path.exists`, or its `exists` under `Path`."""
    asked, given = QUALIFIER.split(name), QUALIFIER.split(defined)
    if len(asked) <= len(given):
        return " " not in defined and given[-len(asked) :] == asked and bool(IDENTIFIER.fullmatch(defined))
    if " " in name:  # It is a question that only ends in a name.
        return False
    context = without_markup(" ".join([page.title, *(page.passages[j].text for j in above(page, i))]))
    return asked[-len(given) :] == given and asked[-len(given) - 1] in re.findall(r"\w++", context)


def _has_text(page: Document, i: int) -> bool:
    """A line of a menu or of a table of contents defines nothing, and nor does the page's title."""
    section = page.passages[i]
    if section.kind not in OPENERS or section.words.endswith((".", "。")):  # It runs into its text.
        return len(section.words.lstrip("# ").split()) > 3 or end_of(page, i) > i + 1
    no_text = (*NAMES, Kind.MENU) if section.kind is Kind.LABEL else ()
    return i != page.title_at and any(
        one.kind not in no_text for one in page.passages[i + 1 : end_of(page, i)]
    )


def passage_with_text(directives: str, page: Document) -> int | None:
    """`directives` is what follows `:~:` in a fragment."""
    for terms in _TEXT_DIRECTIVE.findall(directives):
        before, start, end, after = (folded(unquote(term)) for term in terms)
        passages = [folded(one.text) for one in page.passages]
        if start and (at := "".join(passages).find(before + start + ("" if end else after))) >= 0:
            return bisect_right(list(accumulate(map(len, passages))), at + len(before))
    return None


def passage_named(name: str, page: Document) -> int | None:
    """A fragment is mostly made of a heading's or a term's words, whatever stands between them."""
    if not name or len(name) > _LONGEST_FRAGMENT:
        return None
    if defining := named(name, page):
        return defining[0]
    starts = sorted(section_starts(page), key=lambda i: doubt(page.passages[i].kind))
    defined = [(one, i) for i in reversed(starts) for one in defined_names(page.passages[i])]
    places = {folded(one): i for one, i in defined if folded(one)}
    identifiers = {folded(one): i for one, i in defined if IDENTIFIER.fullmatch(one)}
    found = [places.get(folded(slug)) for slug in (name, _PREFIX.sub("", name))]
    # Such as #std-setting-DEBUG_SQL and #GUC-WORK-MEM.
    found += [identifiers.get(folded(name[separator.end() :])) for separator in _SEPARATOR.finditer(name)]
    return next((i for i in found if i is not None), None)
