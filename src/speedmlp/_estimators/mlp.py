"""`fit` and `partial_fit` of the MLP estimators: from the user's arguments to `_mlp`'s."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import is_
from typing import Any, Self, cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if

from speedmlp._checks import check_attributes
from speedmlp._estimators.mlp_base import FittedMLP
from speedmlp._estimators.parameters import MLP_CHECKS, check_mlp_combination
from speedmlp._export.sklearn import (
    convert_model_from_sklearn,
    convert_params_from_sklearn,
    convert_to_sklearn,
)
from speedmlp._input.batch import Batch
from speedmlp._input.chunking import convert_if_small
from speedmlp._input.schema import FeatureSchema
from speedmlp._input.vectors import encode_groups
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.fit import fit_with_retries
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.params import FitParams, MLPParams
from speedmlp._mlp.partial_fit import IncrementalTrainer
from speedmlp._mlp.preparation import prepare_dataset
from speedmlp._mlp.seen_samples import SeenSamples
from speedmlp._preprocessing.statistics import compute_column_statistics
from speedmlp._preprocessing.targets import Target
from speedmlp._training.loop import Timer
from speedmlp._types import Array

# Rimer, Andersen and Martinez (2001), section 4.2.
CLASSIC_PARAMS = {
    "activation": "logistic",
    "loss": "squared_error",
    "solver": "sgd",
    "alpha": 0.0,
    "batch_size": 1,
    "learning_rate": "constant",
    "learning_rate_init": 0.2,
    "momentum": 0.5,
    "nesterovs_momentum": False,
    "early_stopping": False,
    "n_iter_no_change": math.inf,
    "presentation": "standard",
    "safeguard": False,
    "scale": False,
    "dtype": "float32",
    "error_tolerance": 0.1,
    "weight_init": 0.3,
}


def require_stochastic_solver[Method: Callable[..., Any]](method: Method) -> Method:
    """Hide `method` under solver="lbfgs". Unlike `available_if`, this keeps its signature."""

    def check(estimator: BaseSpeedMLP) -> bool:
        if estimator.solver == "lbfgs":
            raise AttributeError(f"{method.__name__} is not available with solver='lbfgs'.")
        return True

    return cast(Method, available_if(check)(method))


class BaseSpeedMLP(FittedMLP):
    @classmethod
    def classic(cls, hidden_layer_sizes: Any = (100,), **parameters: Any) -> Self:
        """Return the 2001 paper's setup: logistic units, squared error and gated online updates."""
        params: dict[str, Any] = CLASSIC_PARAMS | parameters
        return cls(hidden_layer_sizes, **params)

    @classmethod
    def from_sklearn(cls, mlp: Any, **parameters: Any) -> Self:
        """Return an estimator with the settings of scikit-learn's `mlp`, and its weights if any."""
        estimator = cls(**convert_params_from_sklearn(mlp, cls) | parameters)
        if hasattr(mlp, "coefs_"):
            estimator._set_model(*convert_model_from_sklearn(mlp, estimator.random_state))
        return estimator

    def to_sklearn(self) -> Any:
        """Return an MLPClassifier or MLPRegressor, which predicts the same if this is fitted."""
        return convert_to_sklearn(self)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the network to raw features.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array of shape (n_samples,), default=None
        groups : array of shape (n_samples,), default=None
            The automatic split keeps the samples of each group, such as a patient, on one side.
        X_val, y_val, sample_weight_val : default=None
            Validation data, which replaces the automatic split. Time-ordered data needs it.
        """
        params = self._make_fit_params(is_partial_fit=False)
        self.__dict__.pop("_trainer_cache", None)  # a parameter may have been changed in place
        timer = Timer.start(params.max_time)
        previous = vars(self).get("_model") if self.warm_start else None
        data, schema = self._make_dataset(params, previous, X, y, sample_weight, groups)
        validation_data = self._make_validation_data(data, schema, X_val, y_val, sample_weight_val)
        was_fitted = self.__sklearn_is_fitted__()
        with self._restore_on_failure():  # callbacks see the estimator while it trains
            callback = partial(self._run_callbacks, schema) if self.callbacks else None
            model = fit_with_retries(params, data, validation_data, previous, timer, callback)
            if model.stop_reason == "interrupted" and not model.history.n_iter and was_fitted:
                raise KeyboardInterrupt  # less than one epoch must not replace the previous model
        self._set_model(model, schema)

        if model.stop_reason == "interrupted":
            raise KeyboardInterrupt
        if model.stop_reason == "max_iter" and not params.expects_max_iter:
            warnings.warn(
                f"Maximum iterations ({self.max_iter}) reached and the optimization hasn't "
                "converged yet.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        start_time, trainer = time.perf_counter(), self._get_incremental_trainer()
        previous = vars(self).get("_model")
        data, schema = self._make_dataset(
            trainer.params, previous, X, y, sample_weight, classes=classes
        )
        if data.nonzero_weight_count or not previous:
            self._set_model(trainer.train(data, previous, start_time), schema)
        return self

    def _get_incremental_trainer(self) -> IncrementalTrainer:
        """Reuse the trainer while no parameter is reassigned: validation costs more than a step."""
        values = list(map(vars(self).get, self.__dataclass_fields__))
        cached_values, trainer = vars(self).get("_trainer_cache", ((), None))
        if not (trainer and all(map(is_, values, cached_values, strict=True))):
            trainer = IncrementalTrainer(self._make_fit_params(is_partial_fit=True))
            self._trainer_cache = values, trainer
        return trainer

    def _make_fit_params(self, is_partial_fit: bool) -> FitParams:
        """Validate the parameters, and copy them so that `_mlp` never sees the estimator."""
        self._check_parameters()
        attributes = vars(self)
        params = {name: attributes[name] for name in MLPParams.__dataclass_fields__}
        return FitParams(**params, is_partial_fit=is_partial_fit)

    def _check_parameters(self) -> None:
        check_attributes(self, MLP_CHECKS)
        check_mlp_combination(self)

    def _make_target(
        self, params: FitParams, previous: MLPModel | None, y: Array, classes: Any
    ) -> Target:
        """Return a new target for y, or the previous model's."""
        raise NotImplementedError

    def _make_dataset(
        self,
        params: FitParams,
        previous: MLPModel | None,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any = None,
        classes: Any = None,
    ) -> tuple[MLPDataset, FeatureSchema]:
        X, schema = self._check_matrix(X, self._schema if previous else None)
        target, loss, y, sample_weight = self._encode_targets(
            y,
            sample_weight,
            X.shape[0],
            lambda y: self._make_target(params, previous, y, classes),
            allow_zero_weights=params.is_partial_fit,
        )
        batch = Batch(convert_if_small(X), y, sample_weight)
        names, group_ids = schema.column_names, encode_groups(groups, len(y))
        data = prepare_dataset(params, batch, target, loss, previous, names, group_ids)
        return data.limit_leverage(), schema

    def _make_validation_data(
        self, data: MLPDataset, schema: FeatureSchema, X: Any, y: Any, sample_weight: Any
    ) -> MLPDataset | None:
        """Return the user's validation samples, to be read with the scalers of `data`."""
        if not self._has_validation_data(X, y, sample_weight):
            return None
        X = convert_if_small(self._check_matrix(X, schema, "X_val")[0])
        if isinstance(X, np.ndarray) == data.is_sparse:
            raise TypeError("X and X_val must both be sparse, or both be dense.")
        # Only for its check that every value is finite.
        compute_column_statistics(X, None, column_names=schema.column_names, input_name="X_val")
        y, sample_weight = self._encode_validation_targets(
            data.target, y, sample_weight, X.shape[0]
        )
        return MLPDataset(
            X, y, sample_weight, data.target, data.loss, scaler=data.scaler, seen=SeenSamples()
        )

    def _run_callbacks(self, schema: FeatureSchema, model: MLPModel) -> bool:
        """Show the callbacks the estimator fitted as `model`. Return whether one asks to stop."""
        self._set_model(model, schema)
        results = [callback(self) for callback in self.callbacks or ()]
        # A callback that happens to return a score is not asking to stop.
        return any(result is True or result is np.True_ for result in results)

    @contextmanager
    def _restore_on_failure(self) -> Iterator[None]:
        """Restore the estimator's attributes, from a shallow copy, if the block raises."""
        attributes = vars(self).copy()
        try:
            yield
        except BaseException:
            self.__dict__ = attributes
            raise
