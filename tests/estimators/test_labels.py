"""Class labels: their dtype, their number, and an edited classes_."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import accuracy_score

from speedmlp import SpeedMLPClassifier, SpeedTabularClassifier
from tests.support.data import make_task

UNSORTED_LABELS = np.array(["reject", "accept", "defer"])
parametrize_classifier = pytest.mark.parametrize(
    "estimator", [SpeedMLPClassifier, SpeedTabularClassifier]
)


def fit_and_relabel(estimator, task):
    _, X, y = make_task(task)
    model = estimator(4, random_state=0).fit(X, y.astype(int))
    model.classes_ = UNSORTED_LABELS[: len(model.classes_)]
    return model, X


@parametrize_classifier
@pytest.mark.parametrize("dtype", [int, bool, float])
def test_object_labels_give_scorable_predictions(estimator, dtype):
    _, X, y = make_task("binary")
    y = pd.Series(y.astype(dtype))
    model = estimator(random_state=0).fit(X, y.astype(object))
    assert model.predict(X).dtype == dtype
    assert model.score(X, y.astype(object)) == accuracy_score(y, model.predict(X)) > 0.9


@parametrize_classifier
def test_nan_in_list_of_text_labels_is_rejected(estimator):
    with pytest.raises(ValueError, match="y contains NaN"):
        estimator().fit([[0], [1], [2]], ["a", "b", np.nan])


def test_object_labels_keep_long_integers():
    y = np.array([-1, 2**63 + 1], object)
    assert SpeedMLPClassifier().fit([[0], [1]], y).classes_.tolist() == y.tolist()


@pytest.mark.parametrize(
    ("classes", "message"),
    [(iter([0, 1]), "classes must be a list"), (range(10**9), "limit is 100,000")],
)
def test_partial_fit_rejects_invalid_classes(classes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SpeedMLPClassifier().partial_fit([[0], [1]], [0, 1], classes=classes)


@parametrize_classifier
def test_mostly_distinct_labels_suggest_regressor(estimator):
    _, X, y = make_task("regression", 40)
    with pytest.warns(UserWarning, match="in 40 samples.*use a regressor"):
        estimator(1, max_time=1e-9).fit(X, (1e6 * y).astype(int))


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_to_sklearn_and_to_c_use_edited_classes(task):
    model, X = fit_and_relabel(SpeedMLPClassifier, task)
    expected = model.predict(X)
    assert_array_equal(model.to_sklearn().predict(X), expected)
    restored = SpeedMLPClassifier.from_sklearn(model.to_sklearn()).partial_fit(X, expected)
    assert restored.score(X, expected) > 0.9
    assert 'out[1]: the probability of "accept"' in model.to_c("predict_row")


@parametrize_classifier
def test_to_onnx_uses_edited_classes(estimator):
    onnxruntime = pytest.importorskip("onnxruntime")
    model, X = fit_and_relabel(estimator, "multiclass")
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    inputs = {"X": X} | {f"x{j}": column.copy() for j, column in enumerate(X.T)}
    [labels] = session.run(
        ["label"], {each.name: inputs[each.name] for each in session.get_inputs()}
    )
    assert_array_equal(labels, model.predict(X))
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"])[0] == "reject"


def test_export_rejects_classes_of_wrong_length():
    model, _ = fit_and_relabel(SpeedMLPClassifier, "binary")
    model.classes_ = UNSORTED_LABELS
    with pytest.raises(ValueError, match=r"classes_ must have the shape \(2,\), not \(3,\)"):
        model.to_c("predict_row")
