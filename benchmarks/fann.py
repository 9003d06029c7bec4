"""Compare online training of a 64-32-1 network with FANN's `fann_train`.

Requires a C compiler and libfann-dev.
"""

import subprocess

import numpy as np

from benchmarks.harness import compile_program, print_table, start_benchmark, time_call
from speedmlp import SpeedMLPClassifier

SAMPLE_COUNT, EPOCH_COUNT = 20_000, 20


def main() -> None:
    start_benchmark()
    rng = np.random.default_rng(0)
    X, y = rng.random((SAMPLE_COUNT, 64), np.float32), rng.integers(2, size=SAMPLE_COUNT)
    model = SpeedMLPClassifier.classic(
        (32,), error_tolerance=0, max_iter=EPOCH_COUNT, shuffle=False
    )
    with compile_program("fann.c", "-lfloatfann", "-lm") as executable:
        command = [executable, str(SAMPLE_COUNT), str(EPOCH_COUNT)]
        timings = [
            (time_call(model.fit, X, y), float(subprocess.check_output(command))) for _ in range(5)
        ]
    speedmlp_ns, fann_ns = np.min(timings, axis=0) * 1e9 / (SAMPLE_COUNT * EPOCH_COUNT)
    row = {
        "speedmlp, complete fit": speedmlp_ns,
        "FANN, training loop only": fann_ns,
        "Speedup": fann_ns / speedmlp_ns,
    }
    print_table("Nanoseconds per sample, online training, error_tolerance=0", [row])


if __name__ == "__main__":
    main()
