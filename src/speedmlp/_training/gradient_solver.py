"""The C core's first-order solvers (Adam, SGD, Rprop, Quickprop), run one epoch at a time."""

import math
from dataclasses import replace

import numpy as np

from speedmlp._input.memmap import reorder_for_locality
from speedmlp._native.deadline import Deadline
from speedmlp._native.structs import OptimizerConfig
from speedmlp._training.callbacks import FinalEpoch, ParameterFitter, ValidationBenchmark
from speedmlp._training.config import TrainingConfig
from speedmlp._training.cross_validation import CrossValidator, choose_schedule
from speedmlp._training.dataset import Dataset
from speedmlp._training.history import EpochRecord
from speedmlp._training.network import Network, SampleMetrics
from speedmlp._training.samplers import FullSampler, SkippingSampler
from speedmlp._training.schedules import (
    ConstantRatePhase,
    EpochResult,
    LinearDecayPhase,
    Schedule,
    SklearnSchedule,
)
from speedmlp._training.solver import EpochReporter, Solver
from speedmlp._training.state import InitialState, SolverState, TrainingResult
from speedmlp._training.validation import DataSplit, ValidationResult
from speedmlp._types import Array, FloatArray, IndexArray, PackedArray

MAX_WEIGHT_DECAY_SCALE = 50  # an epoch of a few samples must not erase the weights in one step
VALIDATION_INTERVAL = 1.5  # minimum presentations between two validations, per holdout sample


class GradientSolver(Solver):
    """In each epoch the sampler chooses the samples, and the schedule the learning rate."""

    def __init__(
        self,
        config: TrainingConfig,
        data: Dataset,
        split: DataSplit,
        network: Network,
        initial: InitialState,
    ) -> None:
        super().__init__(config, data, split, network, initial)
        arguments = len(data), split.training_indices, config.loop.shuffle, initial.seed
        self.sampler = (
            SkippingSampler(*arguments, config.loop.skipping, data.target.is_classification)
            if config.loop.skipping
            else FullSampler(*arguments)
        )
        self.total_weight = data.sum_weights(split.training_indices) or math.inf
        self.schedule = config.schedule
        self.optimizer_state = initial.make_optimizer_state(config.optimizer.solver, network)
        self.n_previous_steps = self.optimizer_state.n_steps
        self.pending_refit_indices = split.refit_indices
        self.best_checkpoint: PackedArray | None = None  # of the constant-rate phase
        self.pre_refit_parameters: FloatArray | None = None
        self.n_epochs = self.refit_epoch = 0
        self.n_presented_since_validation = 0
        self.squared_norm, self.best_monitored_loss = 0.0, math.inf
        self.fold_benchmark: ValidationBenchmark | None = None

    @property
    def n_steps(self) -> int:
        """The optimizer steps of this call."""
        return self.optimizer_state.n_steps - self.n_previous_steps

    def has_taken_step(self) -> bool:
        return self.n_steps > 0

    def get_current_parameters(self) -> PackedArray:
        average = self.optimizer_state.averaged_parameters
        return self.network.parameters if average is None else average

    def run(self, report: EpochReporter, deadline: Deadline) -> bool:
        self.begin_training(deadline)
        for _ in range(self.config.max_iter):
            self.begin_epoch()
            record, metrics = self.run_epoch(deadline)
            if report(record) or (self.config.loop.stop_when_learned and self.has_learned(metrics)):
                return True
            if self.schedule.is_finished:
                break
        return self.schedule.has_converged or self.config.loop.expects_max_iter

    def begin_training(self, deadline: Deadline) -> None:
        """Initialize the network, choose the schedule and record its validation loss."""
        network, options = self.network, self.config.loop
        for callback in options.callbacks:
            callback.initialize_network(network)
        if options.cross_validates and isinstance(self.schedule, ConstantRatePhase):
            self.schedule = self.cross_validate_schedule(self.schedule, deadline)
        if self.config.optimizer.alpha:
            self.squared_norm = network.compute_squared_norm()
        if not isinstance(self.schedule, ConstantRatePhase):
            return
        self.optimizer_state.averaged_parameters = network.kernels.copy(network.parameters)
        is_monitored = self.split.monitors_validation and options.checkpoints_initial_parameters
        if self.validator and is_monitored:
            # The decay may start from untrained parameters, but they are never the result.
            if self.initial.is_trained:
                result = self.validate()
            else:
                result = self.validator.evaluate(network, network.parameters)
            self.apply_schedule(self.schedule.set_initial_loss(result.monitored_loss))

    def cross_validate_schedule(self, schedule: ConstantRatePhase, deadline: Deadline) -> Schedule:
        data, optimizer, curve = self.data, self.config.optimizer, None
        if validator := CrossValidator.from_dataset(self.network, data, self.initial.seed):
            curve = validator.train_folds(optimizer, schedule.config, deadline)
            loss = curve.estimate_final_loss(data.target.is_classification)
            self.fold_benchmark = ValidationBenchmark(loss, validator.compute_loss)
        is_classification = data.target.is_classification
        return choose_schedule(curve, schedule, optimizer.n_warmup_steps, is_classification)

    def begin_epoch(self) -> None:
        if isinstance(self.schedule, ConstantRatePhase):
            for callback in self.config.loop.callbacks:
                callback.begin_constant_rate_epoch(self.network, self.optimizer_state, self.n_steps)
        elif isinstance(self.schedule, LinearDecayPhase) and self.pending_refit_indices is not None:
            self.begin_refit(self.pending_refit_indices)

    def begin_refit(self, indices: IndexArray) -> None:
        """End validation, and add the holdout samples to the training samples."""
        if self.config.loop.keeps_pre_refit_parameters:
            self.pre_refit_parameters = self.network.kernels.unpack(self.network.parameters)
        self.sampler.add_samples(indices)
        self.total_weight = self.data.sum_weights(self.sampler.training_indices)
        self.validator, self.pending_refit_indices, self.refit_epoch = None, None, self.n_epochs

    def run_epoch(self, deadline: Deadline) -> tuple[EpochRecord, SampleMetrics]:
        data, schedule, sampler = self.data, self.schedule, self.sampler
        indices = sampler.select()
        if self.config.loop.shuffle:
            indices = reorder_for_locality(data.X, indices, sampler.random_state)
        n_selected = len(indices)
        rates, optimizer = schedule.get_rates(n_selected), self.scale_weight_decay(n_selected)
        is_soft = schedule.uses_soft_importance_weights(n_selected)
        importance_weights = sampler.compute_importance_weights(indices, is_soft)
        metrics = self.network.train(
            data, indices, optimizer, self.optimizer_state, rates, importance_weights, deadline
        )
        sampler.record(indices, metrics)
        self.n_epochs += 1
        n_presented = len(metrics.errors)
        loss = self.compute_training_loss(n_presented)

        is_decay = isinstance(schedule, LinearDecayPhase)
        if is_decay and not rates.final_rate and n_presented == n_selected:
            self.finish_decay(indices, importance_weights, loss)
        validation = self.advance_schedule(n_selected, n_presented, loss)
        mean_rate = (rates.initial_rate + rates.final_rate) / 2
        return EpochRecord(n_presented, loss, mean_rate, validation.loss, validation.score), metrics

    def scale_weight_decay(self, n_selected: int) -> OptimizerConfig:
        """Return the optimizer under which a shortened epoch decays as much as a full one."""
        optimizer, epoch_size = self.config.optimizer, len(self.sampler.training_indices)
        if n_selected == epoch_size:
            return optimizer
        scale = min(MAX_WEIGHT_DECAY_SCALE, epoch_size / max(1, n_selected))
        return optimizer._replace(weight_decay=optimizer.weight_decay * scale)

    def compute_training_loss(self, n_presented: int) -> float:
        """Return the last epoch's mean loss. For the penalty, the norm is interpolated linearly."""
        optimizer, mean_norm = self.config.optimizer, self.squared_norm
        if optimizer.alpha:
            n_batches = max(1, math.ceil(n_presented / optimizer.batch_size))
            self.squared_norm = self.network.compute_squared_norm()
            mean_norm += (self.squared_norm - mean_norm) * (n_batches - 1) / (2 * n_batches)
        epoch_size = len(self.sampler.training_indices)
        penalty = optimizer.compute_penalty(mean_norm, epoch_size, self.total_weight)
        return self.data.to_reported_loss(self.sampler.total_loss / self.total_weight) + penalty

    def finish_decay(self, indices: IndexArray, weights: Array | None, loss: float) -> None:
        benchmark = self.fold_benchmark
        if self.best_monitored_loss < math.inf:
            benchmark = ValidationBenchmark(self.best_monitored_loss, self.compute_validation_loss)
        epoch = FinalEpoch(self.sampler.training_indices, indices, weights, loss, benchmark)
        for callback in self.config.loop.callbacks:
            callback.finish_decay(self.network, self.data, epoch)

    def advance_schedule(self, n_selected: int, n_presented: int, loss: float) -> ValidationResult:
        """Validate if it is due, and pass the epoch's results to the schedule.

        The user's validation set is evaluated after every epoch, and the automatic holdout
        rarely enough to cost little.
        """
        refit_indices, validation = self.pending_refit_indices, ValidationResult()
        interval = 0 if refit_indices is None else VALIDATION_INTERVAL * len(refit_indices)
        self.n_presented_since_validation += n_presented
        if self.n_presented_since_validation >= interval:
            validation, self.n_presented_since_validation = self.validate(), 0
        monitored = loss, math.inf
        if self.validator and self.split.monitors_validation:
            monitored = validation.monitored_loss, validation.n_misclassified
            self.best_monitored_loss = min(self.best_monitored_loss, validation.monitored_loss)
        result = EpochResult(n_selected, n_presented, self.n_steps, *monitored)
        self.apply_schedule(self.schedule.advance_epoch(result))
        return validation

    def apply_schedule(self, schedule: Schedule) -> None:
        """Adopt the schedule's new state, and save or restore the checkpoint as it requests."""
        self.schedule = schedule
        if not isinstance(schedule, SklearnSchedule) and schedule.should_checkpoint:
            self.best_checkpoint = self.network.kernels.copy(self.get_current_parameters())
        if isinstance(schedule, LinearDecayPhase):
            if schedule.should_restore_best and self.best_checkpoint is not None:
                self.network.parameters[:] = self.best_checkpoint
            self.optimizer_state.averaged_parameters = self.best_checkpoint = None

    def compute_validation_loss(self, fit_parameters: ParameterFitter) -> float:
        """Return the monitored loss of another model, fitted without the validation samples."""
        assert self.split.validator
        parameters = fit_parameters(self.split.training_indices)
        return self.split.validator.evaluate(self.network, parameters).monitored_loss

    def has_learned(self, metrics: SampleMetrics) -> bool:
        """Return whether every sample, skipped or held out too, is within `error_tolerance`."""
        tolerance, indices = self.config.optimizer.error_tolerance, self.sampler.training_indices
        if not np.all(metrics.errors < tolerance):
            return False
        if self.pending_refit_indices is not None:
            indices = np.union1d(indices, self.pending_refit_indices)
        errors = self.network.evaluate(self.get_result_parameters(), self.data, indices).errors
        return bool(np.all(errors < tolerance))

    def finalize_result(self, result: TrainingResult) -> TrainingResult:
        solver = self.config.optimizer.solver
        return replace(
            result,
            seed=int(self.sampler.random_state[0]),
            solver_state=SolverState.from_optimizer(solver, self.network, self.optimizer_state),
            mean_errors=self.compute_mean_errors(),
            pre_refit_parameters=self.pre_refit_parameters,
        )

    def compute_mean_errors(self) -> Array:
        """Return each sample's mean error over the epochs. One never trained has its final one."""
        errors = self.sampler.error_sums / max(1, self.n_epochs)
        holdout = self.split.holdout_indices
        if self.refit_epoch:
            errors[holdout] *= self.n_epochs / max(1, self.n_epochs - self.refit_epoch)
        elif holdout is not None:
            parameters = self.get_result_parameters()
            errors[holdout] = self.network.evaluate(parameters, self.data, holdout).errors
        return errors
