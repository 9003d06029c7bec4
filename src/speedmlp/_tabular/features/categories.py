"""The categories of a column, matched by value rather than by type or spelling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from speedmlp._input.category_names import MISSING_CATEGORY, format_category, normalize_category
from speedmlp._input.conversion import Factorization
from speedmlp._input.formats.text import MISSING_VALUE_TOKENS
from speedmlp._types import Array

MIN_IDENTIFIER_VALUES = 50


@dataclass
class CategoryVocabulary:
    """A category's code is its index in `names`. The code `len(names)` means unknown."""

    names: list[str]  # from the most to the least frequent

    @classmethod
    def fit_transform(
        cls, column: Factorization, sample_weight: Array | None
    ) -> tuple[Self, Array]:
        """Return the column's vocabulary, and each row's int32 code in it.

        If most values occur only once, the column is an identifier. Those values will not recur,
        so they are coded as unknown.
        """
        values, codes = column
        counts = column.count_values()
        totals = counts if sample_weight is None else column.count_values(sample_weight)
        is_repeated = counts > 1
        is_identifier = np.count_nonzero(totals) > max(MIN_IDENTIFIER_VALUES, len(codes) / 2)
        kept = np.flatnonzero((totals > 0) & (is_repeated | (not is_identifier))).tolist()
        names, total_by_name = [format_category(values[i]) for i in kept], dict[str, float]()
        for name, total in zip(names, totals[kept].tolist(), strict=True):
            total_by_name[name] = total_by_name.get(name, 0) + total
        vocabulary = cls(sorted(sorted(total_by_name), key=total_by_name.__getitem__, reverse=True))
        new_codes = np.full(len(values), vocabulary.unknown_code, np.int32)
        new_codes[kept] = [vocabulary.exact_codes[name] for name in names]
        return vocabulary, new_codes[codes]

    @property
    def unknown_code(self) -> int:
        return len(self.names)

    @cached_property
    def exact_codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}

    @cached_property
    def normalized_codes(self) -> dict[str, int]:
        """The most frequent category of each normalized name, and of each missing-value token."""
        codes = {normalize_category(name): i for name, i in reversed(self.exact_codes.items())}
        token_codes = [codes[token] for token in MISSING_VALUE_TOKENS if token in codes]
        missing_code = codes.get(MISSING_CATEGORY, min(token_codes, default=self.unknown_code))
        return dict.fromkeys(sorted(MISSING_VALUE_TOKENS), missing_code) | codes

    def get_code(self, value: Any) -> int:
        """Match a value exactly or, failing that, after normalization."""
        name = format_category(value)
        if (code := self.exact_codes.get(name)) is None:
            return self.normalized_codes.get(normalize_category(name), self.unknown_code)
        return code

    def transform(self, column: Factorization) -> Array:
        """Return each row's int32 code."""
        return np.array([self.get_code(value) for value in column.values], np.int32)[column.codes]
