"""Compare the test error and fit time of the default MLP estimators with scikit-learn's.

speedmlp receives unscaled input, and scikit-learn receives scaled float32 input and a scaled
target. scikit-learn's error is the lower of its default and `early_stopping=True`; its time is that
of its default. Tabular datasets are imputed and one-hot encoded for both. The geometric means count
each real dataset once and exclude synthetic ones. If scikit-learn's default fit takes over 10
seconds, it runs with one seed, and its standard deviation over seeds is assumed to be speedmlp's.
"""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.datasets import (
    OPENML_SOURCES,
    SKLEARN_DATASETS,
    Dataset,
    load_dataset,
    load_encoded_table,
)
from benchmarks.harness import (
    compute_geometric_mean,
    create_parser,
    fit_and_score,
    get_estimator_class,
    print_table,
    run_trials,
    start_benchmark,
)
from benchmarks.tabular_datasets import SIMULATED_TABLES, list_table_names

DEFAULT_DATASETS = [*OPENML_SOURCES, "news20", *SKLEARN_DATASETS]
EXCLUDED_FROM_MEANS = ["skin_unseen", "ocr", "smooth", *SIMULATED_TABLES]
MIN_LARGE_DATASET_ROWS = 10_000
MAX_MULTI_SEED_FIT_SECONDS = 10


def iter_datasets(arguments: Namespace) -> Iterator[Dataset]:
    """Yield the datasets in --sets, then those in --tables that are not default datasets."""
    yield from (load_dataset(name, arguments.data) for name in arguments.sets)
    if arguments.tables:
        for name in list_table_names(arguments.tables):
            if name not in DEFAULT_DATASETS:
                yield load_encoded_table(name, arguments.tables)


def compare_with_sklearn(
    dataset: Dataset, hidden_layer_sizes: tuple[int, ...], seed_count: int, cache: Memory
) -> dict[str, Any]:
    """Return the result row for `dataset`. `cache` stores scikit-learn's results."""
    scaled_dataset = dataset.to_scaled()
    sklearn_class = MLPRegressor if dataset.is_regression else MLPClassifier

    def run_sklearn_trials(early_stopping: bool, seeds: range) -> pd.DataFrame:
        parameters = {"hidden_layer_sizes": hidden_layer_sizes, "early_stopping": early_stopping}
        models = [sklearn_class(random_state=seed, **parameters) for seed in seeds]
        return pd.DataFrame([cache.cache(fit_and_score)(model, scaled_dataset) for model in models])

    first_trial = run_sklearn_trials(False, range(1))
    sklearn_seed_count = 1 if first_trial.seconds[0] > MAX_MULTI_SEED_FIT_SECONDS else seed_count
    default_trials = pd.concat(
        [first_trial, run_sklearn_trials(False, range(1, sklearn_seed_count))]
    )
    early_stopping_trials = run_sklearn_trials(True, range(sklearn_seed_count))
    with warnings.catch_warnings(record=True, action="always") as caught_warnings:
        trials = run_trials(
            get_estimator_class(dataset), dataset, seed_count, hidden_layer_sizes=hidden_layer_sizes
        )
    sklearn_trials = min(default_trials, early_stopping_trials, key=lambda t: t.error.mean())
    sklearn_log_loss = min(default_trials.log_loss.mean(), early_stopping_trials.log_loss.mean())
    error, sklearn_error = trials.error.mean(), sklearn_trials.error.mean()
    # Adding half a misclassification keeps the ratio finite when an error rate is zero.
    smoothing = 0 if dataset.is_regression else 0.5 / dataset.y_test.size
    sklearn_sem = sklearn_trials.error.sem() if sklearn_seed_count > 1 else trials.error.std()
    standard_error = np.hypot(trials.error.sem(), sklearn_sem)
    is_worse = error - sklearn_error > max(standard_error, sklearn_error / 100)
    return {
        "Dataset": dataset.name,
        "Rows": len(dataset.y_train),
        "Error": error,
        "scikit-learn error": sklearn_error,
        "Standard error of difference": standard_error,
        "Worse": "yes" if is_worse else "",
        "Error ratio": (error + smoothing) / (sklearn_error + smoothing),
        "Log loss ratio": trials.log_loss.mean() / sklearn_log_loss,
        "Seconds": trials.seconds.mean(),
        "scikit-learn seconds": default_trials.seconds.mean(),
        "Speedup": default_trials.seconds.mean() / trials.seconds.mean(),
        "Warnings": len(caught_warnings),
    }


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--sets", nargs="*", default=DEFAULT_DATASETS, help="dataset names")
    parser.add_argument("--hidden", nargs="+", type=int, default=[100], help="hidden layer sizes")
    parser.add_argument("--seeds", type=int, default=3, help="number of seeds")
    parser.add_argument("--cache", help="cache directory for scikit-learn's results")
    arguments = parser.parse_args()
    start_benchmark()
    hidden_layer_sizes, cache = tuple(arguments.hidden), Memory(arguments.cache, verbose=0)
    results = pd.DataFrame(
        compare_with_sklearn(dataset, hidden_layer_sizes, arguments.seeds, cache)
        for dataset in iter_datasets(arguments)
    )
    print_table(f"Default fit, hidden_layer_sizes={hidden_layer_sizes}", results)
    included = results[~results["Dataset"].isin(EXCLUDED_FROM_MEANS)]
    subsets = {
        "all": included,
        "10,000 rows or more": included[included["Rows"] >= MIN_LARGE_DATASET_ROWS],
    }
    ratio_columns = ("Error ratio", "Log loss ratio", "Speedup")
    means = [
        {"Datasets": name}
        | {column: compute_geometric_mean(subset[column]) for column in ratio_columns}
        for name, subset in subsets.items()
        if len(subset)
    ]
    print_table("Geometric means", means)


if __name__ == "__main__":
    main()
