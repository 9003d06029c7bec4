"""Time the tabular classifier on a large synthetic table with a rare class.

The log loss is its expectation under the true probabilities, and the rate is the mean predicted
probability over the true one.
"""

import numpy as np
from joblib import cpu_count
from lightgbm import LGBMClassifier
from scipy.special import expit

from benchmarks.harness import create_parser, print_table, start_benchmark, time_call
from speedmlp import SpeedTabularClassifier

TEST_ROW_COUNT = 200_000


def make_table(row_count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return 20 columns, labels with about 0.3% positives, and their true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 20)).astype(np.float32)
    logits = X[:, 0] - np.abs(X[:, 1]) + np.tanh(X[:, 2] * X[:, 3]) + 1.5 * (X[:, 4] > 1) - 6.2
    X[:, :8:2] = np.exp(X[:, :8:2])
    probabilities = expit(logits)
    return X, rng.random(row_count) < probabilities, probabilities


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="number of training rows")
    arguments = parser.parse_args()
    start_benchmark()
    (X, y, _), (X_test, _, expected) = make_table(arguments.rows, 0), make_table(TEST_ROW_COUNT, 1)
    models = {"LightGBM": LGBMClassifier(n_jobs=cpu_count(), verbose=-1)} | {
        f"speedmlp, {rule}": SpeedTabularClassifier(
            presentation=rule, n_jobs=cpu_count(), random_state=0
        )
        for rule in ("standard", "auto")
    }
    rows = []
    for name, model in models.items():
        model.fit(X[:5000], y[:5000])  # warms up
        seconds = time_call(model.fit, X, y)
        predicted = model.predict_proba(X_test)[:, 1].clip(1e-12, 1 - 1e-12)
        loss = -np.mean(expected * np.log(predicted) + (1 - expected) * np.log1p(-predicted))
        rate = predicted.mean() / expected.mean()
        rows.append({"Learner": name, "Seconds": seconds, "Log loss": f"{loss:.5f}", "Rate": rate})
    print_table(f"{y.mean():.2%} positives, on {cpu_count()} core(s)", rows)


if __name__ == "__main__":
    main()
