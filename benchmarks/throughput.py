"""Print each instruction set's single-thread throughput, and its speedup over the NumPy reference.

This detects a wheel with poorly optimized kernels. It requires only speedmlp and its dependencies,
so that every wheel build job can run it.
"""

from timeit import repeat

import numpy as np
from threadpoolctl import threadpool_limits

from speedmlp import SpeedMLPClassifier, reference
from speedmlp._native import core

ROW_COUNT, BATCH_SIZE, ROUND_COUNT = 10_000, 200, 5
INPUT_COUNT, HIDDEN_UNIT_COUNT, CLASS_COUNT = 256, 256, 10
# The first layer needs no input gradient, so it has two matrix products instead of three.
FLOPS_PER_EPOCH = ROW_COUNT * HIDDEN_UNIT_COUNT * (4 * INPUT_COUNT + 6 * CLASS_COUNT)

rng = np.random.default_rng(0)
X = rng.standard_normal((ROW_COUNT, INPUT_COUNT), np.float32)
y = rng.integers(CLASS_COUNT, size=ROW_COUNT)


def time_core_epoch() -> float:
    model = SpeedMLPClassifier(
        HIDDEN_UNIT_COUNT, learning_rate="constant", presentation="standard", n_jobs=1
    )
    model.set_params(batch_size=BATCH_SIZE, max_iter=ROUND_COUNT, n_iter_no_change=np.inf)
    return model.set_params(dtype="float32").fit(X, y).history_["seconds"].min()


def time_reference_epoch() -> float:
    shapes = (INPUT_COUNT + 1, HIDDEN_UNIT_COUNT), (HIDDEN_UNIT_COUNT + 1, CLASS_COUNT)
    network = reference.Network([rng.uniform(-0.1, 0.1, shape).astype("f4") for shape in shapes])
    y_one_hot = np.eye(CLASS_COUNT, dtype="f4")[y]
    arguments = network, reference.Solver(), X, y_one_hot, 1, BATCH_SIZE
    with threadpool_limits(1):
        return min(repeat(lambda: reference.train(*arguments), number=1, repeat=ROUND_COUNT))


reference_seconds = time_reference_epoch()
for isa in core.list_available_isas():
    core.set_isa(isa)
    core_seconds = time_core_epoch()
    gflops, speedup = FLOPS_PER_EPOCH / core_seconds / 1e9, reference_seconds / core_seconds
    print(f"{isa:10}{gflops:6.1f} GFLOP/s, {speedup:.1f} times NumPy's speed")
