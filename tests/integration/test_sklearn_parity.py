"""Agreement with scikit-learn's MLP estimators for equal parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from tests.support.data import TASKS, make_task
from tests.support.models import SKLEARN_CLASSES, assert_same_weights


def make_model_pair(estimator, **params):
    """Return an unfitted speedmlp model and the scikit-learn model with the same parameters."""
    sklearn_model = SKLEARN_CLASSES[estimator](
        **{"shuffle": False, "random_state": 0, "max_iter": 5} | params
    )
    return estimator.from_sklearn(sklearn_model, dtype="float64"), sklearn_model


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("task", TASKS)
def test_weights_and_attributes_match_sklearn(isa, task, solver):
    estimator, X, y = make_task(task, 450)
    speed_model, sklearn_model = (
        model.fit(X, y) for model in make_model_pair(estimator, solver=solver)
    )
    assert_same_weights(speed_model, sklearn_model, atol=1e-10)
    assert_allclose(speed_model.loss_curve_, sklearn_model.loss_curve_, rtol=1e-6)
    for name in vars(sklearn_model):
        if name.endswith("_") and name not in ("coefs_", "intercepts_", "loss_curve_"):
            assert getattr(speed_model, name) == pytest.approx(getattr(sklearn_model, name)), name


@pytest.mark.parametrize(
    "params",
    [
        {"activation": "logistic", "hidden_layer_sizes": (7, 5), "alpha": 0.5},
        {"activation": "identity", "hidden_layer_sizes": ()},
        {"solver": "sgd", "learning_rate": "invscaling", "nesterovs_momentum": False},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.01, "max_iter": 300},
        {"tol": 0.01, "n_iter_no_change": 2, "max_iter": 300, "batch_size": 64},
        {"solver": "lbfgs", "activation": "tanh", "max_iter": 10},
    ],
    ids=str,
)
def test_non_default_parameters_match_sklearn(params):
    estimator, X, y = make_task("multiclass", 450)
    speed_model, sklearn_model = (model.fit(X, y) for model in make_model_pair(estimator, **params))
    assert speed_model.n_iter_ == sklearn_model.n_iter_
    assert_same_weights(speed_model, sklearn_model, atol=1e-8)


def test_sparse_fit_matches_sklearn():
    estimator, X, y = make_task("binary", 450)
    X = sparse.csc_matrix(X * (X > 0.5))
    assert_same_weights(*(model.fit(X, y) for model in make_model_pair(estimator)), atol=1e-10)


def test_weighted_poisson_fit_matches_sklearn(rng):
    estimator, X, y = make_task("multioutput", 450)
    sample_weight = rng.integers(0, 4, 450)
    speed_model, sklearn_model = (
        model.fit(X, y, sample_weight) for model in make_model_pair(estimator, loss="poisson")
    )
    assert_same_weights(speed_model, sklearn_model, atol=1e-10)


@pytest.mark.parametrize("params", [{}, {"solver": "sgd", "learning_rate": "invscaling"}])
def test_partial_fit_matches_sklearn(params):
    estimator, X, y = make_task("multiclass")
    speed_model, sklearn_model = make_model_pair(estimator, **params)
    for model in (speed_model, sklearn_model):
        for batch in np.array_split(np.arange(300), 5):
            model.partial_fit(X[batch], y[batch], classes=[0, 1, 2])
    assert_same_weights(speed_model, sklearn_model, atol=1e-10)
    assert_allclose(speed_model.loss_curve_, sklearn_model.loss_curve_)


@pytest.mark.parametrize(("estimator", "sklearn_class"), SKLEARN_CLASSES.items())
def test_public_api_includes_sklearn_api(estimator, sklearn_class):
    assert set(sklearn_class().get_params()) <= set(estimator().get_params())
    assert {name for name in dir(sklearn_class) if not name.startswith("_")} <= set(dir(estimator))
