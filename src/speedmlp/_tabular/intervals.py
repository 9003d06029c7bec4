"""Fitting of what prediction intervals need: a residual scale model and conformity scores."""

from dataclasses import replace

import numpy as np

from speedmlp._conformal import ConformalCalibration, estimate_independent_count
from speedmlp._input.sample_weight import (
    fill_weights,
    find_weighted_indices,
    limit_indices,
    subsample_indices,
)
from speedmlp._links import LOG
from speedmlp._losses import HalfPoissonDeviance
from speedmlp._native.deadline import Deadline
from speedmlp._preprocessing.targets import RegressionTarget
from speedmlp._tabular.dataset import TabularDataset
from speedmlp._tabular.ensemble import Ensemble
from speedmlp._tabular.intercept_correction import correct_intercepts
from speedmlp._tabular.interval_model import IntervalModel
from speedmlp._tabular.member_configs import RESIDUAL_SCALE_REGRESSOR
from speedmlp._tabular.members import MemberResult, MemberTrainingData, train_network
from speedmlp._tabular.residual_scale import ResidualScaleModel
from speedmlp._types import FloatArray

MAX_SAMPLES = 30_000  # to fit the scale model on, and to calibrate on
MIN_EPOCHS, MAX_EPOCHS, MIN_PRESENTATIONS = 3, 20, 12_000  # of the scale model
MAX_RELATIVE_RESIDUAL = 20  # or a few outliers would widen the intervals of ordinary samples
SELECTION_BIAS_SAMPLES = 3  # the holdout also chose when to stop, so its scores are optimistic
REFIT_GAIN_EXPONENT = 0.55  # the most of the training samples' gain that new samples share
REFIT_GAIN_SAMPLES = 1000


def fit_intervals(
    shared: MemberTrainingData, ensemble: Ensemble, results: list[MemberResult], deadline: Deadline
) -> IntervalModel | None:
    """Calibrate on the validation samples, or return None if there are none.

    The holdout trains during the decay, so no residual is exactly that of a new sample. Each gets
    two scores: from the members before the decay, and from the final ones.
    """
    data, holdout, groups = shared.data, shared.holdout_indices, None
    if validation := shared.validation_data:
        indices = find_weighted_indices(validation.sample_weight, len(validation))
        calibration_data = validation.take(limit_indices(indices, MAX_SAMPLES))
    elif holdout is not None:
        calibration_data = data.take(holdout)
        groups = None if data.groups is None else data.groups[holdout]
    else:
        return None
    training_data = take_training_subsample(shared)
    scale_model = fit_residual_scale(shared, training_data, ensemble, deadline)
    pre_refit = replace(ensemble, members=[result.pre_refit_member for result in results])
    pre_refit = correct_intercepts(pre_refit, training_data, shared.n_threads)

    def compute_scores(model: Ensemble) -> FloatArray:
        outputs, link = model.predict(calibration_data.X, shared.n_threads), data.target.link
        residuals = calibration_data.y - link.apply_inverse(outputs.logits)
        return residuals / scale_model.predict(outputs, link, shared.n_threads)

    scores = compute_scores(pre_refit)
    weights = fill_weights(calibration_data.sample_weight, len(calibration_data))
    n_independent = estimate_independent_count(scores, weights, groups)
    gain: FloatArray | float = 1
    if not validation:
        gain = estimate_refit_gain(pre_refit, ensemble, training_data, calibration_data)
    scores *= gain * (1 + SELECTION_BIAS_SAMPLES / len(scores))
    both_scores = np.stack([scores, compute_scores(ensemble)], axis=1)
    return IntervalModel(scale_model, ConformalCalibration(both_scores, weights, n_independent))


def estimate_refit_gain(
    before: Ensemble, after: Ensemble, training_data: TabularDataset, holdout_data: TabularDataset
) -> FloatArray:
    """Return, by output, the factor by which the decay shrinks a new sample's residual.

    New samples share part of the training samples' gain, and less if those were overfitted.
    Without this factor the intervals are wider than their coverage requires.
    """

    def compute_mean_residual(model: Ensemble, data: TabularDataset) -> FloatArray:
        data = data.take(subsample_indices(len(data), data.sample_weight, REFIT_GAIN_SAMPLES))
        return np.average(compute_absolute_residuals(model, data, 1), 0, data.sample_weight) + 1e-30

    residual_before = compute_mean_residual(before, training_data)
    generalization = np.minimum(1, residual_before / compute_mean_residual(before, holdout_data))
    training_gain = np.minimum(1, compute_mean_residual(after, training_data) / residual_before)
    return training_gain ** (REFIT_GAIN_EXPONENT * generalization)


def compute_absolute_residuals(model: Ensemble, data: TabularDataset, n_threads: int) -> FloatArray:
    return np.abs(data.y - data.target.link.apply_inverse(model.predict(data.X, n_threads).logits))


def take_training_subsample(shared: MemberTrainingData) -> TabularDataset:
    """Return up to MAX_SAMPLES samples of nonzero weight from outside the holdout."""
    is_training = fill_weights(shared.data.sample_weight, len(shared.data)) > 0
    if shared.holdout_indices is not None:
        is_training[shared.holdout_indices] = False
    return shared.data.take(limit_indices(np.flatnonzero(is_training), MAX_SAMPLES))


def fit_residual_scale(
    shared: MemberTrainingData, data: TabularDataset, ensemble: Ensemble, deadline: Deadline
) -> ResidualScaleModel:
    """Fit a small network to the absolute residuals on `data`, by Poisson regression."""
    residuals = compute_absolute_residuals(ensemble, data, shared.n_threads)
    mean_residual = np.average(residuals, 0, data.sample_weight) + 1e-30
    if deadline.has_passed():
        return ResidualScaleModel(mean_residual, None)
    relative = (residuals / mean_residual).clip(max=MAX_RELATIVE_RESIDUAL).astype(np.float32)
    target = RegressionTarget(len(mean_residual), LOG, scaling=data.target.scaling)
    data = replace(data, y=relative, target=target, loss=HalfPoissonDeviance(LOG))
    shared = shared._replace(data=data, holdout_indices=None, validation_data=None, skipping=None)
    n_epochs = int(np.clip(MIN_PRESENTATIONS / len(data), MIN_EPOCHS, MAX_EPOCHS))
    result = train_network(shared, RESIDUAL_SCALE_REGRESSOR, shared.seed, deadline, n_epochs)
    network = Ensemble(ensemble.embedding, [result.member], np.zeros(len(mean_residual)))
    return ResidualScaleModel(mean_residual, network)
