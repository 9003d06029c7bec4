"""Placement of the knots of a piecewise-linear feature."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._tabular.features.knots import count_distinct_values, find_knots

VALUES = np.arange(2001.0)


def standardize(target):
    return EncodingTargets(((target - target.mean()) / target.std())[None], None)


def test_knots_are_quantiles_of_finite_values():
    knots = find_knots(np.r_[VALUES, np.nan, np.inf], 4)
    assert_array_equal(knots.values, [0, 500, 1000, 1500, 2000])
    assert not knots.is_split.any()


def test_column_without_finite_values_has_no_knots():
    assert find_knots(np.array([np.nan, -np.inf]), 4) is None


def test_few_distinct_values_are_all_knots():
    assert_array_equal(find_knots(np.repeat([3.0, 1, 2], [90, 1, 1]), 4).values, [1, 2, 3])


def test_step_in_target_gets_adjacent_knots():
    values = VALUES % 200
    knots = find_knots(values, 4, standardize(values >= 77))
    [index] = np.flatnonzero(knots.is_split)
    assert_array_equal(knots.values[index - 1 : index + 1], [76, 77])


def test_irrelevant_column_gets_no_splits(rng):
    assert not find_knots(VALUES, 4, standardize(rng.normal(size=len(VALUES)))).is_split.any()


@pytest.mark.parametrize("outlier", [1e6, 1e300])
def test_z_scores_are_bounded_and_robust(outlier):
    z_scores = find_knots(np.r_[VALUES[:-1], outlier], 4).z_scores
    assert_allclose(z_scores, [-1.23, -0.66, 0, 0.66, 3], atol=0.01)


def test_values_that_differ_in_last_bit_are_one_value():
    distinct, counts = count_distinct_values(np.array([0.3, 0.1 + 0.2, 0.4]))
    assert (distinct.tolist(), counts.tolist()) == ([0.3, 0.4], [2, 1])
