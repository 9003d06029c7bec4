"""A feature's frequencies, layout and relevance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from speedmlp._tabular.features.builder import FeatureSpec
from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._tabular.features.knots import find_knots
from speedmlp._tabular.features.statistics import FeatureLayout, FeatureStatistics

KNOTS = find_knots(np.arange(3.0), 2)


def measure_feature(indices, knots=None, target=None, sample_weight=None):
    """Return the statistics of a feature with three embedding rows."""
    indices = np.array(indices, np.float32)
    spec = FeatureSpec(None, knots, 0 if knots else 3, indices.__getitem__)
    targets = EncodingTargets((0 * indices if target is None else target)[None], sample_weight)
    return FeatureStatistics.from_spec(spec, np.arange(len(indices)), targets)


def test_fractional_index_contributes_to_both_knots():
    assert_allclose(measure_feature([0.25, 2], KNOTS).frequencies, [0.375, 0.125, 0.5])


def test_frequencies_use_sample_weights():
    statistics = measure_feature([0, 2], sample_weight=np.array([0.5, 1.5]))
    assert_allclose(statistics.frequencies, [0.25, 0, 0.75])


@pytest.mark.parametrize(
    ("indices", "knots", "expected"),
    [
        ([0, 0.5, 2, 2], KNOTS, FeatureLayout.NUMERIC),
        ([0, 1, 2, 2], KNOTS, FeatureLayout.NUMERIC),
        ([0, 1, 2, 2], None, FeatureLayout.CATEGORICAL),
        ([0.5] + [2] * 9, KNOTS, FeatureLayout.SPARSE),
    ],
)
def test_layout_follows_distribution(indices, knots, expected):
    statistics = measure_feature(indices, knots)
    assert (statistics.layout, statistics.mode_index) == (expected, 2)


@pytest.mark.parametrize("explained", [0, 0.3, 1])
def test_relevance_is_explained_fraction_of_variance(explained, rng):
    indices = np.arange(4000) % 2
    target = explained**0.5 * (2 * indices - 1) + (1 - explained) ** 0.5 * rng.normal(size=4000)
    assert measure_feature(indices, None, target).relevance == pytest.approx(explained, abs=0.03)
