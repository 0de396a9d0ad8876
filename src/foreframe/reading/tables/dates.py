"""Dates as people write them, and the days that each order of their fields would mean."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from foreframe.reading.tables.vocabulary import words

ORDERS = ("dmy", "mdy", "ymd")
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
}
_WEEKDAYS = (
    "monday tuesday wednesday thursday friday saturday sunday "
    "montag dienstag mittwoch donnerstag freitag samstag sonntag"
)
_FILLERS = {name[:length] for name in _WEEKDAYS.split() for length in (2, 3, 4, None)} | {
    *["st", "nd", "rd", "th", "t", "de", "of", "at", "um", "年", "月", "日", "년", "월", "일"]
}
_THREE = re.compile(r"(\d{1,4})([-/. _])\s?(\d{1,2})\2\s?(\d{1,4})\.?")
_MONTHLY = re.compile(r"(?P<y>\d{4})[-/M](?P<m>\d\d?)|(?P<n>\d\d?)[-/](?P<z>\d{4})")
_QUARTER = re.compile(r"(?P<y>\d{4})[- ]?Q(?P<q>[1-4])|Q(?P<r>[1-4])[- /](?P<z>\d{4})")
_WEEK = re.compile(r"(\d{4})-?W(\d\d)")


class Fields(NamedTuple):
    """Three numbers as written, and the orders that their spelling allows."""

    first: int
    second: int
    third: int
    orders: tuple[str, ...]


def date_fields(text: str) -> Fields | None:
    """The fields of a date with no time of day; None if it is not one."""
    text = text.strip(" ,T_-")
    if match := _THREE.fullmatch(text):
        return _three(match[1], match[3], match[4], ORDERS)
    if re.fullmatch(r"(19|20)\d{6}", text):
        return Fields(int(text[:4]), int(text[4:6]), int(text[6:]), ("ymd",))
    if match := _MONTHLY.fullmatch(text):
        return Fields(int(match["y"] or match["z"]), int(match["m"] or match["n"]), 1, ("ymd",))
    if match := _QUARTER.fullmatch(text):
        month = 3 * int(match["q"] or match["r"]) - 2
        return Fields(int(match["y"] or match["z"]), month, 1, ("ymd",))
    if match := _WEEK.fullmatch(text):
        try:
            return Fields(*date.fromisoformat(text).timetuple()[:3], ("ymd",))
        except ValueError:
            return None
    return _worded(text)


def month_number(name: str) -> int | None:
    """The month that a name such as `Mar` or `März` stands for."""
    return _MONTHS.get(" ".join(words(name))) if not re.search(r"\d", name) else None


def _three(first: str, second: str, third: str, orders: tuple[str, ...]) -> Fields | None:
    if len(first) == 4 and len(third) <= 2:
        orders = ("ymd",)
    elif len(first) <= 2 and len(third) == 4:
        orders = tuple(order for order in orders if order != "ymd")
    elif len(first) > 2 or len(third) > 2 or len(first) == len(third) == 1:
        return None
    return Fields(int(first), int(second), int(third), orders)


def _worded(text: str) -> Fields | None:
    numbers = re.findall("[0-9]+", text)
    if len(text) < 6 or not 1 <= len(numbers) <= 3 or max(map(len, numbers)) > 4:
        return None
    found = words(text)
    named = [word for word in found if word not in _FILLERS]
    if not named:
        return _three(numbers[0], numbers[1], numbers[2], ORDERS) if found and numbers[2:] else None
    if len(named) > 1 or named[0] not in _MONTHS or len(numbers) == 3:
        return None
    month = _MONTHS[named[0]]
    if len(numbers) == 1:
        # "Jan-24" is how spreadsheets show months; "Jan 24" is a day with no year.
        is_year = len(numbers[0]) == 4 or re.fullmatch(r"\D+-\d\d", text)
        return Fields(int(numbers[0]), month, 1, ("ymd",)) if is_year else None
    return _three(numbers[0], str(month), numbers[1], ("dmy",))


def days_in_order(dates: Sequence[Fields | None], order: str) -> np.ndarray:
    """The days that the dates mean in this order, or in their only one; NaT where impossible."""
    fields = np.zeros((len(dates), 3), np.int64)
    for row, one in zip(fields, dates, strict=True):
        own = one and (one.orders[0] if len(one.orders) == 1 else order)
        if one and own and own in one.orders:
            row[:] = [one[own.index(letter)] for letter in "ymd"]
    return days_of(*fields.T)


def days_of(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Whole numbers as `datetime64[D]`, NaT where there is no such day. 69 is 1969, 68 is 2068."""
    year = year + np.select([year < 69, year < 100], [2000, 1900])
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    real = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months) & (year <= 9999)
    return np.where(real, days, np.datetime64("NaT", "D"))
