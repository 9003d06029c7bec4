"""Early stopping and checkpoint selection on validation data."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, recall_score

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import (
    make_imbalanced_classification,
    make_nonlinear_regression,
    make_patient_visits,
    make_task,
)


@pytest.mark.parametrize(
    "params", [{}, {"solver": "lbfgs"}, {"learning_rate": "constant"}, {"max_iter": 5}], ids=str
)
def test_fit_restores_weights_with_lowest_validation_loss(params):
    X_val, y_val = make_patient_visits(60, 15, seed=1)
    model = SpeedMLPClassifier(random_state=0, **params)
    model.fit(*make_patient_visits(200, 15, seed=0), X_val=X_val, y_val=y_val)
    loss = log_loss(y_val, model.predict_proba(X_val))
    assert loss == pytest.approx(min(model.validation_loss_curve_), rel=1e-4)
    assert model.best_validation_score_ == pytest.approx(model.score(X_val, y_val))


def test_validation_outlier_magnitude_does_not_change_n_iter():
    X, y = make_nonlinear_regression(3000)
    X_val, y_val = make_nonlinear_regression(1000, seed=1)
    model = SpeedMLPRegressor(loss="absolute_error", random_state=0)
    corrupted_targets = [np.where(np.arange(1000) % 10, y_val, outlier) for outlier in (1e2, 1e4)]
    n_epochs = {
        model.fit(X, y, X_val=X_val, y_val=targets).n_iter_ for targets in corrupted_targets
    }
    assert len(n_epochs) == 1


@pytest.mark.parametrize("learning_rate", ["auto", "constant"])
def test_early_stopping_on_imbalanced_data_keeps_recall(learning_rate):
    X, y = make_imbalanced_classification(3000, 1.5)
    model = SpeedMLPClassifier(
        early_stopping=True, learning_rate=learning_rate, random_state=0
    ).fit(X, y)
    assert recall_score(y, model.predict(X)) > 0.4
    assert len(model.validation_scores_) == model.n_iter_
    assert model.best_validation_score_ == max(model.validation_scores_)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("task", ["multilabel", "multioutput"])
def test_X_val_leaves_all_rows_for_training(task, solver, rng):
    estimator, X, y = make_task(task, 500)
    sample_weight_val = rng.uniform(0, 1, 200)
    model = estimator(solver=solver, random_state=0).fit(
        X[:300], y[:300], X_val=X[300:], y_val=y[300:], sample_weight_val=sample_weight_val
    )
    assert not np.any(model.history_["presented"] % 300)
    assert len(model.validation_loss_curve_) == model.n_iter_
    assert model.best_validation_score_ == pytest.approx(
        model.score(X[300:], y[300:], sample_weight_val), abs=1e-4
    )
