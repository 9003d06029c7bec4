"""The names by which categories match. Saved models store them, so they must not change."""

import datetime
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any
from uuid import UUID

import numpy as np

from speedmlp._input.formats.numbers import PLAIN_NUMBER
from speedmlp._input.values import convert_to_number, is_missing

MISSING_CATEGORY = ""
MAX_FLOAT_DIGITS = 15
# In each pattern, adjacent repetitions match disjoint characters, so matching takes linear time.
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# Most results of `format_float`, which need no normalization.
FORMATTED_NUMBER = re.compile(
    r"-?([1-9]\d*|(?=.{,8}\Z)[1-9]\d*\.\d*[1-9]|0\.0{,3}[1-9](\d{,5}[1-9])?)", re.ASCII
)
DURATION = re.compile(r"(?:(-?\d+) days?,? ?\+?)?(?:(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?)?")


def format_category(value: Any) -> str:
    """Return a value's category name, which is the same for 7, 7.0 and "7"."""
    if type(value) is str:  # the common classes first, since the abstract ones are slow to test
        return value
    if type(value) is int:
        return str(value)
    if type(value) is float:
        return format_float(value)
    if isinstance(value, Enum):
        return format_category(value.value)
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return MISSING_CATEGORY
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return format_category(convert_to_number(value))
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real | Decimal):
        return format_float(float(value))
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return format_bytes(value) if isinstance(value, bytes) else str(value)


def format_float(number: float) -> str:
    if number.is_integer():
        return str(int(number))
    return f"{number:.7g}" if number == number else MISSING_CATEGORY


def format_bytes(value: bytes) -> str:
    """Decode text. Sixteen other bytes are a UUID, which is how Polars reads one from Parquet."""
    text = value.decode(errors="backslashreplace")
    is_text = text.encode() == value and text.isprintable()
    return text if is_text or len(value) != 16 else str(UUID(bytes=value))


def normalize_category(name: str) -> str:
    """Remove differences of case, composition, surrounding spaces, and number or date format."""
    if FORMATTED_NUMBER.fullmatch(name):
        return name
    if ("day" in name or name.count(":") == 2) and (parts := DURATION.fullmatch(name)):
        days, hours, minutes, seconds = map(float, parts.groups("0"))
        name = format_category(86_400 * days + 3600 * hours + 60 * minutes + seconds)
    elif ISO_DATE.match(name):
        with suppress(ValueError):
            name = format_category(datetime.datetime.fromisoformat(name.strip()))
    name = unicodedata.normalize("NFC", name.strip().casefold())
    is_long = len(name) > MAX_FLOAT_DIGITS  # a float would round such an identifier
    if name.isdecimal() and is_long:
        return name.lstrip("0") or "0"
    if PLAIN_NUMBER.fullmatch(name) and (not is_long or "." in name):
        return format_category(float(name))
    return {"true": "1", "false": "0"}.get(name, name)
