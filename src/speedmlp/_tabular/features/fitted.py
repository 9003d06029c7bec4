"""The kinds of fitted features."""

from typing import NamedTuple

import numpy as np

from speedmlp._native import core
from speedmlp._tabular.features.derivations import Derivation
from speedmlp._types import Array, FloatArray, IndexArray

PAIR_BASE = 2**31

type Feature = PiecewiseLinearFeature | CategoryMappedFeature | TextScoreFeature


class PiecewiseLinearFeature(NamedTuple):
    """A column's number, or one derived from columns, interpolated between knots."""

    column_indices: tuple[int, ...]
    knots: FloatArray  # ascending; values beyond the ends are clipped
    missing_index: float  # the fractional index of NaN
    derivation: Derivation | None = None

    def transform(self, values: FloatArray) -> Array:
        """Return the float32 fractional indices of some contiguous, already derived `values`."""
        return core.compute_fractional_indices(values, self.knots, self.missing_index)


class TextScoreFeature(NamedTuple):
    """One score of a column's TextModel, interpolated between knots."""

    column_indices: tuple[int]
    score_index: int
    knots: FloatArray

    def transform(self, scores: Array) -> Array:
        """Return the fractional indices for `scores`, of shape (n_rows, n_scores)."""
        return core.compute_fractional_indices(
            scores[:, self.score_index].astype(float), self.knots
        )


class CategoryMappedFeature(NamedTuple):
    """A fractional index for each category of one column, or each known pair from two columns."""

    column_indices: tuple[int, ...]
    fractional_indices: Array  # float32, by code or by pair; the last is for unknown ones
    pair_keys: IndexArray | None = None  # ascending; see `make_pair_keys`

    def transform(self, *codes: Array) -> Array:
        """Return the fractional indices for the category codes of each of its columns."""
        indices = codes[0]
        if self.pair_keys is not None:
            keys = make_pair_keys(*codes)
            indices = self.pair_keys.searchsorted(keys)
            indices[self.pair_keys.take(indices, mode="clip") != keys] = -1
        return self.fractional_indices[indices]


def make_pair_keys(first_codes: Array, second_codes: Array) -> IndexArray:
    return first_codes.astype(np.int64) * PAIR_BASE + second_codes
