"""Chunked reading of input that is too large to copy."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from speedmlp import SpeedMLPClassifier
from speedmlp._input import chunking, memmap
from tests.support.data import make_task
from tests.support.models import assert_same_weights


@pytest.fixture
def small_chunk_limits(monkeypatch):
    """Chunk and window sizes of at most 1 MiB, so that small inputs count as large."""
    monkeypatch.setattr(chunking, "MAX_COPY_BYTES", 2**20)
    monkeypatch.setattr(chunking, "CHUNK_BYTES", 2**20)
    monkeypatch.setattr(memmap, "WINDOW_BYTES", 2**19)
    monkeypatch.setattr(memmap, "BLOCK_BYTES", 2**12)


@pytest.mark.parametrize(("dtype", "order"), [("u1", "C"), ("i2", "C"), ("f4", "F")])
def test_sorted_memory_map_trains_in_bounded_memory(
    dtype, order, small_chunk_limits, tmp_path, rng
):
    y = np.repeat(np.arange(4), 5000)
    values = rng.integers(0, 100, (len(y), 400)) + 6 * (np.arange(400) % 4 == y[:, None])
    X = np.memmap(tmp_path / "X", dtype, "w+", shape=values.shape, order=order)
    X[:] = values
    tracemalloc.start()
    model = SpeedMLPClassifier(8, random_state=0).fit(X, y)
    score = model.score(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5 * 2**20 < X.nbytes
    assert score > SpeedMLPClassifier(8, random_state=0).fit(values, y).score(values, y) - 0.02


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_chunked_fit_is_independent_of_input_dtype(container, solver, small_chunk_limits):
    _, X, y = make_task("binary", 6000, 50)
    X = (10 * X).round()
    models = [
        SpeedMLPClassifier(5, solver=solver, max_iter=4, dtype="float64", random_state=0).fit(
            container(X.astype(dtype)), y
        )
        for dtype in ("f8", "i8")
    ]
    assert_same_weights(*models, atol=1e-9 if solver == "lbfgs" else 0)


def test_large_memory_map_is_read_in_windows(small_chunk_limits, tmp_path):
    X = np.memmap(tmp_path / "X", "u1", "w+", shape=(2**15, 2**7))  # 8 windows of 128 blocks
    sample_indices = np.arange(len(X))
    blocks = (
        memmap.reorder_for_locality(X, sample_indices, np.array([0], np.uint64)).reshape(8, -1)
        // 32
    )
    assert [len(np.unique(window)) for window in blocks] == [128] * 8
    assert_array_equal(np.unique(blocks[0] // 8), np.arange(128))
    assert memmap.should_copy_rows(X, sample_indices[::100])
    assert not memmap.should_copy_rows(X, sample_indices)
