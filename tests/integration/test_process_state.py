"""Effects of the MLP estimators on threads, floating-point flags and other process state."""

import multiprocessing
import os
import pickle
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from speedmlp import SpeedMLPClassifier
from tests.support.data import make_task
from tests.support.models import assert_same_weights, fit_multithreaded


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only here")
def test_multithreaded_fit_works_after_fork():
    model, _ = fit_multithreaded()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same_weights(pool.apply_async(fit_multithreaded).get(60)[0], model)


def test_fit_preserves_process_state_and_arguments():
    def count_threads():
        return (
            len(os.listdir("/proc/self/task"))
            if sys.platform == "linux"
            else threading.active_count()
        )

    _, X, y = make_task("multiclass", 3000, 100)
    sample_weight, subnormal = np.ones(len(y)), np.array([1e-310])
    copies = X.copy(), y.copy(), sample_weight.copy()
    random_state, n_threads = pickle.dumps(np.random.get_state()), count_threads()  # noqa: NPY002
    subnormals_enabled = []
    callbacks = [lambda _: subnormals_enabled.append(subnormal[0] / 2 > 0)]
    model = SpeedMLPClassifier(
        300, n_jobs=2, max_iter=3, verbose=True, random_state=0, callbacks=callbacks
    )
    model.fit(X, y, sample_weight).predict(X)
    assert subnormals_enabled == [True] * 3
    assert (subnormal / 2).view(np.int64)[0] > 0
    assert count_threads() <= n_threads
    assert pickle.dumps(np.random.get_state()) == random_state  # noqa: NPY002
    for array, original in zip((X, y, sample_weight), copies, strict=True):
        assert_array_equal(array, original)
