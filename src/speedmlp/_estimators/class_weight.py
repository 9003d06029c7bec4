"""The classifiers' `class_weight`, resolved by scikit-learn's `compute_class_weight`."""

from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from speedmlp._preprocessing.targets import ClassificationTarget
from speedmlp._types import Array, FloatArray


def apply_class_weight(
    class_weight: Any, target: ClassificationTarget, y: Array, sample_weight: FloatArray | None
) -> FloatArray:
    """Return each sample's weight times that of its class. `y` is encoded by `target`.

    "balanced" equalizes the total weights of the classes in these samples. Validation data is
    thus balanced by its own frequencies, so that it estimates the training objective.
    """
    if target.is_multilabel:
        raise ValueError("class_weight does not apply to a multilabel y. Use sample_weight.")
    class_indices = y[:, 0].astype(int)
    if isinstance(class_weight, dict):
        by_class = resolve_weight_dict(tuple(class_weight.items()), tuple(target.classes.tolist()))
    else:
        totals = np.bincount(class_indices, sample_weight, len(target.classes))
        by_class = compute_balanced_weights(totals)
    weights = by_class[class_indices]
    return weights if sample_weight is None else weights * sample_weight


@lru_cache(maxsize=8)  # the library call takes longer than a small `partial_fit`
def resolve_weight_dict(
    items: tuple[tuple[Any, float], ...], labels: tuple[Any, ...]
) -> FloatArray:
    """Return the weight of each of `labels`, given the items of a `class_weight` dict."""
    classes = np.fromiter(labels, object)
    return compute_class_weight(dict(items), classes=classes, y=classes)


def compute_balanced_weights(totals: Array) -> FloatArray:
    """Return each class's weight, given its total sample weight. An absent class gets 0."""
    weights, present = np.zeros(len(totals)), np.flatnonzero(totals)
    if len(present):
        weights[present] = compute_class_weight(
            "balanced", classes=present, y=present, sample_weight=totals[present]
        )
    return weights
