"""The MLP's provider of defaults: what "auto" means for each numeric setting.

docs/defaults.md gives the reasons. These functions see the data only through a DataSummary.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from speedmlp._losses import Loss
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.params import FULL_BATCH_SOLVERS, FitParams
from speedmlp._native import core
from speedmlp._native.structs import MixedPrecisionConfig, OptimizerConfig
from speedmlp._training.config import (
    MIN_BFLOAT16_WIDTH,
    MIN_EFFECTIVE_BATCH_SIZE,
    NetworkOptions,
    ScheduleOptions,
    choose_mixed_precision,
)
from speedmlp._training.network import estimate_input_cost
from speedmlp._training.schedules import WARMUP_STEPS

DEFAULT_BATCH_SIZE = 96
SKLEARN_BATCH_SIZE = 200
RATE_TIMES_ROW_NORM = 0.06
MAX_LEARNING_RATE = 0.03
MIN_WARM_START_RATE_FACTOR = 0.3
MIN_FEATURES_FOR_SHORT_TIMEOUT = 18  # with fewer, a network learns slowly and rarely overfits
MIN_BFLOAT16_BATCH_SIZE = 16
MIN_SAMPLES_TO_SKIP_ZEROS = 500  # of a `partial_fit`; for fewer, repacking costs more than it saves


class DataSummary(NamedTuple):
    """All that the defaults depend on.

    `partial_fit` reuses its configuration while the summary is equal, so the fields that it does
    not need are constants there.
    """

    n_features: int
    n_outputs: int
    is_classification: bool
    loss: Loss
    row_norm: float
    is_high_dimensional_sparse: bool
    n_trainable: int  # the samples that may appear in a batch
    is_sparse: bool = False
    input_cost: float = 0  # see `estimate_input_cost`
    nonzero_fraction: float = 1  # of a dense X
    mean_sample_weight: float = 0  # of these samples; 0 if each batch is normalized by its own
    running_mean_weight: float = 0  # that normalizes the objective
    effective_sample_size: float = math.inf
    new_sample_fraction: float = 1

    @classmethod
    def from_dataset(cls, params: FitParams, data: MLPDataset, n_trainable: int) -> Self:
        (n_samples, n_features), scaler, is_sparse = data.X.shape, data.scaler, data.is_sparse
        statistics, input_cost, nonzero_fraction = scaler.statistics, n_features, 1.0
        assert statistics
        if is_sparse:  # rounded to a power of two, so that similar batches compare equal
            input_cost = 2 ** round(math.log2(1 + estimate_input_cost(data.X)))
        elif not params.is_partial_fit or n_samples > MIN_SAMPLES_TO_SKIP_ZEROS:
            nonzero_fraction = statistics.nonzero_fraction.mean()
        mean_weight = running_mean_weight = 0.0
        weights = data.sample_weight
        if weights is not None and data.nonzero_weight_count and not params.replicates_sklearn:
            mean_weight = running_mean_weight = float(weights.sum()) / data.nonzero_weight_count
            if params.is_partial_fit or n_samples < DEFAULT_BATCH_SIZE:
                running_mean_weight = statistics.total_weight / data.seen.n_samples
        return cls(
            n_features,
            data.target.n_outputs,
            data.target.is_classification,
            data.loss,
            scaler.row_norm,
            scaler.is_high_dimensional_sparse,
            n_trainable,
            is_sparse,
            input_cost,
            nonzero_fraction,
            mean_weight,
            running_mean_weight,
            math.inf if params.is_partial_fit else data.effective_sample_size,
            1 if params.is_partial_fit else data.new_sample_fraction,
        )


def choose_network(
    params: FitParams, summary: DataSummary, optimizer: OptimizerConfig
) -> NetworkOptions:
    return NetworkOptions(
        layer_sizes=[summary.n_features, *params.hidden_sizes, summary.n_outputs],
        loss=summary.loss,
        input_cost=summary.input_cost,
        n_jobs=params.n_jobs,
        activation=params.activation,
        dtype="float64" if params.dtype in ("float64", np.float64) else "float32",
        is_sparse=summary.is_sparse,
        is_mostly_zero=should_skip_zeros(params, summary, optimizer),
    )


def choose_optimizer(
    params: FitParams, summary: DataSummary, weight_decay: float = 0, even_batches: bool = False
) -> OptimizerConfig:
    batch_size = choose_batch_size(params, summary)
    return OptimizerConfig(
        solver=params.solver,
        batch_size=batch_size,
        # Sample weights that sum to one, as in boosting, must not let the penalty swamp the data.
        alpha=params.alpha * min(1, summary.mean_sample_weight or 1),
        momentum=params.momentum,
        nesterov=params.nesterovs_momentum,
        beta_1=params.beta_1,
        beta_2=params.beta_2,
        epsilon=params.epsilon,
        dropout=params.dropout,
        error_tolerance=params.error_tolerance,
        lazy=params.uses_lazy_updates,
        even_batches=even_batches,
        weight_decay=weight_decay,
        n_warmup_steps=WARMUP_STEPS * params.uses_decay,
        mean_sample_weight=summary.running_mean_weight,
        mixed_precision=choose_precision(params, summary, batch_size),
    )


def choose_schedule(params: FitParams, summary: DataSummary) -> ScheduleOptions:
    name = "constant"
    if params.uses_decay:
        name = "auto"
    elif params.solver == "sgd" and params.learning_rate != "auto":
        name = params.learning_rate
    timeout_multiplier = max(1, min(3, MIN_FEATURES_FOR_SHORT_TIMEOUT / summary.n_features))
    return ScheduleOptions(
        name=name,
        learning_rate=choose_learning_rate(params, summary),
        max_iter=params.max_iter,
        tol=params.tol,
        n_iter_no_change=params.n_iter_no_change,
        power_t=params.power_t,
        min_presentations_per_step=1 if params.batch_size == "auto" else 32,
        # A regression gains more than a classification from a long, low-noise finish.
        decay_length_ratio=0.8 if summary.is_classification else 1.5,
        timeout_multiplier=float(timeout_multiplier),
    )


def choose_batch_size(params: FitParams, summary: DataSummary) -> int:
    """Return the batch size, which shrinks on small data to give an epoch enough steps.

    Tiny data is one batch, so that a sample weight of 2 equals a repetition. Uneven weights
    enlarge the batch, or single samples would dominate it.
    """
    n_samples = max(1, summary.n_trainable)
    if not isinstance(params.batch_size, str):
        return int(min(params.batch_size, n_samples))
    if params.solver in FULL_BATCH_SOLVERS:
        return n_samples
    if params.learning_rate != "auto":
        return min(SKLEARN_BATCH_SIZE, n_samples)
    if params.is_partial_fit or n_samples <= 64:
        return min(DEFAULT_BATCH_SIZE, n_samples)
    size = min(DEFAULT_BATCH_SIZE, 16 * max(1, n_samples // 256))
    min_size = MIN_EFFECTIVE_BATCH_SIZE * int(n_samples / summary.effective_sample_size)
    return min(n_samples, max(size, min_size))


def choose_learning_rate(params: FitParams, summary: DataSummary) -> float:
    """Return the initial rate. It falls with the norm of a row and with the network's size.

    A step then changes the outputs by a similar amount on any data. The rate is lower wherever
    its noise would remain in the result: for real targets, a tiny `batch_size`, or no decay.
    """
    if not isinstance(params.learning_rate_init, str):
        return float(params.learning_rate_init)
    hidden_sizes, is_classification = params.hidden_sizes, summary.is_classification
    rate = min(MAX_LEARNING_RATE, RATE_TIMES_ROW_NORM / max(summary.row_norm, 1))
    rate *= min(1, 100 / max(1, sum(hidden_sizes))) ** 0.75
    rate *= 1 if is_classification else 0.6
    if not isinstance(params.batch_size, str):  # linear scaling for SGD, square root for Adam
        rate *= min(1, params.batch_size / 16) ** (1 if params.solver == "sgd" else 0.5)
    if params.solver in FULL_BATCH_SOLVERS:  # Quickprop needs fewer epochs at the higher rate
        return rate * (1 if params.solver == "rprop" else 3)
    if params.solver == "sgd":  # its steps are not normalized, and gradients are small
        rate *= (60 if is_classification else 10) * max(0.001, 1 - params.momentum)
    elif summary.is_high_dimensional_sparse and params.is_partial_fit:
        return rate / 4  # a rare feature occurs too seldom to be learned in small steps
    elif summary.is_high_dimensional_sparse:
        rate /= 8  # Adam moves a rare feature's weights a full step on the evidence of one sample
    if not params.uses_decay:
        return rate / 8
    # In a warm start, gradient noise moves the predictions where no replayed row anchors them.
    rate *= max(MIN_WARM_START_RATE_FACTOR, summary.new_sample_fraction)
    # At the full rate, a deep network loses units and can fail on a problem such as two spirals.
    return rate / max(1, len(hidden_sizes)) ** 0.5


def choose_precision(
    params: FitParams, summary: DataSummary, batch_size: int
) -> MixedPrecisionConfig:
    if params.dtype == "bfloat16":
        if summary.is_sparse and not params.hidden_sizes:
            raise ValueError("dtype='bfloat16' needs a dense layer: dense X, or a hidden layer.")
        return MixedPrecisionConfig(min_layer_width=1, includes_forward=True)
    sizes = [
        0 if summary.is_sparse else summary.n_features,
        *params.hidden_sizes,
        summary.n_outputs,
    ]
    has_wide_layer = max(map(min, sizes, sizes[1:], strict=False)) >= MIN_BFLOAT16_WIDTH
    is_faster = has_wide_layer and batch_size >= MIN_BFLOAT16_BATCH_SIZE
    if params.dtype != "auto" or params.solver in FULL_BATCH_SOLVERS or not is_faster:
        return MixedPrecisionConfig()
    return choose_mixed_precision(summary.is_classification)


def should_skip_zeros(params: FitParams, summary: DataSummary, optimizer: OptimizerConfig) -> bool:
    """Return whether the zero-skipping first layer is faster than the dense matrix product."""
    if params.dtype == "bfloat16" or optimizer.batch_size < 8 or summary.n_features < 32:
        return False
    min_width = 64 if core.get_isa().startswith("avx512") else 32  # four vectors
    if not params.hidden_sizes or params.hidden_sizes[0] < min_width:
        return False
    precision = optimizer.mixed_precision  # the faster the dense product, the sparser X must be
    max_density = 0.2 if precision.includes_forward else 0.3 if precision.min_layer_width else 0.35
    return bool(summary.nonzero_fraction < max_density)
