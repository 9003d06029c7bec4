"""Loss functions.

The C core computes a loss's values and gradients (`csrc/kernel/losses.h`). The class here holds
everything else that depends on the loss, so no other module tests a loss's name.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from speedmlp._input.chunking import iter_slices
from speedmlp._input.sample_weight import compute_weighted_sum
from speedmlp._links import IDENTITY, LOG, Link, RegressionLink
from speedmlp._types import Array, FloatArray

# For editors and type checkers. Validation and the docstrings read the registries below.
ClassificationLossName = Literal["log_loss", "squared_error"]
RegressionLossName = Literal["squared_error", "poisson", "absolute_error", "quantile"]


@dataclass(frozen=True)
class Loss:
    """A loss, the link through which it reads the logits, and its parameter if it has one."""

    link: Link
    parameter: float = 0.0

    name: ClassVar[str]  # the value of an estimator's `loss`
    native_code: ClassVar[int]  # its `smlp_loss` enumerator
    parameter_name: ClassVar[str | None] = None  # the estimator parameter that sets `parameter`
    statistic: ClassVar[Literal["mean", "median", "quantile"]] = "mean"  # that its minimizer gives
    averages_outputs: ClassVar[bool] = False  # whether `loss_curve_` is a mean over the outputs
    needs_intercept_correction: ClassVar[bool] = False  # see `compute_intercept_correction`
    has_ridge_solution: ClassVar[bool] = False  # whether ridge regression fits its linear model

    @property
    def is_robust(self) -> bool:
        """Whether the gradient is bounded, so that an outlier in y has limited influence."""
        return self.statistic != "mean"

    @property
    def quantile(self) -> float | None:
        """The quantile of y that minimizes the loss, or None if the mean does."""
        return {"mean": None, "median": 0.5, "quantile": self.parameter}[self.statistic]

    def check_targets(self, y: Array) -> None:
        """Raise ValueError if an encoded target is outside the loss's domain."""

    def compute_baseline(
        self, y: Array, sample_weight: FloatArray | None, n_outputs: int
    ) -> FloatArray:
        """Return the initial output intercepts, in scaled units."""
        return self.link.compute_baseline(y, sample_weight, n_outputs)

    def compute_intercept_correction(
        self,
        predict: Callable[[slice], Array],
        y: Array,
        sample_weight: FloatArray,
        n_outputs: int,
        chunk_size: int,
    ) -> FloatArray:
        """Return the shift of the output intercepts that matches the mean prediction to mean y.

        The two are equal at any minimum of a likelihood with its canonical link. Minibatch noise
        and the averaging of logits both break that, most of all for a rare class.

        `predict` maps a slice of at most `chunk_size` samples to their probabilities or predicted
        values, of shape (n_rows, n_outputs).
        """
        predicted = np.zeros(n_outputs)
        for rows in iter_slices(len(y), chunk_size):
            predicted += compute_weighted_sum(predict(rows), sample_weight[rows])
        observed = self.link.sum_targets(y, sample_weight, n_outputs)
        return self.link.compute_shift(predicted, observed, sample_weight.sum())


class LogLoss(Loss):
    """Cross-entropy."""

    name, native_code = "log_loss", 0
    needs_intercept_correction = has_ridge_solution = True  # the latter by discriminant analysis


class BrierLoss(Loss):
    """Half the squared error of the predicted probabilities."""

    name, native_code = "squared_error", 1


class RegressionLoss(Loss):
    """A loss for real targets. Its class fixes the link, whereas a classifier's labels do."""

    default_link: ClassVar[RegressionLink] = IDENTITY
    averages_outputs = True  # as scikit-learn does, although it sums the gradients


class HalfSquaredError(RegressionLoss):
    """(prediction - y)^2 / 2."""

    name, native_code = "squared_error", 1
    has_ridge_solution = True


class HalfPoissonDeviance(RegressionLoss):
    """y log(y / prediction) - y + prediction."""

    name, native_code = "poisson", 2
    default_link = LOG
    averages_outputs, needs_intercept_correction = False, True

    def check_targets(self, y: Array) -> None:
        if y.min() < 0:
            raise ValueError(f"loss='poisson' requires non-negative y, but y contains {y.min()}.")


class AbsoluteError(RegressionLoss):
    """|prediction - y|."""

    name, native_code = "absolute_error", 3
    statistic = "median"


class PinballLoss(RegressionLoss):
    """max(q (y - prediction), (1 - q) (prediction - y)), for the quantile q."""

    name, native_code = "quantile", 4
    parameter_name, statistic = "quantile", "quantile"


CLASSIFICATION_LOSSES: dict[str, type[Loss]] = {loss.name: loss for loss in (LogLoss, BrierLoss)}
REGRESSION_LOSSES = {loss.name: loss for loss in RegressionLoss.__subclasses__()}
