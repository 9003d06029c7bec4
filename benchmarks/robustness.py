"""Compare the default fit with a linear model and scikit-learn's MLP on synthetic problems.

speedmlp receives unscaled input, and trains incrementally if the problem has an update mode. The
baselines receive scaled input and one fit on all training rows. The score is accuracy or R² on
2,000 test rows. The baselines are slow, so they are skipped if speedmlp scores at least 0.95, where
they cannot exceed it by more than 0.05.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from scipy import sparse
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import create_parser, print_table, start_benchmark
from benchmarks.synthetic_problems import Problem, make_problem
from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor

UPDATE_ROW_COUNT = 20


def score_baselines(seed: Any, max_row_count: int, include_mlp: bool = True) -> dict[str, float]:
    """Return each baseline's test score on `make_problem(seed, max_row_count)`."""
    problem = make_problem(seed, max_row_count)
    X, y, row_count = problem.X, problem.y, problem.train_row_count
    X = X.toarray() if sparse.issparse(X) else X
    X = StandardScaler().fit(X[:row_count]).transform(X)
    indices, sample_weight = np.arange(row_count), problem.sample_weight
    if sample_weight is not None:  # scikit-learn's MLP fails on a batch of zero weights
        indices = np.flatnonzero(sample_weight)
        sample_weight = sample_weight[indices] / sample_weight[indices].mean()
    if problem.is_regression:
        baselines = {"linear": RidgeCV(np.logspace(-3, 3, 7)), "MLP": MLPRegressor(random_state=0)}
        y = (y - y[:row_count].mean()) / y[:row_count].std()
    else:
        baselines = {
            "linear": LogisticRegression(max_iter=300),
            "MLP": MLPClassifier(random_state=0),
        }
    if not include_mlp:
        del baselines["MLP"]
    with warnings.catch_warnings(action="ignore"):
        for model in baselines.values():
            model.fit(X[indices], y[indices], sample_weight=sample_weight)
        return {
            name: model.score(X[row_count:], y[row_count:]) for name, model in baselines.items()
        }


def score_speedmlp(problem: Problem) -> float:
    """Train as `problem.update_mode` specifies, and return the test score."""
    X, y, row_count = problem.X, problem.y, problem.train_row_count
    estimator_class = SpeedMLPRegressor if problem.is_regression else SpeedMLPClassifier
    model = estimator_class(warm_start=True, random_state=0, n_jobs=1)

    def select_rows(indices: Any) -> tuple[Any, Any, Any]:
        sample_weight = None if problem.sample_weight is None else problem.sample_weight[indices]
        return X[indices], y[indices], sample_weight

    # The first fit must include a row of every class.
    required_indices = np.arange(0)
    if not problem.is_regression:
        _, required_indices = np.unique(y[:row_count], return_index=True)
    update_indices = np.arange(row_count - UPDATE_ROW_COUNT, row_count)
    match problem.update_mode:
        case None:
            fit_sizes = [row_count]
        case "warm start on all rows":
            fit_sizes = np.linspace(row_count / 2, row_count, 6)
        case _:
            fit_sizes = [row_count - UPDATE_ROW_COUNT]
    with warnings.catch_warnings(action="ignore"):
        for size in fit_sizes:
            model.fit(*select_rows(np.union1d(required_indices, np.arange(int(size)))))
        if problem.update_mode == "warm start on new rows":
            model.fit(*select_rows(update_indices))
        if problem.update_mode == "partial_fit":
            for chunk_indices in np.split(update_indices, 5):
                model.partial_fit(*select_rows(chunk_indices))
    return model.score(X[row_count:], y[row_count:])


def compare_with_baselines(seed: Any, max_row_count: int, cache: Memory) -> dict[str, Any]:
    """Return one problem's scores. "Deficit" is the best baseline's score minus speedmlp's."""
    problem = make_problem(seed, max_row_count)
    score = score_speedmlp(problem)
    baseline_scores = cache.cache(score_baselines)(seed, max_row_count) if score < 0.95 else {}
    row = {"Problem": f"{seed[1]}: {', '.join(problem.tags)}", "speedmlp": score}
    return row | baseline_scores | {"Deficit": max(baseline_scores.values(), default=score) - score}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="seed of the problem generator")
    parser.add_argument("--problems", type=int, default=500, help="number of problems")
    parser.add_argument("--rows", type=int, default=200_000, help="maximum training rows")
    parser.add_argument("--worst", type=int, default=10, help="number of largest deficits to print")
    parser.add_argument("--cache", help="cache directory for the baselines' scores")
    arguments = parser.parse_args()
    start_benchmark()
    cache = Memory(arguments.cache, verbose=0)
    seeds = [(arguments.seed, index) for index in range(arguments.problems)]
    results = pd.DataFrame(
        Parallel(-1)(delayed(compare_with_baselines)(seed, arguments.rows, cache) for seed in seeds)
    )
    print_table("Largest score deficits", results.nlargest(arguments.worst, "Deficit"))
    summary = {
        "Problems": len(results),
        "Deficit > 0.15": (results["Deficit"] > 0.15).sum(),
        "Deficit > 0.05": (results["Deficit"] > 0.05).sum(),
        "Baselines skipped": results["linear"].isna().sum(),
    }
    print_table("Comparison with the best baseline", [summary])


if __name__ == "__main__":
    main()
