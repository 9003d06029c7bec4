"""The fitted features and the encoder that applies them."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp._tabular.features.categories import CategoryVocabulary
from speedmlp._tabular.features.derivations import Phase
from speedmlp._tabular.features.encoder import TabularEncoder
from speedmlp._tabular.features.fitted import (
    CategoryMappedFeature,
    PiecewiseLinearFeature,
    make_pair_keys,
)
from tests.support.tables import make_column_reader

KNOTS = np.array([0.0, 10, 30])


def test_piecewise_linear_feature_interpolates_and_clips():
    feature = PiecewiseLinearFeature((0,), KNOTS, 3)
    values = np.array([-np.inf, 5, 10, 25, 99, np.nan])
    assert_allclose(feature.transform(values), [0, 0.5, 1, 1.75, 2, 3])


def test_phase_is_nonnegative_or_missing():
    assert_allclose(Phase(40).apply(np.array([45, -35, np.inf])), [5, 5, np.nan])


def test_unknown_pair_gets_last_index():
    keys = make_pair_keys(np.array([0, 1]), np.array([1, 0]))
    feature = CategoryMappedFeature((0, 1), np.array([5, 6, 7]), keys)
    assert feature.transform(np.array([1, 0, 0, 2]), np.array([0, 1, 0, 2])).tolist() == [
        6,
        5,
        7,
        7,
    ]


def test_encoder_returns_selected_rows_in_feature_order():
    features = [
        PiecewiseLinearFeature((1,), KNOTS, 3),
        CategoryMappedFeature((0,), np.array([1, 0, 2], np.float32)),
        PiecewiseLinearFeature((1,), KNOTS[:2], 0),
    ]
    encoder = TabularEncoder(features, {0: CategoryVocabulary(["a", "b"])}, ["text", "number"])
    reader = make_column_reader(pd.DataFrame({"text": list("abac"), "x": [0, 5, 20, np.nan]}))
    indices = encoder.transform(reader, encoder.encode_categories(reader), slice(1, None))
    assert_array_equal(indices, [[0.5, 0, 0.5], [1.5, 1, 1], [3, 2, 0]])
