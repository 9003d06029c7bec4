"""Measure the speedup from sample skipping, and its effect on test error and calibration."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import make_classification

from benchmarks.datasets import Dataset, load_dataset
from benchmarks.harness import (
    compute_geometric_mean,
    create_parser,
    fit_and_score,
    print_table,
    run_trials,
    start_benchmark,
)
from speedmlp import SpeedMLPClassifier

RULE_NAMES = ("standard", "auto", "error_based", "set", "n_skip", "correct_ratio", "adaptive_skip")
# Train on all rows for exactly max_iter epochs, with a complete learning rate decay.
FIXED_EPOCH_PARAMETERS = {"n_iter_no_change": np.inf, "early_stopping": False}
EPOCH_COUNTS = {
    "standard": (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64),
    "auto": (4, 8, 16, 32, 64, 128, 256),
}


def measure_error_curve(dataset: Dataset, rule: str, seed_count: int) -> pd.DataFrame:
    """Return the mean fit time and test error for each of `EPOCH_COUNTS[rule]`."""
    parameters = {"presentation": rule, **FIXED_EPOCH_PARAMETERS}
    return pd.DataFrame(
        run_trials(SpeedMLPClassifier, dataset, seed_count, max_iter=max_iter, **parameters).mean()
        for max_iter in EPOCH_COUNTS[rule]
    )


def interpolate_time_to_error(curve: pd.DataFrame, target_error: float) -> float:
    """Return the fit time at which `curve` reaches `target_error`.

    If it never does, return the longest fit time, which is a lower bound.
    """
    errors, log_seconds = curve.error.cummin().drop_duplicates(), np.log(curve.seconds)
    if target_error < errors.min():
        return float(curve.seconds.max())
    return float(np.exp(np.interp(-target_error, -errors, log_seconds[errors.index])))


def measure_speedup(dataset: Dataset, seed_count: int) -> dict[str, Any]:
    """Compare the time to reach the same test error with and without skipping."""
    default_result = run_trials(SpeedMLPClassifier, dataset, seed_count).mean()
    standard_curve = measure_error_curve(dataset, "standard", seed_count)
    auto_curve = measure_error_curve(dataset, "auto", seed_count)
    common_error = max(default_result.error, auto_curve.error.min(), standard_curve.error.min())
    return {
        "Dataset": dataset.name,
        "Default error": default_result.error,
        "Default seconds": default_result.seconds,
        "Minimum error, no skipping": standard_curve.error.min(),
        "Speedup, default fit": interpolate_time_to_error(standard_curve, default_result.error)
        / default_result.seconds,
        "Speedup, both with tuned max_iter": interpolate_time_to_error(standard_curve, common_error)
        / interpolate_time_to_error(auto_curve, common_error),
    }


def measure_overhead(dataset: Dataset, seed_count: int) -> dict[str, Any]:
    """Compare the default fit with and without skipping."""
    auto_result, standard_result = (
        run_trials(SpeedMLPClassifier, dataset, seed_count, presentation=rule).mean()
        for rule in ("auto", "standard")
    )
    return {
        "Dataset": dataset.name,
        "Error": auto_result.error,
        "Error, no skipping": standard_result.error,
        "Time / no skipping": auto_result.seconds / standard_result.seconds,
    }


def split_in_half(name: str, X: Any, y: Any) -> Dataset:
    split_index = len(y) // 2
    return Dataset(name, X[:split_index], y[:split_index], X[split_index:], y[split_index:])


def measure_calibration(seed_count: int) -> list[dict[str, Any]]:
    """Compare each rule's mean predicted probability with the rate of a rare event."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400_000, 12))
    y = rng.random(len(X)) < expit(1.2 * X[:, 0] - X[:, 1] * X[:, 2] - 5.05)
    dataset = split_in_half("events", X, y)
    event_rate, rows = dataset.y_train.mean(), []
    for rule in RULE_NAMES:
        models = [
            SpeedMLPClassifier(presentation=rule, random_state=seed) for seed in range(seed_count)
        ]
        log_loss = np.mean([fit_and_score(model, dataset)["log_loss"] for model in models])
        ratios = [model.predict_proba(dataset.X_test)[:, 1].mean() / event_rate for model in models]
        rows.append(
            {
                "Rule": rule,
                "Mean prediction / event rate": f"{min(ratios):.3f} to {max(ratios):.3f}",
                "Log loss": f"{log_loss:.5f}",
            }
        )
    print(f"The event rate is {event_rate:.2%}.\n")
    return rows


def measure_robustness() -> list[dict[str, Any]]:
    """Compare fits with and without skipping under label noise and class imbalance."""
    options = {"n_features": 20, "n_informative": 10, "flip_y": 0, "random_state": 0}
    noisy = split_in_half("20% label noise", *make_classification(100_000, n_classes=4, **options))
    rng = np.random.default_rng(0)
    is_flipped = rng.random(len(noisy.y_train)) < 0.2
    label_shifts = rng.integers(1, 4, is_flipped.sum())
    noisy.y_train[is_flipped] = (noisy.y_train[is_flipped] + label_shifts) % 4
    imbalanced = split_in_half(
        "0.1% minority class",
        *make_classification(200_000, weights=[0.999], class_sep=2, **options),
    )
    rows = []
    for dataset in (noisy, imbalanced):
        auto_trials, standard_trials = (
            run_trials(SpeedMLPClassifier, dataset, 10, presentation=rule)
            for rule in ("auto", "standard")
        )
        rows += [
            {
                "Dataset": dataset.name,
                "Metric": metric,
                "auto": auto_trials[metric].mean(),
                "standard": standard_trials[metric].mean(),
                "Standard error of difference": np.hypot(
                    auto_trials[metric].sem(), standard_trials[metric].sem()
                ),
            }
            for metric in ("error", "log_loss")
        ]
    return rows


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="number of seeds")
    arguments = parser.parse_args()
    start_benchmark()
    speedup_rows = [
        measure_speedup(load_dataset(name, arguments.data), arguments.seeds)
        for name in ("ocr", "skin", "shuttle")
    ]
    means = {
        column: compute_geometric_mean(row[column] for row in speedup_rows)
        for column in speedup_rows[0]
        if column.startswith("Speedup")
    }
    print_table(
        "Speedup from skipping at equal test error",
        [*speedup_rows, {"Dataset": "geometric mean"} | means],
    )
    overhead_rows = [
        measure_overhead(load_dataset(name, arguments.data), arguments.seeds)
        for name in ("adult", "yeast_multilabel", "letter", "mnist")
    ]
    print_table("Datasets with fewer skippable samples", overhead_rows)
    print_table("Calibration on 200,000 rows", measure_calibration(arguments.seeds))
    print_table("Label noise and class imbalance, 10 seeds", measure_robustness())


if __name__ == "__main__":
    main()
