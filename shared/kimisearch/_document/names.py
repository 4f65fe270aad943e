"""The names that a line defines, and the entries that a query asks for by name."""

import re
from collections.abc import Callable

from kimisearch._document.identifiers import IDENTIFIER, QUALIFIER
from kimisearch._document.markup import as_text
from kimisearch._document.outline import Kind
from kimisearch._document.sections import Opener, Section, Sections
from kimisearch._passages.terms import Query, occurrences

_MARKUP = re.compile(r"[*`\\¶]")
_NUMBERING = re.compile(r"\A(?:(?:[A-Z]\.)?\d++(?:\.\d++)*+\.?\s++(?=\D))")
_EXPLICIT_ID = re.compile(r"\s*+\{#[^{}\s]*+\}\Z")
_AROUND_A_NAME = " \"'“”‘’「」:：?？#"
_DECLARES = (
    r"(?:(?:class|exception|def|async|await(?:able)?|coroutine|(?:abstract|class|static)\s?(?:method)?"
    r"|property|function|pub|const|unsafe|fn|struct|enum|trait|type|final)\s++|@)*+"
)
# The first word of a signature or a setting, before its arguments, type or value.
_LEADING = re.compile(rf"{_DECLARES}(?P<name>[\w$%][\w.$-]*+(?:::\w++)*+)(?P<rest>.*+)", re.DOTALL)
_AFTER_A_NAME = re.compile(r"\s*+(?:[(\[<=:|—–]|-\s|\Z)|\s++[A-Z][a-z]")
_KIND = r"[ ](?i:directive|method|property|function|class|statement)"  # As in "KeepAlive Directive".
_C_FUNCTION = re.compile(r"(?:\w++\s++){1,4}(?P<name>\w++)\(")
_OPTIONS = re.compile(r"(?:\A|[,|/]\s*+|\s(?=-)|\n\s*+)(--?(?:\[no-\])?[\w?#][\w-]*+)")
_START_OF_A_TEXT = re.compile(r"\s[A-Z][a-z]++\s")
_OTHER_NAMES = re.compile(r"\A[\w.]++(?:,\s*+[\w.]++)++\Z")
_LONGEST_NAME = 150  # Characters.
_MOST_READ = 50  # Entries in which the other words of a query are looked for.
_LONGEST_LINE = 300  # Characters in which a line's names stand.
# Words that ask for an entry, and that the entry need not hold.
_ABOUT_AN_ENTRY = re.compile(
    r"(?i)\b(?:defaults?|values?|options?|settings?|flags?|parameters?|arguments?|functions?|methods?"
    r"|class|variable|section|usage|use[ds]?|means?|meaning|definition|description|documentation|docs"
    r"|syntax|signature|what|does|do|is|the|of|and|for|vs)\b|默认值?|参数|选项|函数|用法|含义|作用|[的是]|什么"
)


def plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())


def defined_names(section: Section) -> set[str]:
    """The whole line and, where it is a signature or a list of options, each name in it."""
    line = _EXPLICIT_ID.sub("", plain(section.line[:_LONGEST_LINE].lstrip("| ")))
    names = set()
    if section.opener is not Opener.RUN_IN:
        whole = line.strip(_AROUND_A_NAME)
        names = {whole, line := _NUMBERING.sub("", whole)}
    if line.startswith("-"):
        for option in _OPTIONS.findall(_START_OF_A_TEXT.split(line, 1)[0]):
            names |= {option.replace("[no-]", ""), option.replace("[no-]", "no-")}
    elif _OTHER_NAMES.match(line) and IDENTIFIER.match(line):
        names.update(name.strip() for name in line.split(","))
    elif section.opener is Opener.TERM and (function := _C_FUNCTION.match(line)):
        names.add(function["name"])
    elif (first := _LEADING.match(line)) and _starts_with_its_name(first, section.opener):
        names.add(first["name"].rstrip("."))
    return names


def _starts_with_its_name(first: re.Match[str], opener: Opener) -> bool:
    if first["rest"].startswith("(") and opener is not Opener.RUN_IN:
        return True
    if opener is Opener.TERM and (first.start("name") or first["name"].isupper()):
        return True
    if opener is Opener.HEADING and re.fullmatch(_KIND, first["rest"]):
        return True
    is_code = bool(IDENTIFIER.fullmatch(first["name"]))
    return (is_code or opener is Opener.TERM) and bool(_AFTER_A_NAME.match(first["rest"]))


def may_name_an_entry(query: str, lines: str) -> bool:
    """A quick test that saves parsing the whole page for most questions."""
    if IDENTIFIER.search(plain(query)):
        return True
    names = [name for name in _whole_names(query) if len(name) <= _LONGEST_NAME]
    text = _MARKUP.sub("", as_text(lines)).casefold() if names else ""
    for name in names:
        words = re.escape(name.casefold()).replace(r"\ ", r"\s++")
        # Where it is defined, a name ends its line, or a mark follows it.
        if re.search(rf"{words}(?=(?:{_KIND})?[ ]*+(?:[\n:—–(\[<=#{{?？]|\Z))", text):
            return True
    return False


def _whole_names(query: str) -> list[str]:
    names = (_as_a_name(query), _as_a_name(_ABOUT_AN_ENTRY.sub(" ", query)))
    return [name for name in dict.fromkeys(names) if name]


def entries(query: str, page: Sections) -> list[Section]:
    """The sections that the query names, in page order. There are none if it asks for more than they say."""
    for name in _whole_names(query):
        if found := named(name, page):
            return found
    each = [named(name, page) for name in IDENTIFIER.findall(plain(query))]
    found = sorted({section for sections in each for section in sections})
    rest = _ABOUT_AN_ENTRY.sub(" ", IDENTIFIER.sub(" ", plain(query)))
    text = " ".join(
        "".join(page.outline.passages[one.passage : page.end_of(one.passage)]) for one in found[:_MOST_READ]
    )
    return found if all(each) and all(occurrences(Query(rest).terms, [text])) else []


def _as_a_name(query: str) -> str:
    return plain(query).strip(_AROUND_A_NAME).removesuffix("()")


def named(name: str, page: Sections) -> list[Section]:
    """The sections that define a name: as it is written, or else in any case, or else less qualified."""
    if not name:
        return []
    last = QUALIFIER.split(name)[-1].casefold().removeprefix("--no-").lstrip("-")
    candidates = [
        (section, defined_names(section))
        for section in page.all
        if last in plain(section.line[:_LONGEST_LINE]).casefold() and _has_text(section, page)
    ]
    tests: list[Callable[[str, Section], bool]] = [lambda defined, _: defined == name]
    if not name.startswith("-") or name.startswith("--"):  # -a is not -A.
        tests.append(lambda defined, _: defined.casefold() == name.casefold())
    tests.append(lambda defined, section: _is_qualified(name, defined, section, page))
    for test in tests:
        if found := [one for one, names in candidates if any(test(defined, one) for defined in names)]:
            surest = max(min(section.opener for section in found), Opener.TERM)
            if name.startswith("-"):
                surest = max(surest, Opener.LABEL)
            return [section for section in found if section.opener <= surest]
    return []


def _is_qualified(name: str, defined: str, section: Section, page: Sections) -> bool:
    """Whether `Path.exists` is the page's `pathlib.Path.exists`, or its `exists` under `Path`."""
    asked, given = QUALIFIER.split(name), QUALIFIER.split(defined)
    if len(asked) <= len(given):
        return " " not in defined and given[-len(asked) :] == asked and bool(IDENTIFIER.fullmatch(defined))
    above = " ".join([page.outline.title, *(page.outline.passages[j] for j in page.above(section.passage))])
    return asked[-len(given) :] == given and asked[-len(given) - 1] in re.findall(r"\w++", plain(above))


def _has_text(section: Section, page: Sections) -> bool:
    """A line of a menu or of a table of contents defines nothing, and nor does the page's title."""
    i, found = section.passage, page.outline.blocks
    if section.opener is Opener.RUN_IN or section.line.endswith((".", "。")):  # It runs into its text.
        return len(section.line.split()) > 3 or page.end_of(i) > i + 1
    if i == page.outline.title_at:
        return False
    no_text = (Kind.NAME, Kind.MENU) if section.opener is Opener.LABEL else ()
    return any(found[j].kind not in no_text for j in range(i + 1, page.end_of(i)))
