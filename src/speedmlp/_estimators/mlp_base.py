"""The parameters and the fitted side of the MLP estimators: attributes, inspection and export."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import Tags

from speedmlp._checks import make_integer_check
from speedmlp._estimators.base import BaseSpeedEstimator
from speedmlp._estimators.regression import squeeze_outputs
from speedmlp._export.c import export_c
from speedmlp._input.columns import check_column_count, wrap_frame
from speedmlp._input.matrices import (
    check_numeric_matrix,
    has_temporal_values,
    raise_non_finite_error,
)
from speedmlp._input.schema import FeatureSchema
from speedmlp._limits import MAX_MLP_COLUMNS
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.params import MLPParams
from speedmlp._mlp.predictor import Postprocessor
from speedmlp._native import core
from speedmlp._preprocessing.clipping import make_infinite_bounds
from speedmlp._preprocessing.targets import ClassificationTarget
from speedmlp._serialization.mlp_schema import MLP_MODEL
from speedmlp._training.history import EpochRecord
from speedmlp._training.layers import Layers
from speedmlp._types import Array, FloatArray, IndexArray, MatrixLike

if TYPE_CHECKING:  # the annotation is quoted below, or `inspect.signature` would fail
    from onnx import ModelProto


@dataclass(eq=False, repr=False, kw_only=True)
class MLPEstimatorParams(MLPParams):
    """Adds the parameters that the estimator handles itself."""

    warm_start: bool = False
    callbacks: Sequence[Callable[[Any], object]] | None = None


class FittedMLP(MLPEstimatorParams, BaseSpeedEstimator[MLPModel]):
    _model_codec = MLP_MODEL

    n_layers_: int
    n_outputs_: int
    out_activation_: str
    n_iter_: int
    n_presented_: int
    t_: int
    loss_: float
    best_loss_: float | None
    loss_curve_: list[float]
    validation_loss_curve_: list[float] | None
    validation_scores_: list[float] | None
    best_validation_score_: float | None

    @property
    def coefs_(self) -> list[FloatArray]:
        return self._expose_layers().coefs

    @coefs_.setter
    def coefs_(self, coefs: list[FloatArray]) -> None:
        self._expose_layers().coefs = coefs

    @property
    def intercepts_(self) -> list[FloatArray]:
        return self._expose_layers().intercepts

    @intercepts_.setter
    def intercepts_(self, intercepts: list[FloatArray]) -> None:
        self._expose_layers().intercepts = intercepts

    @property
    def input_bounds_(self) -> FloatArray:
        """The lower and upper limits to which X is clipped, infinite unless it had outliers."""
        self._expose_layers()  # the cached predictors depend on the bounds too
        bounds = self._model.scaler.bounds
        if bounds is None:  # created only on request, since clipping slows prediction
            self.input_bounds_ = bounds = make_infinite_bounds(self._schema.n_features)
        return bounds

    @input_bounds_.setter
    def input_bounds_(self, bounds: Any) -> None:
        self._expose_layers()
        bounds, shape = np.ascontiguousarray(bounds, float), (2, self._schema.n_features)
        if bounds.shape != shape or not np.all(bounds[0] <= bounds[1]):
            raise ValueError(
                f"input_bounds_ must have the shape {shape}, with each feature's lower bound at "
                f"most its upper bound. It has the shape {bounds.shape}."
            )
        self._model.scaler = replace(self._model.scaler, bounds=bounds)

    @property
    def history_(self) -> dict[str, Array]:
        """One row per epoch. `pandas.DataFrame(model.history_)` displays it."""
        self._check_fitted()
        epochs, names = self._model.history.epochs, EpochRecord._fields
        return {name: np.array([epoch[i] for epoch in epochs]) for i, name in enumerate(names)}

    @property
    def settings_(self) -> dict[str, Any]:
        self._check_fitted()
        return self._model.resolved_params.copy()

    @property
    def stop_reason_(self) -> str | None:
        self._check_fitted()
        return self._model.stop_reason

    def hard_samples(self, n: int | None = None) -> tuple[IndexArray, Array]:
        """Return the `n` training samples with the largest mean error, and those errors.

        Mislabeled samples tend to come first. The mean is over the epochs of the last `fit`, and
        a skipped epoch counts as zero error. The errors are not saved with the model.
        """
        self._check_fitted()
        errors = self._model.mean_errors
        if errors is None:
            raise ValueError("hard_samples needs a fit in this process, by any solver but 'lbfgs'.")
        if n is not None:
            make_integer_check(0)(n, "n")
        indices = np.argsort(-errors, kind="stable")[:n]
        return indices, errors[indices]

    def hidden_activations(self, X: Any, layer: int = -1) -> Array:
        """Return the activations of a hidden layer, by default the last: (n_samples, n_units)."""
        X = self._check_predict_input(X)
        n_hidden = len(self._model.store.layers.coefs) - 1
        if not n_hidden:
            raise ValueError("This network has no hidden layer.")
        make_integer_check(-n_hidden, n_hidden - 1)(layer, "layer")
        return self._forward(X, self.activation, layer % n_hidden + 1)

    def input_gradients(self, X: Any) -> FloatArray:
        """Return the gradient of `predict` (regressor) or `decision_function` (classifier).

        It is in raw units. Its shape is that of the method's result, plus an axis of features.
        """
        X = self._check_predict_input(X)
        try:
            gradients = self._model.compute_input_gradients(X, self.activation, self.n_jobs)
        except core.NonFiniteError:
            raise_non_finite_error(X, self._schema.column_names)
        return squeeze_outputs(gradients)

    def to_onnx(self, dtype: Any = "float64") -> "ModelProto":  # noqa: UP037
        """Return an ONNX model that takes raw X of `dtype`. It needs the `onnx` extra."""
        from speedmlp._export.onnx.mlp import export_mlp

        model, name = self._get_labeled_model(), type(self).__name__
        return export_mlp(model, self._schema, self.activation, np.dtype(dtype), name)

    def to_c(self, name: str) -> str:
        """Return C99 source code that defines `void name(const double *x, double *out)`."""
        return export_c(self._get_labeled_model(), self._schema, self.activation, name)

    def _get_fitted_attr_html(self, doc_link: str = "") -> Any:
        """Let the HTML repr read `coefs_` on a copy, so that the prediction cache stays enabled."""
        return super(FittedMLP, self.__copy__())._get_fitted_attr_html(doc_link)

    def _expose_layers(self) -> Layers:
        self._check_fitted()
        return self._model.store.expose_layers()

    def _get_fitted_attributes(self) -> dict[str, Any]:
        model = self._model
        history, target = model.history, model.target
        attributes = {
            "n_layers_": len(model.store.parameters.layer_sizes),
            "n_outputs_": target.n_outputs,
            "out_activation_": target.link.activation,
            "n_iter_": history.n_iter,
            "n_presented_": history.n_presented,
            "t_": history.n_presented_total,
            "loss_": math.nan if history.last_loss is None else history.last_loss,
            "best_loss_": history.best_loss,
            "loss_curve_": history.loss_curve,
            "validation_loss_curve_": history.validation_losses,
            "validation_scores_": history.validation_scores,
            "best_validation_score_": history.best_validation_score,
            **self._schema.get_fitted_attributes(),
        }
        if isinstance(target, ClassificationTarget):
            attributes["classes_"] = target.classes
        return attributes

    def _check_matrix(
        self, X: Any, schema: FeatureSchema | None, input_name: str = "X"
    ) -> tuple[MatrixLike, FeatureSchema]:
        """Return X as a numeric matrix, with a new schema or with `schema` once X matches it."""
        if schema is None:
            check_column_count(X, MAX_MLP_COLUMNS)
        matrix = check_numeric_matrix(X, input_name)
        had_temporal_frame = schema and schema.has_temporal_columns and schema.column_names
        if had_temporal_frame and wrap_frame(X) is None and not has_temporal_values(X):
            raise ValueError(
                f"{input_name} is an array of numbers, but fit had a frame with dates or "
                "durations, and their unit here is unknown. Pass a frame, or convert them to "
                "numbers before fit."
            )
        is_unnamed = matrix is X and schema and schema.feature_names is None
        if schema and is_unnamed and matrix.shape[1] == schema.n_features:
            return matrix, schema
        checked = self._check_schema(matrix if wrap_frame(X) is None else X, schema)
        return matrix, schema or checked._replace(has_temporal_columns=has_temporal_values(X))

    def _check_predict_input(self, X: Any) -> MatrixLike:
        self._check_fitted()
        return self._check_matrix(X, self._schema)[0]

    def _forward(
        self,
        X: MatrixLike,
        output_activation: str,
        n_layers: int | None = None,
        postprocess: Postprocessor | None = None,
    ) -> Array:
        """Return the outputs of the first `n_layers` layers, by default all, for a checked X."""
        predictor = self._model.get_predictor(self.activation, output_activation, n_layers)
        try:
            return predictor.predict(X, self.n_jobs, postprocess)
        except core.NonFiniteError:
            raise_non_finite_error(X, self._schema.column_names)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __copy__(self) -> Self:
        """Copy the weights too, since a user or `partial_fit` may change them in place."""
        duplicate, state = object.__new__(type(self)), self.__getstate__()
        duplicate.__setstate__(state | {"fit": deepcopy(state["fit"])})
        return duplicate
