"""Temperature scaling of a classifier whose training rows include synthetic near-duplicates.

After oversampling by interpolation or jitter, every validation row of a class has a close neighbor
in the training rows. Early stopping then cannot detect overfitting, and the logits grow too large.
"""

import math

import numpy as np
from scipy.spatial.distance import cdist

from speedmlp._input.sample_weight import find_weighted_indices, limit_indices
from speedmlp._tabular.dataset import TabularDataset
from speedmlp._tabular.ensemble import Ensemble
from speedmlp._types import Array

MAX_ROWS_PER_CLASS, N_QUERY_ROWS = 4000, 48
MIN_ROWS_PER_CLASS = 100
MAX_SPACING_RATIO = 0.4  # of an oversampled class, to the class with the widest spacing
N_VARIANCE_ROWS = 1000


def estimate_temperature(ensemble: Ensemble, data: TabularDataset, columns: list[int]) -> float:
    """Return the divisor of the logits, which is 1 unless a class is oversampled.

    It is MacKay's (1992) moderation of a logit by its posterior variance, which the members'
    disagreement estimates. `columns` are the continuous features of `data.X`.
    """
    if len(ensemble.members) < 2 or not columns:
        return 1
    indices = find_weighted_indices(data.sample_weight, len(data))
    labels = data.y[indices, 0].astype(int)
    is_oversampled = np.zeros(max(2, ensemble.n_outputs), bool)
    is_oversampled[find_oversampled_classes(data.X, indices, labels, columns)] = True
    if not is_oversampled.any():
        return 1
    logits = ensemble.predict(data.X[limit_indices(indices, N_VARIANCE_ROWS)], 1).member_logits
    return math.sqrt(1 + math.pi / 8 * compute_margin_variance(logits, is_oversampled))


def find_oversampled_classes(X: Array, indices: Array, labels: Array, columns: list[int]) -> Array:
    """Return the classes whose rows lie much closer together than another class's.

    `labels` are the classes of the rows `indices` of X. The spacing of rows falls with their
    number, so classes are compared at about the size of the second largest.
    """
    sizes = np.bincount(labels, minlength=2)
    common_size = min(MAX_ROWS_PER_CLASS, np.sort(sizes)[-2])
    spacings = np.full(len(sizes), np.nan)
    for label in np.flatnonzero(sizes >= max(MIN_ROWS_PER_CLASS, common_size / 2)):
        rows = limit_indices(indices[labels == label], common_size)
        spacings[label] = compute_relative_spacing(X[np.ix_(rows, columns)])
    return np.flatnonzero(spacings < MAX_SPACING_RATIO * np.nanmax(spacings, initial=0))


def compute_relative_spacing(points: Array) -> float:
    """Return the median ratio of a row's distance to its nearest neighbor, to its mean distance.

    Exact duplicates are not neighbors: the splitter already keeps them together.
    """
    distances = cdist(points[limit_indices(np.arange(len(points)), N_QUERY_ROWS)], points)
    if not distances.any():
        return math.nan
    nearest = distances.min(axis=1, where=distances > 0, initial=np.inf)
    return float(np.median(nearest / distances.mean(axis=1)))


def compute_margin_variance(member_logits: Array, is_oversampled: Array) -> float:
    """Return the mean variance, over the members, of the log-odds of the top two classes.

    `member_logits` has the shape (n_members, n_samples, n_outputs). The variance counts as 0 where
    neither class `is_oversampled`, since validation has already accounted for it there.
    """
    if member_logits.shape[2] == 1:
        member_logits = np.concatenate([np.zeros_like(member_logits), member_logits], axis=2)
    top_two = member_logits.mean(axis=0).argsort(axis=1)[:, -2:]
    margins = np.diff(np.take_along_axis(member_logits, top_two[None], axis=2))[..., 0]
    return float(np.mean(margins.var(axis=0, ddof=1) * is_oversampled[top_two].any(axis=1)))
