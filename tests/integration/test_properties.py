"""Property-based tests: any call gives a correct result or a Python exception."""

import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from speedmlp import SampleSelector, SpeedMLPRegressor
from speedmlp._training.selection import RULES
from tests.support.data import TASKS, make_task
from tests.support.models import predict_output_layer, to_reference_network
from tests.support.serialization import round_trip_pickle

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

size_strategy = st.integers(1, 70)
params_strategy = st.fixed_dictionaries(
    {
        "max_iter": st.integers(1, 4),
        "hidden_layer_sizes": st.lists(size_strategy, max_size=3),
        "random_state": st.integers(0, 9),
    },
    optional={
        "activation": st.sampled_from(["identity", "logistic", "tanh"]),
        "solver": st.sampled_from(["sgd", "rprop", "quickprop"]),
        "presentation": st.sampled_from(list(RULES)),
        "batch_size": st.sampled_from([1, 2, 33, 10**30]),
        "learning_rate": st.sampled_from(["constant", "invscaling", "adaptive"]),
        "dtype": st.just("float64"),
        "dropout": st.sampled_from([0.1, 0.5]),
        "error_tolerance": st.sampled_from([0.3, 1e9]),
        "alpha": st.sampled_from([0, 1]),
        **dict.fromkeys(
            ["safeguard", "scale", "lazy_updates", "shuffle", "warm_start"], st.booleans()
        ),
    },
)
container_strategy = st.sampled_from(
    [np.asarray, np.asfortranarray, np.float32, np.int16, sparse.csr_array, sparse.csc_matrix]
)
calls_strategy = st.lists(
    st.tuples(st.sampled_from(["fit", "partial_fit", "pickle", "edit"]), container_strategy),
    max_size=4,
)


@settings(max_examples=300)
@given(st.sampled_from(TASKS), st.integers(3, 150), size_strategy, params_strategy, calls_strategy)
def test_predictions_match_coefs_after_any_call_sequence(
    task, n_samples, n_features, params, calls
):
    estimator, X, y = make_task(task, n_samples, n_features)
    assume(params["hidden_layer_sizes"] or "dropout" not in params)
    model = estimator(**params).fit(X, y)
    for call, container in calls:
        if call == "pickle":
            model = round_trip_pickle(model)
        elif call == "edit":
            model.coefs_[0] = np.asfortranarray(model.coefs_[0] / 2, "f4")
        else:
            getattr(model, call)(container(X), y)
        values = container(X)
        dense = values.toarray() if sparse.issparse(values) else values
        assert_allclose(
            predict_output_layer(model, values),
            to_reference_network(model).predict(dense.astype(float).clip(*model.input_bounds_)),
            atol=1e-3,
            rtol=1e-3,
        )


@settings(max_examples=150)
@given(
    st.sampled_from(["coefs_", "intercepts_"]),
    st.integers(0, 1),
    st.lists(st.integers(0, 7), max_size=3),
    st.sampled_from([1, 30]),
)
def test_assigned_weights_are_accepted_only_with_matching_shape(name, layer, shape, n_rows):
    _, X, y = make_task("multioutput", 30)
    model = SpeedMLPRegressor(4, max_iter=1).fit(X, y)
    is_valid_shape = getattr(model, name)[layer].shape == (tuple(shape) or (1,))
    getattr(model, name)[layer] = np.ones(shape)
    for call in (lambda: model.predict(X[:n_rows]), lambda: model.partial_fit(X, y)):
        with contextlib.nullcontext() if is_valid_shape else pytest.raises(ValueError):
            call()


@settings(max_examples=200)
@given(
    st.sampled_from(["csr", "csc"]),
    st.sampled_from(["indices", "indptr"]),
    st.integers(1, 5),
    st.sampled_from([-(2**31), -1, 1000, 2**31 - 1]),
    st.booleans(),
)
def test_malformed_sparse_matrix_is_rejected(sparse_format, name, index, value, truncate):
    _, X, y = make_task("regression", 30)
    model = SpeedMLPRegressor(4, max_iter=1).fit(X, y)
    X = sparse.csr_array(X).asformat(sparse_format)
    getattr(X, name)[index] = value
    if truncate:
        X.data = X.data[:-3]
    for call in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match="malformed"):
            call(X)


@pytest.mark.parametrize("name", ["indices", "indptr"])
def test_sparse_matrix_corrupted_during_fit_is_read_within_bounds(name):
    _, X, y = make_task("regression")
    X = sparse.csr_array(X)

    def set_invalid_indices(model):
        getattr(X, name)[1::2] = 2**31 - 1

    assert SpeedMLPRegressor(max_iter=3, callbacks=[set_invalid_indices]).fit(X, y).n_iter_ == 3


@given(
    st.sampled_from(list(RULES)),
    st.booleans(),
    st.lists(
        st.lists(st.tuples(st.integers(0, 69), st.floats(0, width=32) | st.just(np.nan))),
        max_size=5,
    ),
)
def test_selector_returns_valid_selection_for_any_errors(rule, safeguard, updates):
    selector = SampleSelector(70, rule, safeguard=safeguard, random_state=0)
    for update in updates:
        selector.update([sample for sample, _ in update], [error for _, error in update])
        sample_indices, importance_weights = selector.select()
        assert len(set(sample_indices)) == len(importance_weights)
        assert np.all((importance_weights > 0) & np.isfinite(importance_weights))
