"""Construction of the MLPDataset of a call, from its samples and the previous model."""

from dataclasses import replace
from typing import Any

import numpy as np

from speedmlp._input.batch import Batch
from speedmlp._input.sample_weight import count_nonzero_weights, zero_negligible_weights
from speedmlp._losses import Loss
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.params import FitParams
from speedmlp._mlp.seen_samples import (
    EMPTY_SKETCH,
    SeenSamples,
    compute_uniform_hashes,
    make_minhash_sketch,
)
from speedmlp._mlp.warm_start import add_replay, should_replay
from speedmlp._preprocessing.scaler import InputScaler
from speedmlp._preprocessing.statistics import check_ranges, compute_column_statistics
from speedmlp._preprocessing.target_outliers import clip_first_targets
from speedmlp._preprocessing.targets import RegressionTarget, Target
from speedmlp._types import IndexArray

WARMUP_PRESENTATIONS = 32  # fewer samples do not determine a column's scale


def prepare_dataset(
    params: FitParams,
    batch: Batch,
    target: Target,
    loss: Loss,
    previous: MLPModel | None,
    column_names: list[str] | None,
    groups: IndexArray | None = None,
) -> MLPDataset:
    """Fit or update the scalers on `batch`. `column_names` are for error messages."""
    if not (params.is_partial_fit or params.replicates_sklearn):
        batch = Batch(batch.X, batch.y, zero_negligible_weights(batch.sample_weight))
    if previous is None or previous.scaler.statistics is None:
        data = prepare_from_scratch(params, batch, target, loss, column_names)
        data.groups = groups
        return data
    if buffer := previous.seen.warmup_buffer:  # refit the scalers on all samples so far
        data = prepare_from_scratch(params, buffer.concatenate(batch), target, loss, column_names)
        new_rows = slice(-len(batch.y), None)
        row_hashes = None if data.row_hashes is None else data.row_hashes[new_rows]
        arrays = batch.X, data.y[new_rows], batch.sample_weight
        return MLPDataset(
            *arrays, data.target, loss, row_hashes, groups, scaler=data.scaler, seen=data.seen
        )
    if params.is_partial_fit:
        n_retained = previous.seen.n_samples
        return prepare_incrementally(params, batch, loss, previous, column_names, n_retained)
    return prepare_warm_start(params, batch, groups, loss, previous, column_names)


def prepare_from_scratch(
    params: FitParams, batch: Batch, target: Target, loss: Loss, column_names: list[str] | None
) -> MLPDataset:
    """Fit new scalers on `batch` alone."""
    X, y, sample_weight = batch
    n_samples = count_nonzero_weights(sample_weight, len(y))
    row_hashes = None if params.is_partial_fit else np.empty(len(y), np.uint64)
    scaler = InputScaler.fit(
        batch, params.scale, target.is_classification, row_hashes, column_names
    )
    if isinstance(target, RegressionTarget) and not params.scale:
        target = target.remove_scaling()
    elif isinstance(target, RegressionTarget):
        if params.is_partial_fit and not loss.is_robust and n_samples > 2:
            y = clip_first_targets(y, sample_weight)
        target = target.fit(Batch(X, y, sample_weight), loss.is_robust, scaler.bounds)
    n_presentations = n_samples * (1 if params.is_partial_fit else params.max_iter)
    is_warming_up = params.scale and n_presentations < WARMUP_PRESENTATIONS
    if scaler.scaling and scaler.statistics and not is_warming_up:
        # Later batches may widen a column, so `partial_fit` needs only one that it can learn from.
        check_ranges(scaler.statistics, "X", column_names, allows_some=params.is_partial_fit)
        if target.statistics:
            check_ranges(target.statistics, "y")
    sketch = EMPTY_SKETCH
    if row_hashes is not None:
        sketch = make_minhash_sketch(compute_uniform_hashes(row_hashes, sample_weight))
    seen = SeenSamples(n_samples, sketch, batch.copy_weighted_samples() if is_warming_up else None)
    return MLPDataset(X, y, sample_weight, target, loss, row_hashes, scaler=scaler, seen=seen)


def prepare_incrementally(
    params: FitParams,
    batch: Batch,
    loss: Loss,
    previous: MLPModel,
    column_names: list[str] | None,
    n_retained: float,
) -> MLPDataset:
    """Update the previous scalers. `n_retained` counts the earlier samples not in `batch`."""
    (X, y, sample_weight), scaler, target = batch, previous.get_training_scaler(), previous.target
    if n_retained < previous.seen.n_samples:
        factor = n_retained / previous.seen.n_samples
        scaler, target = (downweight_statistics(owner, factor) for owner in (scaler, target))
    scaler = scaler.partial_fit(batch, params.scale, column_names)
    if isinstance(target, RegressionTarget):
        if not params.scale:
            target = target.remove_scaling()
        elif not (loss.is_robust and target.scaling):
            target, y = target.partial_fit(y, sample_weight, clip=params.is_partial_fit)
    n_samples = n_retained + count_nonzero_weights(sample_weight, len(y))
    seen = SeenSamples(n_samples, previous.seen.minhash_sketch)
    return MLPDataset(X, y, sample_weight, target, loss, scaler=scaler, seen=seen)


def downweight_statistics(owner: Any, factor: float) -> Any:
    """Return an InputScaler or a Target whose statistics count `factor` times as much."""
    if not owner.statistics:
        return owner
    return replace(owner, statistics=owner.statistics.downweight(factor), weight_at_scaling=0)


def prepare_warm_start(
    params: FitParams,
    batch: Batch,
    groups: IndexArray | None,
    loss: Loss,
    previous: MLPModel,
    column_names: list[str] | None,
) -> MLPDataset:
    """Combine `batch` with the earlier rows that it does not repeat."""
    seen, row_hashes = previous.seen, np.empty(len(batch.y), np.uint64)
    compute_column_statistics(batch.X, None, row_hashes=row_hashes, column_names=column_names)
    uniform_hashes = compute_uniform_hashes(row_hashes, batch.sample_weight)
    n_retained = seen.n_samples - seen.estimate_overlap(uniform_hashes)
    if n_retained < 1:
        fresh = prepare_from_scratch(params, batch, previous.target, loss, column_names)
        return replace(fresh, groups=groups, supersedes_previous=True)
    data = prepare_incrementally(params, batch, loss, previous, column_names, n_retained)
    data.row_hashes, data.groups = row_hashes, groups
    if seen.minhash_sketch.size:
        sketch = make_minhash_sketch(np.concatenate([seen.minhash_sketch, uniform_hashes]))
        data.seen = data.seen._replace(minhash_sketch=sketch)
    if not should_replay(params, previous):
        return data
    return add_replay(params, data, batch, previous, n_retained)
