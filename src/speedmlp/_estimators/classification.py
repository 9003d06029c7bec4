"""What both classifiers share: `classes_` and `score`."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from speedmlp._input.vectors import unbox_labels
from speedmlp._types import Array


class ClassLabelsMixin(ClassifierMixin):
    classes_: Array  # declared outside the dataclasses, which would make it a parameter

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted accuracy of `predict(X)` against the labels y."""
        if getattr(y, "dtype", None) == np.dtype(object):
            y = unbox_labels(np.asarray(y))
        return super().score(X, y, sample_weight)
