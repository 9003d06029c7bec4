"""Reproduce the experiments of both papers, and print the results next to the published ones."""

import cProfile
import pstats
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.datasets import Dataset, load_dataset
from benchmarks.harness import create_parser, print_table, start_benchmark, time_call
from benchmarks.ocr import CHARACTERS
from speedmlp import HistoryDisplay, SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp.rules import SET, AdaptiveSkip, CorrectRatio, ErrorBased, NSkip, Standard

ROUND_COUNT = 2
RULES = {
    "Standard": Standard(),
    "Error Based": ErrorBased(),
    "SET": SET(),
    **{f"{n}-SKIP": NSkip(n) for n in (3, 6, 9, 12, 18, 24)},
    "Correct Ratio": CorrectRatio(),
    "Adaptive, linear": AdaptiveSkip(),
    "Adaptive, exponential": AdaptiveSkip(growth="exponential"),
}
# Rimer, Andersen and Martinez (2001), Tables 1 to 3.
# Epochs, samples presented, seconds, accuracy and "MSE". The last two are on the test set, if any.
PUBLISHED_RESULTS = {
    "4-AND": {
        "Standard": (1499, 23984, 0.047, 100, 0.0313),
        "Error Based": (559, 3126, 0.016, 100, 0.0945),
        "SET": (1495, 12539, 0.032, 100, 0.0313),
        "3-SKIP": (1165, 7122, 0.032, 100, 0.0609),
        "6-SKIP": (1325, 8289, 0.032, 100, 0.0409),
        "9-SKIP": (1464, 9333, 0.032, 100, 0.0326),
        "Correct Ratio": (1502, 11092, 0.032, 100, 0.0313),
    },
    "breast cancer": {
        "Standard": (1000, 439000, 1.281, 90.91, 0.1293),
        "Error Based": (1000, 137990, 0.719, 88.18, 0.1478),
        "SET": (1000, 201248, 0.859, 90.91, 0.1291),
        "3-SKIP": (1000, 84959, 0.484, 90.91, 0.1611),
        "6-SKIP": (1000, 92423, 0.515, 90.00, 0.1726),
        "9-SKIP": (1000, 95770, 0.531, 90.00, 0.1618),
        "Correct Ratio": (1000, 120293, 0.640, 90.00, 0.1544),
    },
    "OCR": {
        "Standard": (500, 207100000, 8527.946, 99.96, 0.0006),
        "Error Based": (500, 939790, 185.898, 99.93, 0.0014),
        "SET": (500, 1188387, 194.773, 99.97, 0.0005),
        "3-SKIP": (500, 52760243, 2312.724, 99.96, 0.0006),
        "6-SKIP": (500, 31710579, 1401.750, 99.95, 0.0006),
        "9-SKIP": (500, 24262191, 1114.810, 99.96, 0.0006),
        "12-SKIP": (500, 20566468, 942.520, 99.96, 0.0006),
        "18-SKIP": (500, 18116504, 854.524, 99.97, 0.0005),
        "24-SKIP": (500, 18161186, 857.508, 99.96, 0.0006),
        "Correct Ratio": (500, 4378508, 328.290, 99.94, 0.0010),
    },
}
# Devi and Kuppuswami, section 4.
LINEAR_TRAIN_INPUTS = np.array([-2, -0.5, 0, 1, 2])
LINEAR_TEST_INPUTS = {
    "I": [2, 3, 10, -23, -9],
    "II": [-11, -3, 12, 5, 7],
    "III": [-50, -100, 100, 50, 25],
}


def format_fixed_point(value: float, digit_count: int) -> str:
    return "" if np.isnan(value) else f"{value:.{digit_count}f}"


def fit_classic(dataset: Dataset, **parameters: Any) -> tuple[SpeedMLPClassifier, dict[str, float]]:
    """Fit a binary `classic()` classifier, and return it with its metrics."""
    model = SpeedMLPClassifier.classic(**parameters)
    fit_seconds = time_call(model.fit, dataset.X_train, dataset.y_train)
    return model, {
        "Epochs": model.n_iter_,
        "Per sample": model.n_presented_ / len(dataset.y_train),
        "Seconds": fit_seconds,
        "Train %": 100 * model.score(dataset.X_train, dataset.y_train),
        "Test %": 100 * model.score(dataset.X_test, dataset.y_test),
        "MAE": np.abs(model.predict_proba(dataset.X_test)[:, 1] - dataset.y_test).mean(),
        "Weight norm": np.sqrt(sum(np.sum(coef**2) for coef in model.coefs_)),
    }


def reproduce_rimer_table(
    dataset: Dataset, seed_count: int, **parameters: Any
) -> dict[str, SpeedMLPClassifier]:
    """Print the 2001 paper's table for `dataset`, and return each rule's model for seed 0."""
    published, trials, rows, models = PUBLISHED_RESULTS[dataset.name], [], [], {}
    standard_epochs, standard_samples, standard_seconds, _, _ = published["Standard"]
    rule_names = [name for name in RULES if name in published or name.startswith("Adaptive")]
    # The rules are interleaved, so that system noise affects them equally.
    for _, seed, name in product(range(ROUND_COUNT), range(seed_count), rule_names):
        has_zero_tolerance = name == "Error Based" and dataset.name != "4-AND"
        overrides = {"error_tolerance": 0} if has_zero_tolerance else {}
        model, metrics = fit_classic(
            dataset, presentation=RULES[name], random_state=seed, **parameters | overrides
        )
        models.setdefault(name, model)
        trials.append({"name": name, "seed": seed} | metrics)
    fastest_trials = pd.DataFrame(trials).groupby(["name", "seed"]).min()
    for name in rule_names:
        measured = fastest_trials.loc[name].median()
        epochs, samples, paper_seconds, accuracy, error = published.get(name, [np.nan] * 5)
        paper_presentations_per_sample = samples * standard_epochs / standard_samples
        rows.append({
            "Method": name,
            "Epochs": measured["Epochs"],
            "Epochs, paper": epochs,
            "Per sample": format_fixed_point(measured["Per sample"], 1),
            "Per sample, paper": format_fixed_point(paper_presentations_per_sample, 1),
            "Seconds": measured["Seconds"],
            "Speedup": (rows[0] if rows else measured)["Seconds"] / measured["Seconds"],
            "Speedup, paper": standard_seconds / paper_seconds,
            "Train %": format_fixed_point(measured["Train %"], 2),
            "Test %": format_fixed_point(measured["Test %"], 3),
            "Test %, paper": format_fixed_point(accuracy, 2),
            "MAE": measured["MAE"],
            "MAE, paper": error,
            "Weight norm": measured["Weight norm"],
        })  # fmt: skip
    print_table(f"{dataset.name}, median of {seed_count} seed(s)", rows)
    return models


def print_selection_overhead(dataset: Dataset, **parameters: Any) -> None:
    """Profile a fit, and print the fraction of its time spent on sample selection."""
    profile = cProfile.Profile()
    profile.runcall(SpeedMLPClassifier.classic(**parameters).fit, dataset.X_train, dataset.y_train)
    timings = pstats.Stats(profile).stats  # type: ignore[attr-defined]
    cumulative_seconds = {
        (Path(file).name, name): row[3] for (file, _, name), row in timings.items()
    }
    selection_seconds = sum(
        cumulative_seconds["selection.py", name]
        for name in ("select", "compute_importance_weights", "record")
    )
    fraction = selection_seconds / cumulative_seconds["mlp.py", "fit"]
    print(f"Sample selection takes {fraction:.1%} of the fit time with SET.\n")


def run_parameter_sweep(dataset: Dataset, **parameters: Any) -> None:
    """Vary the learning rate, momentum and d_max of SET one at a time, and print the results."""
    rows = []
    settings = [(learning_rate, 0.5, 0.1) for learning_rate in (0.05, 0.2, 0.8)]
    settings += [(0.2, momentum, 0.1) for momentum in (0, 0.9)]
    settings += [(0.2, 0.5, d_max) for d_max in (0.02, 0.3)]
    for learning_rate, momentum, d_max in settings:
        _, metrics = fit_classic(
            dataset,
            presentation=SET(d_max),
            learning_rate_init=learning_rate,
            momentum=momentum,
            error_tolerance=d_max,
            random_state=0,
            **parameters,
        )
        metrics |= {name: f"{metrics[name]:.3f}" for name in ("Train %", "Test %")}
        rows.append(
            {"Learning rate": learning_rate, "Momentum": momentum, "d_max": d_max} | metrics
        )
    print_table("SET on OCR: parameter sweep", rows)


def reproduce_adaptive_skipping() -> None:
    """Print the tables of Devi and Kuppuswami.

    The paper gives no hyperparameters. These are `classic()`'s, without momentum, which oscillates.
    """
    X, y = LINEAR_TRAIN_INPUTS[:, None], 3 * LINEAR_TRAIN_INPUTS - 4
    rows, first_seed_models = [], {}
    for d_max, name in product((0.01, 5e-5), ("Standard", "Adaptive")):
        rule = AdaptiveSkip(d_max) if name == "Adaptive" else Standard()
        parameters = {
            "presentation": rule,
            "error_tolerance": d_max,
            "stop_when_learned": True,
            "momentum": 0,
        }
        models = [
            SpeedMLPRegressor.classic((), shuffle=False, random_state=seed, **parameters)
            for seed in range(9)
        ]
        fit_seconds = [min(time_call(model.fit, X, y) for _ in range(20)) for model in models]
        rows.append({
            "d_max": d_max,
            "Method": name,
            "Epochs": np.median([model.n_iter_ for model in models]),
            "Presented": np.median([model.n_presented_ for model in models]),
            "Microseconds": 1e6 * np.median(fit_seconds),
        })  # fmt: skip
        standard_row = rows[-2] if name == "Adaptive" else rows[-1]
        rows[-1]["Microseconds saved"] = standard_row["Microseconds"] - rows[-1]["Microseconds"]
        first_seed_models[f"{name}, d_max {d_max}"] = models[0]
    print_table("y = 3x - 4, median of 9 seeds (the paper: 5 epochs, 25 and 22 presented)", rows)
    for test_name, inputs in LINEAR_TEST_INPUTS.items():
        x = np.array(inputs)
        predictions = {
            name: [f"{y:.2f}" for y in model.predict(x[:, None])]
            for name, model in first_seed_models.items()
        }
        print_table(f"Test {test_name}", {"Input": x, "Expected": 3 * x - 4} | predictions)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--figure",
        type=Path,
        default="docs/figures/speed_training.png",
        help="output path of the plot",
    )
    arguments = parser.parse_args()
    start_benchmark()

    X = np.array(list(product([0, 1], repeat=4)))
    four_and = Dataset("4-AND", X, X.all(axis=1), X, X.all(axis=1))
    reproduce_rimer_table(
        four_and, 9, hidden_layer_sizes=4, shuffle=False, stop_when_learned=True, max_iter=10_000
    )

    cancer = load_dataset("breast_cancer_wisconsin", arguments.data)
    cancer = replace(
        cancer, name="breast cancer", X_train=cancer.X_train / 10, X_test=cancer.X_test / 10
    )
    reproduce_rimer_table(cancer, 9, hidden_layer_sizes=5, max_iter=1000)

    ocr, positive_class = load_dataset("ocr").to_scaled(), CHARACTERS.index("a")
    ocr = replace(
        ocr, name="OCR", y_train=ocr.y_train == positive_class, y_test=ocr.y_test == positive_class
    )
    models = reproduce_rimer_table(ocr, 1, hidden_layer_sizes=32, max_iter=500)
    print_selection_overhead(
        ocr, hidden_layer_sizes=32, max_iter=500, presentation="set", random_state=0
    )
    run_parameter_sweep(ocr, hidden_layer_sizes=32, max_iter=500)
    display = HistoryDisplay.from_estimator(models["Standard"], name="Standard")
    HistoryDisplay.from_estimator(models["SET"], axes=display.axes_, name="SET")
    display.figure_.savefig(arguments.figure, dpi=90)

    reproduce_adaptive_skipping()


if __name__ == "__main__":
    main()
