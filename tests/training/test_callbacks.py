"""Epoch callbacks and the progress bar."""

import warnings

import pytest
from numpy.testing import assert_array_equal

from speedmlp import SpeedMLPClassifier
from tests.support.data import make_task


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_callback_receives_current_model_and_stops_fit(solver):
    """Only True stops the fit: the truthy score of the first two epochs must not."""
    _, X, y = make_task("multiclass", 1000)
    probabilities = []

    def record_and_stop(model):
        probabilities.append(model.predict_proba(X))
        return model.n_iter_ == 3 or model.score(X, y)

    with warnings.catch_warnings(action="error"):
        model = SpeedMLPClassifier(solver=solver, callbacks=[record_and_stop]).fit(X, y)
    assert len(probabilities) == 3
    assert_array_equal(probabilities[-1], model.predict_proba(X))


def test_verbose_shows_progress_bar(capsys):
    _, X, y = make_task("multiclass", 1000)
    model = SpeedMLPClassifier(max_iter=3, verbose=True).fit(X, y)
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert "3/3" in last_line
    assert f"validation_loss={model.validation_loss_curve_[-1]:.3g}" in last_line
