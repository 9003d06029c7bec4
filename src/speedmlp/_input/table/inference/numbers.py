"""Inference of whether digits are quantities or codes, and of their format."""

import re
from collections import Counter

import numpy as np

from speedmlp._input.category_names import MAX_FLOAT_DIGITS
from speedmlp._input.formats.numbers import (
    DECIMAL_MARKS,
    DECIMAL_POINT,
    ParsedNumber,
    is_plain_number,
    resolve_number,
    select_decimal_marks,
)
from speedmlp._input.table.inference.cells import (
    MAX_RECURRING_RATE,
    MIN_IDENTIFIER_RATE,
    DistinctCells,
    ParsedCells,
    make_category_spec,
)
from speedmlp._input.table.specs.base import ColumnSpec
from speedmlp._input.table.specs.numbers import CodeOrNumberSpec, NumberSpec

MAX_JUMPS, MAX_JUMP_FRACTION = 8, 0.02  # between the counts of a quantity's adjacent values
MAX_TYPO_FRACTION = 0.002  # of the distinct cells
MIN_CODE_WIDTH = 5  # of integers that are all equally long, unlike years or ages
LETTER_CODE = re.compile(r"[A-Za-z]{1,2}\d[\d.]*")


def filter_by_common_unit(numbers: list[ParsedNumber | None]) -> list[ParsedNumber | None]:
    """Replace by None the numbers that do not have the most common unit."""
    units = Counter(number.affixes.unit for number in numbers if number)
    n_plain = units.pop("", 0)
    unit, count = units.most_common(1)[0] if units else ("", 0)
    spec = NumberSpec(notation="formatted", unit=unit if count >= n_plain else "")
    has_currency_alone = len(units) == 1  # as where a spreadsheet formats only some cells
    return [
        number
        if number
        and (spec.accepts_unit(number) or (has_currency_alone and number.affixes.is_currency))
        else None
        for number in numbers
    ]


def infer_number_spec(
    cells: DistinctCells, column: ParsedCells[ParsedNumber], has_markers: bool
) -> ColumnSpec:
    """Decide whether text that reads as numbers is codes, quantities, or possibly either."""
    numbers, placeholders = column.results, column.placeholders
    is_plain = all(map(is_plain_number, column.values))
    digits = [number.digits for number in numbers if number.digits]
    are_integers = is_plain and all(map(str.isdecimal, digits))
    is_identifier = cells.unseen_rate >= MIN_IDENTIFIER_RATE
    if are_integers and any(map(is_code_digits, digits)):
        return make_category_spec(cells, "text")
    may_be_codes = has_code_spelling(column, are_integers, has_markers)
    is_lossy = bool(placeholders) or any(number.affixes.is_bound for number in numbers)
    are_recurring = cells.unseen_rate <= MAX_RECURRING_RATE
    if (may_be_codes and are_recurring and not is_lossy) or (is_lossy and cells.is_enumeration):
        return make_category_spec(cells, "text")

    marks = select_decimal_marks(numbers, DECIMAL_MARKS)
    if len(marks) > 1 and is_plain and not are_integers and (has_markers or placeholders):
        marks = (DECIMAL_POINT,)  # as the CSV reader would have, but for those cells
    values = [resolve_number(*pair, marks) for pair in zip(column.values, numbers, strict=True)]
    unit = max(number.affixes.unit for number in numbers)
    spec_class = (
        CodeOrNumberSpec if (may_be_codes or is_lossy) and not is_identifier else NumberSpec
    )
    return spec_class(
        placeholders=placeholders,
        notation="integer" if are_integers else "decimal" if is_plain else "formatted",
        decimal_marks=marks,
        unit=unit,
        max_fraction=min(max(map(abs, values)), 1e300) / 50 if unit == "%" else 0,
    )


def is_code_digits(digits: str) -> bool:
    """Return whether a float would lose leading zeros or trailing digits."""
    return len(digits) > MAX_FLOAT_DIGITS or (digits[0] == "0" and len(digits) > 1)


def are_integer_codes(cells: DistinctCells, has_markers: bool) -> bool:
    """Return whether the cells are digits whose frequencies are unrelated to their order.

    Adjacent values of a quantity have equal rates, up to Poisson noise, except round numbers.
    """
    if has_markers or not all(type(value) is str and value.isdecimal() for value in cells.values):
        return False
    if any(map(is_code_digits, cells.values)):
        return True
    integers = np.array(list(map(int, cells.values)))
    order = integers.argsort()
    counts = cells.counts[order[integers[order] % 5 > 0]]
    n_jumps = np.count_nonzero(np.diff(counts) ** 2 > 9 * (counts[1:] + counts[:-1]))  # 3 sigma
    return bool(n_jumps > max(MAX_JUMPS, MAX_JUMP_FRACTION * len(counts)))


def are_letter_codes(cells: DistinctCells) -> bool:
    """Return whether recurring cells include codes such as V45, and more often than a typo."""
    n_codes = sum(bool(LETTER_CODE.fullmatch(str(value))) for value in cells.values)
    is_frequent = n_codes > MAX_TYPO_FRACTION * len(cells.values)
    return is_frequent and cells.unseen_rate < MIN_IDENTIFIER_RATE


def has_code_spelling(
    column: ParsedCells[ParsedNumber], are_integers: bool, has_markers: bool
) -> bool:
    """Return whether the cells are like 4WD, or are integers that were deliberately kept as text.

    A CSV reader keeps any integers as text beside a missing-value marker or padding.
    """
    texts = [value for value in column.values if isinstance(value, str)]
    if not are_integers:
        return all(text.isalnum() and text.isupper() for text in texts) and bool(texts)
    if len(widths := set(map(len, texts))) == 1 and min(widths) >= MIN_CODE_WIDTH:
        return True
    return bool(texts) and not has_markers and all(text == text.strip() for text in texts)
