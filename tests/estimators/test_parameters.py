"""Validation of constructor parameters."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor, SpeedTabularRegressor, rules
from speedmlp._training.selection import RULES
from speedmlp.rules import NSkip
from tests.support.data import make_integer_classification, make_task
from tests.support.models import ESTIMATOR_CLASSES, PUBLIC_CLASSES, REFERENCE_PARAMS

X, y = make_integer_classification()


@pytest.mark.parametrize("estimator", [SpeedMLPClassifier, SpeedMLPRegressor])
@pytest.mark.parametrize("value", ["nonsense", -1.5, np.nan, [None], ...], ids=repr)
def test_invalid_parameter_error_names_parameter(estimator, value):
    for name in estimator().get_params():
        with pytest.raises((ValueError, TypeError), match=name):
            estimator(**{name: value}).fit(X, y)


def test_stop_when_learned_requires_error_tolerance():
    with pytest.raises(ValueError, match="error_tolerance"):
        SpeedMLPClassifier(stop_when_learned=True).fit(X, y)


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({"quantile": 0.9}, {}, "loss='quantile'"),
        ({"dropout": 0.1, "hidden_layer_sizes": ()}, {}, "hidden layer"),
        ({"presentation": NSkip(correct="winner")}, {}, "needs class labels"),
        ({"validation_fraction": 0.3}, {"X_val": X, "y_val": y}, "validation_fraction"),
    ],
)
def test_ineffective_parameter_is_rejected(params, arguments, message):
    with pytest.raises(ValueError, match=message):
        SpeedMLPRegressor(**params).fit(X, y, **arguments)


def test_numeric_learning_rate_error_suggests_learning_rate_init():
    _, X, y = make_task("multiclass", 1000)
    with pytest.raises(ValueError, match=r"learning_rate_init=0\.01"):
        SpeedMLPClassifier(learning_rate=0.01).fit(X, y)


@pytest.mark.parametrize("estimator", ESTIMATOR_CLASSES)
def test_string_parameters_accept_numpy_strings(estimator):
    _, X, y = make_task("multiclass", 1000)
    model = estimator(random_state=0)
    string_params = {
        name: np.str_(v) for name, v in model.get_params().items() if isinstance(v, str)
    }
    expected = model.fit(X, y).predict(X[:1])
    assert_array_equal(model.set_params(**string_params).fit(X, y).predict(X[:1]), expected)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (SpeedMLPRegressor, "hidden_layer_sizes"),
        (SpeedMLPRegressor, "callbacks"),
        (SpeedTabularRegressor, "categorical_features"),
    ],
)
def test_iterator_parameter_is_rejected(estimator, name):
    with pytest.raises(TypeError, match=f"{name} must not be an iterator"):
        estimator(**{name: iter([1, 2])}).fit(X, y)


@pytest.mark.parametrize(
    "cls", [*PUBLIC_CLASSES, *(getattr(rules, name) for name in rules.__all__)]
)
def test_constructor_error_names_public_class(cls):
    with pytest.raises(TypeError, match=rf"^{cls.__name__}\b"):
        cls(unknown_parameter=1)


@pytest.mark.parametrize("name", sorted(RULES.keys() - {"auto"}))
def test_rule_object_is_equivalent_to_its_name(name, rng):
    params = REFERENCE_PARAMS | {"max_iter": 4, "batch_size": 4}
    sample_weight = rng.integers(4, size=len(y)) ** 3
    expected, actual = (
        SpeedMLPRegressor(**params | {"presentation": rule}).fit(X, y, sample_weight).predict(X)
        for rule in (name, RULES[name]())
    )
    assert_array_equal(actual, expected)
