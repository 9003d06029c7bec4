"""Removal of those changes in a regression target that a network would confuse with seasons.

They are a trend over few years, where the day of the year almost determines the time, and a step
that has been seen in some seasons only. The change from year to year tells them apart.
"""

import numpy as np

from speedmlp._input.sample_weight import fill_weights
from speedmlp._links import IDENTITY
from speedmlp._losses import Loss
from speedmlp._preprocessing.target_outliers import compute_iqr_bounds
from speedmlp._tabular.features.calendar import YEAR
from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._tabular.forecast.changepoint import (
    BINS_PER_YEAR,
    find_recent_step,
    subtract_group_means,
)
from speedmlp._tabular.forecast.trend import Trend
from speedmlp._tabular.preparation import TrainingSamples
from speedmlp._types import FloatArray, IndexArray

MAX_YEARS = 3  # with more, the network's own trend is better


def fit_offsets(trend: Trend, samples: TrainingSamples, loss: Loss) -> Trend:
    """Return `trend` with its slope and its step, in the units of y.

    A step counts only if it exceeds the spread of the rows around it. Otherwise they may belong
    to series of unequal size, to which a common step would do harm.
    """
    if loss.link is not IDENTITY or (n_years := trend.duration / YEAR) <= 1:
        return trend
    seconds = samples.table.numbers[trend.column_index]
    weights = fill_weights(samples.sample_weight, len(seconds))
    rows = np.flatnonzero(np.isfinite(seconds) & (weights > 0))
    seconds, weights, y = seconds[rows], weights[rows], samples.y[rows].astype(float)
    y = y.clip(*compute_iqr_bounds(y, weights)) if loss.is_robust else y
    years, phases = np.divmod((seconds - seconds.min()) / YEAR, 1)
    weeks = (phases * BINS_PER_YEAR).astype(np.int64)

    standardized = (y - np.average(y, 0, weights)) / (y.std(axis=0) + 1e-150)
    step = find_recent_step(seconds, EncodingTargets(standardized.T, weights))
    if step is not None:
        inputs = np.array([years, seconds >= step[1]])
        coefs, residual_stds = fit_with_fixed_effects(inputs, y, weeks, weights)
        if (np.abs(coefs[1]) > residual_stds).any():
            trend = trend._replace(step_time=float(step[1]), step_size=coefs[1])
            y = y - trend.compute_offsets(seconds)
    if n_years >= MAX_YEARS:
        return trend
    [annual_slope], _ = fit_with_fixed_effects(years[None], y, weeks, weights)
    return trend._replace(slope=annual_slope * n_years)


def fit_with_fixed_effects(
    inputs: FloatArray, y: FloatArray, groups: IndexArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Regress y on `inputs`, of shape (n_inputs, n_rows), with an intercept for each group.

    Return the coefficients (n_inputs, n_outputs), and the residuals' standard deviations.
    """
    inputs, outputs = (subtract_group_means(each, groups, weights) for each in (inputs, y.T))
    weighted = inputs * weights / weights.sum()
    gram = np.einsum("ik,jk", weighted, inputs) + 1e-9 * np.eye(len(inputs))  # one may be constant
    coefs = np.linalg.solve(gram, np.einsum("ik,jk", weighted, outputs))
    residuals = outputs - np.einsum("ij,ik", coefs, inputs)
    return coefs, np.sqrt(np.average(np.square(residuals), 1, weights))
