"""Dates and times in files' names, written anew so that they sort."""

import re
from collections.abc import Iterator, Sequence

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Three short numbers that would lie further apart than this as dates are a time or a counter.
LONGEST_DAYS = 300
# The same where the year changes, as a time's seconds would.
NEW_YEAR_DAYS = 45

_DAY = r"[0-3]?\d(?=[-._ ])|[0-3]\d"
_TWO_NUMBERS = rf"(?<!\d)(?P<a>{_DAY})(?P<gap>[-._ ]?)(?P<b>{_DAY})(?P=gap)"
_MONTH = rf"(?<![a-z])(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_WEEKDAY = r"(?:(?<![a-z])(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[-._, ]+)?"
_GAP, _END = r"(?:st|nd|rd|th)?[-._, ]*", r"(?=\D|\d{4}\D|\d{6}\D)"
_YEAR_FIRST = re.compile(r"(?<!\d)20\d\d([-._ ]?)[01]\d\1[0-3]\d")
_WITH_MONTH = (
    re.compile(rf"{_WEEKDAY}(?<!\d)(?P<a>20\d\d|\d\d?){_GAP}(?P<b>{_MONTH}){_GAP}(?P<c>20\d\d|\d\d?){_END}", re.I),
    re.compile(rf"{_WEEKDAY}(?P<a>{_MONTH}){_GAP}(?P<b>\d\d?){_GAP}(?P<c>20\d\d|\d\d){_END}", re.I),
)
_DAY_AND_MONTH = re.compile(rf"{_WEEKDAY}(?:\d+{_GAP})?{_MONTH}(?![a-z])", re.I)
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)(?![a-z])")
_LONG_YEAR = re.compile(rf"{_TWO_NUMBERS}(?P<c>20\d\d)(?=\D|\d{{6}}\D)")
# Unless a time or a counter follows, three short numbers are a counter themselves.
_SHORT_YEAR = re.compile(rf"{_TWO_NUMBERS}(?P<c>\d\d){_END}(?=\D*\d)")
_TWELVE_HOURS = re.compile(
    r"(?<!\d)(?<!\d{4}-\d\d-)(1[0-2]|0?[1-9])(([-.:_ ]?)[0-5]\d(?:\3[0-5]\d)?)[-_\s]?([ap])\.?m(?![a-z])", re.IGNORECASE
)
# Which of a date's three parts are its year, month and day.
_ORDERS = ("abc", "cba", "cab")


def year_first(names: Sequence[str]) -> Sequence[str]:
    """For the names of one scanner. Of the ways to read their dates, the one is taken that brings them closest."""
    for pattern in (*_WITH_MONTH, _LONG_YEAR, _SHORT_YEAR):
        if pattern is _SHORT_YEAR and any(map(_YEAR_FIRST.search, names)):
            break
        dates = [date for name in names if (date := pattern.search(name))]
        if len(dates) < len(names) or not (readings := list(_readings(dates))):
            continue
        if len({date[0] for date in dates}) == 1:
            break
        days = min(readings, key=lambda days: max(days) - min(days))
        return [date.string.replace(date[0], f"{day}_", 1) for date, day in zip(dates, days, strict=True)]
    return names


def without_months(name: str) -> str:
    """The month, with its weekday and day, as a number. Digits after it stay, since they may be a counter."""
    return _DAY_AND_MONTH.sub("0", _ORDINAL.sub("", name))


def in_24_hours(name: str) -> str:
    return _TWELVE_HOURS.sub(lambda time: f"{int(time[1]) % 12 + 12 * (time[4] in 'pP'):02}{time[2]}", name)


def _readings(dates: Sequence[re.Match[str]]) -> Iterator[list[int]]:
    for order in _ORDERS:
        days = [day for date in dates if (day := _day(*date.group(*order)))]
        has_long_year = len(dates[0][order[0]]) == 4
        longest = LONGEST_DAYS if len({date[order[0]] for date in dates}) == 1 else NEW_YEAR_DAYS
        if len(days) == len(dates) and (has_long_year or max(days) - min(days) <= longest):
            yield days


def _day(year: str, month: str, day: str) -> int | None:
    """A number that rises with the date, if it is one."""
    number = int(month) if month.isdigit() else MONTHS.index(month[:3].casefold()) + 1
    if not (year.isdigit() and day.isdigit() and 1 <= number <= 12 and 1 <= int(day) <= 31):
        return None
    return ((2000 + int(year) % 100) * 12 + number) * 31 + int(day)
