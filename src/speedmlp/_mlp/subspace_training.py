"""A fit on the leading principal components, followed by a trial on all columns.

The trial restarts from the parameters that had the lowest validation loss. If it reaches a lower
one within the schedule's usual timeout, the other directions hold signal, and it runs to the end.
"""

import time
from dataclasses import replace
from typing import NamedTuple

from speedmlp._mlp.configuration import configure_fit
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.initialization import make_initial_state
from speedmlp._mlp.params import FitParams
from speedmlp._mlp.subspace import Subspace
from speedmlp._training.config import TrainingConfig
from speedmlp._training.layers import Layers
from speedmlp._training.loop import SnapshotCallback, Timer, train
from speedmlp._training.schedules import MIN_TIMEOUT_STEPS
from speedmlp._training.state import InitialState, TrainingResult


class SubspaceTrainer(NamedTuple):
    """`data` and `initial` are those of a fit on all columns."""

    subspace: Subspace
    params: FitParams
    data: MLPDataset
    initial: InitialState
    timer: Timer
    callback: SnapshotCallback | None

    def train(self, full_config: TrainingConfig) -> TrainingResult:
        """Return the fitted network, for all columns. `full_config` would train on them alone."""
        result, checkpoint = self.train_components(full_config)
        if checkpoint is None or result.stop_reason not in ("converged", "max_iter"):
            return result
        try:
            return self.try_all_columns(result, checkpoint)
        except KeyboardInterrupt:
            return replace(result, stop_reason="interrupted")

    def train_components(self, full_config: TrainingConfig) -> tuple[TrainingResult, Layers | None]:
        """Return the result, and the parameters from before the holdout trained, if it did."""
        data = self.subspace.project_dataset(self.data, self.params.n_jobs)
        initial = make_initial_state(self.params, data, None)._replace(seed=self.initial.seed)
        config, split = configure_fit(self.params, data, None, initial)
        # The weights shrink as fast per step as on all columns, whose number decides overfitting.
        full_rate, rate = (
            each.schedule.get_rates(1).initial_rate for each in (full_config, config)
        )
        weight_decay = full_config.optimizer.weight_decay * full_rate / rate
        config = config._replace(
            optimizer=config.optimizer._replace(weight_decay=weight_decay),
            loop=config.loop._replace(keeps_pre_refit_parameters=True),
        )

        def restore_columns(result: TrainingResult) -> TrainingResult:
            assert isinstance(result.parameters, Layers)
            parameters = self.subspace.restore_columns(result.parameters)
            return replace(result, parameters=parameters, solver_state=None)

        def report_snapshot(snapshot: TrainingResult) -> bool:
            return self.callback is not None and self.callback(restore_columns(snapshot))

        result = train(config, data, split, initial, self.timer, self.callback and report_snapshot)
        if result.pre_refit_parameters is None:
            return restore_columns(result), None
        kernels, sizes, *_ = config.architecture
        flat = kernels.unpack(kernels.pack_flat(result.pre_refit_parameters), *data.scalings)
        return restore_columns(result), self.subspace.restore_columns(Layers.from_flat(flat, sizes))

    def try_all_columns(self, first: TrainingResult, checkpoint: Layers) -> TrainingResult:
        """Return the result of further training from `checkpoint` if it improves, or else `first`.

        The user's callback and the history see the further epochs only if they improve.
        """
        best_loss = min(first.history.validation_losses or [0])
        params = replace(self.params, max_iter=max(1, self.params.max_iter - first.history.n_iter))
        initial = self.initial._replace(parameters=checkpoint)
        config, split = configure_fit(params, self.data, None, initial)
        timeout = MIN_TIMEOUT_STEPS * config.optimizer.batch_size * params.n_iter_no_change / 10

        def has_improved(result: TrainingResult) -> bool:
            return any(loss < best_loss for loss in result.history.validation_losses or ())

        def join_histories(result: TrainingResult) -> TrainingResult:
            history = initial.history.copy_for_new_fit(True, config.loop.tracks_best_loss)
            history.record_call(first.history.epochs + result.history.epochs)
            return replace(result, history=history)

        def should_stop(snapshot: TrainingResult) -> bool:
            if has_improved(snapshot):
                return self.callback is not None and self.callback(join_histories(snapshot))
            return snapshot.history.n_presented >= timeout

        timer = self.timer._replace(start_time=time.perf_counter())
        result = train(config, self.data, split, initial, timer, should_stop)
        if has_improved(result):
            return join_histories(result)
        is_cut_short = result.stop_reason in ("interrupted", "max_time")
        return replace(first, stop_reason=result.stop_reason) if is_cut_short else first
