"""Peak memory use of fit and predict."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import make_task


@pytest.mark.parametrize("dtype", ["f8", "i8"])
def test_predict_allocates_neither_all_logits_nor_copy_of_X(dtype, rng):
    model = SpeedMLPClassifier(max_iter=1).fit(rng.normal(size=(500, 100)), np.arange(500))
    X = np.ones((40_000, 100), dtype)
    tracemalloc.start()
    model.predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 15e6


def test_predict_uses_bounded_activation_memory():
    resource = pytest.importorskip("resource")
    _, X, y = make_task("regression", 200_000, 2)
    model = SpeedMLPRegressor(1000, max_iter=1).fit(X[:100], y[:100])
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    model.predict(X)  # storing all activations would take 1.6 GB
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1.2 * before


def test_wide_sparse_input_is_not_densified(rng):
    columns = rng.integers(100_000, size=(2000, 10))
    X = sparse.csr_array((np.ones(20_000), columns.ravel(), 10 * np.arange(2001)), (2000, 100_000))
    tracemalloc.start()
    model = SpeedMLPClassifier(4, max_iter=5).fit(X, columns[:, 0] % 2)
    probabilities = model.predict_proba(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100 * 2**20
    assert_allclose(probabilities[:20], model.predict_proba(X[:20].toarray()), atol=1e-12)
