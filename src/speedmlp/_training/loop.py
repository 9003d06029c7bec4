"""The loop around every solver: timing, divergence checks, history, progress and Ctrl-C."""

import time
from collections.abc import Callable
from typing import NamedTuple, Self

from speedmlp._native.deadline import Deadline
from speedmlp._training.config import TrainingConfig
from speedmlp._training.dataset import Dataset
from speedmlp._training.divergence import DivergenceMonitor, unpack_finite_layers
from speedmlp._training.gradient_solver import GradientSolver
from speedmlp._training.history import EpochRecord
from speedmlp._training.lbfgs import LBFGSSolver
from speedmlp._training.network import DeadlineExceededError
from speedmlp._training.progress import EpochProgressBar
from speedmlp._training.solver import Solver
from speedmlp._training.state import InitialState, TrainingResult
from speedmlp._training.validation import DataSplit

type SnapshotCallback = Callable[[TrainingResult], bool]  # after each epoch; True stops training


class Timer(NamedTuple):
    start_time: float  # of the user's call, by `time.perf_counter`
    deadline: Deadline

    @classmethod
    def start(cls, max_time: float | None = None) -> Self:
        return cls(time.perf_counter(), Deadline.from_timeout(max_time))


def train(
    config: TrainingConfig,
    data: Dataset,
    split: DataSplit,
    initial: InitialState,
    timer: Timer,
    callback: SnapshotCallback | None = None,
) -> TrainingResult:
    """Train a network. After the first step, Ctrl-C returns a result that says "interrupted"."""
    return TrainingLoop(config, data, split, initial, timer, callback).run()


class TrainingLoop:
    def __init__(
        self,
        config: TrainingConfig,
        data: Dataset,
        split: DataSplit,
        initial: InitialState,
        timer: Timer,
        callback: SnapshotCallback | None,
    ) -> None:
        self.config, self.data, self.split, self.initial = config, data, split, initial
        self.callback, self.deadline = callback, timer.deadline
        self.last_report_time = timer.start_time
        self.network = network = initial.make_network(config.architecture, data)
        self.monitor = DivergenceMonitor(config, data, split.training_indices, network, initial)
        solver_class = LBFGSSolver if config.optimizer.solver == "lbfgs" else GradientSolver
        self.solver: Solver = solver_class(config, data, split, network, initial)
        self.epochs: list[EpochRecord] = []
        self.stop_reason: str | None = None
        self.progress_bar = EpochProgressBar(config.max_iter) if config.loop.verbose else None

    def run(self) -> TrainingResult:
        try:
            has_converged = self.solver.run(self.report_epoch, self.deadline)
        except KeyboardInterrupt:
            if not self.solver.has_taken_step():
                raise
            return self.make_snapshot("interrupted")
        except DeadlineExceededError:
            has_converged, self.stop_reason = False, "max_time"
        finally:
            if self.progress_bar is not None:
                self.progress_bar.finish()
        if self.epochs:
            parameters = self.solver.get_result_parameters()
            self.monitor.check_final_parameters(self.epochs[-1].loss, parameters)
        if self.config.loop.expects_max_iter and len(self.epochs) == self.config.max_iter:
            has_converged = False
        stop_reason = self.stop_reason or ("converged" if has_converged else "max_iter")
        return self.solver.finalize_result(self.make_snapshot(stop_reason))

    def report_epoch(self, epoch: EpochRecord) -> bool:
        """Record a finished epoch, and return whether training must stop."""
        self.monitor.check_loss(epoch.loss)
        now = time.perf_counter()
        self.epochs.append(EpochRecord(*epoch[:-1], now - self.last_report_time))
        self.last_report_time = now
        if self.progress_bar is not None:
            self.progress_bar.advance(epoch)
        if self.callback and self.callback(self.make_snapshot()):
            self.stop_reason = "callback"
        elif self.deadline.has_passed():
            self.stop_reason = "max_time"
        return self.stop_reason is not None

    def make_snapshot(self, stop_reason: str | None = None) -> TrainingResult:
        """Return the parameters and history as they would be if training ended now."""
        packed = self.network.wrap_parameters(self.solver.get_result_parameters(), self.data)
        layers, has_validation = unpack_finite_layers(packed), self.split.validator is not None
        tracks_best_loss = self.config.loop.tracks_best_loss
        history = self.initial.history.copy_for_new_fit(has_validation, tracks_best_loss)
        history.record_call(self.epochs)
        if has_validation and self.split.refit_indices is None and self.epochs:
            history.best_validation_score = self.solver.validation_result.score
        return TrainingResult(layers, history, self.initial.seed, stop_reason)
