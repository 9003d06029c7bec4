"""Training and prediction on a Dask cluster of two local worker processes."""

import gc
import os
import time

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from speedmlp import (
    SpeedMLPClassifier,
    SpeedMLPRegressor,
    SpeedTabularClassifier,
    SpeedTabularRegressor,
)
from speedmlp._tabular import ensemble_fit, parallel
from tests.support.data import make_task
from tests.support.models import predict_continuous

distributed = pytest.importorskip("distributed")
dask_array = pytest.importorskip("dask.array")
wrappers = pytest.importorskip("dask_ml.wrappers")

_, X, y = make_task("multiclass", 8000)


@pytest.fixture(scope="module", autouse=True)
def client():
    cluster_options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        distributed.LocalCluster(**cluster_options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (SpeedMLPClassifier(8, random_state=0), {"alpha": [1e-4, 1]}),
        (SpeedTabularClassifier(random_state=0), {"n_members": [1, 2]}),
    ],
)
def test_grid_search_on_cluster_matches_sequential(model, grid):
    def compute_scores():
        search = GridSearchCV(model, grid, cv=2, n_jobs=-1, error_score="raise")
        return search.fit(X, y).cv_results_["mean_test_score"]

    with joblib.parallel_config(backend="dask"):
        cluster_scores = compute_scores()
    with joblib.parallel_config(backend="sequential"):
        assert_allclose(cluster_scores, compute_scores())


@pytest.mark.parametrize(
    ("estimator", "targets", "arguments"),
    [(SpeedMLPClassifier, y, {"classes": [0, 1, 2]}), (SpeedMLPRegressor, X[:, 0], {})],
)
def test_incremental_wrapper_trains_on_blocks(estimator, targets, arguments):
    model = wrappers.Incremental(estimator(random_state=0), random_state=0)
    for _ in range(3):
        model.partial_fit(
            dask_array.from_array(X, (2000, 6)), dask_array.from_array(targets, 2000), **arguments
        )
    assert model.estimator_.t_ == 3 * len(X)
    assert model.estimator_.score(X, targets) > 0.9


def test_scattered_training_data_is_aligned(client, monkeypatch):
    tasks, train_members = [], ensemble_fit.train_members
    monkeypatch.setattr(
        ensemble_fit, "train_members", lambda *args: tasks.append(args[0]) or train_members(*args)
    )
    SpeedTabularClassifier(1).fit(X, y)
    [future] = client.scatter(tasks, hash=False)
    assert client.submit(
        lambda task: task.data.X.flags.aligned and task.holdout_indices.flags.aligned, future
    ).result()
    client.cancel(future)


def test_parallel_post_fit_predicts_on_blocks():
    model = wrappers.ParallelPostFit(SpeedMLPClassifier(8, random_state=0)).fit(X, y)
    probabilities = model.predict_proba(dask_array.from_array(X, (2000, 6))).compute()
    assert_allclose(probabilities, model.estimator.predict_proba(X))


@pytest.mark.parametrize(
    ("estimator", "n_rows", "arguments"),
    [
        (SpeedTabularClassifier, 1000, {}),
        (SpeedTabularClassifier, 40, {"groups": np.arange(40) // 2}),
        (SpeedTabularRegressor, 1000, {"sample_weight": np.arange(1000) % 3}),
        (SpeedTabularRegressor, 1000, {"X_val": X[-200:], "y_val": y[-200:]}),
    ],
)
def test_cluster_fit_is_bitwise_equal_to_local_fit(estimator, n_rows, arguments, monkeypatch):
    def fit_and_predict():
        model = estimator(3, random_state=0).fit(X[:n_rows], y[:n_rows], **arguments)
        return predict_continuous(model, X)

    expected, client_pid, train_member = fit_and_predict(), os.getpid(), parallel.train_member

    def train_member_remotely(*arguments):
        assert os.getpid() != client_pid
        return train_member(*arguments)

    monkeypatch.setattr(parallel, "train_member", train_member_remotely)
    with joblib.parallel_config(backend="dask"):
        assert_array_equal(fit_and_predict(), expected)


def test_max_time_stops_cluster_fit():
    with joblib.parallel_config(backend="dask"):
        model = SpeedTabularClassifier(max_time=1e-12).fit(X, y)
    assert (model.stop_reason_, model.n_members_) == ("max_time", 1)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_interrupt_or_error_stops_cluster_members(error, client, monkeypatch):
    stopped, train_member = distributed.Queue(), parallel.train_member

    def train_until_deadline(task, member_index, deadline):
        if member_index == 0:
            return (
                train_member(task, member_index, deadline) if error is KeyboardInterrupt else 1 / 0
            )
        timeout_at = time.monotonic() + 120  # reached only if the test fails
        while not deadline.has_passed() and time.monotonic() < timeout_at:
            time.sleep(0.01)
        stopped.put(deadline.has_passed())

    def raise_interrupt_after_first_member(submissions, *_):
        first_future, _ = submissions
        first_future.result()
        raise KeyboardInterrupt

    monkeypatch.setattr(parallel, "train_member", train_until_deadline)
    if error is KeyboardInterrupt:
        monkeypatch.setattr(parallel, "wait_for_members", raise_interrupt_after_first_member)
    model = SpeedTabularClassifier(2, random_state=0)
    with joblib.parallel_config(backend="dask"), pytest.raises(error):
        model.fit(X[:1000], y[:1000])
    assert stopped.get(batch=True) == [True]
    assert getattr(model, "n_members_", None) == (1 if error is KeyboardInterrupt else None)
    assert not client.run_on_scheduler(
        lambda dask_scheduler: len(dask_scheduler.extensions["events"]._events)
    )


def test_fit_releases_cluster_data(client):
    def get_retained_keys():
        return [key for key in client.who_has() if str(key).startswith(("Task", "train_member"))]

    gc.disable()  # reference counting alone must release the data
    try:
        with joblib.parallel_config(backend="dask"):
            SpeedTabularClassifier(2).fit(X[:200], y[:200])
        timeout_at = time.monotonic() + 60  # reached only if the test fails
        while get_retained_keys() and time.monotonic() < timeout_at:
            time.sleep(0.01)
        assert get_retained_keys() == []
    finally:
        gc.enable()
