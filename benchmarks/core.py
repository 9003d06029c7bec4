"""Measure training time per sample, without sample skipping, against other MLP libraries.

The process's CPU affinity sets every library's thread count. Run under `taskset -c 0` for one
thread and `taskset -c 0,1` for two.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from joblib import cpu_count

from benchmarks.harness import (
    compute_geometric_mean,
    create_parser,
    measure_min_seconds,
    print_table,
    start_benchmark,
)
from benchmarks.mlp_baselines import EPOCH_FACTORIES

type Shape = tuple[list[int], int]  # the layer sizes, input to output, and the batch size

DEFAULT_BASELINES = ["sklearn", "torch", "jax", "jax-bfloat16"]
FIXED_SHAPES: list[Shape] = [
    ([16, 100, 26], 200),
    ([64, 32, 2], 200),
    ([54, 128, 64, 7], 200),
    ([54, 128, 64, 7], 32),
    ([784, 100, 10], 200),
    ([784, 256, 128, 10], 200),
    ([256, 1024, 1024, 10], 256),
]


def make_random_shapes(shape_count: int, seed: int) -> list[Shape]:
    """Return log-uniform random shapes whose input and hidden layer sizes are odd."""
    rng = np.random.default_rng(seed)

    def sample_size(low: int, high: int) -> int:
        return int(np.exp(rng.uniform(np.log(low), np.log(high))))

    return [
        (
            [
                sample_size(5, 800) | 1,
                *(sample_size(16, 600) | 1 for _ in range(rng.integers(1, 5))),
                sample_size(2, 50),
            ],
            sample_size(16, 1024),
        )
        for _ in range(shape_count)
    ]


def count_flops_per_sample(layer_sizes: list[int]) -> int:
    """Count three matrix products per layer, minus the first layer's input gradient."""
    return 6 * sum(m * n for m, n in pairwise(layer_sizes)) - 2 * layer_sizes[0] * layer_sizes[1]


def make_data(layer_sizes: list[int], batch_size: int) -> tuple[Any, Any]:
    """Return random X and y in complete batches, sized for an epoch of under a second."""
    target_sample_count = min(60_000, int(2e10 / count_flops_per_sample(layer_sizes)))
    sample_count = batch_size * max(60, target_sample_count // batch_size)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((sample_count, layer_sizes[0]), np.float32)
    return X, rng.integers(layer_sizes[-1], size=sample_count)


def measure_shape(
    layer_sizes: list[int], batch_size: int, baselines: list[str], round_count: int
) -> dict[str, Any]:
    """Return speedmlp's throughput, and each baseline's epoch time relative to speedmlp's."""
    X, y = make_data(layer_sizes, batch_size)
    epoch_functions = {
        name: EPOCH_FACTORIES[name](X, y, layer_sizes, batch_size, cpu_count())
        for name in ["speedmlp", *baselines]
    }
    timings = measure_min_seconds(epoch_functions, round_count)
    speedmlp_seconds = timings.pop("speedmlp")
    baseline_seconds = [timings[name] for name in timings if not name.startswith("speedmlp")]
    return {
        "Network, batch size": f"{'-'.join(map(str, layer_sizes))}, {batch_size}",
        "ns per sample": 1e9 * speedmlp_seconds / len(y),
        "GFLOP/s": count_flops_per_sample(layer_sizes) * len(y) / speedmlp_seconds / 1e9,
        **{name: seconds / speedmlp_seconds for name, seconds in timings.items()},
        "fastest baseline": min(baseline_seconds, default=np.nan) / speedmlp_seconds,
    }


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--peers",
        nargs="*",
        default=DEFAULT_BASELINES,
        choices=EPOCH_FACTORIES,
        help="baseline libraries",
    )
    parser.add_argument(
        "--shapes", type=int, default=21, help="number of shapes: seven fixed, then random"
    )
    parser.add_argument("--seed", type=int, default=0, help="seed of the random shapes")
    parser.add_argument("--rounds", type=int, default=3, help="number of timing rounds")
    arguments = parser.parse_args()
    start_benchmark()
    random_shapes = make_random_shapes(arguments.shapes, arguments.seed)
    shapes = (FIXED_SHAPES + random_shapes)[: arguments.shapes]
    rows = [measure_shape(*shape, arguments.peers, arguments.rounds) for shape in shapes]
    ratio_columns = list(rows[0])[3:]
    means = {name: compute_geometric_mean(row[name] for row in rows) for name in ratio_columns}
    rows.append({"Network, batch size": "geometric mean"} | means)
    print_table(f"Epoch time relative to speedmlp, on {cpu_count()} core(s)", rows)


if __name__ == "__main__":
    main()
