"""The implementation of SpeedTabularRegressor."""

from dataclasses import dataclass
from typing import Any, Literal, overload

from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from speedmlp._checks import make_real_check
from speedmlp._estimators.regression import (
    RegressionLossMixin,
    check_regression_rule,
    squeeze_outputs,
)
from speedmlp._estimators.tabular import BaseSpeedTabular
from speedmlp._types import FloatArray


@dataclass(eq=False, repr=False, kw_only=True)
class SpeedTabularRegressor(RegressorMixin, RegressionLossMixin, BaseSpeedTabular):
    @overload
    def predict(self, X: Any, return_std: Literal[False] = False) -> FloatArray: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[FloatArray, FloatArray]: ...

    def predict(
        self, X: Any, return_std: bool = False
    ) -> FloatArray | tuple[FloatArray, FloatArray]:
        """Return predictions of shape (n_samples,), or (n_samples, n_outputs) for several targets.

        With `return_std`, also return the standard deviation of the members' predictions. It
        estimates the model's uncertainty within the columns' training ranges, more precisely with
        more members. It excludes the noise in y, which `predict_interval` includes.
        """
        reader, model = self._check_predict_input(X), self._model
        if not return_std:
            return squeeze_outputs(model.predict(reader, self.n_jobs))
        if self.n_members_ < 2:
            raise ValueError(
                f"return_std needs two members, but n_members_ is {self.n_members_}. Raise "
                "n_members or max_time."
            )
        stacked = squeeze_outputs(model.predict_with_std(reader, self.n_jobs))
        return stacked[..., 0], stacked[..., 1]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> FloatArray:
        """Return conformal prediction intervals.

        Parameters
        ----------
        X : data frame or array of shape (n_samples, n_features)
        coverage : float, default=0.9
            The fraction of new targets that the intervals should contain. It needs
            2 / (1 - coverage) - 1 validation samples, which for 0.9 takes 100 distinct rows.

        Returns
        -------
        intervals : array of shape (n_samples, 2), or (n_samples, n_outputs, 2) for several targets
            The lower and upper ends.
        """
        reader = self._check_predict_input(X)
        make_real_check(0, 1, "neither")(coverage, "coverage")
        return squeeze_outputs(self._model.predict_interval(reader, self.n_jobs, coverage))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._check_loss_parameters()
        check_regression_rule(self.presentation)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
