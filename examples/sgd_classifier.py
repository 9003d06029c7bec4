"""Add sample skipping to scikit-learn's SGDClassifier with SampleSelector."""

import time

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.linear_model import SGDClassifier

from speedmlp import SampleSelector

X, y = make_blobs(120_000, 50, centers=2, center_box=(-1, 1), random_state=0)
X, y, X_test, y_test = X[:100_000], y[:100_000], X[100_000:], y[100_000:]

for rule in ("standard", "set"):
    model = SGDClassifier("log_loss", learning_rate="constant", eta0=0.002, random_state=0)
    selector = SampleSelector(len(X), rule, random_state=0)
    start_time, presented_count = time.perf_counter(), 0
    for _ in range(20):
        indices, weights = selector.select()
        model.partial_fit(X[indices], y[indices], classes=[0, 1], sample_weight=weights)
        errors = np.abs(model.predict_proba(X[indices])[:, 1] - y[indices])
        selector.update(indices, errors)
        presented_count += len(indices)
    seconds, accuracy = time.perf_counter() - start_time, model.score(X_test, y_test)
    print(f"{rule}: accuracy {accuracy:.4f}, presented {presented_count}, seconds {seconds:.2f}")
