"""Time prediction, `partial_fit` and sparse epochs against scikit-learn and ONNX Runtime."""

from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from joblib import cpu_count
from scipy import sparse
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.datasets import Dataset, load_dataset
from benchmarks.harness import (
    MeasuredSeconds,
    create_parser,
    measure_min_seconds,
    print_table,
    start_benchmark,
    time_call,
)
from benchmarks.mlp_baselines import NO_SKIPPING_PARAMETERS, make_speedmlp_epoch
from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor


def measure_time_ratios(
    network: str, operation: str, functions: dict[str, Any], call_count: int, round_count: int = 9
) -> dict[str, Any]:
    """Return a row with the time of `functions["speedmlp"]`, and the others' relative times."""
    timings = measure_min_seconds(functions, round_count, call_count)
    speedmlp_seconds = timings.pop("speedmlp")
    return {
        "Network": network,
        "Operation": operation,
        "Microseconds": 1e6 * speedmlp_seconds,
        **{name: seconds / speedmlp_seconds for name, seconds in timings.items()},
    }


def measure_dense_calls(layer_sizes: list[int]) -> list[dict[str, Any]]:
    """Time prediction and `partial_fit`. An output layer of size 1 selects regression."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100_000, layer_sizes[0]), np.float32)
    if layer_sizes[-1] > 1:
        y = rng.integers(layer_sizes[-1], size=2000)
        estimator_classes = SpeedMLPClassifier, MLPClassifier
        method_name, output_name = "predict_proba", "probabilities"
    else:
        y = X[:2000, 0]
        estimator_classes = SpeedMLPRegressor, MLPRegressor
        method_name, output_name = "predict", "prediction"
    model, sklearn_model = (
        estimator_class(hidden_layer_sizes=layer_sizes[1:-1], max_iter=2).fit(X[:2000], y)
        for estimator_class in estimator_classes
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cpu_count()
    session = onnxruntime.InferenceSession(model.to_onnx("float32").SerializeToString(), options)

    rows, network = [], "-".join(map(str, layer_sizes))
    for row_count, call_count in ((1, 500), (100, 100), (100_000, 1)):
        functions = {
            "speedmlp": partial(getattr(model, method_name), X[:row_count]),
            "scikit-learn": partial(getattr(sklearn_model, method_name), X[:row_count]),
            "ONNX Runtime": partial(session.run, [output_name], {"X": X[:row_count]}),
        }
        operation = f"`{method_name}`, {row_count:,} row(s)"
        rows.append(measure_time_ratios(network, operation, functions, call_count))
    functions = {
        "speedmlp": partial(model.partial_fit, X[:32], y[:32]),
        "scikit-learn": partial(sklearn_model.partial_fit, X[:32], y[:32]),
    }
    return [*rows, measure_time_ratios(network, "`partial_fit`, 32 rows", functions, 100)]


def measure_sparse_epoch(dataset: Dataset) -> dict[str, Any]:
    """Time one epoch. Subtracting a one-epoch fit from a six-epoch fit excludes the setup."""
    dataset = dataset.to_scaled()
    X, y = dataset.X_train, dataset.y_train

    def time_epoch(estimator_class: Any, **parameters: Any) -> MeasuredSeconds:
        one_epoch_seconds, six_epoch_seconds = (
            time_call(estimator_class(max_iter=max_iter, **parameters).fit, X, y)
            for max_iter in (1, 6)
        )
        return MeasuredSeconds((six_epoch_seconds - one_epoch_seconds) / 5)

    functions = {
        "speedmlp": partial(time_epoch, SpeedMLPClassifier, **NO_SKIPPING_PARAMETERS),
        "scikit-learn": partial(time_epoch, MLPClassifier),
    }
    return measure_time_ratios(dataset.name, "one sparse epoch", functions, 2, round_count=1)


def measure_empty_column_cost(dataset: Dataset) -> dict[str, Any]:
    X, model = dataset.X_train, SpeedMLPClassifier(random_state=0)
    X_padded = sparse.csr_array((X.data, X.indices, X.indptr), (X.shape[0], 2**20))
    seconds, padded_seconds = (time_call(model.fit, x, dataset.y_train) for x in (X, X_padded))
    return {
        "Case": f"Fit of {dataset.name}, padded to 2^20 columns / unpadded",
        "Time ratio": padded_seconds / seconds,
    }


def measure_one_hot_cost(dataset: Dataset) -> dict[str, Any]:
    X, y = dataset.X_train.astype("f4"), dataset.y_train
    X_nonzero = np.random.default_rng(0).standard_normal(X.shape, "f4")
    layer_sizes = [X.shape[1], 100, 1]
    epoch_functions = {
        "one-hot": make_speedmlp_epoch(X, y, layer_sizes, batch_size=96, thread_count=1),
        "nonzero": make_speedmlp_epoch(X_nonzero, y, layer_sizes, batch_size=96, thread_count=1),
    }
    timings = measure_min_seconds(epoch_functions)
    return {
        "Case": f"Epoch of one-hot {dataset.name} / a matrix without zeros",
        "Time ratio": timings["one-hot"] / timings["nonzero"],
    }


def main() -> None:
    arguments = create_parser(__doc__).parse_args()
    start_benchmark()
    networks = [16, 100, 26], [64, 100, 2], [16, 100, 1], [784, 256, 128, 10]
    rows = [row for layer_sizes in networks for row in measure_dense_calls(layer_sizes)]
    news20 = load_dataset("news20", arguments.data)
    rows.append(measure_sparse_epoch(news20))
    print_table(f"Time relative to speedmlp, on {cpu_count()} core(s)", rows)
    adult = load_dataset("adult", arguments.data)
    print_table("Cost of zeros", [measure_empty_column_cost(news20), measure_one_hot_cost(adult)])


if __name__ == "__main__":
    main()
