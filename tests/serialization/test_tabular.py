"""Serialization of the tabular estimators."""

import pickle

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from tests.support.models import predict_continuous
from tests.support.serialization import round_trip_joblib, round_trip_pickle, round_trip_skops
from tests.support.tables import fit_tabular, make_shop_table, parametrize_tabular_estimators

X, y = make_shop_table(600)
X_TEST, Y_TEST = make_shop_table(seed=1)


@parametrize_tabular_estimators(y)
@pytest.mark.parametrize("round_trip", [round_trip_pickle, round_trip_joblib, round_trip_skops])
def test_round_trip_preserves_predictions_and_parameters(estimator, targets, round_trip):
    table = X.assign(many=[f"m{i % 90}" for i in range(600)], when=X.when.dt.tz_localize("UTC"))
    model = fit_tabular(table, targets, estimator, n_members=2, categorical_features=["count"])
    restored = round_trip(model)
    assert_array_equal(predict_continuous(restored, table), predict_continuous(model, table))
    assert vars(restored).keys() == vars(model).keys()
    assert restored.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        round_trip(clone(model)).predict(table)


def test_memory_mapped_model_predicts(tmp_path):
    joblib.dump(model := fit_tabular(X, y), tmp_path / "model")
    assert_array_equal(
        predict_continuous(joblib.load(tmp_path / "model", mmap_mode="r"), X_TEST),
        predict_continuous(model, X_TEST),
    )


def test_pickle_excludes_training_rows_pandas_objects_and_private_modules():
    table, targets = make_shop_table(6000)
    saved = pickle.dumps(
        fit_tabular(table.assign(id=[f"secret {i}" for i in table.index]), targets)
    )
    assert not any(word in saved for word in (b"secret", b"pandas", b"speedmlp._"))
