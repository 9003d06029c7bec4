"""Schedules: they set the learning rate, choose the checkpoints and end training.

A schedule is an immutable state. `get_rates(n_selected)` gives the rates of the next epoch, which
presents `n_selected` samples, and `advance_epoch` maps that epoch's results to the next state. No
schedule touches the parameters: the solver acts on `should_checkpoint` and `should_restore_best`.

The automatic schedule is warmup-stable-decay: a ConstantRatePhase, then a LinearDecayPhase. Its
lengths count presentations, not epochs, because skipping can make an epoch very short.
"""

import math
from typing import NamedTuple, Self

from speedmlp._native.structs import EpochRates

WARMUP_STEPS = 20

# Polyak averaging in the constant-rate phase.
AVERAGING_WINDOW_FRACTION = 0.15  # of the steps so far
UPDATES_PER_AVERAGING_WINDOW = 8

# See `ConstantRatePhase.has_timed_out`.
MIN_TIMEOUT_STEPS, TIMEOUT_FRACTION = 300, 0.25
OVERFITTING_LOSS_RATIO = 1.02
NOISE_TIMEOUT_FACTOR = 15

# The relative fall of the loss that counts as an improvement grows with the length of the run,
# which ends a long tail of tiny improvements.
MIN_IMPROVEMENT_PER_EPOCH = 0.002
MIN_STEPS_PER_EPOCH = 100  # a shorter epoch counts as a fraction of one

STEEP_DESCENT_THRESHOLD = 3, 0.1  # (a, b): a loss of a L + b at half the run was still falling

MIN_DECAY_STEPS = 100
MIN_FULL_RATE_STEPS = 2  # a decay's rates sum to at least those of a decay over this many steps
EXACT_WEIGHTS_FRACTION = 0.25  # the last part of the decay, with unbiased importance weights

# scikit-learn's schedules.
ADAPTIVE_RATE_DIVISOR = 5
MIN_ADAPTIVE_RATE = 1e-6
MIN_EPOCH_FRACTION = 0.1  # an epoch shortened by skipping counts as at least this much of one

type Schedule = SklearnSchedule | ConstantRatePhase | LinearDecayPhase


class EpochResult(NamedTuple):
    """What a schedule learns about an epoch."""

    n_selected: int
    n_presented: int  # fewer than selected if the deadline passed
    n_steps: int  # since the fit began
    monitored_loss: float  # the validation or the training loss; NaN if not measured
    n_misclassified: float = math.inf  # among the validation samples

    @property
    def noise(self) -> float:
        """The relative variance of the monitored loss. It is high if few mistakes make it up."""
        return 1 / (4 + self.n_misclassified)


class SklearnScheduleConfig(NamedTuple):
    learning_rate: float
    name: str  # "constant", "invscaling" or "adaptive"
    power_t: float
    tol: float
    n_iter_no_change: float
    epoch_size: int  # the samples of an epoch without skipping


class ScheduleProgress(NamedTuple):
    """The part of a SklearnSchedule that carries over between calls of `partial_fit`."""

    n_presented: float = 0
    rate_factor: float = 1.0
    best_loss: float = math.inf
    n_epochs_without_improvement: float = 0


class SklearnSchedule(NamedTuple):
    """Stop after more than `n_iter_no_change` epochs that improve by less than `tol`."""

    config: SklearnScheduleConfig
    progress: ScheduleProgress = ScheduleProgress()
    is_finished: bool = False

    @property
    def has_converged(self) -> bool:
        return self.is_finished

    def uses_soft_importance_weights(self, n_selected: int) -> bool:
        return False

    def get_rates(self, n_selected: int) -> EpochRates:
        rate = self.config.learning_rate * self.progress.rate_factor
        if self.config.name == "invscaling":
            rate /= (self.progress.n_presented + 1) ** self.config.power_t
        return EpochRates(rate, rate)

    def advance_epoch(self, epoch: EpochResult) -> Self:
        config, (n_presented, factor, best_loss, n_stalled) = self.config, self.progress
        if epoch.monitored_loss <= best_loss - config.tol:
            n_stalled = 0.0
        else:
            n_stalled += max(epoch.n_presented / config.epoch_size, MIN_EPOCH_FRACTION)
        is_finished = n_stalled > config.n_iter_no_change
        can_reduce = config.name == "adaptive" and config.learning_rate * factor > MIN_ADAPTIVE_RATE
        if is_finished and can_reduce:
            factor, n_stalled, is_finished = factor / ADAPTIVE_RATE_DIVISOR, 0, False
        best_loss = min(best_loss, epoch.monitored_loss)
        progress = ScheduleProgress(n_presented + epoch.n_presented, factor, best_loss, n_stalled)
        return type(self)(config, progress, is_finished)


class AutoScheduleConfig(NamedTuple):
    learning_rate: float
    batch_size: int
    presentations_per_step: int  # converts the step counts above; it may exceed a tiny batch
    epoch_size: int  # the samples of an epoch without skipping
    max_iter: int
    tol: float
    n_iter_no_change: float  # scales the timeout, with 10 as the unit
    decay_length_ratio: float  # the decay's length over that of the run up to the best checkpoint
    timeout_multiplier: float = 1  # lengthens the timeout, and lowers the required improvement
    monitors_validation: bool = True  # only a validation loss can show overfitting
    requires_plateau: bool = False  # if True, a run that `max_iter` shortens has not converged


class LinearDecayPhase(NamedTuple):
    """Lower the rate linearly to zero, over `n_remaining` presentations or the remaining epochs."""

    rate: float
    n_epochs_remaining: int
    n_remaining: float = math.inf
    n_presented: float = 0
    has_converged: bool = False
    should_restore_best: bool = False  # before the first epoch
    should_checkpoint: bool = False
    is_finished: bool = False

    @classmethod
    def from_length(cls, length: float, config: AutoScheduleConfig, max_epochs: int) -> Self:
        """Decay over `length` presentations.

        A short decay is stretched at a lower rate, which leaves less gradient noise on small data.
        """
        length = max(length, MIN_FULL_RATE_STEPS * config.presentations_per_step)
        min_length = MIN_DECAY_STEPS * config.presentations_per_step
        stretched = max(length, config.epoch_size, min(min_length, config.epoch_size * max_epochs))
        rate = config.learning_rate * length / stretched
        return cls(rate, max_epochs, stretched)

    def predict_epoch_end(self, n_selected: int) -> tuple[float, float]:
        """Return the presentations that remain after the next epoch, and the rate at its end."""
        n_selected = max(1, n_selected)
        n_remaining = min(self.n_remaining, n_selected * self.n_epochs_remaining)
        if n_remaining < 1.5 * n_selected:
            return 0, 0
        return n_remaining - n_selected, self.rate * (1 - n_selected / n_remaining)

    def uses_soft_importance_weights(self, n_selected: int) -> bool:
        """Return whether to use 1 / sqrt(p), which has less variance than the unbiased 1 / p."""
        n_remaining, _ = self.predict_epoch_end(n_selected)
        length = self.n_presented + max(1, n_selected) + n_remaining
        return n_remaining > EXACT_WEIGHTS_FRACTION * length

    def get_rates(self, n_selected: int) -> EpochRates:
        return EpochRates(self.rate, self.predict_epoch_end(n_selected)[1])

    def advance_epoch(self, epoch: EpochResult) -> Self:
        n_remaining, rate = self.predict_epoch_end(epoch.n_selected)
        n_selected = max(1, epoch.n_selected)
        return type(self)(
            rate,
            self.n_epochs_remaining - 1,
            self.n_remaining - n_selected,
            self.n_presented + n_selected,
            self.has_converged,
            is_finished=not n_remaining,
        )


def make_averaging_rates(rate: float, n_steps: float) -> EpochRates:
    """Return a constant rate, with the Polyak averaging window that suits a run of `n_steps`."""
    window = max(1, AVERAGING_WINDOW_FRACTION * n_steps)
    interval = int(max(1, window // UPDATES_PER_AVERAGING_WINDOW))
    return EpochRates(rate, rate, interval, interval / window)


class ConstantRatePhase(NamedTuple):
    """Train at a constant rate until the loss of the Polyak-averaged parameters plateaus."""

    config: AutoScheduleConfig
    n_epochs: int = 0
    n_steps: int = 0
    n_presented: int = 0
    best_losses: tuple[float, ...] = (math.inf,)  # the running minimum: initially, then by epoch
    presented_at_checkpoint: int = 0
    loss_at_improvement: float = math.inf
    presented_at_improvement: int = 0
    should_checkpoint: bool = False
    has_converged: bool = False
    is_finished: bool = False

    def uses_soft_importance_weights(self, n_selected: int) -> bool:
        return True

    def get_rates(self, n_selected: int) -> EpochRates:
        n_steps = self.n_steps + n_selected / self.config.batch_size
        return make_averaging_rates(self.config.learning_rate, n_steps)

    def set_initial_loss(self, loss: float) -> Self:
        """Make the initial parameters the first checkpoint."""
        return self._replace(best_losses=(loss,), loss_at_improvement=loss, should_checkpoint=True)

    def advance_epoch(self, epoch: EpochResult) -> ConstantRatePhase | LinearDecayPhase:
        config, state = self.config, self.record_epoch(epoch)
        n_epochs_remaining = config.max_iter - state.n_epochs
        is_plateau = not math.isnan(epoch.monitored_loss) and state.has_timed_out(epoch)
        ratio = config.decay_length_ratio
        n_decay_epochs = config.max_iter * ratio / (1 + ratio)
        if not is_plateau and n_epochs_remaining > n_decay_epochs + 0.5:
            return state
        has_converged = not config.requires_plateau and state.has_nearly_converged()
        if config.n_iter_no_change == math.inf or state.best_losses[-1] == math.inf:
            rate = config.learning_rate
            return LinearDecayPhase(rate, n_epochs_remaining, has_converged=has_converged)
        length = ratio * state.presented_at_checkpoint
        return LinearDecayPhase.from_length(length, config, n_epochs_remaining)._replace(
            has_converged=is_plateau or has_converged,
            should_restore_best=True,
            should_checkpoint=state.should_checkpoint,
        )

    def record_epoch(self, epoch: EpochResult) -> Self:
        """Return the state with the epoch counted, and any checkpoint or improvement noted."""
        config, loss, best_loss = self.config, epoch.monitored_loss, self.best_losses[-1]
        n_presented = self.n_presented + epoch.n_presented
        is_best = loss < best_loss
        n_epochs = min(n_presented / config.epoch_size, epoch.n_steps / MIN_STEPS_PER_EPOCH)
        required = MIN_IMPROVEMENT_PER_EPOCH * n_epochs / config.timeout_multiplier
        required *= 10 / config.n_iter_no_change
        has_improved = loss < self.loss_at_improvement * (1 - required) - config.tol
        return type(self)(
            config,
            self.n_epochs + 1,
            epoch.n_steps,
            n_presented,
            (*self.best_losses, min(best_loss, loss)),
            n_presented if is_best else self.presented_at_checkpoint,
            loss if has_improved else self.loss_at_improvement,
            n_presented if has_improved else self.presented_at_improvement,
            is_best,
        )

    def has_timed_out(self, epoch: EpochResult) -> bool:
        """Return whether too many presentations have passed since the last improvement.

        The timeout is a fraction of the run up to that improvement, so that a long run survives a
        long plateau, and at least a number of steps. `timeout_multiplier` raises that number,
        unless the network is clearly overfitting.
        A loss that consists of few mistakes is noisy, and gets longer to show an improvement.
        """
        config = self.config
        is_rising = epoch.monitored_loss > OVERFITTING_LOSS_RATIO * self.best_losses[-1]
        is_overfitting = config.monitors_validation and is_rising
        n_steps = MIN_TIMEOUT_STEPS * (1 if is_overfitting else config.timeout_multiplier)
        timeout = max(
            n_steps * config.presentations_per_step,
            TIMEOUT_FRACTION * self.presented_at_improvement,
        )
        timeout *= (1 + NOISE_TIMEOUT_FACTOR * epoch.noise) * config.n_iter_no_change / 10
        return self.n_presented - self.presented_at_improvement > timeout

    def has_nearly_converged(self) -> bool:
        """Return whether the loss had stopped falling steeply, for the ConvergenceWarning."""
        halfway, last = self.best_losses[len(self.best_losses) // 2 - 1], self.best_losses[-1]
        ratio, margin = STEEP_DESCENT_THRESHOLD
        return self.n_steps > MIN_DECAY_STEPS and halfway < ratio * last + margin
