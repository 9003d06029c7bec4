"""Measure the fraction of peak FLOP/s, the two-thread speedup and the cost of oversubscription."""

import multiprocessing
import subprocess
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from joblib import cpu_count

from benchmarks.core import FIXED_SHAPES, count_flops_per_sample, make_data, make_random_shapes
from benchmarks.harness import compile_program, measure_min_seconds, print_table, start_benchmark
from benchmarks.mlp_baselines import make_speedmlp_epoch
from speedmlp import SpeedMLPClassifier


def measure_thread_scaling(
    layer_sizes: list[int], batch_size: int, peak_flops: float
) -> dict[str, Any]:
    X, y = make_data(layer_sizes, batch_size)
    epoch_functions = {
        str(thread_count): make_speedmlp_epoch(X, y, layer_sizes, batch_size, thread_count)
        for thread_count in (1, 2)
    }
    one_thread_seconds, two_thread_seconds = measure_min_seconds(epoch_functions).values()
    measured_flops = count_flops_per_sample(layer_sizes) * len(y) / one_thread_seconds
    return {
        "Network, batch size": f"{'-'.join(map(str, layer_sizes))}, {batch_size}",
        "% of peak, one thread": 100 * measured_flops / peak_flops,
        "Speedup, two threads": one_thread_seconds / two_thread_seconds,
    }


def fit_classifier(layer_sizes: list[int], n_jobs: int | None) -> None:
    model = SpeedMLPClassifier(
        layer_sizes[1:-1], n_jobs=n_jobs, max_iter=15, n_iter_no_change=np.inf
    )
    model.fit(*make_data(layer_sizes, 128))


def measure_oversubscription(layer_sizes: list[int]) -> dict[str, Any]:
    """Compare n_jobs=None with n_jobs=1 while two fits per core run concurrently."""
    fit_count = 2 * cpu_count()
    with ProcessPoolExecutor(fit_count, multiprocessing.get_context("spawn")) as pool:

        def run_fits(n_jobs: int | None) -> None:
            list(pool.map(fit_classifier, [layer_sizes] * fit_count, [n_jobs] * fit_count))

        functions = {str(n_jobs): partial(run_fits, n_jobs) for n_jobs in (1, None)}
        one_thread_seconds, default_seconds = measure_min_seconds(functions, 2).values()
    return {
        "Network": "-".join(map(str, layer_sizes)),
        "Time, n_jobs=None / n_jobs=1": default_seconds / one_thread_seconds,
    }


def main() -> None:
    start_benchmark()
    with compile_program("peak.c", "-march=native") as executable:
        peak_flops = max(float(subprocess.check_output(executable)) for _ in range(5))
    print(f"The float32 peak of one core is {peak_flops / 1e9:.0f} GFLOP/s.\n")
    rows = [
        measure_thread_scaling(layer_sizes, batch_size, peak_flops)
        for layer_sizes, batch_size in FIXED_SHAPES + make_random_shapes(14, 0)
        if batch_size >= 128 and sum(m * n for m, n in pairwise(layer_sizes)) >= 50_000
    ]
    print_table("Networks with at least 50,000 weights and a batch size of at least 128", rows)
    networks = [64, 100, 36], [784, 256, 128, 10]
    print_table("Two concurrent fits per core", list(map(measure_oversubscription, networks)))


if __name__ == "__main__":
    main()
