"""The test that selects optional features, which would cause overfitting where they are noise."""

import numpy as np

from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._tabular.features.target_encoding import fit_target_encoding
from speedmlp._types import Array

MIN_GAIN = 2  # in standard errors


def has_gain(codes: Array, values: Array, folds: Array) -> bool:
    """Return whether the categories `codes` predict `values` out of fold.

    The gain is the covariance of the centered `values` with their cross-fitted target encoding.
    Each argument has one entry per row, and `codes` are non-negative integers.
    """
    if not len(codes):
        return False
    centered = values - values.mean()
    targets = EncodingTargets(centered[None], None)
    encoding = fit_target_encoding(codes, int(codes.max()) + 1, folds, targets)
    return is_correlated(encoding.means[0].ravel()[encoding.cell_indices], centered)


def is_correlated(predictions: Array, values: Array) -> bool:
    """Return whether out-of-fold `predictions` have a positive covariance with `values`."""
    products = (values - values.mean()) * predictions
    return bool(products.sum() > MIN_GAIN * np.sqrt(np.square(products).sum()))
