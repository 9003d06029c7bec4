"""Detection of a recent step in a seasonal series.

Until a year has passed, the step has been seen in some seasons only. A network would take it for
an effect of those seasons, and forecast its reversal.
"""

import numpy as np

from speedmlp._tabular.features.calendar import YEAR
from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._types import FloatArray, IndexArray

BINS_PER_YEAR = 52
MIN_BINS_AFTER_STEP = 3  # fewer may be outliers, or a period whose rows are incomplete
MIN_EXPLAINED_FRACTION = 0.3  # of the variance that the seasons and a linear trend leave
MIN_DEGREES_OF_FREEDOM = 30  # with fewer, noise would often reach that fraction


def find_recent_step(seconds: FloatArray, targets: EncodingTargets) -> FloatArray | None:
    """Return the last time before a dominant step in the final year and the first after it.

    The step is fitted by least squares to weekly means, beside a linear trend and a fixed effect
    for each week of the year. `seconds` are the finite times of the rows of `targets`.
    """
    row_ages = ((seconds.max() - seconds) / YEAR * BINS_PER_YEAR).astype(np.int64)
    ages, bins = np.unique(row_ages, return_inverse=True)
    weights, *sums = targets.sum_by_bin(bins, len(ages))
    phases, candidates = ages % BINS_PER_YEAR, ages[ages <= BINS_PER_YEAR][MIN_BINS_AFTER_STEP:]
    if not len(candidates) or len(ages) - len(set(phases)) < MIN_DEGREES_OF_FREEDOM:
        return None
    series = np.array([ages, *(ages < candidates[:, None]), *(sums / weights)], float)
    line, *others = subtract_group_means(series, phases, weights) * np.sqrt(weights)
    detrended = np.array([row - line * (row @ line) / (line @ line) for row in others])
    steps, residuals = np.split(detrended, [len(candidates)])
    explained = np.square(np.einsum("ik,jk", steps, residuals)).sum(axis=1)
    explained /= np.square(steps).sum(axis=1) + 1e-12
    if not explained.max() > MIN_EXPLAINED_FRACTION * np.square(residuals).sum():
        return None
    is_after = row_ages < candidates[explained.argmax()]
    return np.array([seconds[~is_after].max(), seconds[is_after].min()])


def subtract_group_means(series: FloatArray, groups: IndexArray, weights: FloatArray) -> FloatArray:
    """Center each row of `series`, of shape (n_series, n_samples), within each of the `groups`."""
    group_weights = np.bincount(groups, weights)[groups]
    return series - [np.bincount(groups, weights * row)[groups] / group_weights for row in series]
