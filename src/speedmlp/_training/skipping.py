"""The rule and the minimum probabilities with which a `fit` skips samples."""

import numpy as np

from speedmlp._preprocessing.targets import ClassificationTarget
from speedmlp._training.config import MIN_EPOCH_SIZE
from speedmlp._training.dataset import Dataset
from speedmlp._training.selection import (
    DEFAULT_MIN_PROBABILITY,
    SkippingConfig,
    is_skipping_rule,
    make_rule,
)
from speedmlp._types import Array
from speedmlp.rules import SET, Rule

AUTO_D_MAX, AUTO_MIN_PROBABILITY = 0.05, 0.01  # of the SET rule under presentation="auto"
MIN_CLASS_PRESENTATIONS = 100  # per epoch, in expectation


def configure_skipping(
    presentation: str | Rule, data: Dataset, safeguard: bool = True
) -> SkippingConfig | None:
    """Return the rule and its minimum probability, which keeps epochs from getting too short."""
    min_epoch_fraction = MIN_EPOCH_SIZE / data.nonzero_weight_count
    if presentation == "auto":
        rule: Rule = SET(AUTO_D_MAX)
        min_probability = min(1, max(AUTO_MIN_PROBABILITY, min_epoch_fraction))
    else:
        rule = make_rule(presentation)
        min_probability = max(DEFAULT_MIN_PROBABILITY, min(0.2, min_epoch_fraction))
    if not is_skipping_rule(rule):
        return None
    if not safeguard:
        return SkippingConfig(rule, 0)
    return SkippingConfig(rule, min_probability, stratify_min_probability(data, min_probability))


def stratify_min_probability(data: Dataset, min_probability: float) -> Array | None:
    """Return each sample's minimum presentation probability, or None if no class is rare.

    Skipping a class's easy samples relies on others that stand in for them. A rare class has none,
    so the network would forget it while its samples are skipped. Each class therefore gets
    MIN_CLASS_PRESENTATIONS per epoch, or an equal part of the shortest epoch if that is less.
    """
    if not isinstance(data.target, ClassificationTarget):
        return None
    n_classes, strata = len(data.target.classes), data.target.get_strata(data.y)
    is_weighted = slice(None) if data.sample_weight is None else data.sample_weight > 0
    if strata is None:
        class_sizes = np.count_nonzero(data.y[is_weighted], axis=0)
    else:
        class_sizes = np.bincount(strata[is_weighted], minlength=n_classes)
    min_epoch_size = min_probability * data.nonzero_weight_count
    n_presentations = min(MIN_CLASS_PRESENTATIONS, min_epoch_size / n_classes)
    minimums = (n_presentations / np.maximum(class_sizes, n_presentations)).astype(np.float32)
    if not np.any(is_rare := (class_sizes > 0) & (minimums > min_probability)):
        return None
    if strata is not None:
        return minimums[strata]
    return ((data.y[:, is_rare] > 0) * minimums[is_rare]).max(axis=1)
