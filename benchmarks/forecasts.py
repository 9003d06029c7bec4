"""Compare forecasts with those of LightGBM on calendar features.

Each table in --tables is in time order, and is tested on its last fifth. "Shuffled" tests on a
random fifth instead. Error is the RMSE, and coverage is that of 90% intervals.
"""

from argparse import Namespace
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.harness import compute_geometric_mean, create_parser, print_table, start_benchmark
from benchmarks.tables import evaluate_fold
from benchmarks.tabular_baselines import make_lightgbm, make_speedmlp
from benchmarks.tabular_datasets import Fold, load_holdout

TABLE_NAMES = [
    *("seoul_temperature", "chicago_ridership", "bike_rentals"),
    *("city_temperature", "hotel_takings", "tourist_arrivals"),
]
CALENDAR_FIELDS = "day_of_week", "day_of_year", "day", "hour"


def expand_dates(X: pd.DataFrame) -> pd.DataFrame:
    """Replace each date column by its seconds since 1970 and its calendar fields."""
    for name, dates in X.select_dtypes("datetime").items():
        fields = {f"{name}_{field}": getattr(dates.dt, field) for field in CALENDAR_FIELDS}
        X = X.assign(**fields, **{str(name): (dates - pd.Timestamp(0)).dt.total_seconds()})
    return X


def compare_on_fold(fold: Fold, seed_count: int) -> dict[str, float]:
    expanded = fold._replace(X_train=expand_dates(fold.X_train), X_test=expand_dates(fold.X_test))
    baseline, trials = evaluate_fold(*make_lightgbm(expanded)), []
    for seed in range(seed_count):
        model = make_speedmlp(fold)[0].set_params(random_state=seed)
        metrics = evaluate_fold(model, fold)
        lower, upper = model.predict_interval(fold.X_test).T
        coverage = np.mean((lower <= fold.y_test) & (fold.y_test <= upper))
        trials.append([metrics["error"], coverage, metrics["seconds"]])
    error, coverage, seconds = np.mean(trials, axis=0)
    return {
        "Error": error,
        "Error / LightGBM": error / baseline["error"],
        "Coverage": coverage,
        "Time / LightGBM": seconds / baseline["seconds"],
    }


def print_comparison(
    title: str,
    compare: Callable[[Fold, int], dict[str, float]],
    arguments: Namespace,
    is_shuffled: bool,
) -> None:
    """Print `compare(fold, seed_count)` for each table that `arguments` names, and the means."""
    folds = {name: load_holdout(name, arguments.tables, is_shuffled) for name in arguments.sets}
    compare(min(folds.values(), key=lambda fold: len(fold.y_train)), 1)  # warms up
    results = pd.DataFrame({name: compare(fold, arguments.seeds) for name, fold in folds.items()}).T
    results.loc["Geometric mean"] = results.apply(compute_geometric_mean)
    print_table(title, results.reset_index(names="Table"))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--sets", nargs="*", default=TABLE_NAMES, help="dataset names")
    parser.add_argument("--seeds", type=int, default=3, help="number of seeds")
    arguments = parser.parse_args()
    start_benchmark()
    for title, is_shuffled in ("Last rows", False), ("Shuffled", True):
        print_comparison(title, compare_on_fold, arguments, is_shuffled)


if __name__ == "__main__":
    main()
