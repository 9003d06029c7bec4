"""Scale estimates that a heavy tail cannot dominate."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from speedmlp._input.chunking import gather_dense, iter_slices
from speedmlp._input.sample_weight import subsample_indices
from speedmlp._types import FloatArray, IndexArray, MatrixLike

SUBSAMPLE_ROWS = 512
BLOCK_COLUMNS = 128
HUBER_THRESHOLD = 4  # in scales; a larger deviation counts as this much


class RobustScale(NamedTuple):
    """Huber's M-estimate of scale, which later batches can update. Each array has n_columns values.

    The scale s solves s^2 = mean(min(d^2, (HUBER_THRESHOLD * s)^2)) over the nonzero deviations d
    from the median. Counting the zeros would make it vanish in a column that is mostly one value.
    Clipped values are not counted either, since sentinels may be too frequent for the estimate.
    """

    median: FloatArray  # of the first batch; NaN for a column that has no estimate
    squared_scale: FloatArray
    deviation_fraction: FloatArray  # of the rows that differ from `median`

    @classmethod
    def fit(
        cls,
        X: MatrixLike,
        sample_weight: FloatArray | None,
        bounds: FloatArray | None,
        columns: IndexArray,
    ) -> Self:
        """Estimate the scale of the given columns of X, clipped to `bounds`."""
        median, zeros = np.full(X.shape[1], np.nan), np.zeros(X.shape[1])
        for block, values in iter_subsample_blocks(X, sample_weight, bounds, columns):
            median[block] = np.sort(values)[:, values.shape[1] // 2]
        return cls(median, zeros, zeros).update(X, sample_weight, bounds, 1)

    def update(
        self,
        X: MatrixLike,
        sample_weight: FloatArray | None,
        bounds: FloatArray | None,
        batch_fraction: float,
    ) -> Self:
        """Return the estimate in which X has the weight `batch_fraction`, out of 1."""
        squared_scale = self.squared_scale.copy()
        deviation_fraction = self.deviation_fraction.copy()
        columns = np.flatnonzero(~np.isnan(self.median))
        for block, values in iter_subsample_blocks(X, sample_weight, bounds, columns):
            deviations = np.abs(values - self.median[block, None]).clip(max=1e150)
            if bounds is not None:
                deviations[(values == bounds[:, block, None]).any(axis=0)] = 0
            squares = np.sort(deviations**2)
            row_weight = batch_fraction / values.shape[1]
            old_weight = (1 - batch_fraction) * deviation_fraction[block]
            weight = old_weight + row_weight * np.count_nonzero(squares, axis=1)
            # The equation is linear once the number of limited deviations is known, and the
            # smallest solution over all such numbers is the consistent one.
            sums = (old_weight * squared_scale[block])[:, None] + row_weight * squares.cumsum(
                axis=1
            )
            n_limited = np.arange(values.shape[1])[::-1]
            divisors = weight[:, None] - row_weight * HUBER_THRESHOLD**2 * n_limited
            solutions = np.divide(sums, divisors, np.full(sums.shape, np.inf), where=divisors > 0)
            squared_scale[block] = np.where(weight > 0, solutions.min(axis=1), 0)
            deviation_fraction[block] = weight
        return type(self)(self.median, squared_scale, deviation_fraction)

    @property
    def scale(self) -> FloatArray:
        """The estimate, or infinity where there is none."""
        return np.where(self.squared_scale > 0, np.sqrt(self.squared_scale), np.inf)


def iter_subsample_blocks(
    X: MatrixLike, sample_weight: FloatArray | None, bounds: FloatArray | None, columns: IndexArray
) -> Iterator[tuple[IndexArray, FloatArray]]:
    """Yield blocks of `columns`, each with its clipped subsample of shape (n_block, n_rows)."""
    rows = subsample_indices(X.shape[0], sample_weight, SUBSAMPLE_ROWS)
    for block in iter_slices(len(columns) if rows.size else 0, BLOCK_COLUMNS):
        values = gather_dense(X, rows, columns[block])
        values = values if bounds is None else values.clip(*bounds[:, columns[block]])
        yield columns[block], np.ascontiguousarray(values.T)
