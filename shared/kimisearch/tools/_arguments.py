"""Reading what a model sends. This is the one place that is lenient, for every framework."""

import ast
import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from kimisearch._document.fences import FENCE
from kimisearch._document.inline import LONE_LINK
from kimisearch._exceptions import InvalidRequestError
from kimisearch._search.arguments import check_query, check_url
from kimisearch._text import clean
from kimisearch._urls.url import MAX_URL, WEB_FILE

_EMPTY = ("", '""', "''", "[]", "{}")
_WORDS_FOR_NOTHING = ("null", "none", "nil", "undefined", "n/a")
_WRAPPERS = ("input", "__arg1", "kwargs", "arguments")  # What frameworks and models put around arguments.
_JSON_FENCE = re.compile(rf"\A{FENCE}(?:json)?|{FENCE}\Z")

_PUNCTUATION = ".,;。，"
_MARKDOWN_LINK = re.compile(rf"{LONE_LINK}[{_PUNCTUATION}]?")
_CLOSERS = dict(zip("<([\"'`*_“‘（「", ">)]\"'`*_”’）」", strict=True))
_STRAY_MARKS = _PUNCTUATION + "\"'`*>)”’）"
# Nothing follows a bare host, or the name of a file in a path.
_ENDS_FOR_CERTAIN = re.compile(rf"(?i)\A(?:https?://)?[\w.:-]++\Z|\A[^?#]*{WEB_FILE}\Z")
_CUT_SHORT = ("…", "/...")  # After a word, three full stops may end a title, as in /wiki/And_Then...
_RELATIVE = re.compile(rf"\.{{0,2}}/|[\w-]++/|[\w.-]+{WEB_FILE}(?:[?#]|\Z)")
_TEXT_FRAGMENT = "#:~:text="
_URL_LABEL = re.compile(r"(?i)\Aurl\s*+[:=]\s*+")
_SCHEME = re.compile(r"(?i)\A(?:(https?)(?::/{0,3}|//))++|\A//")  # https://, and slips such as https:/
_BARE_HOST = re.compile(r"(?:[\w-]++\.)++[^\W\d_]{2,}+(?::\d++)?(?:[/?#]|\Z)")
_SECOND_URL = re.compile(r"(?i)[\s,;|][\s\"'<]*+(?:https?://|www\.)")
_HOST = re.compile(
    r"(?i)https?://(?:[^/@\s\\]*+@)?"
    r"(?:[\w-]++(?:\.[\w-]++)*+\.?|\[[\da-f:.]++\])(?::\d++)?(?:[/?#]|\Z)"
)
_FILE_NAME_AT_THE_END = re.compile(r"\.\w{2,5}\Z")
_MARKDOWN_ESCAPE = re.compile(r"\\([_()&#~.*-])")

_OPERATORS = "Sites and dates go in the query, as site:example.org and after:YYYY-MM-DD."
_MOST_NAMES, _LONGEST_NAME = 4, 30
_NOT_IN_A_NAME = re.compile(r"\W", re.ASCII)
_ONE_A_CALL = "Give one {} a call. For several, make several calls at once."


def is_given(value: object, *, is_required: bool = False) -> bool:
    """Models write "not given" in many ways. Where a value is required, "null" is a word like any other."""
    if not isinstance(value, str):
        return value not in (None, [], {})
    text = value.strip().lower()
    return text not in _EMPTY and (is_required or text not in _WORDS_FOR_NOTHING)


def unpack(raw: object, first: str) -> dict[str, Any]:
    """The arguments by name. A text agent sends JSON as one string, or just the value of the `first`."""
    if not isinstance(raw, Mapping):
        raw = {first: raw}
    if len(raw) == 1:
        ((name, value),) = raw.items()
        if name == first or name in _WRAPPERS:
            inner = _literal(value) if isinstance(value, str) else value
            # Other JSON, such as an error that a user pasted, is a fine thing to search for.
            if isinstance(inner, Mapping) and (first in inner or not isinstance(value, str)):
                return dict(inner)
            return {first: value}
    return dict(raw)


def _literal(text: str) -> object:
    """The value that a text spells in JSON or in Python, if it is an object or a list."""
    text = _JSON_FENCE.sub("", text.strip()).strip()
    if text.startswith(("{", "[")) and len(text) <= 2 * MAX_URL:
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        if "\\" not in text:
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return ast.literal_eval(text)
    return None


def _single(value: object, name: str) -> object:
    many = _literal(value) if isinstance(value, str) else value
    if isinstance(many, list | tuple) and many and all(isinstance(one, str | dict) for one in many):
        if len(many) > 1:
            raise InvalidRequestError(_ONE_A_CALL.format(name))
        return many[0]
    return value


def read_query(value: object) -> str:
    return check_query(_single(value, "query"))


def read_url(value: object) -> str:
    """The address that a model meant, where that is beyond doubt, with its fragment."""
    if not isinstance(value := _single(value, "URL"), str) or len(value) > MAX_URL:
        return str(check_url(value))
    text = _unwrapped(value)
    if _SECOND_URL.search(text):
        raise InvalidRequestError(_ONE_A_CALL.format("URL"))
    if link := _MARKDOWN_LINK.fullmatch(text):
        text = _unwrapped(link[1])
    if text.endswith(_CUT_SHORT):
        raise InvalidRequestError("This URL is cut short. Give the whole address.")
    text = _MARKDOWN_ESCAPE.sub(r"\1", text).replace("&amp;", "&")
    if _ENDS_FOR_CERTAIN.search(bare := text.rstrip(_STRAY_MARKS)):
        text = bare
    if scheme := _SCHEME.match(text):
        text = f"{(scheme[1] or 'https').lower()}://{text[scheme.end() :]}"
    elif _RELATIVE.match(text):
        raise InvalidRequestError(
            "This URL is relative. Resolve it against the URL of the page that links to it, "
            "and give the whole address."
        )
    elif _BARE_HOST.match(text):
        text = f"https://{text}"
    address = text.partition(_TEXT_FRAGMENT)[0]
    is_whole = _HOST.match(text) and (" " not in address or _FILE_NAME_AT_THE_END.search(address))
    check_url(text if is_whole else None)
    return clean(text).strip()


def _unwrapped(text: str) -> str:
    """The text without a label, quotes, brackets or emphasis. A mark goes only with the one that opened it.

    Many real addresses end in such a mark, as /wiki/Sagittarius_A* and /wiki/Rockin' do.
    """
    text = _URL_LABEL.sub("", text.strip())
    while text[:1] in _CLOSERS and (inside := text[1:].rstrip(_PUNCTUATION)).endswith(_CLOSERS[text[0]]):
        text = inside[:-1].strip()
    return text


def unused_note(arguments: Mapping[str, object], known: Collection[str]) -> str:
    """A note on the arguments that the tool does not have, with those that it has."""
    unused = [str(name) for name, value in arguments.items() if name not in known and is_given(value)]
    if not unused:
        return ""
    names = [_NOT_IN_A_NAME.sub("_", name.strip()[:_LONGEST_NAME]) for name in unused[:_MOST_NAMES]]
    verb = "was" if len(names) == 1 else "were"
    if any(name in known for name in names):  # A user's schema hides it.
        return f"[{', '.join(names)} {verb} not used.]"
    note = f"{', '.join(names)} {verb} not used: this tool takes {', '.join(known)}."
    return f"[{note}]" if "url" in known else f"[{note} {_OPERATORS}]"
