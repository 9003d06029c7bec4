"""The implementation of SpeedMLPRegressor."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import RegressorMixin

from speedmlp._estimators.mlp import BaseSpeedMLP, require_stochastic_solver
from speedmlp._estimators.regression import (
    RegressionLossMixin,
    check_regression_rule,
    squeeze_outputs,
)
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.params import FitParams
from speedmlp._preprocessing.targets import Target
from speedmlp._types import Array


@dataclass(eq=False, repr=False, kw_only=True)
class SpeedMLPRegressor(RegressorMixin, RegressionLossMixin, BaseSpeedMLP):
    @require_stochastic_solver
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one pass over these samples."""
        return self._partial_fit(X, y, sample_weight)

    def predict(self, X: Any) -> Array:
        """Return predictions of shape (n_samples,), or (n_samples, n_outputs) for several."""
        return squeeze_outputs(self._forward(self._check_predict_input(X), self.out_activation_))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._check_loss_parameters()
        check_regression_rule(self.presentation)

    def _make_target(
        self, params: FitParams, previous: MLPModel | None, y: Array, classes: Any
    ) -> Target:
        return previous.target if previous else self._make_new_target(y)
