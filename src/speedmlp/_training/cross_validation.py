"""Choice of the training length by cross-validation, for data too small to spare a holdout."""

import math
from typing import NamedTuple, Self

import numpy as np

from speedmlp._input.sample_weight import compute_effective_sample_size, fill_weights, take_weights
from speedmlp._native.deadline import Deadline
from speedmlp._native.structs import OptimizerConfig, OptimizerState
from speedmlp._training.callbacks import ParameterFitter
from speedmlp._training.dataset import Dataset
from speedmlp._training.network import Network
from speedmlp._training.schedules import (
    MIN_TIMEOUT_STEPS,
    AutoScheduleConfig,
    ConstantRatePhase,
    LinearDecayPhase,
    Schedule,
    make_averaging_rates,
)
from speedmlp._training.validation import winsorize_losses
from speedmlp._types import FloatArray, IndexArray, PackedArray

N_FOLDS = 5
MIN_CLASSIFICATION_SAMPLES, MIN_REGRESSION_SAMPLES = 12, 8  # distinct rows
STAGE_GROWTH = 1.6  # of the epoch count, between two evaluations
PLATEAU_EPOCH_RATIO = 4  # the folds stop at this multiple of the best stage's epochs
LENGTH_FACTOR = 1.3  # of the best length, since the final network trains on more samples
MAX_GENERALIZING_LOSS_RATIO = 0.97  # to the initial loss


class Fold:
    """One fold's network, trained at a constant rate with Polyak averaging."""

    def __init__(self, network: Network, training: IndexArray, holdout: IndexArray) -> None:
        self.network, self.training, self.holdout = network, training, holdout
        moments = [network.kernels.allocate_zeros(), network.kernels.allocate_zeros()]
        self.averaged_parameters = network.kernels.copy(network.parameters)
        self.state = OptimizerState(moments, averaged_parameters=self.averaged_parameters)

    def train(self, data: Dataset, optimizer: OptimizerConfig, rate: float, n_epochs: int) -> None:
        if optimizer.batch_size >= len(self.training):  # a weight of 2 then acts as a repetition
            optimizer = optimizer._replace(batch_size=len(self.training), mean_sample_weight=0)
        indices = np.tile(self.training, n_epochs)
        rates = make_averaging_rates(rate, self.state.n_steps + len(indices) / optimizer.batch_size)
        self.network.train(data, indices, optimizer, self.state, rates)


class ValidationCurve(NamedTuple):
    """Each sample's out-of-fold loss, before training and after each stage."""

    n_epochs: FloatArray  # (n_stages,)
    losses: FloatArray  # (n_stages, n_samples), multiplied by the weights
    weights: FloatArray  # (n_samples,)

    @property
    def mean_losses(self) -> FloatArray:
        return self.losses.sum(axis=1) / self.weights.sum()

    def choose_epoch_count(self, is_classification: bool) -> float:
        """Return the best number of epochs, or infinity if the longest training was best."""
        mean_losses = self.mean_losses
        if is_classification and mean_losses.min() > MAX_GENERALIZING_LOSS_RATIO * mean_losses[0]:
            return math.inf  # nothing generalizes: it may be a truth table, such as XOR
        # The minimum of a noisy curve is partly chance, so average the lengths by likelihood.
        negative_log_likelihood = (
            mean_losses if is_classification else np.log(mean_losses + 1e-300) / 2
        )
        excess = negative_log_likelihood - negative_log_likelihood.min()
        likelihood = np.exp(-compute_effective_sample_size(self.weights) * excess)
        if likelihood[-1] > 0.8 * likelihood.sum():
            return math.inf
        n_epochs = np.expm1(np.average(np.log1p(self.n_epochs), weights=likelihood))
        return LENGTH_FACTOR * float(n_epochs)

    def estimate_final_loss(self, is_classification: bool) -> float:
        """Return the out-of-fold loss of a new network that trains for the chosen length."""
        is_unlimited = self.choose_epoch_count(is_classification) == math.inf
        return float(self.mean_losses[-1] if is_unlimited else self.mean_losses.min())


class CrossValidator(NamedTuple):
    """The folds of one data set."""

    data: Dataset
    folds: list[Fold]
    indices: IndexArray  # the folds' holdouts, concatenated

    @classmethod
    def from_dataset(cls, network: Network, data: Dataset, seed: int) -> Self | None:
        """Give each fold a copy of `network`. Return None if there are too few samples."""
        is_classification = data.target.is_classification
        min_samples = MIN_CLASSIFICATION_SAMPLES if is_classification else MIN_REGRESSION_SAMPLES
        if not (holdouts := data.splitter.make_folds(N_FOLDS, min_samples, seed)):
            return None
        indices = np.concatenate(holdouts)
        shuffled = np.random.default_rng(seed).permutation(indices)
        folds = [
            Fold(network.copy(), shuffled[~np.isin(shuffled, holdout)], holdout)
            for holdout in holdouts
        ]
        return cls(data, folds, indices)

    def compute_sample_losses(self, fold_parameters: list[PackedArray]) -> FloatArray:
        """Return the weighted out-of-fold loss of each of `indices`."""
        pairs = zip(self.folds, fold_parameters, strict=True)
        losses = [
            fold.network.evaluate(parameters, self.data, fold.holdout).losses
            for fold, parameters in pairs
        ]
        return winsorize_losses(np.concatenate(losses), self.data, self.indices)

    def compute_loss(self, fit_parameters: ParameterFitter) -> float:
        """Return the mean out-of-fold loss of another model."""
        losses = self.compute_sample_losses([fit_parameters(fold.training) for fold in self.folds])
        return float(losses.sum()) / self.data.sum_weights(self.indices)

    def train_folds(
        self, optimizer: OptimizerConfig, config: AutoScheduleConfig, deadline: Deadline
    ) -> ValidationCurve:
        """Train the folds in stages of growing length, and evaluate them after each."""
        (data, folds, indices), splitter = self, self.data.splitter
        averages = [fold.averaged_parameters for fold in folds]  # updated in place
        rate, max_epochs = config.learning_rate, max(1, config.max_iter // 2)
        stage_ends, losses = [0], [self.compute_sample_losses(averages)]
        while stage_ends[-1] < max_epochs and not deadline.has_passed():
            stage_ends.append(min(max_epochs, int(stage_ends[-1] * STAGE_GROWTH) + 1))
            n_epochs = stage_ends[-1] - stage_ends[-2]
            for fold in folds:
                fold.train(data, optimizer, rate, n_epochs)
            losses.append(self.compute_sample_losses(averages))
            best_epochs = stage_ends[np.nan_to_num(np.sum(losses, axis=1), nan=np.inf).argmin()]
            min_steps = MIN_TIMEOUT_STEPS * config.timeout_multiplier
            is_plateau = stage_ends[-1] >= PLATEAU_EPOCH_RATIO * best_epochs
            if is_plateau and folds[0].state.n_steps >= min_steps:
                break
        weights = fill_weights(take_weights(data.sample_weight, indices), len(indices))
        if splitter.has_dependent_duplicates:  # a copy is no further evidence
            weights, *losses = (
                splitter.sum_over_duplicates(values, indices) for values in (weights, *losses)
            )
        return ValidationCurve(np.array(stage_ends), np.nan_to_num(losses, nan=1e30), weights)


def choose_schedule(
    curve: ValidationCurve | None,
    schedule: ConstantRatePhase,
    n_warmup_steps: int,
    is_classification: bool,
) -> Schedule:
    """Return a decay of the cross-validated length, or `schedule` if no finite length was best."""
    n_epochs = curve.choose_epoch_count(is_classification) if curve else math.inf
    if n_epochs == math.inf:
        return schedule
    config = schedule.config
    n_steps = n_epochs * config.epoch_size / config.batch_size
    n_rising_steps = min(n_steps, n_warmup_steps)  # at a linearly rising rate in the folds
    n_steps -= n_rising_steps * (1 - n_rising_steps / (2 * max(1, n_warmup_steps)))
    length = 2 * n_steps * config.batch_size  # a linear decay halves the mean rate
    decay = LinearDecayPhase.from_length(length, config, config.max_iter)
    return decay._replace(has_converged=True)
