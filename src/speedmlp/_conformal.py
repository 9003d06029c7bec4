"""Split conformal prediction intervals with locally weighted scores (Lei et al., 2018)."""

import math
from typing import NamedTuple

import numpy as np

from speedmlp._input.sample_weight import compute_effective_sample_size
from speedmlp._types import FloatArray, IndexArray


class ConformalCalibration(NamedTuple):
    """The calibration samples' signed residuals, each divided by its expected magnitude.

    A sample may have several scores, from different versions of the model. Each tail then takes
    the most conservative of their limits.
    """

    conformity_scores: FloatArray  # (n_samples, n_versions, n_outputs)
    sample_weight: FloatArray  # (n_samples,)
    independent_sample_count: float


def estimate_independent_count(
    scores: FloatArray, sample_weight: FloatArray, groups: IndexArray | None
) -> float:
    """Return the effective sample size, divided by the design effect of the groups.

    A group counts as one sample if the signs of its `scores`, of shape (n_samples, n_outputs),
    agree, and as many if they are independent.
    """
    size = compute_effective_sample_size(sample_weight)
    if groups is None:
        return size
    signs = np.sign(scores).T * sample_weight
    clustered_variance = max(np.square(np.bincount(groups, output)).sum() for output in signs)
    return size * min(1, float(np.square(sample_weight).sum() / (clustered_variance + 1e-30)))


def compute_score_limits(calibration: ConformalCalibration | None, coverage: float) -> FloatArray:
    """Return the lower and upper score quantiles for `coverage`, of shape (2, n_outputs).

    The tails are calibrated separately, because residuals are often skewed.
    """
    tail_probability = (1 - coverage) / 2 + 1e-12
    n_samples = 0 if calibration is None else calibration.independent_sample_count + 1e-9
    if calibration is None or (n_samples + 1) * tail_probability < 1:
        raise ValueError(
            f"coverage={coverage} requires at least {math.ceil(1 / tail_probability - 1)} "
            f"calibration samples; the effective sample size is {int(n_samples)}. fit holds out up "
            "to a fifth of 60 or more rows, and low weights, duplicates and correlated groups "
            f"count for less. Fit on more rows or groups, "
            f"{'lower coverage, ' if n_samples >= 2 else ''}or pass enough rows as X_val."
        )
    order = calibration.conformity_scores.argsort(axis=0)
    ascending = np.take_along_axis(calibration.conformity_scores, order, axis=0)
    weights = (calibration.sample_weight * n_samples / calibration.sample_weight.sum())[order]

    def find_quantile(scores: FloatArray, weights: FloatArray) -> FloatArray:
        # The test sample counts as one more, and may be the most extreme.
        is_in_tail = weights.cumsum(axis=0) + 1 <= (n_samples + 1) * tail_probability
        return np.take_along_axis(scores, np.count_nonzero(is_in_tail, axis=0)[None], axis=0)[0]

    low, high = find_quantile(ascending, weights), find_quantile(ascending[::-1], weights[::-1])
    return np.array([low.min(axis=0), high.max(axis=0)])
