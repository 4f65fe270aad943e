"""The operators that narrow a search from inside its query: site:, -site:, after: and before:."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

from kimisearch._dates import day
from kimisearch._exceptions import ConfigurationError, InvalidRequestError
from kimisearch._search.arguments import Search
from kimisearch._search.filters import SearchFilters
from kimisearch._urls.hosts import is_within

# A value must look like a host or a date, so that `before:content` in a query on CSS stays a word.
_OPERATOR = r"""(?<![^\s(（\u3000-\u9fff])(?:
      (?P<minus>-|NOT[ ])?site[:：](?:[ ](?=\S+\.\w))?["']?(?P<site>[^\s"'()（）]++)["']?
    | (?P<edge>after|before)[:：](?:[ ](?=\d{4}-))?["']?(?P<date>(?:\d|today|yesterday)[^\s"'()（）]*+)["']?
)"""
# A phrase in quotes is left alone. An operator takes along any OR or AND beside it.
_PHRASE_OR_OPERATOR = re.compile(
    rf"""(?P<phrase>"[^"]*+") | (?:\b(?-i:OR|AND)[ ]|\|[ ])?{_OPERATOR}(?:[ ](?-i:OR|AND)\b)?""",
    re.VERBOSE | re.IGNORECASE,
)
_EMPTY_BRACKETS = re.compile(r"(?<!\S)[(（][\s|]*+[)）]")
_PERIOD = re.compile(r"(\d{4})(?:[-/](\d\d?))?")  # 2026, or 2026-03
_PATH_NOT_USED = "[Sites are matched by host, so the path after {host} was not used as a filter.]"


def narrow(search: Search) -> Search:
    """The search without the operators in its query, and with what they leave of its filters."""
    query, allowed = search.query, search.filters
    operators = [found for found in _PHRASE_OR_OPERATOR.finditer(query) if not found["phrase"]]
    if not operators:
        return search
    rest = _PHRASE_OR_OPERATOR.sub(lambda found: found["phrase"] or " ", query)
    words = _EMPTY_BRACKETS.sub("", rest).split()
    sites, excluded, notes = [], list(allowed.exclude_sites), []
    days: dict[str, list[date]] = {"after": [], "before": []}
    for found in operators:
        if found["edge"]:
            days[found["edge"].lower()].append(_day(found["edge"].lower(), found["date"].rstrip(",;.")))
            continue
        for value in filter(None, found["site"].rstrip(";").split(",")):
            host, path = _host_and_path(value)
            if path:
                notes.append(_PATH_NOT_USED.format(host=host))
            if not found["minus"]:
                sites.append(host)
                words += path.replace("/", " ").split()
            elif not path:
                excluded.append(host)
    after = max(filter(None, [allowed.after, *days["after"]]), default=None)
    before = min(filter(None, [allowed.before, *days["before"]]), default=None)
    if after and before and after > before:
        raise InvalidRequestError(f"No date is both after {after} and before {before}. Widen the dates.")
    if any(days[edge] and limit not in days[edge] for edge, limit in (("after", after), ("before", before))):
        notes.append("[This search is limited to narrower dates than the query names.]")
    kept = _permitted(sites, allowed, excluded, notes)
    if not (words := words or sites):
        raise InvalidRequestError("The query has only operators. Add the words to search for.")
    filters = SearchFilters(sites=kept or allowed.sites, exclude_sites=excluded, after=after, before=before)
    named_sites, told = tuple(dict.fromkeys(kept)), tuple(dict.fromkeys(notes))
    return replace(search, query=" ".join(words), filters=filters, named_sites=named_sites, notes=told)


def _permitted(sites: list[str], allowed: SearchFilters, excluded: list[str], notes: list[str]) -> list[str]:
    """What the developer's filters leave of the sites that the query names."""
    kept, refused = [], []
    for site in sites:
        is_allowed = not allowed.sites or is_within(site, allowed.sites)
        overlap = [site] if is_allowed else [one for one in allowed.sites if is_within(one, [site])]
        if overlap := [one for one in overlap if not is_within(one, excluded)]:
            kept += overlap
        else:
            refused.append(site)
    if refused:
        ruled_out = f"The filters of this search rule out {', '.join(refused)}."
        if not kept:
            raise InvalidRequestError(f"{ruled_out} Ask without site:.")
        notes.append(f"[{ruled_out}]")
    return kept


def _host_and_path(value: str) -> tuple[str, str]:
    host, _, path = value.split("//", 1)[-1].partition("/")
    try:
        return SearchFilters(sites=[host]).sites[0], path.strip("/*")
    except ConfigurationError:
        raise InvalidRequestError(f"site: takes a host such as python.org, not {value!r:.60}.") from None


def _day(edge: str, value: str) -> date:
    """Both limits are inclusive. A year or a month means the start of it."""
    with suppress(ValueError, OverflowError):
        if period := _PERIOD.fullmatch(value):
            return date(int(period[1]), int(period[2] or 1), 1) - timedelta(days=edge == "before")
    if found := day(value):
        return found
    raise InvalidRequestError(f"{edge}: takes a date as YYYY-MM-DD, not {value!r:.40}.")
