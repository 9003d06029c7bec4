"""Compare the tabular estimators with gradient-boosted trees. Results are relative to LightGBM.

Error is 1 - AUC for binary classification, log loss for multiclass, and RMSE for regression. Each
dataset's error ratio is clipped to [0.5, 2], so that no dataset dominates the mean. Time is `fit`
plus one `predict`. The process's CPU affinity sets every library's thread count. Run under
`taskset -c 0` for one thread and `taskset -c 0,1` for two.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from matplotlib import pyplot, ticker
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from benchmarks.harness import compute_geometric_mean, create_parser, print_table, start_benchmark
from benchmarks.tabular_baselines import BASELINE_FACTORIES, ModelFactory, make_speedmlp_factories
from benchmarks.tabular_datasets import SIMULATED_TABLES, Fold, list_table_names, load_folds

REFERENCE_LEARNER, DEFAULT_LEARNER = "LightGBM", "speedmlp, 4"
DEFAULT_BASELINES = ["XGBoost", "CatBoost", "ChimeraBoost"]


def evaluate_fold(model: Any, fold: Fold) -> dict[str, Any]:
    """Fit `model` on `fold`, and return its time and test metrics."""
    start_time, y = time.perf_counter(), fold.y_test
    model.fit(fold.X_train, fold.y_train)
    predictions = (model.predict if fold.is_regression else model.predict_proba)(fold.X_test)
    row = {"seconds": time.perf_counter() - start_time, "is_regression": fold.is_regression}
    if fold.is_regression:
        return row | {"error": root_mean_squared_error(y, predictions) / y.std()}
    class_count = predictions.shape[1]
    loss = log_loss(y, predictions, labels=range(class_count))
    class_frequencies = np.bincount(y, minlength=class_count) / len(y)
    return row | {
        "error": 1 - roc_auc_score(y, predictions[:, 1]) if class_count == 2 else loss,
        "log_loss": loss,
        "class_frequency_error": np.abs(predictions.mean(axis=0) - class_frequencies).max(),
    }


def run_warmup(factories: dict[str, ModelFactory], fold: Fold) -> None:
    """Fit each learner on 2,000 rows, to exclude imports and JIT compilation from the timings."""
    small_fold = fold._replace(X_train=fold.X_train[:2000], y_train=fold.y_train[:2000])
    for make_model in factories.values():
        evaluate_fold(*make_model(small_fold))


def compute_ratios(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the mean `metric` relative to LightGBM's, by dataset (rows) and learner (columns)."""
    means = results.pivot_table(metric, "table", "learner", sort=False)
    return means.div(means[REFERENCE_LEARNER], axis=0)


def summarize_results(results: pd.DataFrame) -> pd.DataFrame:
    """Aggregate `results` over the datasets into one row for each learner."""
    errors = compute_ratios(results, "error").clip(0.5, 2)
    is_regression = results.groupby("table")["is_regression"].first()[errors.index]
    ratios_by_column = {
        "Error": errors,
        "Classification": errors[~is_regression],
        "Regression": errors[is_regression],
        "Real datasets": errors.drop(list(SIMULATED_TABLES), errors="ignore"),
        "Time": compute_ratios(results, "seconds"),
    }
    summary = pd.DataFrame(
        {name: ratios.apply(compute_geometric_mean) for name, ratios in ratios_by_column.items()}
    )
    summary["Wins"], summary["Worst ratio"] = (errors < 1).sum(), errors.max()
    if not is_regression.all():
        log_losses = compute_ratios(results, "log_loss").clip(0.5, 2)
        summary["Log loss"] = log_losses.apply(compute_geometric_mean)
        frequency_errors = results.pivot_table("class_frequency_error", "table", "learner")
        summary["Maximum class frequency error"] = frequency_errors.max()
    return summary.loc[errors.columns]


def plot_summary(summary: pd.DataFrame, dataset_count: int, output_path: Path) -> None:
    figure, ax = pyplot.subplots(figsize=(7, 3.8), layout="constrained")
    is_speedmlp = summary.index.str.startswith("speedmlp")
    ax.semilogx("Time", "Error", "o-", data=summary[is_speedmlp], label="speedmlp, by n_members")
    ax.semilogx(
        "Time", "Error", "s", data=summary[~is_speedmlp], color="0.35", label="Default baselines"
    )
    for name, row in summary.iterrows():
        label = name.removeprefix("speedmlp, ") + " (default)" * (name == DEFAULT_LEARNER)
        offset = (-58, -4) if name == REFERENCE_LEARNER else (6, 4)  # avoids XGBoost's marker
        ax.annotate(label, (row["Time"], row["Error"]), offset, textcoords="offset points")
    ax.set(xlabel="Time relative to LightGBM", ylabel="Test error relative to LightGBM")
    ax.set_title(f"Geometric means over {dataset_count} public datasets, on {cpu_count()} core(s)")
    ax.xaxis.set(major_locator=ticker.LogLocator(subs=(1, 3)), major_formatter="{x:g}")
    ax.margins(0.17)
    ax.legend()
    figure.savefig(output_path, dpi=110)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--sets", nargs="*", help="dataset names (default: all in --tables)")
    parser.add_argument(
        "--peers",
        nargs="*",
        default=DEFAULT_BASELINES,
        choices=BASELINE_FACTORIES,
        help="baseline libraries in addition to LightGBM",
    )
    parser.add_argument(
        "--members", nargs="*", type=int, default=[1, 2, 4, 8, 16], help="values of n_members"
    )
    parser.add_argument("--folds", type=int, help="number of folds (default: by dataset size)")
    parser.add_argument("--figure", type=Path, help="output path of the plot")
    parser.add_argument("--csv", type=Path, help="output path of the per-fold results")
    arguments = parser.parse_args()
    start_benchmark()
    factories = {name: BASELINE_FACTORIES[name] for name in [REFERENCE_LEARNER, *arguments.peers]}
    factories |= make_speedmlp_factories(arguments.members)
    rows, warmed_up_tasks = [], set()
    for table_name in arguments.sets or list_table_names(arguments.tables):
        for fold in load_folds(table_name, arguments.tables, arguments.folds):
            # The key distinguishes regression (True), binary (2) and multiclass (3) tasks.
            task_key = fold.is_regression or min(3, fold.y_train.max() + 1)
            if task_key not in warmed_up_tasks:
                run_warmup(factories, fold)
                warmed_up_tasks.add(task_key)
            for name, make_model in factories.items():
                metrics = evaluate_fold(*make_model(fold))
                rows.append({"table": table_name, "learner": name} | metrics)
        pd.DataFrame(rows).to_csv(arguments.csv)
    results = pd.DataFrame(rows)
    errors, summary = compute_ratios(results, "error"), summarize_results(results)
    print_table("Error", errors.reset_index())
    print_table("Time", compute_ratios(results, "seconds").reset_index())
    print_table(f"Geometric means, on {cpu_count()} core(s)", summary.reset_index())
    if arguments.figure:
        plot_summary(summary, len(errors), arguments.figure)


if __name__ == "__main__":
    main()
