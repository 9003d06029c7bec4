"""Estimation of a Trend's damping and level from the residuals of consecutive blocks of time."""

from dataclasses import replace

import numpy as np

from speedmlp._input.sample_weight import fill_weights
from speedmlp._preprocessing.target_outliers import compute_iqr_bounds
from speedmlp._tabular.dataset import TabularDataset
from speedmlp._tabular.ensemble import Ensemble
from speedmlp._tabular.forecast.time_axis import TimeAxis
from speedmlp._tabular.forecast.trend import Trend
from speedmlp._types import Array, FloatArray, IndexArray

N_SLOPE_BLOCKS = 8
DISCOUNT_FACTORS = 1 - 0.9 * 2 ** -np.arange(0, 7, 0.5)  # of exponential smoothing, per block
N_SMOOTHING_HORIZONS = 4  # in blocks


def fit_trend(
    trend: Trend, axis: TimeAxis, ensemble: Ensemble, data: TabularDataset, seconds: FloatArray
) -> Trend:
    """Return `trend` with its damping and shifts.

    `data` has float32 indices and positive weights, and `seconds` are its finite times.
    """
    start_logits, end_logits = (trend.predict_logits_at(f, ensemble, data.X, 1) for f in (0, 1))
    weights, horizons = fill_weights(data.sample_weight, len(data)), trend.compute_horizons(seconds)

    if trend.slope.any():
        data = replace(data, y=data.y + horizons[:, None] * trend.slope)

    blocks = axis.assign_blocks(seconds, N_SLOPE_BLOCKS)
    block_horizons = np.bincount(blocks, weights * horizons) / np.bincount(blocks, weights)
    damping = estimate_damping(average_residuals(end_logits, data, blocks), block_horizons)

    drift = trend.predict_drift(end_logits, ensemble, data.X, 1)
    logits = end_logits + horizons[:, None] * damping * drift
    blocks = axis.assign_blocks(seconds)
    return trend._replace(
        damping=damping,
        start_shift=estimate_final_shift(start_logits, data, blocks.max() - blocks),
        end_shift=estimate_final_shift(logits, data, blocks),
    )


def estimate_final_shift(logits: Array, data: TabularDataset, blocks: IndexArray) -> FloatArray:
    """Return the shift of `logits` that minimizes the loss, discounted by the age of each block."""
    weights = fill_weights(data.sample_weight, len(data))
    discount = choose_discount(
        average_residuals(logits, data, blocks), np.bincount(blocks, weights)
    )
    weights = weights * discount ** (blocks.max() - blocks)
    if (quantile := data.loss.quantile) is not None:
        return np.quantile(data.y - logits, quantile, 0, method="inverted_cdf", weights=weights)
    predictions = data.loss.link.apply_inverse(logits)
    return data.loss.compute_intercept_correction(
        predictions.__getitem__, data.y, weights, logits.shape[1], len(data)
    )


def average_residuals(logits: Array, data: TabularDataset, blocks: IndexArray) -> FloatArray:
    """Return the mean of y minus the prediction, of shape (n_blocks, n_outputs)."""
    n_outputs = logits.shape[1]  # 1 for two classes, whose logit is that of the second
    targets = data.target.to_dense_targets(data.y)[:, -n_outputs:]
    residuals = targets - data.loss.link.apply_inverse(logits)
    weights = fill_weights(data.sample_weight, len(data))
    if data.loss.is_robust:
        residuals = residuals.clip(*compute_iqr_bounds(residuals, data.sample_weight))
    totals = np.array([np.bincount(blocks, weights * output) for output in residuals.T])
    return (totals / np.bincount(blocks, weights)).T


def estimate_damping(levels: FloatArray, times: FloatArray) -> FloatArray:
    """Return the median slope between consecutive blocks, as a fraction of the mean slope.

    It is 1 for a linear trend and 0 for a single step. `levels` is (n_blocks, n_outputs).
    """
    if len(times) < 3:
        return np.zeros(levels.shape[1])
    slopes = np.diff(levels, axis=0) / np.diff(times)[:, None]
    mean_slope = (levels[-1] - levels[0]) / (times[-1] - times[0])
    ratios = slopes * mean_slope / (mean_slope**2 + 1e-30)
    return np.median(ratios, axis=0).clip(0, 1)


def choose_discount(levels: FloatArray, weights: FloatArray) -> float:
    """Return the discount factor with which exponential smoothing best predicts the next blocks.

    `levels` is (n_blocks, n_outputs), and `weights` (n_blocks,).
    """
    ages = np.abs(np.arange(len(weights))[:, None] - np.arange(len(weights)))

    def compute_error(discount: float) -> float:
        factors = np.tril(discount**ages) * weights
        smoothed = np.einsum("ij,jk", factors, levels) / factors.sum(axis=1, keepdims=True)
        return sum(
            np.einsum("i,ik->", weights[h:], np.square(levels[h:] - smoothed[:-h]))
            for h in range(1, N_SMOOTHING_HORIZONS + 1)
        )

    return float(min(DISCOUNT_FACTORS, key=compute_error))
