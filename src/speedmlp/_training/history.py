"""The learning curves of a model."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self


class EpochRecord(NamedTuple):
    """One row of `history_`, whose public keys are these field names. NaN means not measured."""

    presented: int
    loss: float
    learning_rate: float = math.nan
    validation_loss: float = math.nan
    validation_score: float = math.nan
    seconds: float = math.nan


@dataclass
class History:
    """The lists continue across calls. `n_iter` and `n_presented` describe the last call."""

    epochs: list[EpochRecord] = field(default_factory=list)
    loss_curve: list[float] = field(default_factory=list)  # may begin with scikit-learn's epochs
    validation_losses: list[float] | None = None
    validation_scores: list[float] | None = None
    best_validation_score: float | None = None
    best_loss: float | None = math.inf  # None under early_stopping=True, as in scikit-learn
    last_loss: float | None = None
    n_iter: int = 0
    n_presented: int = 0
    n_presented_total: int = 0

    def copy_for_new_fit(self, has_validation: bool, tracks_best_loss: bool) -> Self:
        """Return a copy that keeps the curves and resets the best values."""
        return type(self)(
            list(self.epochs),
            list(self.loss_curve),
            list(self.validation_losses or []) if has_validation else None,
            list(self.validation_scores or []) if has_validation else None,
            best_loss=math.inf if tracks_best_loss else None,
            last_loss=self.last_loss,
            n_presented_total=self.n_presented_total,
        )

    def record_call(self, epochs: list[EpochRecord]) -> None:
        """Append the epochs of one call of `fit` or `partial_fit`."""
        self.n_iter, self.n_presented = len(epochs), 0
        for epoch in epochs:
            self.epochs.append(epoch)
            self.loss_curve.append(epoch.loss)
            self.last_loss = epoch.loss
            self.n_presented += epoch.presented
            if self.best_loss is not None:
                self.best_loss = min(self.best_loss, epoch.loss)
            if not math.isnan(epoch.validation_loss):
                self.record_validation(epoch)
        self.n_presented_total += self.n_presented

    def record_validation(self, epoch: EpochRecord) -> None:
        assert self.validation_losses is not None and self.validation_scores is not None
        self.validation_losses.append(epoch.validation_loss)
        self.validation_scores.append(epoch.validation_score)
        best = -math.inf if self.best_validation_score is None else self.best_validation_score
        self.best_validation_score = max(best, epoch.validation_score)
