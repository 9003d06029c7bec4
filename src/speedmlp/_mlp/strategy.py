"""The choices of a full `fit`: validation, regularization, skipping and epoch callbacks."""

import math
from dataclasses import replace

import numpy as np

from speedmlp._input.memmap import is_large_memmap
from speedmlp._input.sample_weight import find_weighted_indices
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.dead_units import DeadUnitReset
from speedmlp._mlp.defaults import DataSummary, choose_learning_rate
from speedmlp._mlp.intercept_correction import InterceptCorrection
from speedmlp._mlp.linear_model import LinearBlend, count_linear_units
from speedmlp._mlp.params import FULL_BATCH_SOLVERS, FitParams
from speedmlp._preprocessing.targets import ClassificationTarget
from speedmlp._training.callbacks import EpochCallback
from speedmlp._training.config import LoopOptions
from speedmlp._training.selection import (
    SkippingConfig,
)
from speedmlp._training.skipping import configure_skipping
from speedmlp._training.state import InitialState
from speedmlp._training.validation import DataSplit, split_with_holdout, split_with_validation_data
from speedmlp._types import IndexArray

MIN_SAMPLES_TO_SPLIT = 400
WEIGHT_DECAY_FACTOR = 7
# A regression is blended up to the first count, or up to so many samples per feature.
BLEND_SAMPLES, BLEND_SAMPLES_PER_FEATURE, MAX_BLEND_SAMPLES = 1000, 100, 5000
MAX_LINEAR_FEATURES = 200
MAX_WIDE_RIDGE_FEATURES, MAX_WIDE_RIDGE_COST = 5000, 1e9  # a regression may be wider if it is cheap
MAX_FEATURES_FOR_UNIT_RESET = 64  # more inputs keep the rate low and the units alive
N_RETRIES, RETRY_RATE_DIVISOR = 5, 4


def find_trainable_indices(params: FitParams, data: MLPDataset) -> IndexArray:
    """Drop the samples of zero weight, unless the batches must be those of scikit-learn."""
    keeps_all = params.replicates_sklearn and params.solver != "lbfgs"
    return find_weighted_indices(None if keeps_all else data.sample_weight, len(data))


def split_samples(
    params: FitParams,
    data: MLPDataset,
    trainable: IndexArray,
    validation_data: MLPDataset | None,
    seed: int,
) -> DataSplit:
    if validation_data:
        if params.validation_fraction != "auto" and not params.replicates_sklearn:
            raise ValueError(
                f"X_val replaces validation_fraction={params.validation_fraction}: pass only one "
                "of them."
            )
        return split_with_validation_data(trainable, validation_data, bool(params.early_stopping))
    fraction = choose_validation_fraction(params, data)
    holdout = data.splitter.select_holdout(fraction, params.requires_holdout, seed)
    return split_with_holdout(data, trainable, holdout, not params.requires_holdout)


def choose_validation_fraction(params: FitParams, data: MLPDataset) -> float:
    if params.solver == "lbfgs":
        return 0
    requested = None if isinstance(params.validation_fraction, str) else params.validation_fraction
    if params.early_stopping != "auto":
        return (0.1 if requested is None else requested) if params.early_stopping else 0
    if not params.has_auto_schedule or (requested is None and is_too_small_to_split(data)):
        return 0
    return data.splitter.choose_validation_fraction(0.25) if requested is None else requested


def is_too_small_to_split(data: MLPDataset) -> bool:
    if data.nonzero_weight_count >= 5 * MIN_SAMPLES_TO_SPLIT:
        return False
    return data.splitter.count_distinct(np.arange(len(data))) < MIN_SAMPLES_TO_SPLIT


def choose_weight_decay(params: FitParams, data: MLPDataset, indices: IndexArray) -> float:
    """Return AdamW's weight decay, which grows with the features per training sample.

    Small, wide data overfits without it, and large data needs almost none. It is lower still
    for very few features, where it would limit the precision of a smooth fit.
    """
    if params.solver != "adam" or not params.uses_decay:
        return 0
    n_features, splitter = data.X.shape[1], data.splitter
    decay = WEIGHT_DECAY_FACTOR * n_features**2 / (n_features + 10)
    decay *= data.new_sample_fraction  # replayed labels already include the earlier decay
    decay /= data.seen.n_samples if data.n_replayed else splitter.count_distinct(indices)
    # A rare feature occurs too seldom to withstand much decay, but one-hot classification needs it.
    is_one_hot = data.target.is_classification and splitter.indicator_count > n_features / 2
    max_decay = 0.05 if data.scaler.is_high_dimensional_sparse and not is_one_hot else 0.5
    return min(max_decay, decay) * min(1, params.alpha / FitParams.alpha)


def choose_loop(
    params: FitParams, data: MLPDataset, split: DataSplit, initial: InitialState
) -> LoopOptions:
    cross_validates = not split.validator and should_cross_validate(params, data)
    callbacks: list[EpochCallback] = []
    if isinstance(initial.parameters, np.ndarray):  # the parameters are new
        n_reserved_units = 0
        if should_blend_linear_model(params, data, split, cross_validates):
            callbacks.append(LinearBlend())
            n_reserved_units = count_linear_units(data.target.n_outputs)
        # In a trained network, a unit that is inactive on new samples may serve the earlier ones.
        if split.monitors_validation and can_units_die(params, data):
            callbacks.append(DeadUnitReset(initial.seed, n_reserved_units))
    if should_correct_intercepts(params, data):
        callbacks.append(InterceptCorrection())
    return LoopOptions(
        shuffle=params.shuffle,
        skipping=choose_skipping(params, data),
        callbacks=tuple(callbacks),
        cross_validates=cross_validates,
        # The initial parameters labeled the replayed rows, so they would win on a holdout of them.
        checkpoints_initial_parameters=not data.n_replayed or split.holdout_indices is None,
        max_fun=params.max_fun,
        stop_when_learned=params.stop_when_learned,
        expects_max_iter=params.expects_max_iter,
        tracks_best_loss=not params.requires_holdout,
        verbose=params.verbose,
    )


def choose_skipping(params: FitParams, data: MLPDataset) -> SkippingConfig | None:
    is_suitable = data.target.is_classification and params.solver not in FULL_BATCH_SOLVERS
    if params.presentation == "auto" and not is_suitable:
        return None
    return configure_skipping(params.presentation, data, params.safeguard)


def should_cross_validate(params: FitParams, data: MLPDataset) -> bool:
    is_automatic = params.early_stopping == params.validation_fraction == "auto"
    can_stop = params.n_iter_no_change < math.inf and not params.stop_when_learned
    return params.uses_decay and is_automatic and can_stop and is_too_small_to_split(data)


def should_blend_linear_model(
    params: FitParams, data: MLPDataset, split: DataSplit, cross_validates: bool
) -> bool:
    """Return whether the data is so small that a linear model may improve on the network."""
    if isinstance(data.target, ClassificationTarget):
        is_small = cross_validates and not data.target.is_multilabel
    else:
        max_samples = max(BLEND_SAMPLES, BLEND_SAMPLES_PER_FEATURE * data.X.shape[1])
        is_small = (
            (cross_validates or split.monitors_validation)
            and data.nonzero_weight_count <= MAX_BLEND_SAMPLES
            and data.splitter.independent_sample_count <= max_samples
        )
    return is_small and can_embed_linear_model(params, data)


def can_embed_linear_model(params: FitParams, data: MLPDataset) -> bool:
    """Return whether the network has units to spare for it, and it is cheap to fit."""
    if not (params.uses_decay and params.weight_init == "auto" and params.scale):
        return False
    is_compatible = params.activation == "relu" and data.loss.has_ridge_solution
    has_units = min(params.hidden_sizes, default=0) >= 8 * data.target.n_outputs
    n_samples, n_features = data.nonzero_weight_count, data.X.shape[1]
    is_cheap = n_features <= MAX_LINEAR_FEATURES or (
        not data.target.is_classification
        and n_features <= MAX_WIDE_RIDGE_FEATURES
        and n_samples * n_features * min(n_samples, n_features) <= MAX_WIDE_RIDGE_COST
    )
    return is_compatible and has_units and n_samples > 2 and is_cheap


def can_units_die(params: FitParams, data: MLPDataset) -> bool:
    is_at_risk = params.activation == "relu" and data.X.shape[1] <= MAX_FEATURES_FOR_UNIT_RESET
    return is_at_risk and params.solver == "adam" and not params.dropout


def should_correct_intercepts(params: FitParams, data: MLPDataset) -> bool:
    """A large memory map is exempt: it would be read again, and its long decay leaves no bias."""
    is_applicable = data.target.is_classification and data.loss.needs_intercept_correction
    is_enabled = params.uses_decay and params.safeguard and not params.error_tolerance
    return is_applicable and is_enabled and not is_large_memmap(data.X)


def resolve_learning_rate(params: FitParams, data: MLPDataset) -> float:
    return choose_learning_rate(params, DataSummary.from_dataset(params, data, len(data)))


def make_retry_params(params: FitParams, data: MLPDataset) -> list[FitParams]:
    """Return the settings to try, in order, if a fit at the automatic rate diverges."""
    if params.solver == "lbfgs" or params.learning_rate_init != "auto":
        return []
    rate = resolve_learning_rate(params, data)
    divisors = (RETRY_RATE_DIVISOR**n for n in range(1, N_RETRIES + 1))
    return [replace(params, learning_rate_init=rate / divisor) for divisor in divisors]
