"""scikit-learn's estimator conformance checks."""

import pytest
from sklearn.base import clone
from sklearn.utils import estimator_checks

from speedmlp import (
    SpeedMLPClassifier,
    SpeedMLPRegressor,
    SpeedTabularClassifier,
    SpeedTabularRegressor,
)

ESTIMATORS = [
    SpeedMLPClassifier(),
    SpeedMLPRegressor(),
    SpeedTabularClassifier(),
    SpeedTabularRegressor(),
]


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_estimator_passes_sklearn_check(estimator, check):
    if "sample_weight_equivalence" in str(check) and "MLP" in str(estimator):  # rtol is 1e-7
        estimator = clone(estimator).set_params(dtype="float64", presentation="standard")
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_estimator_checks_column_name_consistency(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
