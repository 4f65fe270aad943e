"""Reading the dates that services, pages and people write."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {form: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for form in (name, name[:3])}
_MONTHS["sept"] = 9
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
# 03/04/2024 is not among them, since it is March in one country and April in the next.
_FORMS = (
    r"^(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)(?!\d)",
    r"^(?:d:)?(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:\d{4}|\d{6})?(?!\d)",  # PDF starts it with "D:".
    r"^(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
    rf"\b{_DAY}[ -]{_MONTH},?[ -](?P<year>\d{{4}})(?!\d)",
    rf"\b{_MONTH} {_DAY},?[ -](?P<year>\d{{4}})(?!\d)",
)
_WEEKDAY = re.compile(r"\A[a-z]{3,9}, ")
_LONGEST = 100  # Characters that are read of a text.
# What programs write when they have no date.
_ZEROS = (date(1, 1, 1), date(1900, 1, 1), date(1969, 12, 31), date(1970, 1, 1))
_MOST_AHEAD = timedelta(days=366)  # Journals date an issue months ahead.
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


def fixed_day(text: str, *, at_start: bool = False) -> date | None:
    """The day that a text names without doubt, in the writer's time zone. 01/02/2026 names none."""
    words = _WEEKDAY.sub("", " ".join(text.strip()[:_LONGEST].lower().split()))
    find = re.match if at_start else re.search
    for form in _FORMS:
        if found := find(form, words):
            month = _MONTHS.get(found["month"]) or int(found["month"])
            with suppress(ValueError):
                return date(int(found["year"]), month, int(found["day"]))
    return None


def iso_date(text: str) -> str:
    """As YYYY-MM-DD, the day that the text starts with if a page can be of that day. Otherwise ""."""
    found = fixed_day(text, at_start=True)
    return "" if not found or found in _ZEROS or found > date.today() + _MOST_AHEAD else found.isoformat()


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
