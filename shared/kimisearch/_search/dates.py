"""Reading the dates that services and people write."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)(?!\d)")  # 2026-01-31T10:00, 2026年1月31日
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED_MONTH = re.compile(  # Jan. 7, 2026 and 7th January 2026, perhaps after a weekday
    rf"(?:\b(?P<before>\d\d?)(?:st|nd|rd|th)?[ -])?\b(?P<month>{'|'.join(MONTHS)})[a-z]*+\.?"
    r"(?(before)|[ ](?P<after>\d\d?)(?:st|nd|rd|th)?),?[ -](?P<year>\d{4})\b"
)
_HOURS = {
    **dict.fromkeys(("second", "sec", "秒"), 0.0),
    **dict.fromkeys(("minute", "min", "分钟", "分鐘"), 1 / 60),
    **dict.fromkeys(("hour", "hr", "h", "小时", "小時"), 1),
    **dict.fromkeys(("day", "d", "天", "日"), 24),
    **dict.fromkeys(("week", "周", "週", "星期"), 7 * 24),
    **dict.fromkeys(("month", "月"), 30 * 24),
    **dict.fromkeys(("year", "年"), 365 * 24),
}
_AGO = re.compile(rf"(\d{{1,3}}|an?) ?[个個]?({'|'.join(_HOURS)})s? ?(?:ago|前)")  # 2 hours ago, 3天前
_DAYS_AGO = {"just now": 0, "today": 0, "yesterday": 1, "刚刚": 0, "今天": 0, "昨天": 1, "前天": 2}


def fixed_day(text: str) -> date | None:
    """The day that a text names without doubt. 01/02/2026 names none."""
    with suppress(ValueError):
        if found := _YEAR_FIRST.match(text.strip()):
            return date(*map(int, found.groups()))
        if found := _NAMED_MONTH.search(text.lower()):
            month = MONTHS.index(found["month"]) + 1
            return date(int(found["year"]), month, int(found["before"] or found["after"]))
    return None


def day(text: str) -> date | None:
    """Like `fixed_day`, but it also counts back from now."""
    now, words = datetime.now(), text.strip().lower()
    if found := _AGO.match(words):
        count = int(found[1]) if found[1].isdecimal() else 1
        return (now - timedelta(hours=count * _HOURS[found[2]])).date()
    for phrase, days in _DAYS_AGO.items():
        if words.startswith(phrase):
            return now.date() - timedelta(days)
    return fixed_day(text)
