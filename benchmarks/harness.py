"""Shared benchmark utilities: command-line options, timing, test metrics and Markdown output."""

import argparse
import os
import platform
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.datasets import Dataset
from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._native import core

REPORTED_PACKAGES = ("speedmlp", "numpy", "scikit-learn", "jax", "torch", "onnxruntime")
REPORTED_PACKAGES += ("lightgbm", "xgboost", "catboost", "chimeraboost", "pytabkit")


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return an argument parser with the dataset directory options."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, help="directory of NAME.npz datasets (default: download from OpenML)"
    )
    parser.add_argument("--tables", type=Path, help="directory of NAME.parquet tabular datasets")
    return parser


def start_benchmark() -> None:
    """Print the hardware and package versions, and suppress all warnings.

    Many benchmarks stop training before convergence on purpose.
    """
    warnings.simplefilter("ignore")
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    cpu_names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    versions = [f"Python {platform.python_version()}"]
    for package in REPORTED_PACKAGES:
        try:
            versions.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            continue
    processor = cpu_names[0] if cpu_names else platform.processor()
    print(f"{processor}, {os.cpu_count()} cores, {core.get_isa()}; {', '.join(versions)}\n")


class MeasuredSeconds(float):
    """A duration that a function returns to override the wall time measured by `time_call`."""


def time_call(function: Callable[..., Any], *arguments: Any) -> float:
    """Return the duration of `function(*arguments)` in seconds."""
    start_time = time.perf_counter()
    result = function(*arguments)
    return result if isinstance(result, MeasuredSeconds) else time.perf_counter() - start_time


def measure_min_seconds(
    functions: Mapping[str, Callable[[], Any]], round_count: int = 5, call_count: int = 1
) -> dict[str, float]:
    """Return each function's minimum time per call over `round_count` rounds, after a warm-up.

    A round averages `call_count` calls. The functions are interleaved, so that system noise
    affects them equally.
    """
    timings: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(round_count + 1):
        for name, function in functions.items():
            timings[name].append(sum(time_call(function) for _ in range(call_count)) / call_count)
            time.sleep(0.15)  # lets a library's worker threads stop spin-waiting
    return {name: min(seconds[1:]) for name, seconds in timings.items()}


def evaluate_model(model: Any, dataset: Dataset) -> tuple[float, float]:
    """Return the test error rate and log loss.

    For regression, return the RMSE in standard deviations of the training target, and NaN.
    """
    if dataset.is_regression:
        residuals = (model.predict(dataset.X_test) - dataset.y_test) / dataset.y_train.std(axis=0)
        return float(np.sqrt(np.mean(residuals**2))), np.nan
    probabilities = model.predict_proba(dataset.X_test).astype(float)
    if dataset.y_test.ndim == 2:
        likelihoods = np.where(dataset.y_test, probabilities, 1 - probabilities)
        is_misclassified = likelihoods < 0.5
    else:
        class_indices = np.searchsorted(model.classes_, dataset.y_test)
        likelihoods = probabilities[np.arange(len(class_indices)), class_indices]
        is_misclassified = probabilities.argmax(axis=1) != class_indices
    return float(is_misclassified.mean()), float(-np.log(np.maximum(likelihoods, 1e-7)).mean())


def get_estimator_class(dataset: Dataset) -> Any:
    return SpeedMLPRegressor if dataset.is_regression else SpeedMLPClassifier


def fit_and_score(model: Any, dataset: Dataset) -> dict[str, float]:
    """Fit `model`, and return the fit time, test error and test log loss."""
    fit_seconds = time_call(model.fit, dataset.X_train, dataset.y_train)
    error, log_loss = evaluate_model(model, dataset)
    return {"seconds": fit_seconds, "error": error, "log_loss": log_loss}


def run_trials(
    estimator_class: Any, dataset: Dataset, seed_count: int, **parameters: Any
) -> pd.DataFrame:
    """Return one row of `fit_and_score` results for each seed."""
    models = [estimator_class(random_state=seed, **parameters) for seed in range(seed_count)]
    return pd.DataFrame([fit_and_score(model, dataset) for model in models])


@contextmanager
def compile_program(source_name: str, *flags: str) -> Iterator[Path]:
    """Compile a C file in this directory, and yield the path of the temporary executable."""
    with tempfile.TemporaryDirectory() as build_directory:
        executable = Path(build_directory, "program")
        command = ["cc", "-O3", Path(__file__).with_name(source_name), *flags, "-o", executable]
        subprocess.run(command, check=True)
        yield executable


def compute_geometric_mean(values: Iterable[float]) -> float:
    """Return the geometric mean of `values`, ignoring NaN."""
    return float(np.exp(np.log(pd.Series(list(values), dtype=float)).mean()))


def print_table(title: str, rows: Any) -> None:
    """Print `rows`, which is any input that `pandas.DataFrame` accepts, as a Markdown table."""

    def format_cell(value: Any) -> str:
        if isinstance(value, str):
            return value
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    table = pd.DataFrame(rows).map(format_cell)
    print(f"### {title}\n\n| {' | '.join(table)} |\n|{'---|' * table.shape[1]}")
    print(*(f"| {' | '.join(row)} |" for row in table.to_numpy()), "", sep="\n", flush=True)
