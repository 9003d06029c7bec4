"""Durations and times of day as text."""

import re
from typing import Any

from speedmlp._input.formats.text import MAX_PARSED_LENGTH, normalize_punctuation
from speedmlp._input.values import convert_to_number, infer_value_type

HOURS_FIRST, MINUTES_FIRST = 0, 1  # the candidates for two fields, as in 12:30
DAY_SECONDS = 86_400
UNIT_SECONDS = {
    unit: seconds
    for units, seconds in [
        ("w wk week", 7 * DAY_SECONDS),
        ("d day", DAY_SECONDS),
        ("h hr hour", 3600),
        ("m min minute", 60),
        ("s sec second", 1),
        ("ms", 1e-3),
        ("us μs", 1e-6),
        ("ns", 1e-9),
    ]
    for unit in units.split()
}
CLOCK_TIME = re.compile(
    r"(?:(-?\d+) (?:days?,? )?\+?)?(-?)(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?"
    r"(?: ?([ap])\.? ?m\.?)?"
)
WHOLE_HOUR = re.compile(r"^(\d\d?)(?= ?[ap]\.? ?m)")
TERM = re.compile(r"(\d+(?:\.\d+)?) ?([^\W\d]+),? ?")
TERMS = re.compile(rf"-?(?:{TERM.pattern})+")
ISO_DURATION = re.compile(r"(-?)p((?:\d+[wd])*)(?:t(.+))?")


def parse_duration(value: Any) -> tuple[float, float] | None:
    """Return a non-missing cell's seconds under each candidate, or None if it is no duration."""
    if not isinstance(value, str):
        is_duration = infer_value_type(value) == "duration"
        return (seconds := convert_to_number(value), seconds) if is_duration else None
    if len(text := normalize_punctuation(value).casefold()) > MAX_PARSED_LENGTH:
        return None
    if match := CLOCK_TIME.fullmatch(WHOLE_HOUR.sub(r"\1:00", text)):
        return read_clock_time(*match.groups(""))
    if match := ISO_DURATION.fullmatch(text):
        text = "".join(match.groups(""))
    if not TERMS.fullmatch(text):
        return None
    total = 0.0
    for count, unit in TERM.findall(text):
        if not (unit_seconds := UNIT_SECONDS.get(unit.removesuffix("s") if unit[2:] else unit)):
            return None
        total += float(count) * unit_seconds
    return (-total, -total) if text.startswith("-") else (total, total)


def read_clock_time(
    days: str, sign: str, first: str, second: str, third: str, fraction: str, meridiem: str
) -> tuple[float, float] | None:
    """Return the readings of the groups of CLOCK_TIME."""
    if (hours := convert_to_24_hours(int(first), meridiem)) is None:
        return None
    decimals = float(fraction.replace(",", ".") or 0)
    by_hours = 3600 * hours + 60 * int(second) + int(third or 0) + decimals
    by_minutes = 60 * hours + int(second) + decimals
    if days or third or meridiem:
        by_minutes = by_hours
    elif fraction:
        by_hours = by_minutes
    start, factor = DAY_SECONDS * int(days or 0), -1 if sign else 1
    return start + factor * by_hours, start + factor * by_minutes


def convert_to_24_hours(hour: int, meridiem: str) -> int | None:
    """Apply `meridiem`, which is "a", "p" or empty. Return None for an hour such as 13 AM."""
    if not meridiem:
        return hour
    return hour % 12 + 12 * (meridiem == "p") if hour <= 12 else None
