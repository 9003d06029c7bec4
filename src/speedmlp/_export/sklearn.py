"""Conversion to and from scikit-learn's MLPClassifier and MLPRegressor."""

import math
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import check_random_state

from speedmlp._export.layers import copy_validated_layers
from speedmlp._export.sklearn_clipping import make_clipping_pipeline
from speedmlp._input.schema import FeatureSchema
from speedmlp._links import REGRESSION_LINKS
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.parameter_store import ParameterStore
from speedmlp._mlp.seen_samples import SeenSamples
from speedmlp._preprocessing.scaler import InputScaler
from speedmlp._preprocessing.targets import ClassificationTarget, RegressionTarget, Target
from speedmlp._training.history import History
from speedmlp._training.layers import Layers
from speedmlp._training.selection import draw_seed

# The values of speedmlp's additional parameters for an estimator converted from scikit-learn.
SKLEARN_COMPATIBLE_PARAMS = {
    "presentation": "standard",
    "scale": False,
    "lazy_updates": False,
    "dtype": "float32",
}
# A parameter with one of these values keeps scikit-learn's default in a conversion.
UNSUPPORTED_PARAM_VALUES = ("auto", "rprop", "quickprop", "absolute_error", "quantile")
FITTED_ATTRIBUTES = [
    "classes_",
    "n_features_in_",
    "feature_names_in_",
    "n_layers_",
    "n_outputs_",
    "out_activation_",
    "n_iter_",
    "t_",
    "loss_",
    "best_loss_",
    "loss_curve_",
    "validation_scores_",
    "best_validation_score_",
]


def get_sklearn_class(estimator_class: type) -> Any:
    """Return scikit-learn's counterpart of a speedmlp estimator class."""
    return MLPClassifier if issubclass(estimator_class, ClassifierMixin) else MLPRegressor


def is_multilabel(mlp: Any) -> bool:
    return bool(mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1)


def copy_fitted_attributes(estimator: Any) -> dict[str, Any]:
    """Return deep copies of those `FITTED_ATTRIBUTES` that `estimator` has."""
    names = [name for name in FITTED_ATTRIBUTES if hasattr(estimator, name)]
    return {name: deepcopy(getattr(estimator, name)) for name in names}


def convert_params_from_sklearn(mlp: Any, estimator_class: type) -> dict[str, Any]:
    """Return the constructor arguments of `estimator_class` that correspond to those of `mlp`."""
    sklearn_class = get_sklearn_class(estimator_class)
    if not isinstance(mlp, sklearn_class):
        raise TypeError(
            f"{estimator_class.__name__}.from_sklearn takes an {sklearn_class.__name__}, "
            f"not {mlp!r}."
        )
    return deepcopy(mlp.get_params()) | SKLEARN_COMPATIBLE_PARAMS


def convert_model_from_sklearn(mlp: Any, random_state: Any) -> tuple[MLPModel, FeatureSchema]:
    """Return a copy of the fitted `mlp`'s state. `random_state` seeds any further training."""
    attributes = copy_fitted_attributes(mlp)
    layers = Layers(
        [np.array(coef, float, order="C") for coef in mlp.coefs_],
        [np.array(intercept, float) for intercept in mlp.intercepts_],
    )
    target: Target
    if isinstance(mlp, MLPClassifier):
        target = ClassificationTarget(attributes["classes_"], is_multilabel(mlp))
    else:
        target = RegressionTarget(mlp.n_outputs_, REGRESSION_LINKS[mlp.out_activation_])
    history = History(
        loss_curve=attributes.get("loss_curve_", []),
        validation_scores=attributes.get("validation_scores_"),
        best_validation_score=attributes.get("best_validation_score_"),
        best_loss=attributes.get("best_loss_", math.inf),
        last_loss=attributes.get("loss_"),
        n_iter=attributes.get("n_iter_", 0),
        n_presented_total=attributes.get("t_", 0),
    )
    seed = draw_seed(check_random_state(random_state))
    model = MLPModel(
        ParameterStore(layers),
        InputScaler(),
        target,
        SeenSamples(),
        history,
        seed,
        resolved_params={},
    )
    return model, FeatureSchema(len(layers.coefs[0]), attributes.get("feature_names_in_"))


def convert_to_sklearn(estimator: Any) -> Any:
    """Return scikit-learn's MLP with the parameters and any fitted state of `estimator`.

    If `estimator` clips its inputs, the result is a Pipeline that ends with that MLP.
    """
    mlp = get_sklearn_class(type(estimator))()
    for name in mlp.get_params():
        value = getattr(estimator, name)
        if not (isinstance(value, str) and value in UNSUPPORTED_PARAM_VALUES):
            setattr(mlp, name, deepcopy(value))
    if not estimator.__sklearn_is_fitted__():
        return mlp
    if estimator._schema.has_temporal_columns:
        raise ValueError(
            "X had dates or durations in fit, which scikit-learn does not read as seconds. "
            "Convert them to numbers before fit."
        )
    vars(mlp).update(copy_fitted_attributes(estimator))
    # Reading the estimator's `coefs_` or `input_bounds_` would disable its prediction cache.
    model = estimator._get_labeled_model()
    layers = copy_validated_layers(model, estimator._schema)
    mlp.coefs_, mlp.intercepts_ = layers.coefs, layers.intercepts
    mlp._no_improvement_count = 0  # without it, scikit-learn cannot train the copy further
    if isinstance(mlp, MLPClassifier):
        labels = (
            np.eye(2, mlp.n_outputs_, dtype=int) if is_multilabel(mlp) else range(len(mlp.classes_))
        )
        mlp._label_binarizer = LabelBinarizer().fit(labels)
        # `fit` would sort the labels, which edited ones need not be.
        mlp.classes_ = mlp._label_binarizer.classes_ = model.target.classes
    is_clipping = model.scaler.bounds is not None and np.isfinite(model.scaler.bounds).any()
    return make_clipping_pipeline(mlp, model.scaler) if is_clipping else mlp
