"""Plot test error against fit time for speedmlp, scikit-learn and LightGBM.

Also factor the speedup over scikit-learn into the C core, the schedule and sample skipping, and
measure the error of high-precision settings on a smooth function.
"""

from pathlib import Path
from typing import Any

import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from matplotlib import pyplot, ticker
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.datasets import Dataset, load_dataset
from benchmarks.harness import (
    create_parser,
    fit_and_score,
    get_estimator_class,
    print_table,
    run_trials,
    start_benchmark,
)
from speedmlp import SpeedMLPRegressor

DATASET_NAMES = ("letter", "mnist", "skin", "adult", "diamonds", "california_housing")


def measure_sklearn_curve(mlp: Any, scaled_dataset: Dataset) -> pd.DataFrame:
    """Return the results after 1, 3 and 10 epochs, and after fitting `mlp` itself."""
    truncated_models = [type(mlp)(random_state=0, max_iter=max_iter) for max_iter in (1, 3, 10)]
    return pd.DataFrame(fit_and_score(model, scaled_dataset) for model in [*truncated_models, mlp])


def plot_curves(curves: dict[str, pd.DataFrame], dataset: Dataset, ax: Any) -> None:
    """Plot each library's curve, and mark its last point, which has the default settings."""
    for name, curve in curves.items():
        (line,) = ax.loglog(curve.seconds, curve.error, ".-", label=name)
        ax.plot(
            curve.seconds.iloc[-1], curve.error.iloc[-1], "*", color=line.get_color(), markersize=13
        )
    ax.set(
        title=dataset.name,
        xlabel="Fit time (s)",
        ylabel="Test RMSE" if dataset.is_regression else "Test error",
    )
    ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set(major_formatter="{x:g}", minor_formatter=ticker.NullFormatter())


def compare_libraries(dataset: Dataset, ax: Any) -> dict[str, Any]:
    """Plot the curves for `dataset` on `ax`, and return its row of speedup factors."""
    scaled_dataset, estimator_class = dataset.to_scaled(), get_estimator_class(dataset)
    mlp = (MLPRegressor if dataset.is_regression else MLPClassifier)(random_state=0)
    lightgbm_class = LGBMRegressor if dataset.is_regression else LGBMClassifier
    curves = {
        "speedmlp": pd.DataFrame(
            run_trials(estimator_class, dataset, 3, max_iter=max_iter).mean()
            for max_iter in (1, 2, 4, 200)
        ),
        "scikit-learn": measure_sklearn_curve(mlp, scaled_dataset),
        "LightGBM": pd.DataFrame(
            fit_and_score(lightgbm_class(n_estimators=tree_count, verbose=-1), scaled_dataset)
            for tree_count in (10, 30, 100)
        ),
    }
    plot_curves(curves, dataset, ax)

    default_result, sklearn_result, lightgbm_result = (curve.iloc[-1] for curve in curves.values())
    equivalent_model = estimator_class.from_sklearn(
        mlp, max_iter=mlp.n_iter_, n_iter_no_change=float("inf")
    )
    core_seconds = fit_and_score(equivalent_model, scaled_dataset)["seconds"]
    no_skipping_result = run_trials(estimator_class, dataset, 3, presentation="standard").mean()
    return {
        "Dataset": dataset.name,
        "Core": sklearn_result.seconds / core_seconds,
        "Schedule": core_seconds / no_skipping_result.seconds,
        "Skipping": no_skipping_result.seconds / default_result.seconds,
        "Total": sklearn_result.seconds / default_result.seconds,
        "Error": default_result.error,
        "Error, no skipping": no_skipping_result.error,
        "Seconds": default_result.seconds,
        "LightGBM error": lightgbm_result.error,
        "LightGBM seconds": lightgbm_result.seconds,
    }


def measure_high_precision_fits() -> list[dict[str, Any]]:
    dataset, rows = load_dataset("smooth"), []
    unregularized_tanh = {"activation": "tanh", "alpha": 0, "tol": 0}
    for parameters in (
        {},
        unregularized_tanh,
        unregularized_tanh | {"solver": "lbfgs", "dtype": "float64", "max_iter": 2000},
    ):
        result = fit_and_score(SpeedMLPRegressor(random_state=0, **parameters), dataset)
        rows.append(
            {"Parameters": f"`{parameters}`", "Seconds": result["seconds"], "RMSE": result["error"]}
        )
    return rows


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--figure", type=Path, default="error_against_time.png", help="output path of the plot"
    )
    arguments = parser.parse_args()
    start_benchmark()
    figure, axes = pyplot.subplots(2, 3, figsize=(11, 6), layout="constrained")
    rows = [
        compare_libraries(load_dataset(name, arguments.data), ax)
        for name, ax in zip(DATASET_NAMES, axes.flat, strict=True)
    ]
    axes[0, 0].legend(title="★ default settings")
    figure.savefig(arguments.figure, dpi=90)
    print_table("Speedup over scikit-learn by component, and default LightGBM", rows)
    print_table("Smooth noise-free function", measure_high_precision_fits())


if __name__ == "__main__":
    main()
