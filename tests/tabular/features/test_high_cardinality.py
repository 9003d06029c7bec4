"""Effects and interactions of categorical columns with hundreds of categories."""

import numpy as np
import pandas as pd
import pytest

from speedmlp import SpeedTabularClassifier
from speedmlp._tabular.features.interactions import has_interaction
from tests.support.tables import (
    fit_tabular,
)


def make_merchant_table(rng, n_categories, n_rows):
    """Return category codes, and a frame with that category and a numeric column "x"."""
    codes = rng.integers(n_categories, size=n_rows)
    return codes, pd.DataFrame({"merchant": pd.Categorical(codes), "x": rng.normal(size=n_rows)})


@pytest.mark.parametrize("n_classes", [10, 30])
def test_high_cardinality_column_predicts_every_class(n_classes, rng):
    codes, table = make_merchant_table(rng, 300, 7000)
    labels = rng.integers(n_classes, size=300)[codes]
    model = fit_tabular(table[:6000], labels[:6000], SpeedTabularClassifier)
    assert model.score(table[6000:], labels[6000:]) > 0.97


def test_high_cardinality_column_predicts_every_output(rng):
    codes, table = make_merchant_table(rng, 300, 7000)
    targets = rng.normal(size=(300, 8))[codes]
    assert fit_tabular(table[:6000], targets[:6000]).score(table[6000:], targets[6000:]) > 0.9


@pytest.mark.parametrize("n_categories", [200, 600])
def test_high_cardinality_column_interacts_with_numeric_column(n_categories, rng):
    codes, table = make_merchant_table(rng, n_categories, 22_000)
    targets = rng.normal(size=n_categories)[codes] * table.x
    model = fit_tabular(table[:20_000], targets[:20_000])
    assert model.score(table[20_000:], targets[20_000:]) > 0.9


def test_interaction_test_ignores_multiplicative_category_effect(rng):
    codes, table = make_merchant_table(rng, 300, 10_000)
    target = np.exp(rng.normal(size=300)[codes] / 4) * (3 + table.x) + rng.normal(size=10_000)
    assert not has_interaction(codes, target.to_numpy(), [table.x.to_numpy() > 0])


def test_two_high_cardinality_columns_interact(rng):
    origins, destinations = rng.integers(200, size=(2, 17_000))
    coordinates = rng.random((200, 2))
    table = pd.DataFrame({"from": origins, "to": destinations}).astype("category")
    fares = np.hypot(*(coordinates[origins] - coordinates[destinations]).T)
    assert fit_tabular(table[:15_000], fares[:15_000]).score(table[15_000:], fares[15_000:]) > 0.9


@pytest.mark.parametrize(
    ("n_categories", "effect_std"), [(40, 0), (150, 0), (150, 0.3), (1500, 0.5)]
)
@pytest.mark.parametrize("loss", ["poisson", "squared_error", "log_loss"])
def test_mean_prediction_is_unbiased(loss, n_categories, effect_std, rng):
    codes, table = make_merchant_table(rng, n_categories, 24_000)
    means = np.exp(0.4 * table.x + rng.normal(-2, effect_std, n_categories)[codes]).to_numpy()
    targets, training, new = rng.poisson(means), slice(12_000), slice(12_000, None)
    if loss == "log_loss":
        targets, means = targets > 0, -np.expm1(-means)
        model = fit_tabular(table[training], targets[training], SpeedTabularClassifier)
        predictions = model.predict_proba(table)[:, 1]
    else:
        predictions = fit_tabular(table[training], targets[training], loss=loss).predict(table)
    assert predictions[training].mean() == pytest.approx(targets[training].mean(), rel=0.02)
    expected = targets[training].mean() * means[new].mean() / means[training].mean()
    assert predictions[new].mean() == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("n_categories", [30, 60, 200])
def test_irrelevant_category_is_less_important_than_weak_signal(n_categories, rng):
    _, table = make_merchant_table(rng, n_categories, 6000)
    labels = rng.logistic(size=6000) < 0.6 * table.x - 2
    model = fit_tabular(table, labels, SpeedTabularClassifier, n_members=2)
    assert model.feature_importances_[0] < model.feature_importances_[1]
