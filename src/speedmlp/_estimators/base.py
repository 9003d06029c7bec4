"""What every estimator shares: column names, targets, weights, metadata routing and saving."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import AutoRequestMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from speedmlp._estimators.class_weight import apply_class_weight
from speedmlp._input.columns import wrap_frame
from speedmlp._input.schema import FeatureSchema
from speedmlp._input.vectors import check_sample_weight, check_weight_scale, check_y
from speedmlp._losses import Loss
from speedmlp._preprocessing.targets import Target
from speedmlp._serialization.codecs import Codec
from speedmlp._serialization.common_schema import FEATURE_SCHEMA
from speedmlp._serialization.state import build_state, migrate_state, restore_attributes
from speedmlp._types import Array, FloatArray


class BaseSpeedEstimator[Model](AutoRequestMixin, BaseEstimator):
    """All fitted state is in `_model` and `_schema`, which only `_set_model` writes."""

    n_features_in_: int
    feature_names_in_: Array
    _model: Model
    _schema: FeatureSchema
    _model_codec: ClassVar[Codec]

    def get_metadata_routing(self) -> Any:
        """Request the metadata of `fit` by default, so that `set_fit_request` is not needed."""
        requests = super().get_metadata_routing()
        requests.fit.add_auto_request("groups", "X_val", "y_val", "sample_weight_val")
        return requests

    def _get_doc_link(self) -> str:
        """Return a link, without which the HTML repr shows no tooltips."""
        return "https://scikit-learn.org/stable/modules/neural_networks_supervised.html"

    def __sklearn_is_fitted__(self) -> bool:
        return "_schema" in vars(self)

    def _check_fitted(self) -> None:
        if "_schema" not in vars(self):  # `check_is_fitted` takes longer than predicting a row
            check_is_fitted(self)

    def _get_fitted_attributes(self) -> dict[str, Any]:
        """Return the public attributes that follow from `_model` and `_schema`."""
        raise NotImplementedError

    def _make_loss(self, target: Target) -> Loss:
        raise NotImplementedError

    def _set_model(self, model: Model, schema: FeatureSchema) -> None:
        attributes = self.__dict__
        attributes.pop("feature_names_in_", None)
        self._model, self._schema = model, schema
        attributes.update(self._get_fitted_attributes())

    def _get_labeled_model(self) -> Model:
        """Return the model to export, whose labels are `classes_` even if the user edited it."""
        self._check_fitted()
        model: Any = self._model
        if not model.target.is_classification:
            return model
        classes, expected_shape = np.array(vars(self)["classes_"]), model.target.classes.shape
        if classes.shape != expected_shape:
            raise ValueError(f"classes_ must have the shape {expected_shape}, not {classes.shape}.")
        return replace(model, target=replace(model.target, classes=classes))

    def _check_schema(self, X: Any, expected: FeatureSchema | None) -> FeatureSchema:
        """Return the schema of X, or check X against the `expected` schema and return that."""
        # scikit-learn stores the names on the estimator, and this one must not change yet.
        scratch = object.__new__(type(self))
        scratch.__dict__.update(expected.get_fitted_attributes() if expected else {})
        validate_data(scratch, X, reset=expected is None, skip_check_array=True)
        frame = wrap_frame(X)
        names = None if frame is None else list(map(str, frame.columns))
        if expected and names:
            expected.check_column_names(names)
        feature_names = getattr(scratch, "feature_names_in_", None)
        return expected or FeatureSchema(scratch.n_features_in_, feature_names, names)

    def _encode_targets(
        self,
        y: Any,
        sample_weight: Any,
        n_samples: int,
        make_target: Callable[[Array], Target],
        allow_zero_weights: bool = False,
    ) -> tuple[Target, Loss, Array, FloatArray | None]:
        """Return the target, its loss, the encoded y, and the sample times class weights.

        `make_target` receives the validated y. `allow_zero_weights` lets all the weights be zero.
        """
        target = make_target(y := check_y(y, n_samples))
        loss, y = self._make_loss(target), target.encode(y)
        loss.check_targets(y)
        weights = self._apply_class_weight(target, y, check_sample_weight(sample_weight, n_samples))
        if weights is not None:
            check_weight_scale(weights, allow_zero_weights)
        return target, loss, y, weights

    def _has_validation_data(self, X_val: Any, y_val: Any, sample_weight_val: Any) -> bool:
        """Return whether validation data was passed. Raise ValueError if it is incomplete."""
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError(
                "X_val and y_val must be passed together, and sample_weight_val requires both."
            )
        return X_val is not None

    def _encode_validation_targets(
        self, target: Target, y_val: Any, sample_weight_val: Any, n_samples: int
    ) -> tuple[Array, FloatArray | None]:
        """Return the encoded `y_val`, and its sample times class weights."""
        y = check_y(y_val, n_samples, "y_val")
        try:
            y = target.encode(y)
            self._make_loss(target).check_targets(y)
        except ValueError as error:
            raise ValueError(f"y_val is not a valid y for this fit: {error}") from None
        weights = check_sample_weight(sample_weight_val, n_samples, "sample_weight_val")
        weights = self._apply_class_weight(target, y, weights)
        if weights is not None and not weights.any():
            raise ValueError("sample_weight_val must contain at least one non-zero number.")
        return y, weights

    def _apply_class_weight(
        self, target: Any, y: Array, sample_weight: FloatArray | None
    ) -> FloatArray | None:
        if (class_weight := getattr(self, "class_weight", None)) is None:
            return sample_weight
        return apply_class_weight(class_weight, target, y, sample_weight)

    def __getstate__(self) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__():
            return build_state(self, None, {})
        saved = self._model_codec.serialize(self._model)
        saved["header"] = FEATURE_SCHEMA.serialize(self._schema)
        return build_state(self, saved, self._get_fitted_attributes())

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = migrate_state(state)
        if saved := state["fit"]:
            schema = FEATURE_SCHEMA.deserialize(saved["header"])
            self._set_model(self._model_codec.deserialize(saved), schema)
        restore_attributes(self, state)
