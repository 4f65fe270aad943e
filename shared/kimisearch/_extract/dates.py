"""Reading a date as a page writes it."""

import re
from datetime import date, timedelta

from kimisearch._search.dates import MONTHS

_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*+\.?"
_WEEKDAY = r"(?:[a-z]{3,9}, )?"
# 03/04/2024 is not among them, since it is March in one country and April in the next.
_FORMS = (
    r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)(?!\d)",
    r"(?:d:)?(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:\d{4}|\d{6})?(?!\d)",  # PDF starts it with "D:".
    r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
    rf"{_WEEKDAY}(?P<day>\d\d?)(?:st|nd|rd|th|\.)? {_MONTH},? (?P<year>\d{{4}})",
    rf"{_WEEKDAY}{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})",
)
_LONGEST = 100
# What programs write when they have no date.
_ZEROS = (date(1, 1, 1), date(1900, 1, 1), date(1969, 12, 31), date(1970, 1, 1))
_MOST_AHEAD = timedelta(days=366)  # Journals date an issue months ahead.


def iso_date(text: str) -> str:
    """The day that the text starts with as YYYY-MM-DD, in the writer's time zone, or ""."""
    text = " ".join(text.strip()[:_LONGEST].lower().split())
    found = next(filter(None, (re.match(form, text) for form in _FORMS)), None)
    if found is None:
        return ""
    month = MONTHS.index(found["month"]) + 1 if found["month"] in MONTHS else int(found["month"])
    try:
        day = date(int(found["year"]), month, int(found["day"]))
    except ValueError:
        return ""
    return "" if day in _ZEROS or day > date.today() + _MOST_AHEAD else day.isoformat()
