"""Factories, accessors and assertions for the MLP estimators."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.neural_network import MLPClassifier, MLPRegressor

import speedmlp
from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor, reference
from speedmlp.rules import AdaptiveSkip, NSkip, Standard
from tests.support.data import make_task

PUBLIC_CLASSES = [getattr(speedmlp, name) for name in speedmlp.__all__ if name[0].isupper()]
ESTIMATOR_CLASSES = [cls for cls in PUBLIC_CLASSES if issubclass(cls, BaseEstimator)]
SKLEARN_CLASSES = {SpeedMLPClassifier: MLPClassifier, SpeedMLPRegressor: MLPRegressor}
DETERMINISTIC_RULES = [
    Standard(),
    NSkip(1),
    NSkip(4),
    AdaptiveSkip(basic=True),
    AdaptiveSkip(basic=True, growth="exponential"),
]

# Disables every automatic choice, so that a fit is comparable to the reference and scikit-learn.
REFERENCE_PARAMS = {
    "learning_rate": "constant",
    "learning_rate_init": 0.01,
    "presentation": "standard",
    "scale": False,
    "shuffle": False,
    "lazy_updates": False,
    "dtype": "float64",
    "random_state": 0,
}


def fit_regressor(X, y, **params):
    return SpeedMLPRegressor(random_state=0, **params).fit(X, y)


def fit_small_classifier(X, y):
    return SpeedMLPClassifier(8, max_iter=5, random_state=0).fit(X, y)


def fit_multithreaded(n_jobs=2):
    """Return a fitted classifier that is large enough to use `n_jobs` threads, and its X."""
    _, X, y = make_task("multiclass", 3000, 100)
    model = SpeedMLPClassifier((150, 50), n_jobs=n_jobs, max_iter=3, dropout=0.1, random_state=0)
    return model.fit(X, y), X


def fit_incrementally(X, y, first_batch_size=32, batch_size=32, model=None):
    """Call partial_fit on consecutive batches. `model` defaults to a new regressor."""
    model = model or SpeedMLPRegressor(random_state=0)
    for batch in np.split(np.arange(len(y)), range(first_batch_size, len(y), batch_size)):
        model.partial_fit(X[batch], y[batch])
    return model


def get_layers(model):
    """Return one (n_inputs + 1, n_outputs) matrix per layer, with the intercepts last."""
    return [np.vstack(layer) for layer in zip(model.coefs_, model.intercepts_, strict=True)]


def to_reference_network(model):
    """Return a NumPy reference network with a copy of the weights and the loss of `model`."""
    quantile = getattr(model, "quantile", 0.5)
    settings = model.activation, model.out_activation_, model.loss, model.alpha, quantile
    return reference.Network(get_layers(model), *settings, model.error_tolerance)


def predict_continuous(model, X):
    """Return predict_proba(X) for a classifier and predict(X) for a regressor."""
    return getattr(model, "predict_proba", model.predict)(X)


def predict_output_layer(model, X):
    """Return the output activations, of shape (n_samples, n_outputs_)."""
    if isinstance(model, SpeedMLPRegressor):
        return model.predict(X).reshape(X.shape[0], -1)
    return model.predict_proba(X)[:, -model.n_outputs_ :]


def encode_targets(model, y):
    """Return y as a float matrix of shape (n_samples, n_outputs_), one-hot for softmax."""
    if model.out_activation_ == "softmax":
        return np.eye(model.n_outputs_)[y]
    return y.reshape(len(y), -1).astype(float)


def assert_same_weights(actual_model, expected_model, atol=0):
    """Assert that the coefs_ and intercepts_ of two models differ by at most `atol`."""
    for actual, expected in zip(get_layers(actual_model), get_layers(expected_model), strict=True):
        if atol:
            assert_allclose(actual, expected, rtol=0, atol=atol)
        else:
            assert_array_equal(actual, expected)
