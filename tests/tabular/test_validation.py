"""Validation rows, groups and target encoding folds, which must not leak targets."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp import SpeedTabularRegressor
from speedmlp._tabular import ensemble_fit, preparation
from speedmlp._tabular.features.target_encoding import HOLDOUT_FOLD
from speedmlp._training.validation import Validator
from tests.support.models import predict_continuous
from tests.support.tables import fit_tabular, make_shop_table, parametrize_tabular_estimators

X, y = make_shop_table(600)
X_TEST, Y_TEST = make_shop_table(seed=1)


def record_calls(monkeypatch, module, name):
    """Patch `module.name` and return a list that receives each call's (arguments, result)."""
    calls, function = [], getattr(module, name)

    def call_and_record(*arguments):
        calls.append((arguments, function(*arguments)))
        return calls[-1][1]

    monkeypatch.setattr(module, name, call_and_record)
    return calls


def make_patient_table(rng):
    """Return a table, targets and groups. Only the group's category predicts the target."""
    groups = rng.permutation(np.arange(1200) % 100)
    table = pd.DataFrame({"who": pd.Categorical(groups), "noise": rng.normal(size=1200)})
    return table, rng.normal(size=100)[groups], groups


def test_split_of_duplicate_rows_emits_no_warning(rng):
    table = rng.integers(2, size=(8000, 1))
    targets = table[:, 0] + rng.normal(size=8000)
    for seed in range(6):
        assert fit_tabular(table, targets, random_state=seed).score(table, targets) > 0.15


@pytest.mark.parametrize("n_rows", [50, 100, 1200])
def test_each_group_is_assigned_to_one_fold(n_rows, rng, monkeypatch):
    calls = record_calls(monkeypatch, preparation, "assign_encoding_folds")
    table, targets, groups = (part[:n_rows] for part in make_patient_table(rng))
    SpeedTabularRegressor(1, random_state=0).fit(table, targets, groups=[f"p{g}" for g in groups])
    [((splitter, *_), folds)] = calls
    assert len(set(zip(splitter.groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) > 2


def test_target_encoding_does_not_leak_within_group(rng, monkeypatch):
    calls = record_calls(monkeypatch, ensemble_fit, "prepare_data")
    table, targets, groups = make_patient_table(rng)
    for fit_groups in (None, groups):
        SpeedTabularRegressor(1, random_state=0).fit(table, targets, groups=fit_groups)
    by_row, by_group = (
        np.abs(np.corrcoef(prepared.data.X.T, targets)[-1, :-1]).max() for _, prepared in calls
    )
    assert by_group < 0.5 < by_row


def test_target_encoding_ignores_validation_targets(rng, monkeypatch):
    calls = record_calls(monkeypatch, ensemble_fit, "prepare_data")
    folds = record_calls(monkeypatch, preparation, "assign_encoding_folds")
    table, targets, _ = make_patient_table(rng)
    table["other"], targets = table.who.array[::-1], targets + (table.noise > 0).to_numpy()
    fit_tabular(table, targets)
    validation_indices = calls[0][1].holdout_indices
    assert_array_equal(np.flatnonzero(folds[0][1] == HOLDOUT_FOLD), validation_indices)
    targets[validation_indices] = 100 * rng.normal(size=len(validation_indices))
    fit_tabular(table, targets)
    first, second = (prepared for _, prepared in calls)
    assert_array_equal(second.holdout_indices, validation_indices)
    assert_array_equal(second.data.X, first.data.X)


@pytest.mark.parametrize("n_groups", [1, 2, 3])
def test_fit_accepts_few_groups(n_groups):
    model = SpeedTabularRegressor(1, random_state=0).fit(X, y, groups=np.arange(600) % n_groups)
    assert model.score(X_TEST, Y_TEST) > 0.7


@parametrize_tabular_estimators(y)
def test_X_val_affects_stopping_but_not_encoding(estimator, targets, monkeypatch):
    calls, model = (
        record_calls(monkeypatch, ensemble_fit, "prepare_data"),
        estimator(1, random_state=0),
    )
    X_val = pl.from_pandas(X[400:].assign(city=X.city.str.upper()))

    def fit_and_predict(y_val, sample_weight_val=None):
        model.fit(
            X[:400], targets[:400], X_val=X_val, y_val=y_val, sample_weight_val=sample_weight_val
        )
        return predict_continuous(model, X_TEST)

    y_true, y_flipped = targets[400:], targets.max() + targets.min() - targets[400:]
    is_first_half = np.arange(200) < 100
    assert np.any(fit_and_predict(y_flipped) != fit_and_predict(y_true))
    assert model.score(X_val, y_true) > 0.7
    assert_array_equal(
        fit_and_predict(np.where(is_first_half, y_true, y_flipped), is_first_half),
        fit_and_predict(y_true, is_first_half),
    )
    assert calls[0][1].holdout_indices is None
    assert_array_equal(
        calls[0][1].data.X, calls[len(calls) // 4][1].data.X
    )  # the second fit's first


def test_validation_interpolates_between_knots_like_predict(rng, monkeypatch):
    """Every training value is a knot, and every validation value lies between two."""
    calls = record_calls(monkeypatch, Validator, "evaluate")
    table = 10.0 * rng.integers(4, size=(600, 1))
    X_val = rng.uniform(0, 30, (200, 1))
    model = SpeedTabularRegressor(1, random_state=0)
    model.fit(table, table[:, 0], X_val=X_val, y_val=X_val[:, 0])
    best_score = max(result.score for _, result in calls)
    assert best_score > 0.98  # flooring the values would give 0.55
    assert_allclose(best_score, model.score(X_val, X_val[:, 0]), atol=1e-4)
