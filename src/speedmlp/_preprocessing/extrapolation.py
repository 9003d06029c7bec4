"""Bounds at the training extrema, for the heavy-tailed columns of a regression.

A ReLU network extrapolates linearly, and a heavy tail yields later values that are many times the
training maximum. Unless y is linear along the tail, one such row has an arbitrarily large error.
These bounds change no training value.
"""

import numpy as np

from speedmlp._input.batch import Batch
from speedmlp._input.chunking import gather_dense
from speedmlp._input.sample_weight import subsample_indices
from speedmlp._preprocessing.gaps import SIGNS, Gap
from speedmlp._preprocessing.ridge import RidgeProblem
from speedmlp._preprocessing.statistics import MIN_DENSITY_TO_TRANSFORM, ColumnStatistics
from speedmlp._preprocessing.winsorizer import GapsByKey
from speedmlp._types import Array, FloatArray

MIN_SKEW_RATIO = 3  # of the distances from the center to the two extrema
SUBSAMPLE_ROWS = 1024
MAX_TESTED_COLUMNS = 64
MIN_LOG_LIKELIHOOD_RATIO = 3


def find_extrapolation_limits(
    batch: Batch, statistics: ColumnStatistics, bounds: FloatArray | None
) -> GapsByKey:
    """Return a limit for the long side of each skewed column, unless y is linear in the column.

    `statistics` describe X clipped to `bounds`.
    """
    rows = subsample_indices(len(batch.y), batch.sample_weight, SUBSAMPLE_ROWS)
    is_eligible = ~statistics.is_binary & ~statistics.is_constant
    is_eligible &= statistics.nonzero_fraction > MIN_DENSITY_TO_TRANSFORM
    distances = statistics.distances_to_extrema
    if bounds is not None:  # a sentinel on the short side would conceal the skew
        for column in np.flatnonzero(is_eligible & np.isfinite(bounds).any(axis=0)):
            values = gather_dense(batch.X, rows, np.array([column]))
            if (inliers := values[values == values.clip(*bounds[:, column])]).size:
                distances[:, column] = np.abs(np.diff(np.quantile(inliers, [0, 0.5, 1])))
    is_long = is_eligible & (distances > MIN_SKEW_RATIO * distances[::-1])
    if bounds is not None:
        is_long &= np.isinf(bounds)
    columns = np.flatnonzero(is_long.any(axis=0))[:MAX_TESTED_COLUMNS]
    if not columns.size:
        return {}
    others = np.setdiff1d(np.arange(batch.X.shape[1]), columns)[:MAX_TESTED_COLUMNS]
    used = np.r_[columns, others]
    X = gather_dense(batch.X, rows, used)
    X = X if bounds is None else X.clip(*bounds[:, used])
    limited = columns[~find_linear_columns(X, batch.y[rows].astype(float), len(columns))]
    return {
        2 * int(column) + side: Gap(statistics.extrema[side, column], SIGNS[side] * np.inf)
        for column, side in zip(limited, is_long[1, limited].astype(int).tolist(), strict=True)
    }


def find_linear_columns(X: FloatArray, y: FloatArray, n_tested: int) -> Array:
    """Return a mask of the first `n_tested` columns that explain y better than their inliers do.

    A ridge regression on both versions of the columns gives each one's partial residuals. A line
    through the raw column must fit these better than a line through the clipped column.
    """
    raw = X[:, :n_tested]
    low, high = np.quantile(raw, [0.1, 0.9], axis=0)
    inputs = np.c_[raw.clip(2 * low - high, 2 * high - low), X]
    inputs = (inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-150)
    y = y - y.mean(axis=0)
    coefs = RidgeProblem.from_samples(inputs, y, np.ones(len(y))).solve()
    residuals, is_linear = y - inputs @ coefs, np.zeros(n_tested, bool)
    for column in range(n_tested):
        pair = [column, n_tested + column]
        partial = residuals + inputs[:, pair] @ coefs[pair]
        errors = np.square(partial).mean(axis=0) - np.square(inputs[:, pair].T @ partial / len(y))
        clipped_error, raw_error = errors.clip(min=1e-300)
        log_ratio = len(y) / 2 * (np.log(clipped_error) - np.log(raw_error))
        is_linear[column] = log_ratio.max() > MIN_LOG_LIKELIHOOD_RATIO
    return is_linear
