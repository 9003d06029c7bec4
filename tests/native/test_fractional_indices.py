"""Conversion of values to fractional knot indices, against the NumPy reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp import reference
from speedmlp._native import core


@pytest.mark.parametrize("n_knots", [1, 2, 3, 17, 255])
def test_fractional_indices_match_reference(isa, n_knots, rng):
    knots = np.sort(1e9 + rng.normal(size=n_knots))
    special_values = [np.nan, -np.inf, np.inf, 0, 1e300]
    values = rng.permutation(np.r_[knots, special_values, 1e9 + 2 * rng.normal(size=70)])
    for n_values in (0, 1, 31, 32, 33, len(values)):
        prefix = values[:n_values]
        assert_allclose(
            core.compute_fractional_indices(prefix, knots, 0.5),
            reference.compute_fractional_indices(prefix, knots, 0.5),
            2e-7,
        )
    assert_array_equal(core.compute_fractional_indices(knots, knots), np.arange(n_knots))


def test_feature_kernels_fill_each_feature_from_its_input_row(isa, rng):
    values, knots = rng.normal(size=(2, 50)), np.sort(rng.normal(size=(2, 9)))
    values[:, ::7], codes = np.nan, rng.integers(-1, 5, (50, 2), np.int32).T
    numeric, mapped = [(2, 0, knots[0], 9), (0, 1, knots[1, :4], 1.5)], [(3, 1, np.r_[5, 6, 7])]
    expected = [
        reference.compute_fractional_indices(values[1], knots[1, :4], 1.5),
        np.zeros(50),
        reference.compute_fractional_indices(values[0], knots[0], 9),
        np.r_[5, 6, 7, 7, 7][codes[1]],
    ]
    assert_allclose(
        core.FeatureKernels(4, numeric, mapped).transform(values, codes).T, expected, 2e-7
    )


@pytest.mark.parametrize(
    ("numeric", "mapped", "message"),
    [
        ([(1, 0, [0.0], 0)], [], "numeric feature indices"),
        ([(0, 1, [0.0], 0)], [], "numeric input rows"),
        ([], [(-1, 0, [0.0])], "mapped feature indices"),
        ([], [(0, 1, [0.0])], "mapped input rows"),
        ([], [(0, 0, [])], "is empty"),
    ],
)
def test_feature_kernels_reject_invalid_tables(numeric, mapped, message):
    with pytest.raises((IndexError, ValueError), match=message):
        core.FeatureKernels(1, numeric, mapped).transform(np.zeros((1, 3)), np.zeros((1, 3), "i4"))
