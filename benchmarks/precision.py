"""Compare the test error of dtype="auto" and dtype="float32".

The two differ only on processors with bfloat16 instructions. On other processors this benchmark
emulates those instructions and omits the time ratio.
"""

from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.datasets import Dataset
from benchmarks.default_fit import DEFAULT_DATASETS, iter_datasets
from benchmarks.harness import (
    compute_geometric_mean,
    create_parser,
    get_estimator_class,
    print_table,
    run_trials,
    start_benchmark,
)
from speedmlp._native import core


def compare_dtypes(dataset: Dataset, seed_count: int) -> dict[str, Any]:
    auto_trials, float32_trials = (
        run_trials(get_estimator_class(dataset), dataset, seed_count, dtype=dtype)
        for dtype in ("auto", "float32")
    )
    auto_error, float32_error = auto_trials.error.mean(), float32_trials.error.mean()
    difference = auto_error - float32_error
    standard_error = np.hypot(auto_trials.error.sem(), float32_trials.error.sem())
    return {
        "Dataset": dataset.name,
        "Task": "regression" if dataset.is_regression else "classification",
        "auto": auto_error,
        "float32": float32_error,
        "z-score": difference and difference / standard_error,
        "Error ratio": auto_error / float32_error if difference else 1,
        "Time ratio": auto_trials.seconds.mean() / float32_trials.seconds.mean(),
    }


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--sets", nargs="*", default=DEFAULT_DATASETS, help="dataset names")
    parser.add_argument("--seeds", type=int, default=5, help="number of seeds")
    arguments = parser.parse_args()
    start_benchmark()
    with patch.object(core, "gains_from_bfloat16", return_value=True):
        results = pd.DataFrame(
            compare_dtypes(dataset, arguments.seeds) for dataset in iter_datasets(arguments)
        )
    if not core.is_bfloat16_faster():
        del results["Time ratio"]
    print_table('dtype="auto" relative to dtype="float32"', results)
    summary = [
        {
            "Task": task,
            "Datasets": len(task_results),
            "Error ratio": compute_geometric_mean(task_results["Error ratio"]),
            "Worse (z > 1)": (task_results["z-score"] > 1).sum(),
            "Better (z < -1)": (task_results["z-score"] < -1).sum(),
        }
        for task, task_results in results.groupby("Task")
    ]
    print_table("Summary", summary)


if __name__ == "__main__":
    main()
