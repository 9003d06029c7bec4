"""Dates as text, with or without a time and a UTC offset."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from speedmlp._input.formats.candidates import (
    AmbiguousValueError,
    Candidates,
    TypeMismatchError,
    collect_readings,
    select_candidates,
)
from speedmlp._input.formats.durations import DAY_SECONDS, convert_to_24_hours
from speedmlp._input.formats.locales import find_month
from speedmlp._input.formats.text import MAX_PARSED_LENGTH, normalize_punctuation
from speedmlp._input.values import DATETIME_TYPES, EPOCH, convert_to_number, infer_value_type

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = FIELD_ORDERS = 0, 1, 2  # the candidates
POSIX_PIVOT = 69  # two-digit years from here belong to the 1900s
PLAUSIBLE_YEARS = range(1800, 2200)  # for forms that a number or a code might also have
# Abbreviations that name one offset, in hours. CST, BST and IST name several.
ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2}
ZONE_HOURS |= {"eest": 3, "jst": 9, "est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6}
ZONE_HOURS |= {"pst": -8, "pdt": -7}
ISO_DATE = re.compile(r"\d{4}-(\d\d-\d\d([T ]|$)|W\d\d)|\d{8}T\d{4}")
TIME = re.compile(
    r"(?<!\d)(\d\d?)(?:[:h]([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?|(?= ?[ap]m\b))"
    r"(?: ?([ap])\.? ?m\b\.?)?"
    rf"(?: ?({'|'.join(ZONE_HOURS)})\b)?(?: ?([-+])(\d\d?):?(\d\d)?\b(?: ?[\[(].*[\])]| utc)?)?"
)
# A final time without colons, as in 14.30, 14-30-00 or 14 h 30.
LOCAL_TIME = re.compile(r"[ _-](\d\d?)(?:[-.]| h )([0-5]\d)(?:(?:[-.]| min )([0-5]\d)(?: s)?)?$")
TOKEN = re.compile(r"\d+|[^\W\d]+")
DATE_CHARACTERS = re.compile(r"[^\W_]([^\W_]|[ ,./'-])*")
NUMERIC_DATE = re.compile(r"\d+([-/. ]) ?\d+\1 ?\d+")
YEAR_AND_MONTH = re.compile(r"(\d{4})(?:[-/m]|\.(?=\d\d))(\d\d?)|(\d\d?)[-/.](\d{4})")
MONTH_AND_SHORT_YEAR = re.compile(r"([^\W\d]{3,5})\.?-(\d\d)")  # spreadsheets write a day as 24-Jan
QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])|q([1-4])[-/ ]?(\d{4})")
# Three fields with digits, or a word beside a year. It spares other text the look-up of its words.
DATE_SHAPE = re.compile(r"(?=.*\d{4}|.*\d\D+\d\d)(\D*\d+){1,8}\D*")

EPOCH_READINGS = (EPOCH.date(),) * len(FIELD_ORDERS)

type Readings = tuple[datetime.date | None, ...]  # by field order


class ParsedDate(NamedTuple):
    readings: Readings
    separator: str = ""  # of a numeric date whose field order depends on the format
    has_short_year: bool = False  # the readings then have a year from 2000 to 2099
    seconds: float = 0  # to add to the date
    utc_offset: float | None = None  # in seconds


def parse_date(value: Any) -> ParsedDate | None:
    """Return the readings of a non-missing cell, or None if it is no date in any format."""
    if not isinstance(value, str):
        return convert_datetime(value) if infer_value_type(value) in DATETIME_TYPES else None
    if len(text := normalize_punctuation(value)) > MAX_PARSED_LENGTH:
        return None
    if ISO_DATE.match(text):
        with suppress(ValueError):
            return convert_datetime(datetime.datetime.fromisoformat(text))
    if not (time := TIME.search(text := text.lower())):
        return parse_date_fields(text) or parse_date_with_local_time(text)
    hour, minute, second, meridiem, zone, sign, offset_hours, offset_minutes = time.groups("")
    date = parse_date_fields(f"{text[: time.start()]} {text[time.end() :]}".strip(" ,-:"))
    hours = convert_to_24_hours(int(hour), meridiem)
    if not date or hours is None or hours > 24:
        return None
    seconds = 3600 * hours + 60 * int(minute or 0) + float(second.replace(",", ".") or 0)
    offset = 3600 * ZONE_HOURS[zone] if zone else None
    if sign:
        offset = int(f"{sign}1") * (3600 * int(offset_hours) + 60 * int(offset_minutes or 0))
    return ParsedDate(date.readings, date.separator, date.has_short_year, seconds, offset)


def parse_date_with_local_time(text: str) -> ParsedDate | None:
    """Parse a date that is followed by a match of LOCAL_TIME."""
    if not (time := LOCAL_TIME.search(text)):
        return None
    hours, minutes, seconds = map(int, time.groups("0"))
    date_text = text[: time.start()].strip(" ,")
    # In a code such as 2024-03-12-45, the year and month alone must not pass for the date.
    date = None if len(TOKEN.findall(date_text)) < 3 else parse_date_fields(date_text)
    if not date or hours > 24:
        return None
    return date._replace(seconds=3600 * hours + 60 * minutes + seconds)


def convert_datetime(value: Any) -> ParsedDate:
    """Represent a date or datetime object by its wall-clock seconds since 1970."""
    offset = value.utcoffset().total_seconds() if getattr(value, "tzinfo", None) else None
    seconds = convert_to_number(value) + (offset or 0)
    return ParsedDate(EPOCH_READINGS, "", False, seconds, offset)


@lru_cache(4096)  # timestamps share their dates
def parse_date_fields(text: str) -> ParsedDate | None:
    """Parse a date without a time, in lower case."""
    if fields := split_year_and_month(text):
        return make_date([fields] * 3) if int(fields[0]) in PLAUSIBLE_YEARS else None
    if match := MONTH_AND_SHORT_YEAR.fullmatch(text):
        return make_date([(match[2], str(find_month(match[1]) or 0), "1")] * 3)
    if not (DATE_CHARACTERS.fullmatch(text) and DATE_SHAPE.fullmatch(text)):
        return None
    tokens = TOKEN.findall(text)
    numbers = [token for token in tokens if token.isdecimal()]
    if not 1 <= len(numbers) <= 3 or len(tokens) == 1 or len(tokens) > len(numbers) + 4:
        return None
    if len(numbers) < 3 and not any(map(is_year, numbers)):
        return None
    numeric_date = parse_numeric_date(text, *numbers) if len(numbers) == 3 else None
    if len(numbers) == 3 and not numeric_date:
        return None
    months = [find_month(token) for token in tokens if not token.isdecimal()]
    if None in months:
        return None
    if numeric_date or not any(months):
        return numeric_date
    month = str([*filter(None, months)][-1])  # an earlier one is a weekday, as "mar" can be
    day, year = ["1", *numbers][-2:]
    return make_date([(day, month, year) if len(day) == 4 else (year, month, day)] * 3)


def is_year(digits: str) -> bool:
    return len(digits) == 2 or int(digits) in PLAUSIBLE_YEARS


def split_year_and_month(text: str) -> tuple[str, str, str] | None:
    """Return the year, month and day of a form such as 2024-03, Q1 2024 or 20240301."""
    if match := YEAR_AND_MONTH.fullmatch(text):
        return match[1] or match[4], match[2] or match[3], "1"
    if match := QUARTER.fullmatch(text):
        return match[1] or match[4], str(3 * int(match[2] or match[3]) - 2), "1"
    return (text[:4], text[4:6], text[6:]) if len(text) == 8 and text.isdecimal() else None


def parse_numeric_date(text: str, first: str, second: str, third: str) -> ParsedDate | None:
    match = NUMERIC_DATE.search(text)
    if len(first) == 4:
        return make_date([(first, second, third)] * 3) if match or not text.isascii() else None
    orders = [(third, second, first), (third, first, second), (first, second, third)]
    return make_date(orders, match[1]) if match else None


def make_date(orders: list[tuple[str, str, str]], separator: str = "") -> ParsedDate | None:
    """Return the valid dates among the candidates' (year, month, day), or None if none is."""
    readings: list[datetime.date | None] = [None] * len(orders)
    for i, (year, month, day) in enumerate(orders):
        if len(year) in (2, 4) and len(month) <= 2 and len(day) <= 2:
            with suppress(ValueError):
                readings[i] = datetime.date(int(f"20{year}"[-4:]), int(month), int(day))
    has_short_year = all(len(year) < 4 for year, _, _ in orders)
    return ParsedDate(tuple(readings), separator, has_short_year) if any(readings) else None


def select_field_orders(dates: Sequence[ParsedDate], orders: Candidates) -> Candidates:
    """Narrow `orders` by what the column shows.

    In 25/12/23 either end may be the year. An end is the day if it takes more than 12 values, and
    half as many again as the other.
    """
    orders = select_candidates((date.readings for date in dates), orders)
    short_dates = [date.readings for date in dates if date.has_short_year and date.separator]
    if len(orders) == 1 or not short_dates:
        return orders
    counts = {c: len({date.year for each in short_dates if (date := each[c])}) for c in orders}
    return tuple(c for c in orders if counts[c] <= max(12, 1.5 * min(counts.values())))


def find_century_pivot(dates: Sequence[ParsedDate], order: int) -> int:
    """Return the first two-digit year of the 1900s, which must not split a run of years."""
    short_dates = (date.readings[order] for date in dates if date.has_short_year)
    years = sorted({date.year % 100 for date in short_dates if date})
    if not years or not years[0] < POSIX_PIVOT <= years[-1]:
        return POSIX_PIVOT
    ends = [*years[1:], years[0] + 100]
    start, end = max(zip(years, ends, strict=True), key=lambda gap: gap[1] - gap[0])
    if start < POSIX_PIVOT <= end:
        return POSIX_PIVOT
    middle = (start + end + 1) // 2
    return middle if end < 100 else max(0, middle - 100)


def resolve_date(value: Any, date: ParsedDate, orders: Candidates, pivot: int) -> float:
    """Return the one reading under `orders`, as seconds since 1970: in UTC if it has an offset."""
    if date.readings is EPOCH_READINGS:
        return date.seconds - (date.utc_offset or 0)
    readings = collect_readings(date.readings, orders)
    if date.has_short_year:
        readings = {r.replace(r.year - 100) if r.year % 100 >= pivot else r for r in readings}
    if len(readings) > 1:
        raise AmbiguousValueError.from_readings(value, map(str, sorted(readings)))
    if not readings:
        raise TypeMismatchError(value)
    n_days = readings.pop().toordinal() - EPOCH.toordinal()
    return DAY_SECONDS * n_days + date.seconds - (date.utc_offset or 0)
