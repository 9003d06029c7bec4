"""Measure the run time of each parameter value and input format, on a small and a large input."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from benchmarks.harness import print_table, start_benchmark, time_call
from benchmarks.tabular_scaling import make_mixed_table
from speedmlp import (
    SpeedMLPClassifier,
    SpeedMLPRegressor,
    SpeedTabularClassifier,
    SpeedTabularRegressor,
)
from speedmlp.rules import RandomSubset

BASE_PARAMETERS = {
    "presentation": "standard",
    "max_iter": 8,
    "n_iter_no_change": np.inf,
    "early_stopping": False,
    "tol": 0,
    "random_state": 0,
}
PARAMETER_VALUES = {
    "solver": ["sgd", "lbfgs", "rprop", "quickprop"],
    "presentation": [
        "auto",
        "error_based",
        "set",
        "n_skip",
        "correct_ratio",
        "adaptive_skip",
        RandomSubset(),
    ],
    "activation": ["identity", "logistic", "tanh"],
    "loss": ["squared_error"],
    "dtype": ["float64", "float32"],
    "dropout": [0.2],
    "batch_size": [1, 1024],
    "class_weight": ["balanced"],
    "early_stopping": [True],
}
REGRESSION_LOSSES = "squared_error", "poisson", "absolute_error", "quantile"
INPUT_CONVERTERS = {
    "float64": np.float64,
    "uint8": np.uint8,
    "int64": np.int64,
    "Fortran order": np.asfortranarray,
    "pandas": pd.DataFrame,
    "CSR, 20% density": sparse.csr_array,
}


def measure_mlp_costs(n_samples: int, n_features: int) -> pd.Series:
    """Return the fit time of each case, in nanoseconds per presented sample."""
    rng = np.random.default_rng(0)
    X = rng.integers(1, 100, (n_samples, n_features)) * (rng.random((n_samples, n_features)) < 0.2)
    X = X.astype("f4")
    signal = (X - X.mean()) @ rng.normal(size=(n_features, 5))
    y = signal.argmax(axis=1)

    def time_fit(model: Any, X: Any = X, y: Any = y, sample_weight: Any = None) -> float:
        seconds = min(time_call(model.fit, X, y, sample_weight) for _ in range(3))
        return 1e9 * seconds / model.n_presented_

    base_model = SpeedMLPClassifier(**BASE_PARAMETERS)
    costs = {
        "baseline": time_fit(base_model),
        "sample weights": time_fit(base_model, sample_weight=rng.random(n_samples)),
        "binary": time_fit(base_model, y=y > 1),
        "multilabel": time_fit(base_model, y=signal > 0),
    }
    for name, convert in INPUT_CONVERTERS.items():
        costs[f"X: {name}"] = time_fit(base_model, convert(X))
    for name, values in PARAMETER_VALUES.items():
        for value in values:
            model = SpeedMLPClassifier(**BASE_PARAMETERS | {name: value})
            costs[f"`{name}={value!r}`"] = time_fit(model)
    for loss in REGRESSION_LOSSES:
        model = SpeedMLPRegressor(loss=loss, **BASE_PARAMETERS)
        costs[f"regression, {loss}"] = time_fit(model, y=np.abs(signal[:, 0]))
    return pd.Series(costs)


def measure_tabular_costs(row_count: int, column_count: int) -> pd.Series:
    """Return the time of each case in milliseconds.

    The number of epochs depends on the data, so these times vary more than the MLP times.
    """
    X, y, *_ = make_mixed_table(row_count, is_regression=True, column_count=column_count)
    rng, costs = np.random.default_rng(0), {}

    def measure_milliseconds(function: Callable[..., Any], *arguments: Any) -> float:
        return 1e3 * min(time_call(function, *arguments) for _ in range(2))

    def time_fit(
        X: Any = X,
        y: Any = y,
        estimator_class: Any = SpeedTabularRegressor,
        fit_params: dict[str, Any] | None = None,
        **parameters: Any,
    ) -> float:
        return measure_milliseconds(
            lambda: estimator_class(random_state=0, **parameters).fit(X, y, **fit_params or {})
        )

    text_columns = list(X.select_dtypes(exclude="number"))
    inputs = {
        "Polars": pl.from_pandas(X),
        "categorical columns": X.astype(dict.fromkeys(text_columns, "category")),
        "object columns": X.astype(object),
        "object array": X.to_numpy(),
        "identifier column": X.assign(id=[f"row {i}" for i in range(row_count)]),
        "date column": X.assign(when=pd.to_datetime(rng.integers(10**8, size=row_count), unit="s")),
        "numeric array": X.select_dtypes("number").to_numpy(),
    }
    costs["baseline"] = time_fit()
    for name, X_variant in inputs.items():
        costs[f"X: {name}"] = time_fit(X_variant)
    for loss in REGRESSION_LOSSES[1:]:
        costs[f"`loss={loss!r}`"] = time_fit(y=y - y.min(), loss=loss)
    costs["three targets"] = time_fit(y=np.c_[y, y**2, np.sin(y)])
    for class_count in (2, 10):
        labels = pd.qcut(y, class_count, labels=False)
        costs[f"{class_count} classes"] = time_fit(y=labels, estimator_class=SpeedTabularClassifier)
    costs["sample weights"] = time_fit(fit_params={"sample_weight": rng.random(row_count)})
    costs["groups"] = time_fit(fit_params={"groups": np.arange(row_count) // 10})
    for name, X_variant in {"pandas": X, **inputs}.items():
        model = SpeedTabularRegressor(random_state=0).fit(X_variant[:2000], y[:2000])
        costs[f"`predict`, {name}"] = measure_milliseconds(model.predict, X_variant)
    # The last model of the loop was fitted on the numeric array.
    costs["`predict_interval`, numeric array"] = measure_milliseconds(
        model.predict_interval, inputs["numeric array"]
    )
    return pd.Series(costs)


def print_sorted_costs(title: str, costs_by_size: dict[str, pd.Series]) -> None:
    """Print the cases in descending order of their largest cost relative to the baseline."""
    table = pd.DataFrame(costs_by_size)
    order = (table / table.loc["baseline"]).max(axis=1).sort_values(ascending=False).index
    print_table(title, table.loc[order].reset_index(names="Case"))


def main() -> None:
    start_benchmark()
    print_sorted_costs(
        "MLP estimators: fit time in nanoseconds per presented sample",
        {"1,000 x 10": measure_mlp_costs(1000, 10), "50,000 x 200": measure_mlp_costs(50_000, 200)},
    )
    print_sorted_costs(
        "Tabular estimators: fit or prediction time in milliseconds",
        {
            "1,000 x 9": measure_tabular_costs(1000, 9),
            "30,000 x 24": measure_tabular_costs(30_000, 24),
        },
    )


if __name__ == "__main__":
    main()
