"""Fitting of the forecaster, and of the backtest that calibrates its intervals."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from speedmlp._input.sample_weight import (
    compute_effective_sample_size,
    fill_weights,
    limit_indices,
)
from speedmlp._tabular.dataset import TabularDataset
from speedmlp._tabular.ensemble_fit import EnsembleFitter
from speedmlp._tabular.features.encoder import TabularEncoder
from speedmlp._tabular.features.fit import dequantize_indices
from speedmlp._tabular.features.fitted import PiecewiseLinearFeature
from speedmlp._tabular.forecast.backtest import Backtest
from speedmlp._tabular.forecast.detrending import fit_offsets
from speedmlp._tabular.forecast.features import build_coarse_instant
from speedmlp._tabular.forecast.time_axis import TimeAxis
from speedmlp._tabular.forecast.trend import Trend
from speedmlp._tabular.forecast.trend_fit import fit_trend
from speedmlp._tabular.interval_model import IntervalModel
from speedmlp._tabular.model import TabularModel
from speedmlp._tabular.preparation import TrainingSamples
from speedmlp._tabular.residual_scale import ResidualScaleModel
from speedmlp._types import Array, FloatArray, IndexArray

MAX_SAMPLES, MAX_LOGITS = 30_000, 2**23  # that the trend and the backtest are estimated from
WEIGHT_DECAY_FACTOR = 5  # rows of nearby dates are correlated, so there are fewer than it seems
BACKTEST_FRACTION = 0.25  # of the distinct times


class IncompleteFitError(Exception):
    """The deadline passed, or Ctrl-C was pressed. The argument is the stop reason."""


class FittedForecaster(NamedTuple):
    model: TabularModel
    trend: Trend
    data: TabularDataset  # every row of the table, encoded by `model`


def fit_forecaster(
    fitter: EnsembleFitter, samples: TrainingSamples, axis: TimeAxis, bounds: FloatArray | None
) -> TabularModel:
    """Return a model for unseen dates. Raise IncompleteFitError if training is stopped.

    It has half as many members, since the error of a forecast is mostly not their variance. A
    regressor's predictions get the given `bounds`.
    """
    n_members = min(fitter.n_members, max(2, fitter.n_members // 2))
    fitter = fitter._replace(n_members=n_members, progress_label="forecaster")
    fitted = fit_with_trend(fitter, samples, axis)
    model = fitted.model
    model.prediction_bounds = bounds
    if model.intervals:
        # Counted by blocks, the samples would be too few for any usual coverage.
        scale_model, calibration, _ = model.intervals
        n_samples = compute_effective_sample_size(calibration.sample_weight)
        calibration = calibration._replace(independent_sample_count=n_samples)
        backtest = run_backtest(fitter, samples, axis, fitted, scale_model)
        model.intervals = IntervalModel(scale_model, calibration, backtest)
    return model


def fit_with_trend(
    fitter: EnsembleFitter, samples: TrainingSamples, axis: TimeAxis
) -> FittedForecaster:
    """Fit an ensemble that is validated on blocks of time, or on the user's groups."""
    seconds = samples.table.numbers[axis.column_index]
    if samples.groups is None:
        samples = samples._replace(groups=axis.assign_blocks(seconds))
    zeros = np.zeros(fitter.target.n_outputs)
    trend = Trend(axis.column_index, 0, axis.find_spans(), -np.inf, *[zeros] * 5)
    trend = fit_offsets(trend, samples, fitter.loss)
    if trend.slope.any() or trend.step_size.any():
        samples = samples._replace(y=samples.y - trend.compute_offsets(seconds))
    fitter = fitter._replace(
        build_instant=partial(build_coarse_instant, axis), weight_decay_factor=WEIGHT_DECAY_FACTOR
    )
    model, data = fitter.fit(samples)
    if model.stop_reason in ("interrupted", "max_time"):
        raise IncompleteFitError(model.stop_reason)
    trend = trend._replace(feature_index=find_trend_feature(model.encoder, axis))
    if model.target.scaling:
        factor = model.target.scaling.factor
        trend = trend._replace(slope=trend.slope * factor, step_size=trend.step_size * factor)
    rows, weights = select_rows(np.isfinite(seconds), samples, len(zeros))
    subsample = replace(data.take(rows), X=dequantize_indices(data.X[rows]), sample_weight=weights)
    model.trend = fit_trend(trend, axis, model.ensemble, subsample, seconds[rows])
    return FittedForecaster(model, model.trend, data)


def run_backtest(
    fitter: EnsembleFitter,
    samples: TrainingSamples,
    axis: TimeAxis,
    final: FittedForecaster,
    scale_model: ResidualScaleModel,
) -> Backtest:
    """Fit one member on the earlier rows, and score its forecasts on the scale of `final`."""
    seconds, n_outputs = samples.table.numbers[axis.column_index], final.model.ensemble.n_outputs
    earlier = axis._replace(times=axis.times[: round((1 - BACKTEST_FRACTION) * len(axis.times))])
    is_later = seconds > earlier.times[-1]
    # With zero weights, the later rows are still encoded, and as `predict` would encode them.
    earlier_weights = fill_weights(samples.sample_weight, len(seconds)) * ~is_later
    fitter = fitter._replace(n_members=1, fits_intervals=False, progress_label="backtest")
    pilot = fit_with_trend(fitter, samples._replace(sample_weight=earlier_weights), earlier)
    pilot.model.prediction_bounds = final.model.prediction_bounds

    rows, weights = select_rows(is_later & np.isfinite(seconds), samples, n_outputs)
    outputs = pilot.trend.predict_outputs(
        pilot.model.ensemble, dequantize_indices(pilot.data.X[rows]), seconds[rows], 1
    )
    forecasts = pilot.model.compute_predictions(outputs)
    to_scaled = final.model.target.to_dense_targets
    residuals = to_scaled(samples.y[rows]) - to_scaled(forecasts)
    final_outputs = final.model.ensemble.predict(final.data.X[rows], 1)
    scores = residuals / scale_model.predict(final_outputs, final.model.target.link, 1)
    return Backtest(scores, (seconds[rows] - earlier.times[-1]) / final.trend.duration, weights)


def find_trend_feature(encoder: TabularEncoder, axis: TimeAxis) -> int:
    return next(
        index
        for index, feature in enumerate(encoder.features)
        if isinstance(feature, PiecewiseLinearFeature)
        and feature.column_indices == (axis.column_index,)
        and feature.derivation is None
        and feature.knots[0] == axis.times[0]
    )


def select_rows(
    is_eligible: Array, samples: TrainingSamples, n_outputs: int
) -> tuple[IndexArray, FloatArray]:
    """Return a subsample of the eligible rows of nonzero weight, and their weights with mean 1."""
    weights = fill_weights(samples.sample_weight, len(is_eligible))
    size = min(MAX_SAMPLES, MAX_LOGITS // n_outputs)
    rows = limit_indices(np.flatnonzero(is_eligible & (weights > 0)), size)
    return rows, weights[rows] / weights[rows].mean()
