"""Evaluate the uncertainty estimates of SpeedTabularRegressor.

`return_std` is evaluated by active learning on smooth functions. With --tables, `predict_interval`
is compared with conformalized quantile regression on LightGBM.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from scipy.stats import spearmanr
from sklearn.model_selection import train_test_split

from benchmarks.harness import compute_geometric_mean, create_parser, print_table, start_benchmark
from benchmarks.tabular_datasets import Fold, list_table_names, load_folds
from speedmlp import SpeedTabularRegressor

NOMINAL_COVERAGE = 0.9
TEST_FUNCTIONS = {  # name: (input dimension, function on the unit cube)
    "Gaussian": (2, lambda X: np.exp(-25 * np.square(X - 0.4).sum(axis=1))),
    "chirp": (2, lambda X: np.sin(9 * X[:, 0] ** 3) * X[:, 1]),
    "sinusoid": (3, lambda X: np.sin(5 * X[:, 0]) * np.cos(4 * X[:, 1]) + X[:, 2] ** 2),
    "Friedman": (
        5,
        lambda X: (
            2 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 4 * (X[:, 2] - 0.5) ** 2 + X[:, 3:] @ [2, 1]
        ),
    ),
}


def predict_speedmlp_intervals(fold: Fold) -> Any:
    model = SpeedTabularRegressor(random_state=0).fit(fold.X_train, fold.y_train)
    return model.predict_interval(fold.X_test, NOMINAL_COVERAGE)


def predict_lightgbm_intervals(fold: Fold) -> Any:
    """Apply conformalized quantile regression (Romano, Patterson and Candès, 2019).

    The calibration set is 20% of the training rows.
    """
    fold, tail_probability = fold.convert_dtypes(), (1 - NOMINAL_COVERAGE) / 2
    X, X_calibration, y, y_calibration = train_test_split(
        fold.X_train, fold.y_train, test_size=0.2, random_state=0
    )
    predict_lower, predict_upper = (
        LGBMRegressor(objective="quantile", alpha=alpha, verbose=-1).fit(X, y).predict
        for alpha in (tail_probability, 1 - tail_probability)
    )
    conformity_scores = np.maximum(
        predict_lower(X_calibration) - y_calibration, y_calibration - predict_upper(X_calibration)
    )
    margin = np.sort(conformity_scores)[math.ceil(NOMINAL_COVERAGE * (len(y_calibration) + 1)) - 1]
    return np.c_[predict_lower(fold.X_test) - margin, predict_upper(fold.X_test) + margin]


def score_intervals(
    predict_intervals: Callable[[Fold], Any], folds: list[Fold]
) -> tuple[float, float]:
    """Return the empirical coverage and the Winkler score, pooled over `folds`."""
    lower, upper = np.concatenate(list(map(predict_intervals, folds))).T
    y = np.concatenate([fold.y_test for fold in folds])
    distances = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return np.mean(distances == 0), np.mean(upper - lower + 2 / (1 - NOMINAL_COVERAGE) * distances)


def compare_intervals(table_directory: Path) -> list[dict[str, Any]]:
    """Return a result row for each regression table, and one for their geometric mean."""
    rows = []
    for name in list_table_names(table_directory):
        if (folds := load_folds(name, table_directory))[0].is_regression:
            coverage, score = score_intervals(predict_speedmlp_intervals, folds)
            lightgbm_coverage, lightgbm_score = score_intervals(predict_lightgbm_intervals, folds)
            rows.append(
                {
                    "Dataset": name,
                    "Coverage": coverage,
                    "LightGBM coverage": lightgbm_coverage,
                    "Winkler score ratio": score / lightgbm_score,
                }
            )
    mean_ratio = compute_geometric_mean(row["Winkler score ratio"] for row in rows)
    return [*rows, {"Dataset": "geometric mean", "Winkler score ratio": mean_ratio}]


def evaluate_active_learning(function_name: str, n_members: int, seed: int) -> dict[str, float]:
    """Compare uncertainty sampling with random sampling, at 200 function evaluations each.

    Uncertainty sampling starts from 40 random points. Each of eight rounds adds the 20 candidates
    with the largest `return_std`.
    """
    dimension, function = TEST_FUNCTIONS[function_name]
    rng = np.random.default_rng(seed)
    X_random, X_test = rng.random((200, dimension)), rng.random((3000, dimension))

    def fit_model(X: Any) -> SpeedTabularRegressor:
        return SpeedTabularRegressor(n_members, random_state=seed).fit(X, function(X))

    predictions, test_stds = fit_model(X_random).predict(X_test, return_std=True)
    random_errors, X_active = np.abs(predictions - function(X_test)), X_random[:40]
    while len(X_active) < len(X_random):
        candidates = rng.random((200, dimension))
        _, candidate_stds = fit_model(X_active).predict(candidates, return_std=True)
        X_active = np.r_[X_active, candidates[candidate_stds.argsort()[-20:]]]
    active_errors = fit_model(X_active).predict(X_test) - function(X_test)
    return {
        "Spearman correlation with error": spearmanr(test_stds, random_errors).statistic,
        "RMSE, active / random": np.linalg.norm(active_errors) / np.linalg.norm(random_errors),
    }


def main() -> None:
    arguments = create_parser(__doc__).parse_args()
    start_benchmark()
    rows = []
    for name in TEST_FUNCTIONS:
        for n_members in (4, 8):
            trials = pd.DataFrame(evaluate_active_learning(name, n_members, s) for s in range(3))
            rows.append({"Function": name, "n_members": n_members} | dict(trials.mean()))
    print_table("Ensemble standard deviation on smooth functions", rows)
    if arguments.tables:
        title = f"{NOMINAL_COVERAGE:.0%} prediction intervals"
        print_table(title, compare_intervals(arguments.tables))


if __name__ == "__main__":
    main()
