"""Measure the tabular estimators on millions of synthetic rows, and `predict` against LightGBM."""

import tracemalloc
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count

from benchmarks.harness import measure_min_seconds, print_table, start_benchmark, time_call
from benchmarks.tabular_baselines import make_lightgbm, make_speedmlp
from benchmarks.tabular_datasets import Fold

CARDINALITIES = 2, 3, 5, 8, 12, 20, 50, 200, 2000, 50_000


def make_mixed_table(row_count: int, is_regression: bool, column_count: int = 30) -> Fold:
    """Generate a table whose columns cycle through floats with missing values, counts and text.

    The test set repeats the first 100,000 training rows, so it is suitable for timing only.
    """
    rng, columns, signal = np.random.default_rng(0), {}, np.zeros(row_count)
    for column_index in range(column_count):
        if column_index % 3 == 2:
            cardinality = CARDINALITIES[column_index // 3 % len(CARDINALITIES)]
            codes = (cardinality * rng.random(row_count) ** 2).astype(int)
            values = pd.array([f"level {i}" for i in range(cardinality)], "str").take(codes)
            signal += rng.normal(0, 0.5, cardinality)[codes]
        else:
            z = rng.normal(size=row_count)
            signal += np.sin(z + signal / 4) * rng.normal(0, 0.5)
            if column_index % 3 == 1:
                values = np.exp(z).round()
            else:
                values = np.where(rng.random(row_count) < 0.02, np.nan, z)
        columns[f"x{column_index}"] = values
    X, y = pd.DataFrame(columns), signal - np.median(signal) + rng.normal(size=row_count)
    y = y if is_regression else (y > 0).astype(int)
    return Fold(X, y, X[:100_000], y[:100_000], is_regression)


def measure_fit_scaling(is_regression: bool) -> dict[str, Any]:
    """Measure the fit time and peak memory on five million rows."""
    small_case, large_case = (
        make_speedmlp(make_mixed_table(row_count, is_regression))
        for row_count in (500_000, 5_000_000)
    )
    small_seconds, large_seconds = (
        time_call(model.fit, fold.X_train, fold.y_train) for model, fold in (small_case, large_case)
    )
    model, fold = large_case
    tracemalloc.start()
    model.fit(fold.X_train, fold.y_train)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {
        "Estimator": type(model).__name__,
        "Seconds": large_seconds,
        "Time / 500,000 rows": large_seconds / small_seconds,
        "Peak allocation / frame size": peak_bytes / fold.X_train.memory_usage(deep=True).sum(),
    }


def measure_prediction(is_regression: bool, column_count: int) -> dict[str, Any]:
    """Time `predict`. LightGBM receives categorical dtypes, and speedmlp receives text."""
    table = make_mixed_table(100_000, is_regression, column_count)
    cases = {"speedmlp": make_speedmlp(table), "LightGBM": make_lightgbm(table)}
    for model, fold in cases.values():
        model.fit(fold.X_train, fold.y_train)
    row = {"Estimator": type(cases["speedmlp"][0]).__name__, "Columns": column_count}
    for row_count, call_count in ((1, 100), (100_000, 1)):
        functions = {
            name: partial(model.predict, fold.X_test[:row_count])
            for name, (model, fold) in cases.items()
        }
        timings = measure_min_seconds(functions, 3, call_count)
        row[f"{row_count:,} row(s), ms"] = 1e3 * timings["speedmlp"]
        row[f"{row_count:,} row(s), time / LightGBM"] = timings["speedmlp"] / timings["LightGBM"]
    return row


def main() -> None:
    start_benchmark()
    rows = [
        measure_prediction(is_regression, column_count)
        for is_regression in (False, True)
        for column_count in (8, 30)
    ]
    print_table(f"`predict`, on {cpu_count()} core(s)", rows)
    rows = [measure_fit_scaling(is_regression) for is_regression in (False, True)]
    print_table("`fit` on five million rows of 30 columns", rows)


if __name__ == "__main__":
    main()
