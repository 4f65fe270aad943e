"""Telling what a text only repeats of a model's own words, such as a file that the model wrote."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from kimisearch._citations.text import UNSPACED
from kimisearch._citations.urls import readings
from kimisearch._text import size
from kimisearch._urls.url import without_fragment

_CLAUSE_END = re.compile(r"""([\n\t"“”。！？：|]|\\[nt]|[.!?:](?!\w|//)|&\w++;)""")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]++")
_LOST_IN_AN_ECHO = re.compile(r"[\s\\+]|amp;")
_RUN = 4  # Words. Fewer are a search term, which a page may well have.
_LONG_ECHO = 40  # Bytes in a clause. So many are no chance, however long the clause is.
_SHORTEST_NUMBER = 3  # Digits. A smaller number is a limit or a page.


def strings_in(value: object) -> Iterator[str]:
    """Those of a tool's arguments, or of other JSON."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        for item in value:
            yield from strings_in(item)
    elif isinstance(value, str) or (isinstance(value, int | float) and len(str(value)) >= _SHORTEST_NUMBER):
        yield str(value)


class Written:
    """All that the models of a run have written."""

    def __init__(self, text: str) -> None:
        self._text, self._bare = text, _bare(text)

    def has_url(self, url: str) -> bool:
        addresses = (without_fragment(reading).partition("://")[2].rstrip("/") for reading in readings(url))
        return any(_bare(address) in self._bare for address in addresses)

    def cut_from(self, text: str) -> str:
        """The text with an ellipsis for each clause that is mostly a model's, or a figure of a model's."""
        parts = _CLAUSE_END.split(text)
        clauses = list(map(_words, parts[::2]))
        words = [word for clause in clauses for word in clause]
        written = list(map(_words, _CLAUSE_END.split(self._text)[::2]))
        shared = set(_runs(words)).intersection(_runs([word for clause in written for word in clause]))
        echoed = {at + i for at, run in enumerate(_runs(words)) if run in shared for i in range(_RUN)}
        figures = {clause for clause in written if len(clause) < _RUN and any(map(str.isdigit, clause))}
        start = 0
        for number, clause in enumerate(clauses):
            echo = [word for at, word in enumerate(clause, start) if at in echoed]
            # A tool may have put a line number before it.
            is_a_figure = clause in figures or (clause[1:] in figures and clause[0].isdigit())
            if is_a_figure or 2 * len(echo) > len(clause) or sum(map(size, echo)) >= _LONG_ECHO:
                parts[2 * number] = " … "
            start += len(clause)
        return "".join(parts)


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[i:] for i in range(_RUN)), strict=False)


def _bare(text: str) -> str:
    """The same however a tool has encoded or escaped what it repeats."""
    return _LOST_IN_AN_ECHO.sub("", unquote(text)).casefold()
