"""A column's distinct cells, and the attempt to parse them all in one format."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from speedmlp._input.conversion import Factorization
from speedmlp._input.formats.text import is_text_only, normalize_text
from speedmlp._input.table.specs.base import decode_cell
from speedmlp._input.table.specs.categories import CategorySpec
from speedmlp._input.values import ColumnType, is_missing
from speedmlp._types import Array

SAMPLE_SIZE = 24  # distinct cells, which rule out a format cheaply
# The distinct cells that a format may leave unread: this many, or this fraction of all.
MAX_PLACEHOLDERS, MAX_PLACEHOLDER_FRACTION = 5, 0.01
MAX_ENUMERATED_VALUES = 32  # so few recurring values lose nothing by being categories
# Limits on `DistinctCells.unseen_rate`: values recur always, not always, or rarely.
MAX_RECURRING_RATE, MIN_SPARSE_RATE, MIN_IDENTIFIER_RATE = 0.002, 0.1, 0.5


class DistinctCells(NamedTuple):
    """A column's distinct non-missing cells."""

    values: list[Any]
    counts: Array

    @classmethod
    def from_factorization(cls, column: Factorization) -> Self:
        is_present = [type(v) is str or not is_missing(v) for v in column.values]
        return cls(list(column.values), column.count_values()).select(is_present)

    def select(self, mask: Sequence[bool]) -> Self:
        return type(self)(list(compress(self.values, mask)), self.counts[np.array(mask, bool)])

    @property
    def unseen_rate(self) -> float:
        """The Good-Turing estimate of the probability that a new cell has an unseen value."""
        return float(np.count_nonzero(self.counts == 1) / max(1, self.counts.sum()))

    @property
    def is_enumeration(self) -> bool:
        return len(self.values) <= MAX_ENUMERATED_VALUES and self.unseen_rate <= MAX_RECURRING_RATE

    @property
    def sample(self) -> list[Any]:
        return list(map(decode_cell, self.values[:: 1 + len(self.values) // SAMPLE_SIZE]))


class ParsedCells[T](NamedTuple):
    """The cells that a format reads, with its results, and the text of the others."""

    values: list[Any]
    results: list[T]
    placeholders: tuple[str, ...]


def parse_column[T](
    cells: DistinctCells,
    parse: Callable[[Any], T | None],
    refine: Callable[[list[T | None]], list[T | None]] = list,
) -> ParsedCells[T] | None:
    """Apply `parse` to each cell and `refine` to the results, unless that leaves too many None."""
    sample = cells.sample
    if 2 * sum(parse(value) is not None for value in sample) < len(sample):
        return None
    results = refine(list(map(parse, cells.values)))
    is_read = [result is not None for result in results]
    unread = [value for value, flag in zip(cells.values, is_read, strict=True) if not flag]
    limit = max(MAX_PLACEHOLDERS, MAX_PLACEHOLDER_FRACTION * len(results))
    if len(unread) > limit or 2 * len(unread) >= len(results):
        return None
    if not all(isinstance(value, str) for value in unread):
        return None
    placeholders = tuple(sorted(set(map(normalize_text, unread))))
    parsed = [result for result in results if result is not None]
    return ParsedCells(list(compress(cells.values, is_read)), parsed, placeholders)


def make_category_spec(cells: DistinctCells, column_type: ColumnType) -> CategorySpec:
    # Any identifier or free text may happen to be a number.
    is_closed = bool(cells.values) and cells.unseen_rate < MIN_SPARSE_RATE
    return CategorySpec(column_type, is_text_only=is_closed and is_text_only(cells.values))
