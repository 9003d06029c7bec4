"""Serialization and copying of the MLP estimators."""

import copy
import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import make_task
from tests.support.serialization import round_trip_joblib, round_trip_pickle, round_trip_skops

_, X, y = make_task("multiclass")


def test_pickle_drops_callbacks_of_fitted_model():
    _, X, y = make_task("multiclass", 1000)
    model = SpeedMLPClassifier(max_iter=2, callbacks=[lambda _: None]).fit(X, y)
    restored = round_trip_pickle(model)
    assert_array_equal(restored.predict(X), model.predict(X))
    assert restored.callbacks is None and len(model.callbacks) == 1


def test_pickle_keeps_callbacks_of_unfitted_model():
    assert round_trip_pickle(SpeedMLPClassifier(callbacks=[print])).callbacks == [print]


@pytest.mark.parametrize("estimator", [SpeedMLPClassifier, SpeedMLPRegressor])
@pytest.mark.parametrize("round_trip", [round_trip_pickle, round_trip_joblib, round_trip_skops])
def test_round_trip_preserves_predictions_and_training(estimator, round_trip):
    model = estimator(random_state=0).fit(X, y)
    restored = round_trip(model)
    assert_array_equal(restored.predict(X), model.predict(X))
    assert_array_equal(restored.history_["loss"], model.history_["loss"])
    assert_array_equal(restored.partial_fit(X, y).coefs_[0], model.partial_fit(X, y).coefs_[0])
    with pytest.raises(ValueError, match="in this process"):
        restored.hard_samples()


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_state_contains_only_arrays_and_builtins(solver):
    def iter_leaves(value):
        if type(value) in (dict, list, tuple):
            for item in value.values() if isinstance(value, dict) else value:
                yield from iter_leaves(item)
        else:
            yield value

    model = SpeedMLPClassifier(solver=solver).fit(X, y)
    model.set_params(solver="sgd").partial_fit(X, y)
    leaf_types = set(map(type, iter_leaves(model.__getstate__())))
    assert leaf_types <= {np.ndarray, bool, int, float, str, type(None)}


def test_load_aligns_unaligned_buffers():
    model, buffers = SpeedMLPClassifier(max_iter=2).fit(X, y), []
    payload = pickle.dumps(model, 5, buffer_callback=buffers.append)
    restored = pickle.loads(
        payload, buffers=[memoryview(b" " + buffer.raw())[1:] for buffer in buffers]
    )
    assert all(coef.flags.aligned for coef in restored.coefs_)
    assert_array_equal(restored.predict_proba(X), model.predict_proba(X))


def test_load_rejects_newer_format():
    state = SpeedMLPClassifier().__getstate__()
    with pytest.raises(ValueError, match="Upgrade speedmlp"):
        SpeedMLPClassifier().__setstate__(state | {"_format_version": state["_format_version"] + 1})


def test_state_excludes_meta_estimator_attributes():
    states = []
    model = SpeedMLPClassifier(max_iter=2, callbacks=[lambda m: states.append(m.__getstate__())])
    model._left_by_a_meta_estimator = object()
    make_pipeline(model).fit(X, y)
    assert states[0].keys() == {"_format_version", "parameters", "fit", "routing", "attributes"}
    assert states[0]["attributes"] == {}
    assert states[0]["parameters"].keys() == model.get_params().keys()


def test_pickle_preserves_user_assigned_attributes():
    with sklearn.config_context(enable_metadata_routing=True):
        model = SpeedMLPClassifier(max_iter=2).set_fit_request(sample_weight=True).fit(X, y)
    model.note, model.classes_ = "March", np.array(["a", "b", "c"])
    model.coefs_ = [2 * coef for coef in model.coefs_]
    restored = round_trip_pickle(model)
    assert restored.note == "March"
    assert_array_equal(restored.predict(X), model.predict(X))
    assert restored.get_metadata_routing().fit.requests["sample_weight"] is True


def test_shallow_copy_trains_independently():
    model = SpeedMLPClassifier(max_iter=2).fit(X, y)
    expected = model.predict_proba(X)
    copy.copy(model).partial_fit(X, y)
    copy.copy(model).coefs_[0][:] = 0
    assert_allclose(model.predict_proba(X[:1]), expected[:1])
    assert len(model.loss_curve_) == len(model.history_["loss"]) == 2


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("sample_weight", [0, 1])
def test_sparse_warmup_buffer_round_trips_through_skops(container, sample_weight):
    model = SpeedMLPRegressor(random_state=0).partial_fit(container(X[:5]), y[:5], sample_weight)
    restored, next_batch = round_trip_skops(model), (container(X[5:]), y[5:])
    assert_array_equal(
        restored.partial_fit(*next_batch).predict(X), model.partial_fit(*next_batch).predict(X)
    )


def test_pickle_size_is_independent_of_sample_count():
    models = [
        SpeedMLPClassifier(max_iter=2).fit(*make_task("binary", n)[1:]) for n in (1000, 100_000)
    ]
    assert len(pickle.dumps(models[1])) < len(pickle.dumps(models[0])) + 200


def test_saved_model_contains_no_training_row(rng):
    X = rng.normal(size=(500, 20))
    saved = pickle.dumps(SpeedMLPRegressor(random_state=0).fit(X, X[:, 0]))
    assert not any(row.tobytes() in saved for row in X)
