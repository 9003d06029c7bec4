"""The implementation of SpeedMLPClassifier."""

from collections.abc import Sized
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import Tags

from speedmlp._checks import make_option_check
from speedmlp._estimators.classification import ClassLabelsMixin
from speedmlp._estimators.mlp import BaseSpeedMLP, require_stochastic_solver
from speedmlp._estimators.regression import squeeze_outputs
from speedmlp._losses import CLASSIFICATION_LOSSES, ClassificationLossName, Loss
from speedmlp._mlp.model import BINARY_PROBABILITIES, MLPModel
from speedmlp._mlp.params import FitParams
from speedmlp._preprocessing.targets import ClassificationTarget, Target
from speedmlp._types import Array


@dataclass(eq=False, repr=False, kw_only=True)
class SpeedMLPClassifier(ClassLabelsMixin, BaseSpeedMLP):
    loss: ClassificationLossName = "log_loss"
    class_weight: dict[Any, float] | Literal["balanced"] | None = None

    @require_stochastic_solver
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one pass over these samples. The first call needs all the `classes`."""
        if isinstance(self.class_weight, str):
            raise ValueError(
                f"partial_fit does not support class_weight={self.class_weight!r}, since it cannot "
                "balance classes that it has not seen. Pass class_weight as a dict."
            )
        if classes is not None and not isinstance(classes, Sized):
            raise TypeError(f"classes must be a list or an array of labels, not {classes!r}.")
        return self._partial_fit(X, y, sample_weight, classes)

    def decision_function(self, X: Any) -> Array:
        """Return logits of shape (n_samples,) for two classes, or else (n_samples, n_classes)."""
        return squeeze_outputs(self._forward(self._check_predict_input(X), "identity"))

    def predict_proba(self, X: Any) -> Array:
        """Return probabilities of shape (n_samples, n_classes), in the order of `classes_`."""
        X = self._check_predict_input(X)
        activation = BINARY_PROBABILITIES if self._target.is_binary else self.out_activation_
        return self._forward(X, activation)

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`, which is finite even where that is zero."""
        probabilities, X = self.predict_proba(X), self._check_predict_input(X)
        logs = self._forward(X, "identity", postprocess=self._target.predict_log_proba)
        # Where it is accurate, use the logarithm of `predict_proba`, so that both round alike.
        return np.log(probabilities, out=logs, where=probabilities > 0.5)

    def predict(self, X: Any) -> Array:
        """Return each sample's most probable class, or a 0/1 matrix for a multilabel target."""
        X = self._check_predict_input(X)
        indices = self._forward(X, "identity", None, self._target.predict_class_indices)
        return indices if indices.ndim == 2 else self.classes_[indices]

    @property
    def _target(self) -> ClassificationTarget:
        target = self._model.target
        assert isinstance(target, ClassificationTarget)
        return target

    def _check_parameters(self) -> None:
        super()._check_parameters()
        make_option_check(*CLASSIFICATION_LOSSES)(self.loss, "loss")

    def _make_target(
        self, params: FitParams, previous: MLPModel | None, y: Array, classes: Any
    ) -> ClassificationTarget:
        if previous is None:
            if params.is_partial_fit and classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return ClassificationTarget.from_labels(y, classes)
        target = self._target
        if classes is not None and y.ndim == 1 and set(classes) != set(target.classes):
            raise ValueError(f"classes={classes!r} is not the same as before: {target.classes!r}.")
        return target

    def _make_loss(self, target: Target) -> Loss:
        return CLASSIFICATION_LOSSES[self.loss](target.link)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
