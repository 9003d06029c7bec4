"""The configuration builder, which turns an estimator family's options into a TrainingConfig."""

from typing import NamedTuple

from speedmlp._losses import Loss
from speedmlp._native import core
from speedmlp._native.resources import choose_thread_count
from speedmlp._native.structs import EmbeddingLayout, MixedPrecisionConfig, OptimizerConfig
from speedmlp._training.callbacks import EpochCallback
from speedmlp._training.network import Architecture, estimate_forward_cost
from speedmlp._training.schedules import (
    AutoScheduleConfig,
    ConstantRatePhase,
    LinearDecayPhase,
    Schedule,
    SklearnSchedule,
    SklearnScheduleConfig,
)
from speedmlp._training.selection import SkippingConfig

MAX_CHUNK_SAMPLES = 512  # of a batch, that the threads process between two barriers
MIN_EPOCH_SIZE = 2000  # samples; in a shorter epoch, the fixed cost in Python dominates
MIN_EFFECTIVE_BATCH_SIZE = 16  # under unequal sample weights
MIN_BFLOAT16_WIDTH = 16  # in narrower layers, the conversions cost more than bfloat16 saves


class NetworkOptions(NamedTuple):
    layer_sizes: list[int]
    loss: Loss
    input_cost: float  # see `estimate_input_cost`
    n_jobs: int | None
    activation: str = "relu"
    dtype: str = "float32"
    is_sparse: bool = False
    is_mostly_zero: bool = False  # dense X, for which the zero-skipping kernels are faster
    embedding: EmbeddingLayout | None = None


class ScheduleOptions(NamedTuple):
    """The fields are those of AutoScheduleConfig and SklearnScheduleConfig."""

    name: str  # "auto", "decay" (its second phase alone), or one of scikit-learn's
    learning_rate: float
    max_iter: int
    tol: float
    n_iter_no_change: float
    power_t: float = 0.5
    min_presentations_per_step: int = 1
    decay_length_ratio: float = 1
    timeout_multiplier: float = 1
    requires_plateau: bool = False


class LoopOptions(NamedTuple):
    shuffle: bool = True
    skipping: SkippingConfig | None = None
    callbacks: tuple[EpochCallback, ...] = ()
    cross_validates: bool = False  # choose the training length with a CrossValidator
    checkpoints_initial_parameters: bool = True  # whether they compete with the trained ones
    max_fun: int = 0  # of L-BFGS
    stop_when_learned: bool = False
    expects_max_iter: bool = False  # reaching `max_iter` is then no failure to converge
    tracks_best_loss: bool = True
    keeps_pre_refit_parameters: bool = False  # those from before the holdout samples trained
    verbose: int = 0


class TrainingConfig(NamedTuple):
    """Every setting of one call, with each "auto" resolved."""

    architecture: Architecture
    optimizer: OptimizerConfig
    schedule: Schedule  # its initial state
    max_iter: int
    tol: float
    loop: LoopOptions


def build_config(
    network: NetworkOptions,
    optimizer: OptimizerConfig,
    schedule: ScheduleOptions,
    loop: LoopOptions,
    epoch_size: int,
    monitors_validation: bool = False,
) -> TrainingConfig:
    """Build the kernels and the schedule for epochs of `epoch_size` training samples."""
    return TrainingConfig(
        build_architecture(network, optimizer.batch_size, epoch_size),
        optimizer,
        build_schedule(schedule, optimizer.batch_size, epoch_size, monitors_validation),
        schedule.max_iter,
        schedule.tol,
        loop,
    )


def build_architecture(options: NetworkOptions, batch_size: int, epoch_size: int) -> Architecture:
    kernels = core.Kernels(
        options.layer_sizes,
        options.activation,
        options.loss.link.activation,
        options.dtype,
        options.is_sparse,
        options.loss.native_code,
        options.loss.parameter,
        options.embedding,
        options.is_mostly_zero,
    )
    cost = estimate_forward_cost(options.input_cost, options.layer_sizes)
    step_cost = cost * min(batch_size, MAX_CHUNK_SAMPLES)
    n_threads = choose_thread_count(options.n_jobs, step_cost, cost * epoch_size)
    return Architecture(kernels, options.layer_sizes, options.dtype, n_threads)


def build_schedule(
    options: ScheduleOptions, batch_size: int, epoch_size: int, monitors_validation: bool
) -> Schedule:
    rate, tol, n_iter_no_change = options.learning_rate, options.tol, options.n_iter_no_change
    if options.name == "decay" or (options.name == "auto" and options.max_iter == 1):
        return LinearDecayPhase(rate, options.max_iter)
    if options.name != "auto":
        return SklearnSchedule(
            SklearnScheduleConfig(
                rate, options.name, options.power_t, tol, n_iter_no_change, max(1, epoch_size)
            )
        )
    config = AutoScheduleConfig(
        learning_rate=rate,
        batch_size=batch_size,
        presentations_per_step=max(batch_size, options.min_presentations_per_step),
        epoch_size=epoch_size,
        max_iter=options.max_iter,
        tol=tol,
        n_iter_no_change=n_iter_no_change,
        decay_length_ratio=options.decay_length_ratio,
        timeout_multiplier=options.timeout_multiplier,
        monitors_validation=monitors_validation,
        requires_plateau=options.requires_plateau,
    )
    return ConstantRatePhase(config)


def choose_mixed_precision(is_classification: bool) -> MixedPrecisionConfig:
    """Use bfloat16 where this processor gains from it and accuracy does not suffer.

    A rounded gradient is only slightly noisier, but a rounded forward pass limits the precision
    of a regression.
    """
    if not core.is_bfloat16_faster():
        return MixedPrecisionConfig()
    return MixedPrecisionConfig(MIN_BFLOAT16_WIDTH, includes_forward=is_classification)
