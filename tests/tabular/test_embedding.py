"""The basis of the embedding table, and a member's initial parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from speedmlp._tabular.embedding import EmbeddingBasis
from speedmlp._tabular.features.knots import find_knots
from speedmlp._tabular.features.statistics import FeatureLayout, FeatureStatistics
from speedmlp._tabular.member_configs import DETAILED_REGRESSOR, BasisScales
from speedmlp._training.layers import Layers

# Rows 0 to 2 are knots, 4 to 6 categories, and 3 and 7 gates.
KNOTS = find_knots(np.arange(3.0), 2)
NUMBER = FeatureStatistics(KNOTS, np.array([0.5, 0.3, 0.2]), 0, FeatureLayout.NUMERIC, 0.3)
CATEGORY = FeatureStatistics(None, np.array([0.6, 0.4, 0]), 0, FeatureLayout.CATEGORICAL, 0.1)
BASIS = EmbeddingBasis.from_statistics([NUMBER, CATEGORY])
SCALES = BasisScales(segments=0.5, linear=0, category=2, gate=7, relevance_exponent=0)


def test_basis_functions_are_centered():
    assert_allclose(BASIS.means, [0, 0.5, 0.2, 0, 0.6, 0.4, 0, 0])
    assert NUMBER.frequencies @ BASIS.linear_terms[:3] == pytest.approx(0)


def test_apply_scales_returns_norm_of_expanded_sample():
    basis, norm = BASIS.apply_scales(SCALES)
    assert_allclose(basis[:, 0], [0, 0.5, 0.5, 7, 2, 2, 2, 7])
    assert norm**2 == pytest.approx(0.5**2 * (0.25 + 0.16) + 2**2 * (0.24 + 0.24))


def test_relevant_feature_gets_larger_scale():
    uniform, _ = BASIS.apply_scales(SCALES)
    weighted, _ = BASIS.apply_scales(SCALES._replace(relevance_exponent=1))
    factors = weighted[[1, 4], 0] / uniform[[1, 4], 0]
    assert factors[0] > 1 > factors[1]
    assert np.mean(factors**2) == pytest.approx(1)


def test_initial_parameters_have_unit_gates_and_neutral_unknown_category():
    sizes, config = [8, 16, 1], DETAILED_REGRESSOR
    flat = BASIS.initialize_parameters(config, sizes, 2, np.array([3.0]), seed=0)
    layers = Layers.from_flat(flat, sizes)
    assert_allclose(layers.coefs[0][[3, 7]] * config.scales.gate, 1)
    assert layers.coefs[0][4].all()
    assert not layers.coefs[0][6].any()
    assert layers.intercepts[-1] == 3
