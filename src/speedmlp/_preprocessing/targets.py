"""Encoding of y for the C core, and decoding of logits into predictions."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.preprocessing import LabelEncoder

from speedmlp._input.batch import Batch
from speedmlp._input.chunking import to_native_layout
from speedmlp._input.matrices import (
    check_numeric_matrix,
    has_temporal_values,
    raise_non_finite_error,
)
from speedmlp._input.sample_weight import compute_weighted_sum, count_nonzero_weights, fill_weights
from speedmlp._input.vectors import check_class_count, raise_temporal_target_error, unbox_labels
from speedmlp._links import LOGIT, MULTINOMIAL, Link, RegressionLink
from speedmlp._native import core
from speedmlp._preprocessing.gaps import SeenRange
from speedmlp._preprocessing.statistics import (
    ColumnStatistics,
    compute_column_statistics,
    has_range_doubled,
)
from speedmlp._preprocessing.target_outliers import clip_later_targets, find_target_bounds
from speedmlp._scaling import RESCALE_GROWTH, Scaling
from speedmlp._types import Array, FloatArray

MIN_SAMPLES_TO_WARN = 20  # about too many classes, as in scikit-learn

type Target = ClassificationTarget | RegressionTarget
# Maps the samples' correctness flags and their logits to accuracy or R^2.
type Scorer = Callable[[Array, Any], float]


@dataclass(frozen=True)
class ClassificationTarget:
    """Class labels, encoded as one column of class indices or as a 0/1 multilabel matrix."""

    is_classification: ClassVar[bool] = True
    statistics: ClassVar[None] = None
    scaling: ClassVar[None] = None
    logit_scaling: ClassVar[None] = None

    classes: Array
    is_multilabel: bool = False

    @classmethod
    def from_labels(cls, y: Array, classes: Any = None) -> Self:
        """Take the classes from `classes` if given, and otherwise from y."""
        if y.ndim == 2:
            return cls(np.arange(y.shape[1]), is_multilabel=True)
        is_from_y = classes is None
        check_class_count(y if is_from_y else classes)
        classes = LabelEncoder().fit(y if is_from_y else np.asarray(classes)).classes_
        if any(label is None for label in classes):
            raise ValueError("Input y contains None, a missing label.")
        if classes.dtype.kind == "f" and not np.isfinite(classes).all():
            raise ValueError("Input y contains NaN or infinity.")
        for label in classes:
            if isinstance(label, float | np.floating) and label % 1:
                raise ValueError(
                    f"Unknown label type: continuous. y contains {label}; use a regressor for "
                    "real-valued targets."
                )
        if is_from_y and len(y) > MIN_SAMPLES_TO_WARN and len(classes) > len(y) / 2:
            warnings.warn(
                f"y has {len(classes):,} classes in {len(y):,} samples, so it could represent a "
                "regression problem. For real-valued targets, use a regressor.",
                stacklevel=2,
            )
        return cls(unbox_labels(classes))

    @cached_property
    def is_binary(self) -> bool:
        return len(self.classes) == 2 and not self.is_multilabel

    @cached_property
    def n_outputs(self) -> int:
        return 1 if self.is_binary else len(self.classes)

    @cached_property
    def link(self) -> Link:
        return LOGIT if self.is_multilabel or self.is_binary else MULTINOMIAL

    @cached_property
    def sorter(self) -> Array:
        """The indices that sort `classes`, which a user may have relabeled in any order."""
        return self.classes.argsort()

    def encode(self, y: Array) -> Array:
        """Return y with the shape (n_samples, 1), or (n_samples, n_classes) if multilabel."""
        if y.shape[1:] != ((len(self.classes),) if self.is_multilabel else ()):
            raise ValueError(
                f"y has the shape {y.shape}, which does not match the earlier targets."
            )
        if not self.is_multilabel:
            dtype = np.uint8 if len(self.classes) <= 256 else np.float32
            return self.find_class_indices(y).astype(dtype)[:, None]
        if not np.all((y == 0) | (y == 1)):
            raise ValueError(
                "Unknown label type: a two-dimensional y must be multilabel, of 0 and 1. For "
                "several multiclass targets, use MultiOutputClassifier."
            )
        return np.ascontiguousarray(y, np.uint8)

    def find_class_indices(self, y: Array) -> Array:
        """Return each label's index in `classes`. Raise ValueError for an unknown label."""
        indices = self.sorter.take(self.classes.searchsorted(y, sorter=self.sorter), mode="clip")
        is_unknown = self.classes[indices] != y
        if np.count_nonzero(is_unknown):  # faster than `any` for a small partial_fit
            raise ValueError(
                f"y has labels, such as {y[is_unknown][0]}, that are not in classes_: "
                f"{self.classes}."
            )
        return indices

    def to_dense_targets(self, y: Array) -> FloatArray:
        """Return the encoded single-label y as a one-hot matrix."""
        return (y == np.arange(len(self.classes))).astype(float)

    def expand_logits(self, logits: Array) -> Array:
        """Return one column per class. For two, 1 - p would round a small probability to zero."""
        return np.concatenate([-logits, logits], axis=1) if self.is_binary else logits

    def predict_proba(self, logits: Array) -> Array:
        return self.link.apply_inverse(self.expand_logits(logits))

    def predict_log_proba(self, logits: Array) -> Array:
        if self.link is MULTINOMIAL:
            return log_softmax(logits, axis=1)
        return log_expit(self.expand_logits(logits))

    def predict_class_indices(self, logits: Array) -> Array:
        """Return the most probable class's index, or a 0/1 matrix if multilabel."""
        if self.link is MULTINOMIAL:
            return logits.argmax(axis=1)
        return (logits[:, 0] > 0 if self.is_binary else logits > 0).astype(int)

    def get_strata(self, y: Array) -> Array | None:
        """Return the class indices that a split stratifies by, or None if multilabel."""
        if self.is_multilabel:
            return None
        return y[:, 0] if y.dtype == np.uint8 else y[:, 0].astype(int)

    def find_constant_outputs(self) -> Array:
        return np.zeros(self.n_outputs, bool)

    def make_scorer(self, y: Array, normalized_weights: FloatArray) -> Scorer:
        """Return a function that computes the weighted accuracy on these samples."""
        return lambda is_correct, _: float(compute_weighted_sum(is_correct, normalized_weights))


@dataclass
class RegressionTarget:
    """Real targets, encoded as one column per output. The core applies `scaling` as it reads."""

    is_classification: ClassVar[bool] = False

    n_outputs: int
    link: RegressionLink
    statistics: ColumnStatistics | None = None
    scaling: Scaling | None = None
    weight_at_scaling: float = 0  # `statistics.total_weight` when `scaling` was computed

    @cached_property
    def logit_scaling(self) -> Scaling | None:
        """The scaling of the logits that corresponds to that of y."""
        return self.scaling and self.link.convert_scaling(self.scaling)

    def encode(self, y: Array) -> Array:
        """Return finite y with the shape (n_samples, n_outputs), in raw units."""
        if y.dtype.kind in "MmO" and has_temporal_values(y):
            raise_temporal_target_error()
        y = to_native_layout(check_numeric_matrix(y.reshape(len(y), -1), "y"))
        if not core.are_all_finite(y.astype(float, copy=False).ravel()):
            raise_non_finite_error(y, None, "y")
        if y.shape[1] != self.n_outputs:
            raise ValueError(f"y has {y.shape[1]} targets, but the network has {self.n_outputs}.")
        return y

    def fit(self, batch: Batch, is_robust: bool, input_bounds: FloatArray | None = None) -> Self:
        """Return the target scaled for `batch.y`. If `is_robust`, outliers do not set the scale."""
        _, y, sample_weight = batch
        has_bounds = is_robust and count_nonzero_weights(sample_weight, len(y)) > 2
        bounds = find_target_bounds(batch, input_bounds) if has_bounds else None
        statistics = compute_column_statistics(y, sample_weight, bounds=bounds, input_name="y")
        return self.rescale(statistics)

    def partial_fit(
        self, y: Array, sample_weight: FloatArray | None, clip: bool
    ) -> tuple[Self, Array]:
        """Add a batch. Return the new target and y, whose extreme outliers `clip` clips."""
        old = self.statistics
        new = compute_column_statistics(y, sample_weight, old, input_name="y")
        if not old or not self.scaling:
            return self.rescale(new), y
        if has_range_doubled(old, new):
            if clip:
                n_rows = count_nonzero_weights(sample_weight, len(y))
                row_weight = fill_weights(sample_weight, len(y)).sum() / n_rows
                seen = SeenRange.from_statistics(old, self.scaling, row_weight)
                y = clip_later_targets(y, sample_weight, seen)
            return self.rescale(compute_column_statistics(y, sample_weight, old, input_name="y")), y
        if new.total_weight > RESCALE_GROWTH * self.weight_at_scaling:
            return self.rescale(new), y
        return type(self)(self.n_outputs, self.link, new, self.scaling, self.weight_at_scaling), y

    def rescale(self, statistics: ColumnStatistics) -> Self:
        """Return the target with the scaling that these statistics of y imply."""
        scaling = self.link.choose_target_scaling(statistics.mean, statistics.std)
        return type(self)(self.n_outputs, self.link, statistics, scaling, statistics.total_weight)

    def to_dense_targets(self, y: Array) -> FloatArray:
        """Return the encoded y in scaled units."""
        return self.scaling.transform(y) if self.scaling else y.astype(float)

    def remove_scaling(self) -> Self:
        return type(self)(self.n_outputs, self.link)

    def get_strata(self, y: Array) -> None:
        return None

    def find_constant_outputs(self) -> Array:
        assert self.statistics
        return self.statistics.range == 0

    def make_scorer(self, y: Array, normalized_weights: FloatArray) -> Scorer:
        """Return a function that computes R^2 on these samples, from logits in scaled units."""
        y = self.to_dense_targets(y)
        mean = compute_weighted_sum(y, normalized_weights)
        variance = compute_weighted_sum((y - mean) ** 2, normalized_weights)

        def compute_r2(_: Array, logits: Array) -> float:
            with np.errstate(all="ignore"):  # a diverged network or a constant y has no R^2
                squared_errors = (self.link.apply_inverse(logits) - y) ** 2
                mean_squared_error = compute_weighted_sum(squared_errors, normalized_weights)
                return float(1 - (mean_squared_error / variance).mean())

        return compute_r2
