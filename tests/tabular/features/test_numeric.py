"""Piecewise linear features from numeric columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.tables import fit_tabular, make_column_frame

ROW_INDICES = np.arange(300)


@pytest.mark.parametrize("fraction", [0.01, 0.3, 0.6])
def test_minimum_float_sentinel_does_not_hide_other_values(fraction):
    row_indices = np.arange(400)
    table = np.where(row_indices < fraction * 400, np.finfo(float).min, row_indices / 400)[:, None]
    targets = row_indices * (table[:, 0] > 0)
    assert fit_tabular(table, targets).score(table, targets) > 0.8


def test_clustered_coordinates_are_resolved_within_clusters(rng):
    towns, offsets = rng.integers(10, size=8000), rng.normal(0, 0.05, (8000, 2))
    table = rng.uniform(0, 30, (10, 2))[towns] + offsets
    prices = towns % 2 + 2 * np.exp(-np.hypot(*offsets.T) / 0.05)
    assert fit_tabular(table[:6000], prices[:6000]).score(table[6000:], prices[6000:]) > 0.95


def test_unseen_missing_value_is_imputed_as_median():
    model = fit_tabular(make_column_frame(ROW_INDICES), ROW_INDICES)
    assert model.predict(make_column_frame([np.nan])) == pytest.approx(150, abs=20)


def test_out_of_range_values_are_clamped():
    model = fit_tabular(make_column_frame(ROW_INDICES), ROW_INDICES)
    low, high = model.predict(make_column_frame([0, 299]))
    extreme_predictions = model.predict(
        make_column_frame([-np.inf, -1e300, -1e4, 1e4, 1e300, np.inf])
    )
    assert_allclose(extreme_predictions, [low] * 3 + [high] * 3, atol=10)
    assert 0 <= extreme_predictions.min() < extreme_predictions.max() < 330


@pytest.mark.parametrize("outlier", [1e12, 1e300, np.inf])
def test_training_outliers_do_not_reduce_resolution(outlier):
    table = make_column_frame(np.r_[-outlier, ROW_INDICES[1:-1], outlier])
    assert fit_tabular(table, ROW_INDICES).score(table[5:-5], ROW_INDICES[5:-5]) > 0.95
