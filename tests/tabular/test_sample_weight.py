"""sample_weight and class_weight in the tabular estimators."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from speedmlp import SpeedTabularClassifier, SpeedTabularRegressor
from tests.support.tables import fit_tabular, make_column_frame, make_shop_table

X_TEST, Y_TEST = make_shop_table(seed=1)
X_CONSTANT = np.zeros((2000, 1))


@pytest.mark.parametrize(
    ("class_weight", "positive_weight", "expected"),
    [(None, 1, 0.2), (None, 4, 0.5), ("balanced", 1, 0.5), ({True: 2}, 6, 0.75)],
)
def test_class_and_sample_weights_shift_probabilities(class_weight, positive_weight, expected):
    targets = np.arange(len(X_CONSTANT)) % 5 == 0
    model = SpeedTabularClassifier(1, class_weight=class_weight, random_state=0)
    model.fit(X_CONSTANT, targets, np.where(targets, positive_weight, 1))
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_zero_weight_rows_are_ignored(scale):
    X, y = make_shop_table(600)
    table, targets = pd.concat([X, X.assign(price=1e9), X]), np.r_[y, y + 1e9, -y]
    sample_weight = scale * (np.arange(len(table)) < len(X))
    assert clone(fit_tabular(X, y)).fit(table, targets, sample_weight).score(X_TEST, Y_TEST) > 0.75


def test_high_weight_rows_do_not_displace_frequent_categories():
    target = np.r_[5, 5, [0, 10] * 100]
    model = SpeedTabularRegressor(random_state=0)
    model.fit(make_column_frame(list("pq" + "ab" * 100)), target, np.r_[150.5, 150.5, np.ones(200)])
    assert_allclose(model.predict(make_column_frame(["a", "b"])), [0, 10], atol=0.5)


def test_integer_weights_count_as_category_repeats():
    table = make_column_frame(list("abcdefghij"))
    model = SpeedTabularRegressor(random_state=0).fit(table, np.arange(10), np.full(10, 100))
    assert np.corrcoef(model.predict(table), np.arange(10))[0, 1] > 0.95
