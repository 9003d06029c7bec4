"""Evaluation of a network on validation samples, and the roles of the samples in a fit."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speedmlp._input.memmap import should_copy_rows
from speedmlp._input.sample_weight import fill_weights, take_weights
from speedmlp._training.dataset import Dataset
from speedmlp._training.network import Network
from speedmlp._types import FloatArray, IndexArray, PackedArray

MIN_LOSS_CAP = 0.5  # in scaled units
MAX_ROBUST_TARGET = 8  # in scaled units
MIN_SAMPLES_TO_COUNT_ERRORS = 1000  # among fewer, few mistakes do not imply a low error rate


class ValidationResult(NamedTuple):
    """One evaluation. The default instance means that there was none."""

    loss: float = math.nan  # as reported to the user
    score: float = math.nan  # accuracy or R^2
    n_misclassified: float = math.inf
    monitored_loss: float = math.nan  # the more robust version that the schedule acts on


def winsorize_losses(losses: FloatArray, data: Dataset, indices: IndexArray) -> FloatArray:
    """Cap the top 0.5% of a scaled regression's weighted `losses`, one for each of `indices`.

    One outlier in a small validation set would otherwise decide when training stops.
    """
    if not data.target.scaling:
        return losses
    weights = 1 if data.sample_weight is None else data.sample_weight[indices]
    n_capped = (len(indices) + 150) // 200
    cap = np.partition(losses / weights, -n_capped - 1)[-n_capped - 1]
    return np.minimum(losses, max(cap, MIN_LOSS_CAP) * weights)


def clip_target_outliers(data: Dataset, indices: IndexArray) -> Dataset | None:
    """Return `data` with y clipped, or None if no target among `indices` is an outlier.

    An outlier adds a large constant to a robust loss, which would hide relative improvements.
    """
    assert data.target.scaling
    offset, factor = data.target.scaling
    limits = np.array([[-MAX_ROBUST_TARGET], [MAX_ROBUST_TARGET]])
    bounds = offset + limits / np.maximum(factor, 1e-300)
    if np.array_equal(data.y[indices], data.y[indices].clip(*bounds)):
        return None
    return replace(data, y=data.y.clip(*bounds))


class Validator:
    """Evaluates parameters on the samples `indices` of `data`.

    Parameters
    ----------
    winsorize : bool
        Whether the monitored loss goes through `winsorize_losses`.
    rare_indices : array, optional
        The training samples of the classes that `indices` lacks. Their training loss is added to
        the monitored loss, which would otherwise favor a network that never predicts them.
    """

    def __init__(
        self,
        data: Dataset,
        indices: IndexArray,
        winsorize: bool = False,
        rare_indices: IndexArray | None = None,
    ) -> None:
        self.training_data, self.rare_indices = data, rare_indices
        self.validation_fraction = len(indices) / data.nonzero_weight_count
        if should_copy_rows(data.X, indices):
            data, indices = data.take(indices), np.arange(len(indices))
        self.data, self.indices, self.total_weight = data, indices, data.sum_weights(indices)
        self.weights = fill_weights(take_weights(data.sample_weight, indices), len(indices))
        self.scorer = data.target.make_scorer(data.y[indices], self.weights / self.total_weight)
        should_clip = data.loss.is_robust and data.target.scaling
        self.clipped_data = clip_target_outliers(data, indices) if should_clip else None
        self.winsorize = winsorize

    def evaluate(self, network: Network, parameters: PackedArray) -> ValidationResult:
        data, indices, n_samples = self.data, self.indices, len(self.indices)
        logits, n_misclassified = None, math.inf
        if not data.target.is_classification:
            logits = np.empty((n_samples, data.target.n_outputs), network.dtype)
        metrics = network.evaluate(parameters, data, indices, logits)
        if logits is None and n_samples >= MIN_SAMPLES_TO_COUNT_ERRORS:
            n_misclassified = n_samples - int(np.count_nonzero(metrics.is_correct))
        losses = metrics.losses
        if self.clipped_data:
            losses = network.evaluate(parameters, self.clipped_data, indices).losses
        if self.winsorize:
            losses = winsorize_losses(losses, data, indices)
        monitored = float(losses.sum())
        if self.rare_indices is not None:
            rare_metrics = network.evaluate(parameters, self.training_data, self.rare_indices)
            monitored += self.validation_fraction * rare_metrics.total_loss
        return ValidationResult(
            data.to_reported_loss(metrics.total_loss / self.total_weight),
            self.scorer(metrics.is_correct, logits),
            n_misclassified,
            data.to_reported_loss(monitored / self.total_weight),
        )


class DataSplit(NamedTuple):
    """Which samples train, and which validate."""

    training_indices: IndexArray
    validator: Validator | None = None
    monitors_validation: bool = False  # if False, the schedule monitors the training loss
    holdout_indices: IndexArray | None = None  # validation samples taken from the training data
    refit_indices: IndexArray | None = None  # those that join the training samples for the decay

    @property
    def returns_best_parameters(self) -> bool:
        """Whether the same samples validate the whole fit, so that all epochs are comparable."""
        return self.monitors_validation and self.refit_indices is None


def split_with_validation_data(
    indices: IndexArray, validation_data: Dataset, monitors_validation: bool = True
) -> DataSplit:
    """Train on all `indices`, and validate on the user's separate samples."""
    validator = Validator(validation_data, np.arange(len(validation_data)))
    return DataSplit(indices, validator, monitors_validation)


def split_with_holdout(
    data: Dataset,
    indices: IndexArray,
    holdout: IndexArray | None,
    refit: bool = True,
    n_repeats: int = 1,
    winsorize: bool = True,
) -> DataSplit:
    """Validate on `holdout`, a subset of the ascending `indices`, and train on the rest.

    With `refit`, the holdout also trains during the decay, and `winsorize` applies to its losses.
    An epoch presents each training sample `n_repeats` times.
    """
    if holdout is None:
        return DataSplit(indices)
    training = np.delete(indices, indices.searchsorted(holdout)).repeat(n_repeats)
    rare_indices = find_unvalidated_samples(data, indices, holdout)
    if not refit:
        validator = Validator(data, holdout, rare_indices=rare_indices)
        return DataSplit(training, validator, True, holdout)
    validator = Validator(data, holdout, winsorize, rare_indices)
    return DataSplit(training, validator, True, holdout, holdout.repeat(n_repeats))


def find_unvalidated_samples(
    data: Dataset, indices: IndexArray, holdout: IndexArray
) -> IndexArray | None:
    """Return those of `indices` whose class is absent from `holdout`, or None without classes."""
    if (strata := data.target.get_strata(data.y)) is None:
        return None
    is_absent = np.bincount(strata[holdout], minlength=int(strata.max()) + 1) == 0
    unvalidated = indices[is_absent[strata[indices]]] if is_absent.any() else indices[:0]
    return unvalidated if len(unvalidated) else None
