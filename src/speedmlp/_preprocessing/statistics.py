"""Weighted column statistics that can be accumulated over several batches."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from speedmlp._input.chunking import gather_dense, iter_chunks
from speedmlp._input.matrices import raise_non_finite_error
from speedmlp._input.sample_weight import subsample_indices
from speedmlp._native import core
from speedmlp._preprocessing.clipping import clip_and_center_sparse
from speedmlp._types import Array, FloatArray, IndexArray, MatrixLike

N_SHIFT_ROWS = 5
# Centering or bounding a sparser column would cost too much time and memory if X is sparse.
MIN_DENSITY_TO_TRANSFORM = 0.25
MIN_RANGE = 1e-140  # the variance of a narrower column is too close to underflow


@dataclass
class ColumnStatistics:
    """Weighted sums and extrema of `X - shift`. Every array has the shape (n_columns,).

    Subtracting `shift`, a typical value, avoids cancellation in columns such as timestamps.
    """

    shift: FloatArray
    shifted_sum: FloatArray
    shifted_sum_of_squares: FloatArray
    shifted_min: FloatArray
    shifted_max: FloatArray
    nonzero_weight: FloatArray  # the total weight of the rows in which the column is not zero
    total_weight: float

    @property
    def accumulators(self) -> tuple[FloatArray, ...]:
        """The six arrays, in the order of the fields and of the C core's struct."""
        sums = self.shifted_sum, self.shifted_sum_of_squares
        return self.shift, *sums, self.shifted_min, self.shifted_max, self.nonzero_weight

    @classmethod
    def from_accumulators(cls, arrays: FloatArray, total_weight: float) -> Self:
        """Invert `accumulators`, given as an array of shape (6, n_columns)."""
        return cls(arrays[0], arrays[1], arrays[2], arrays[3], arrays[4], arrays[5], total_weight)

    @cached_property
    def shifted_mean(self) -> FloatArray:
        return self.shifted_sum / (self.total_weight or 1)

    @cached_property
    def mean(self) -> FloatArray:
        return self.shift + self.shifted_mean

    @cached_property
    def variance(self) -> FloatArray:
        mean_square = self.shifted_sum_of_squares / (self.total_weight or 1)
        return np.abs(mean_square - self.shifted_mean * self.shifted_mean)

    @property
    def std(self) -> FloatArray:
        return np.sqrt(self.variance)

    @property
    def range(self) -> FloatArray:
        return self.shifted_max - self.shifted_min

    @cached_property
    def extrema(self) -> FloatArray:
        """The minima and maxima in raw units, of shape (2, n_columns)."""
        return self.shift + np.array([self.shifted_min, self.shifted_max])

    @property
    def distances_to_extrema(self) -> FloatArray:
        """The distances from the mean to the minimum and to the maximum, as (2, n_columns)."""
        mean = self.shifted_mean
        return np.array([mean - self.shifted_min, self.shifted_max - mean])

    @cached_property
    def nonzero_fraction(self) -> FloatArray:
        return self.nonzero_weight / (self.total_weight or 1)

    @cached_property
    def variance_to_bound_ratio(self) -> FloatArray:
        """The variance over its Bhatia-Davis bound. It is 1 only for at most two values."""
        bound = self.distances_to_extrema.prod(axis=0)
        return np.divide(self.variance, bound, out=np.ones(len(bound)), where=bound > 0)

    @cached_property
    def is_binary(self) -> Array:
        """A mask of the columns whose values all lie at their two extrema."""
        return self.variance_to_bound_ratio > 1 - 1e-9

    @cached_property
    def is_indicator(self) -> Array:
        """A mask of the columns that contain zero and at most one other value."""
        other_value = self.extrema.sum(axis=0)
        residual = np.abs(self.mean - self.nonzero_fraction * other_value)
        return (residual <= 1e-9 * np.abs(self.mean)) & self.is_binary & (self.nonzero_fraction < 1)

    @cached_property
    def is_constant(self) -> Array:
        """A mask of the columns that vary only by rounding error, as `x * 1.2 / x` does.

        Standardizing such a column would amplify that error into a noise feature.
        """
        spread, magnitude = self.range, np.abs(self.extrema).max(axis=0)
        is_constant = spread <= 2**-48 * magnitude
        is_candidate = ~is_constant & ((spread < 2**-20 * magnitude) | (magnitude < 1e-5))
        if (columns := np.flatnonzero(is_candidate)).size:
            # float32 rounding leaves 24 significant bits, and cancellation (a + b - a - b) very
            # few. A difference of 1 or more is between integers, and is real.
            mantissas = np.frexp(self.extrema[:, columns])[0]
            resolution = np.where(magnitude[columns] < 1e-5, 2**6, 2**24)
            has_few_bits = (mantissas * resolution % 1 == 0).all(axis=0)
            is_constant[columns] |= has_few_bits & (spread[columns] < 1)
        return is_constant

    def downweight(self, factor: float) -> Self:
        """Return the statistics of the same rows with every weight multiplied by `factor`."""
        multipliers = np.array([1, factor, factor, 1, 1, factor])[:, None]
        arrays = np.array(self.accumulators) * multipliers
        return self.from_accumulators(arrays, self.total_weight * factor)

    def select_columns(self, columns: IndexArray) -> Self:
        arrays = np.array([array[columns] for array in self.accumulators])
        return self.from_accumulators(arrays, self.total_weight)


def compute_column_statistics(
    X: MatrixLike,
    sample_weight: FloatArray | None,
    previous: ColumnStatistics | None = None,
    bounds: FloatArray | None = None,
    row_hashes: Array | None = None,
    column_names: list[str] | None = None,
    input_name: str = "X",
) -> ColumnStatistics:
    """Compute the statistics of X in one pass. Raise ValueError if a value is not finite.

    Parameters
    ----------
    X : array or CSR matrix of shape (n_samples, n_columns)
    sample_weight : array of shape (n_samples,) or None
    previous : ColumnStatistics or None
        Statistics of earlier rows, which the result includes.
    bounds : array of shape (2, n_columns) or None
        X is clipped to them first.
    row_hashes : uint64 array of shape (n_samples,) or None
        An output: it receives a hash of each row.
    column_names, input_name
        For error messages.
    """
    total_weight = X.shape[0] if sample_weight is None else float(sample_weight.sum())
    if previous and previous.total_weight:
        accumulators = np.array(previous.accumulators)
        total_weight += previous.total_weight
    else:
        accumulators = np.zeros((6, X.shape[1]))
        shift = choose_shift(X, sample_weight)
        accumulators[0] = shift if bounds is None else shift.clip(*bounds)
    for rows, chunk in iter_chunks(X):
        if isinstance(chunk, np.ndarray):
            matrix = core.Matrix(chunk, None, bounds)
        elif bounds is None or np.isfinite(chunk.data).all():
            matrix = core.Matrix(clip_and_center_sparse(chunk, bounds))
        else:  # clipping would hide an infinity
            raise_non_finite_error(X, column_names, input_name)
        is_finite = matrix.accumulate_statistics(
            None if sample_weight is None else sample_weight[rows],
            accumulators,
            None if row_hashes is None else row_hashes[rows],
        )
        if not is_finite:
            raise_non_finite_error(X, column_names, input_name)
    return ColumnStatistics.from_accumulators(accumulators, total_weight)


def check_ranges(
    statistics: ColumnStatistics,
    input_name: str,
    column_names: list[str] | None = None,
    allows_some: bool = False,
) -> None:
    """Raise ValueError if a column varies too little to be scaled, so that it would be ignored.

    With `allows_some`, raise only if that holds for every column that varies.
    """
    is_varying = ~statistics.is_constant
    is_narrow = is_varying & (statistics.range < MIN_RANGE)
    if is_narrow.any() and not (allows_some and (is_varying & ~is_narrow).any()):
        column = int(is_narrow.argmax())
        raise ValueError(
            f"Input {input_name} contains values too small to compute with: column "
            f"{column_names[column] if column_names else column!r} has a range of "
            f"{statistics.range[column]:.3g}, below {MIN_RANGE}. Rescale or drop it."
        )


def choose_shift(X: MatrixLike, sample_weight: FloatArray | None) -> FloatArray:
    """Return each column's median over a few rows. A single row would leak into saved models."""
    is_weighted = None if sample_weight is None else np.sign(sample_weight)
    if not len(rows := subsample_indices(X.shape[0], is_weighted, N_SHIFT_ROWS)):
        return np.zeros(X.shape[1])
    return np.sort(gather_dense(X, rows), axis=0)[len(rows) // 2]


def has_range_doubled(old: ColumnStatistics, new: ColumnStatistics) -> bool:
    """Return whether any column's range in `new`, which extends `old`, is over twice as wide."""
    return core.has_range_doubled(
        old.shifted_min, old.shifted_max, new.shifted_min, new.shifted_max
    )
