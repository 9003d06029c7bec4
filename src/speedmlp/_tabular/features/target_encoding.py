"""Smoothed target encoding, cross-fitted so that no row's encoding depends on its own target."""

from typing import NamedTuple

import numpy as np

from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._types import Array, FloatArray

N_FOLDS = 5
# The fold of the rows whose targets must not be used. Its encodings therefore come from all of
# the training rows, and are the ones that `predict` uses.
HOLDOUT_FOLD = N_FOLDS
SMOOTHING = 5  # pseudo-observations of the global mean in each category


class TargetEncoding(NamedTuple):
    """Statistics by category and fold, each computed from the rows of the other folds."""

    means: FloatArray  # (n_targets, n_categories, N_FOLDS + 1)
    counts: FloatArray  # (n_categories, N_FOLDS + 1), weighted, on the scale of all training rows
    cell_indices: Array  # (n_rows,) each row's index into a raveled (category, fold) table


def fit_target_encoding(
    codes: Array, n_categories: int, folds: Array, targets: EncodingTargets
) -> TargetEncoding:
    """`codes`, `folds` and `targets` have one entry per row."""
    cell_indices = codes * np.int64(N_FOLDS + 1) + folds
    totals = targets.sum_by_bin(cell_indices, n_categories * (N_FOLDS + 1))
    totals = totals.reshape(-1, n_categories, N_FOLDS + 1)
    totals[..., HOLDOUT_FOLD] = 0
    counts, *sums = np.einsum("...f->...", totals)[..., None] - totals
    counts = counts.clip(min=0)
    means = np.array(sums) / (counts + SMOOTHING)
    # Unscaled, the counts that `predict` uses would exceed all those that training has seen.
    fold_totals = counts.sum(axis=0)
    counts *= fold_totals[HOLDOUT_FOLD] / np.maximum(fold_totals, 1e-30)
    return TargetEncoding(means, counts, cell_indices.astype(np.int32))
