"""Incremental training: one pass per call, with no validation, skipping or stopping."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from speedmlp._input.memmap import reorder_for_locality
from speedmlp._mlp import defaults
from speedmlp._mlp.column_pruning import EmptyColumnPruner
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.initialization import make_initial_state
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.params import FitParams
from speedmlp._mlp.resolved_params import describe_config
from speedmlp._mlp.strategy import find_trainable_indices
from speedmlp._training.config import LoopOptions, TrainingConfig, build_config
from speedmlp._training.divergence import DivergenceMonitor, unpack_finite_layers
from speedmlp._training.history import EpochRecord
from speedmlp._training.layers import Layers, PackedLayers
from speedmlp._training.network import Network
from speedmlp._training.samplers import permute_indices
from speedmlp._training.schedules import EpochResult, SklearnSchedule
from speedmlp._training.state import InitialState, SolverState, TrainingResult
from speedmlp._types import IndexArray

type ResolvedConfig = tuple[TrainingConfig, dict[str, Any]]  # with its `settings_`


@dataclass
class IncrementalTrainer:
    """Runs `partial_fit` calls. It caches the configuration, which costs as much as a step."""

    params: FitParams
    cache: tuple[tuple[defaults.DataSummary, bool], ResolvedConfig] | None = None

    def train(self, data: MLPDataset, previous: MLPModel | None, start_time: float) -> MLPModel:
        """Train for one pass. `start_time` is the `perf_counter` at which the call began."""
        params = self.params
        if pruner := EmptyColumnPruner.from_dataset(params, data, None, previous):
            data, previous = pruner.prune_dataset(data), pruner.prune_previous_model()
        initial = make_initial_state(params, data, previous)
        indices = find_trainable_indices(params, data)
        key = defaults.DataSummary.from_dataset(params, data, len(indices)), initial.is_trained
        if not self.cache or self.cache[0] != key:
            self.cache = key, configure_partial_fit(params, *key)
        config, resolved_params = self.cache[1]
        result = run_partial_fit(config, data, indices, initial, start_time)
        result.mean_errors = previous.mean_errors if previous else None
        model = MLPModel.from_training(result, data, resolved_params)
        model = pruner.restore_columns(model) if pruner else model
        if data.has_high_leverage:  # the nearer bounds would make almost every call pay
            trained = initial._replace(parameters=result.parameters)
            network = trained.make_network(config.architecture, data)
            model.limit_tails(network, data, previous, n_distances=1)
        else:
            model.inherit_tail_limits(previous)
        return model


def configure_partial_fit(
    params: FitParams, summary: defaults.DataSummary, is_trained: bool
) -> ResolvedConfig:
    """Resolve every "auto". This cannot read the data, so its arguments are a full cache key."""
    optimizer = defaults.choose_optimizer(params, summary)
    network = defaults.choose_network(params, summary, optimizer)
    schedule, loop = defaults.choose_schedule(params, summary), LoopOptions(params.shuffle)
    config = build_config(network, optimizer, schedule, loop, summary.n_trainable)
    return config, describe_config(params, config, None, is_trained)


def run_partial_fit(
    config: TrainingConfig,
    data: MLPDataset,
    indices: IndexArray,
    initial: InitialState,
    start_time: float,
) -> TrainingResult:
    """Train on the samples `indices` once. On success, this appends to `initial.history`."""
    optimizer, schedule = config.optimizer, config.schedule
    assert isinstance(schedule, SklearnSchedule)
    if initial.solver_state and (progress := initial.solver_state.schedule_progress):
        schedule = SklearnSchedule(schedule.config, progress)
    network = initial.make_network(config.architecture, data)
    monitor = DivergenceMonitor(config, data, indices, network, initial)
    state = initial.make_optimizer_state(optimizer.solver, network)
    order, random_state = indices, np.array([initial.seed], np.uint64)
    if config.loop.shuffle:
        order = reorder_for_locality(data.X, permute_indices(indices, random_state), random_state)
    n_samples, total_weight = len(indices), data.sum_weights(indices) or math.inf
    rates = schedule.get_rates(n_samples)

    squared_norm = network.compute_squared_norm() if optimizer.alpha else 0
    penalty = optimizer.compute_penalty(squared_norm, n_samples, total_weight)
    metrics = network.train(data, order, optimizer, state, rates)
    loss = data.to_reported_loss(metrics.total_loss / total_weight) + penalty
    monitor.check_loss(loss)
    monitor.check_final_parameters(loss, network.parameters)
    parameters = finalize_parameters(network, data, initial)

    # Nothing below can fail, so the history, which is slow to copy, is updated in place.
    if data.nonzero_weight_count:
        seconds = time.perf_counter() - start_time
        record = EpochRecord(n_samples, loss, rates.initial_rate, seconds=seconds)
        initial.history.record_call([record])
    schedule = schedule.advance_epoch(EpochResult(n_samples, n_samples, state.n_steps, loss))
    solver_state = SolverState.from_optimizer(optimizer.solver, network, state, schedule.progress)
    seed = (random_state.item() + 1) % 2**64  # new dropout masks, even if nothing was shuffled
    return TrainingResult(parameters, initial.history, seed, "one_pass", solver_state)


def finalize_parameters(
    network: Network, data: MLPDataset, initial: InitialState
) -> Layers | PackedLayers:
    """Leave the parameters packed if unpacking and packing them again would give the same bits.

    A saved model continues from unpacked parameters, and must train exactly as this one does.
    """
    packed, previous = network.wrap_parameters(network.parameters, data), initial.parameters
    is_lossless = isinstance(previous, PackedLayers) and previous.is_compatible(
        packed.kernels, packed.scalings
    )
    if not is_lossless and network.dtype == "float32":
        is_lossless = all(scaling.has_small_offsets() for scaling in packed.scalings if scaling)
    if is_lossless and math.isfinite(network.compute_squared_norm()):
        return packed
    return unpack_finite_layers(packed)
