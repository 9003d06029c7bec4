"""The tabular fit: small tables, reproducibility, failures and progress output."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score

from speedmlp import SpeedTabularClassifier
from speedmlp._native import resources
from speedmlp._tabular import defaults, parallel
from tests.support.models import predict_continuous
from tests.support.tables import fit_tabular, make_shop_table, parametrize_tabular_estimators

X, y = make_shop_table(600)
X_TEST, Y_TEST = make_shop_table(seed=1)


@pytest.mark.parametrize("n_rows", [20, 30])
def test_fit_learns_from_few_dozen_rows(n_rows):
    scores = [
        fit_tabular(*make_shop_table(n_rows, seed)).score(*make_shop_table(seed=9))
        for seed in range(3)
    ]
    assert np.mean(scores) > 0.4  # a random forest reaches 0.6


@pytest.mark.parametrize("n_rows", [1, 2, 3, 5, 10, 17, 30, 59, 60, 61])
@pytest.mark.parametrize("loss", ["log_loss", "squared_error", "poisson", "quantile"])
def test_fit_on_tiny_table_gives_bounded_predictions(loss, n_rows):
    table, targets = X[:n_rows], np.abs(y[:n_rows])
    if loss == "log_loss":
        targets = targets > np.median(targets)
        model = fit_tabular(table, targets, SpeedTabularClassifier, n_members=2)
    else:
        model = fit_tabular(table, targets, loss=loss)
    predictions = predict_continuous(model, X_TEST)
    assert np.all((predictions >= 0) & (predictions <= 2 * np.max(targets) + 1))
    if n_rows >= 59:
        assert model.score(table, targets) > (0.7 if loss == "log_loss" else 0.4)


@parametrize_tabular_estimators(y)
def test_fit_is_bitwise_independent_of_n_jobs(estimator, targets, monkeypatch):
    monkeypatch.setattr(resources, "cpu_count", lambda: 6)
    monkeypatch.setattr(resources, "MIN_THREAD_COST_PER_STEP", 1)
    monkeypatch.setattr(resources, "MIN_THREAD_COST_PER_CALL", 1)

    def compute_prediction_bytes(**params):
        return predict_continuous(
            fit_tabular(X[:200], targets[:200], estimator, n_members=2, **params), X_TEST
        ).tobytes()

    assert (
        compute_prediction_bytes(n_jobs=1)
        == compute_prediction_bytes(n_jobs=2)
        == compute_prediction_bytes(n_jobs=4)
        != compute_prediction_bytes(n_jobs=1, random_state=1)
    )


@parametrize_tabular_estimators(y)
def test_threaded_cross_validation_matches_sequential(estimator, targets):
    model = estimator(2, random_state=0)
    with joblib.parallel_config(backend="threading"):
        scores = cross_val_score(model, X, targets, cv=2, n_jobs=2)
    assert_array_equal(scores, cross_val_score(model, X, targets, cv=2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X.assign(price=["1,234", "5,678"] * 300)}, "Column 'price'"),
        ({"y": np.r_[np.nan, y[1:]]}, "y contains NaN"),
        ({"y": y[1:]}, "inconsistent numbers"),
        ({"sample_weight": -np.ones(600)}, "Negative"),
        ({"sample_weight": np.zeros(600)}, "non-zero"),
        ({"groups": [1, 2]}, "groups.shape"),
        ({"X_val": X}, "X_val and y_val"),
        ({"X_val": X.drop(columns="city"), "y_val": y}, "city"),
        ({"X_val": X.assign(when=1), "y_val": y}, "Column 'when' of X_val"),
    ],
)
def test_invalid_argument_leaves_model_unchanged(arguments, message):
    model = fit_tabular(X[["price"]], y)
    before = dict(vars(model))
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": X, "y": y} | arguments)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_member_failure_leaves_model_unchanged(monkeypatch):
    model, train_member = fit_tabular(X, y, n_members=3), parallel.train_member
    before = predict_continuous(model, X_TEST)
    monkeypatch.setattr(
        parallel,
        "train_member",
        lambda task, index, deadline: 1 / 0 if index else train_member(task, index, deadline),
    )
    with pytest.raises(ZeroDivisionError):
        model.fit(X, -y)
    assert_array_equal(predict_continuous(model, X_TEST), before)


def test_verbose_progress_bar_counts_members(capsys):
    quiet_model = fit_tabular(X, y, n_members=3)
    assert capsys.readouterr() == ("", "")
    assert_array_equal(
        predict_continuous(fit_tabular(X, y, n_members=3, verbose=True), X_TEST),
        predict_continuous(quiet_model, X_TEST),
    )
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize("max_epochs", [3, 10])
def test_stop_reason_reports_epoch_limit(max_epochs, monkeypatch):
    assert fit_tabular(X, y + 3 * np.sin(np.arange(600) ** 2)).stop_reason_ == "converged"
    monkeypatch.setattr(defaults, "MAX_EPOCHS", max_epochs)
    assert fit_tabular(X, y).stop_reason_ == "max_iter"
