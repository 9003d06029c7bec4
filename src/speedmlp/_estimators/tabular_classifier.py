"""The implementation of SpeedTabularClassifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from speedmlp._estimators.classification import ClassLabelsMixin
from speedmlp._estimators.regression import squeeze_outputs
from speedmlp._estimators.tabular import BaseSpeedTabular
from speedmlp._losses import LogLoss, Loss
from speedmlp._preprocessing.targets import ClassificationTarget, Target
from speedmlp._types import Array


@dataclass(eq=False, repr=False, kw_only=True)
class SpeedTabularClassifier(ClassLabelsMixin, BaseSpeedTabular):
    class_weight: dict[Any, float] | Literal["balanced"] | None = None

    def decision_function(self, X: Any) -> Array:
        """Return logits of shape (n_samples,) for two classes, or else (n_samples, n_classes)."""
        return squeeze_outputs(self._map_logits(X, lambda _, logits: logits))

    def predict_proba(self, X: Any) -> Array:
        """Return probabilities of shape (n_samples, n_classes), in the order of `classes_`."""
        return self._map_logits(X, ClassificationTarget.predict_proba)

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`, which is finite even where that is zero."""
        return self._map_logits(X, ClassificationTarget.predict_log_proba)

    def predict(self, X: Any) -> Array:
        """Return each sample's most probable class."""
        indices = self._map_logits(X, ClassificationTarget.predict_class_indices)
        return self.classes_[indices]

    def _map_logits(self, X: Any, function: Callable[[Any, Array], Array]) -> Array:
        """Return `function(target, logits)` for the rows of X."""
        reader, model = self._check_predict_input(X), self._model
        return model.map_logits(reader, self.n_jobs, lambda logits: function(model.target, logits))

    def _make_new_target(self, y: Array) -> ClassificationTarget:
        if y.ndim > 1:
            raise ValueError(
                f"y has the shape {y.shape}, but must be one column of labels. For several, use "
                "MultiOutputClassifier."
            )
        return ClassificationTarget.from_labels(y)

    def _make_loss(self, target: Target) -> Loss:
        return LogLoss(target.link)
