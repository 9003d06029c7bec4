"""What an editor knows of the estimators. pyright checks this script; it is never run."""

# pyright: reportUnnecessaryTypeIgnoreComment=true

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

from speedmlp import HistoryDisplay, SpeedMLPClassifier, SpeedMLPRegressor, rules

X, y = np.zeros((4, 2)), [0, 1, 0, 1]
classifier = SpeedMLPClassifier((8,), "tanh", presentation=rules.SET(), class_weight="balanced")
regressor = SpeedMLPRegressor(loss="poisson", dtype=np.float64, n_iter_no_change=np.inf)

assert_type(classifier.fit(X, y), SpeedMLPClassifier)
assert_type(classifier.partial_fit(X, y, classes=[0, 1]), SpeedMLPClassifier)
assert_type(classifier.classes_, NDArray[Any])
assert_type(regressor.n_features_in_, int)
assert_type(regressor.loss_curve_, list[float])
assert_type(regressor.settings_, dict[str, Any])
assert_type(regressor.stop_reason_, str | None)
assert_type(HistoryDisplay.from_estimator(regressor), HistoryDisplay)

# Each of these mistakes must be seen.
SpeedMLPClassifier(loss="poisson")  # pyright: ignore[reportArgumentType]
SpeedMLPClassifier(activation="gelu")  # pyright: ignore[reportArgumentType]
SpeedMLPClassifier(learning_rate=0.01)  # pyright: ignore[reportArgumentType]
regressor.partial_fit(X, y, classes=[0, 1])  # pyright: ignore[reportCallIssue]
