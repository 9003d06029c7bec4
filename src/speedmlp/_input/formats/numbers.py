"""Numbers as text, with separators, signs, currencies and units."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from speedmlp._input.formats.candidates import (
    AmbiguousValueError,
    Candidates,
    collect_readings,
    select_candidates,
)
from speedmlp._input.formats.locales import is_currency_code
from speedmlp._input.formats.text import MAX_PARSED_LENGTH, normalize_punctuation
from speedmlp._input.values import infer_value_type

DECIMAL_POINT, DECIMAL_COMMA = DECIMAL_MARKS = 0, 1  # the candidates
PLAIN_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.I)
INFINITY = re.compile(r"[-+]?inf(inity)?", re.I)
AFFIXED_NUMBER = re.compile(
    r"(\D*?)((?:(?<![^\W\d])[.,])?\d+(?:[.,' ]\d+)*)([eE][-+]?\d+)?(?:[.,]-{0,2}(?!\S))?(.*)"
)
# With a decimal point. Groups have three digits or, in India, two before the last three.
GROUPED_DIGITS = re.compile(
    r"(\d*|(?!0)\d{1,3}([,' ])\d{3}(\2\d{3})*|(?!0)\d\d?(,\d\d)+,\d{3})(\.\d+)?"
)
SWAP_MARKS = str.maketrans(".,", ",.")
BOUND = re.compile(r"[<>]=?|[≤≥~≈]")
UNIT = re.compile(r"([^\W\d]|[%‰°℃℉/\"'])[^\d(),;|]{0,24}([23]|100 ?km)?")
ZERO_AMOUNT = re.compile(r"([$€£]) ?-|- ?([$€£])")  # in a spreadsheet's accounting format
CURRENCY_ABBREVIATIONS = {"kr", "Kr", "Rs", "Rp", "RM", "Fr", "zł", "Kč", "Ft", "S/"}
CURRENCY_SYMBOLS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹", "jpy": "¥"}
DECIMAL_POINT_CURRENCIES = {"$", "£", "₹", "¥"}
MAGNITUDES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "mn": 1e6, "million": 1e6}
MAGNITUDES |= {"b": 1e9, "bn": 1e9, "billion": 1e9}


class Affixes(NamedTuple):
    """The meaning of the text around a number's digits."""

    factor: float = 1  # the sign, times a magnitude such as the k of $5k
    unit: str = ""  # normalized
    is_currency: bool = False
    is_bound: bool = False  # of a censored value, such as <0.1 or 65+


NO_AFFIXES = Affixes()


class ParsedNumber(NamedTuple):
    readings: tuple[float | None, float | None]  # by decimal mark
    affixes: Affixes = NO_AFFIXES
    digits: str = ""  # with their separators; empty for a value that was not text


def parse_number(value: Any) -> ParsedNumber | None:
    """Return the readings of a non-missing cell, or None if it is no number in any format."""
    if not isinstance(value, str):
        is_number = infer_value_type(value) in ("number", "boolean")
        return ParsedNumber((float(value), float(value))) if is_number else None
    if len(text := normalize_punctuation(value)) > MAX_PARSED_LENGTH:
        return None
    if not (match := AFFIXED_NUMBER.fullmatch(text)):
        if zero := ZERO_AMOUNT.fullmatch(text):
            return ParsedNumber((0, 0), Affixes(1, zero[1] or zero[2], True))
        return ParsedNumber((float(text), float(text))) if INFINITY.fullmatch(text) else None
    prefix, digits, exponent, suffix = match.groups("")
    if not (affixes := parse_affixes(prefix, suffix)):
        return None
    point = read_digits(digits, exponent, affixes.factor)
    if digits.isdecimal():
        return ParsedNumber((point, point), affixes, digits)
    comma = read_digits(digits.translate(SWAP_MARKS), exponent, affixes.factor)
    if exponent and point is not None and comma is not None:  # a mantissa has no groups
        point, comma = (point, None) if "." in digits else (None, comma)
    return None if point is comma is None else ParsedNumber((point, comma), affixes, digits)


def read_digits(digits: str, exponent: str, factor: float) -> float | None:
    """Return the value of `digits` under the decimal point, or None if their groups are invalid."""
    if not GROUPED_DIGITS.fullmatch(digits):
        return None
    return factor * float(digits.replace(",", "").replace("'", "").replace(" ", "") + exponent)


@lru_cache(256)
def parse_affixes(prefix: str, suffix: str) -> Affixes | None:
    """Interpret the text before and after the digits. Return None if a number cannot have it."""
    prefix, n_bounds = BOUND.subn("", prefix, count=1)
    suffix, n_signs = suffix.strip(), prefix.count("-")
    if suffix.startswith("+"):
        suffix, n_bounds = suffix[1:], 1
    if "(" in prefix and ")" in suffix:
        prefix, suffix = prefix.replace("(", "", 1), suffix.replace(")", "", 1)
        n_signs += 1
    if suffix.endswith("-") or suffix.startswith("- "):
        suffix, n_signs = suffix.replace("-", "", 1), n_signs + 1
    is_hyphenated_code = prefix.endswith("-") and prefix[:-1].isalpha()  # such as CAD-12
    prefix, suffix = prefix.replace("-", "").replace("+", "", 1).strip(), suffix.strip()
    if n_signs > 1 or is_hyphenated_code or (prefix and prefix != "%" and not is_currency(prefix)):
        return None
    if suffix.replace(".", "").lower() in ("am", "pm"):  # a time of day
        return None
    if suffix and not (UNIT.fullmatch(suffix) or has_currency_symbol(suffix)):
        return None
    factor, units = -1.0 if n_signs else 1.0, [normalize_unit(prefix), normalize_unit(suffix)]
    if prefix and units[1] in MAGNITUDES:
        factor *= MAGNITUDES[units.pop()]
    unit = " ".join(dict.fromkeys(filter(None, units)))
    is_amount = prefix not in ("", "%") or is_currency(suffix)
    return Affixes(factor, unit, is_amount, bool(n_bounds))


def has_currency_symbol(text: str) -> bool:
    return len(text) <= 8 and any(unicodedata.category(character) == "Sc" for character in text)


def is_currency(text: str) -> bool:
    if text.rstrip(".") in CURRENCY_ABBREVIATIONS or (len(text) <= 4 and has_currency_symbol(text)):
        return True
    is_code = len(text) == 3 and (text.isupper() or text.lower() in CURRENCY_SYMBOLS)
    return is_code and is_currency_code(text)


def normalize_unit(unit: str) -> str:
    """Remove letter case, a final period and a plural s. The m of mW stays distinct from M."""
    unit = unicodedata.normalize("NFKC", unit).rstrip(".")
    unit = unit if re.match("m[A-Z]", unit) else unit.casefold()
    return CURRENCY_SYMBOLS.get(unit, unit.removesuffix("s") if len(unit) > 2 else unit)


def select_decimal_marks(numbers: Sequence[ParsedNumber], marks: Candidates) -> Candidates:
    """Narrow `marks` by what the column shows.

    If every separator precedes three digits, both marks read it. Those digits are no decimals if
    some end in 0 while other values have none, since a writer either pads decimals or trims them.
    Nor are they in amounts of money from 10, or in $1,250, but fuel may cost 1.659 €.
    """
    marks = select_candidates((number.readings for number in numbers), marks)
    if len(marks) == 1:
        return marks
    unclear = [n for n in numbers if len(collect_readings(n.readings, marks)) > 1]
    if len(separators := {number.digits[-4] for number in unclear}) != 1:
        return marks
    if any(None in number.readings for number in numbers):  # each mark has values of its own
        return marks
    has_integers = any(number.digits.isdecimal() and number.readings[0] for number in numbers)
    is_padded = any(number.digits.endswith("0") for number in unclear)
    is_money = any(number.affixes.is_currency and len(number.digits) > 5 for number in unclear)
    is_money |= "," in separators and unclear[0].affixes.unit in DECIMAL_POINT_CURRENCIES
    if (has_integers and is_padded) or is_money:
        return (DECIMAL_POINT if "," in separators else DECIMAL_COMMA,)
    return marks


def resolve_number(value: Any, number: ParsedNumber, marks: Candidates) -> float:
    """Return the one reading under `marks`, or NaN. Raise AmbiguousValueError if they disagree."""
    if len(marks) == 1 and (reading := number.readings[marks[0]]) is not None:
        return reading
    readings = collect_readings(number.readings, marks)
    if len(readings) > 1:
        raise AmbiguousValueError.from_readings(value, map("{:.10g}".format, sorted(readings)))
    return readings.pop() if readings else math.nan


def is_plain_number(value: Any) -> bool:
    """Return whether a CSV reader would convert the cell without any option."""
    return not isinstance(value, str) or bool(PLAIN_NUMBER.fullmatch(value.strip()))
