"""Containers, dtypes and validation of the MLP estimators' array arguments."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from speedmlp import SampleSelector, SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import make_integer_classification, make_task
from tests.support.models import assert_same_weights, fit_small_classifier

X, y = make_integer_classification()


def make_read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def make_unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


CONVERTERS = {
    "list": np.ndarray.tolist,
    "Fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read-only": make_read_only,
    "unaligned": make_unaligned,
    "masked": np.ma.masked_array,
    "pandas": lambda X: pd.DataFrame(X, columns=list("abcde")),
    "nullable": lambda X: pd.DataFrame(X).astype(
        {0: "Int64", 1: "Float32", 2: "double[pyarrow]", 3: "boolean"}
    ),
    "boolean": lambda X: pd.DataFrame(X).astype({0: "int8", 3: bool}),
    "Polars": lambda X: pl.DataFrame(X, list("abcde")).cast({"a": pl.Int16, "d": pl.Boolean}),
} | {
    dtype: lambda X, dtype=dtype: X.astype(dtype)
    for dtype in ["u1", "i1", "i2", "u4", "i8", "f2", "f4", ">f8", "g", "O"]
}


def fit_classifier(X, y=y):
    """Fit a small classifier, by default to the module's labels."""
    return fit_small_classifier(X, y)


def replace_one_value(value):
    """Return a copy of X with `value` in row 0 of column 2."""
    modified = X.copy()
    modified[0, 2] = value
    return modified


INVALID_X = {
    "NaN": (replace_one_value(np.nan), "NaN.*column 2.*SimpleImputer"),
    "infinity": (replace_one_value(-np.inf), "infinity in column 2"),
    "float32": (replace_one_value(np.nan).astype("f4"), "NaN.*column 2"),
    "masked": (np.ma.masked_equal(replace_one_value(-1), -1), "NaN.*column 2"),
    "sparse": (sparse.csr_array(replace_one_value(np.nan)), "NaN.*column 2"),
    "text": (np.where([0, 0, 1, 0, 0], "x", X.astype(object)), "Column 2 .*OneHotEncoder"),
    "1d": (X[:, 0], "Reshape your data"),
    "3d": (X[:, :, None], "dim 3"),
    "complex": (X + 1j, "Complex"),
    "empty": (X[:0], "0 sample"),
}


@pytest.mark.parametrize("container", CONVERTERS)
def test_fit_is_independent_of_container_and_dtype(container):
    expected, model = fit_classifier(X), fit_classifier(CONVERTERS[container](X))
    assert_same_weights(model, expected)
    assert_array_equal(model.predict(CONVERTERS[container](X)), expected.predict(X))


@pytest.mark.parametrize("sparse_format", ["csr", "csc", "coo", "lil", "dok", "bsr"])
def test_fit_is_independent_of_sparse_format(sparse_format):
    assert_same_weights(
        fit_classifier(sparse.coo_matrix(X.astype(int)).asformat(sparse_format)),
        fit_classifier(sparse.csr_array(X)),
    )


@pytest.mark.parametrize(
    "container",
    [
        list,
        pd.Series,
        pl.Series,
        pd.Categorical,
        lambda y: pd.array(y, "Int64"),
        lambda y: pd.Series(y.astype(str)),
    ],
)
def test_fit_is_independent_of_label_container(container):
    assert_same_weights(fit_classifier(X, container(y)), fit_classifier(X))


def test_constant_column_does_not_affect_predictions():
    model = fit_classifier(X)
    assert_array_equal(model.predict_proba(X + np.array([0, 0, 0, 0, 1e6])), model.predict_proba(X))


@pytest.mark.parametrize("case", INVALID_X)
def test_invalid_X_error_names_cause(case):
    X_invalid, message = INVALID_X[case]
    model = fit_classifier(X)
    for method in (
        fit_classifier,
        model.predict,
        lambda X: model.predict(X[:2]),
        lambda X: model.partial_fit(X, y),
    ):
        with pytest.raises(ValueError, match=message):
            method(X_invalid)


@pytest.mark.parametrize(
    ("estimator", "arguments", "message"),
    [
        (SpeedMLPClassifier, {"y": y[1:]}, "inconsistent numbers"),
        (SpeedMLPClassifier, {"y": y + 0.5}, "continuous"),
        (SpeedMLPClassifier, {"y": np.where(y, y, np.nan)}, "y contains NaN"),
        (SpeedMLPClassifier, {"y": np.where(y, "a", None)}, "y contains .*missing"),
        (SpeedMLPClassifier, {"y": np.c_[y, y]}, "multilabel"),
        (SpeedMLPRegressor, {"y": np.where(y, y, np.inf)}, "y contains infinity"),
        (SpeedMLPRegressor, {"y": np.where(y, "a", "b")}, "of y is not numeric"),
        (SpeedMLPRegressor, {"X": X * 1e200}, "too large"),
        (SpeedMLPRegressor, {"sample_weight": -np.ones(200)}, "Negative"),
        (SpeedMLPRegressor, {"sample_weight": np.zeros(200)}, "non-zero"),
        (SpeedMLPRegressor, {"sample_weight": np.ones(3)}, "sample_weight.shape"),
        (SpeedMLPRegressor, {"X_val": X}, "must be passed together"),
        (SpeedMLPRegressor, {"X_val": X[:, 1:], "y_val": y}, "features"),
        (SpeedMLPRegressor, {"X_val": replace_one_value(np.nan), "y_val": y}, "X_val contains NaN"),
        (SpeedMLPClassifier, {"X_val": X, "y_val": y + 1}, "not in classes_"),
    ],
)
def test_invalid_fit_argument_error_names_cause(estimator, arguments, message):
    with pytest.raises(ValueError, match=message):
        estimator().fit(**{"X": X, "y": y} | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X.astype(str)}, "Column 0 of X is not numeric"),
        ({"X": [[*row[:4], "7"] for row in X]}, "Column 4 of X is not numeric"),
        ({"X": pd.DataFrame(X, columns=["a", "repeated", "repeated", "b", "c"])}, "repeated"),
        ({"y": y.astype(str)}, "of y is not numeric"),
        ({"y": np.ma.masked_equal(y, 1)}, "y contains NaN"),
        ({"sample_weight": np.ma.masked_equal(y, 1)}, "sample_weight contains NaN"),
        ({"sample_weight": y.astype(str)}, "of sample_weight is not numeric"),
    ],
)
def test_strings_masked_values_and_duplicate_names_are_rejected(arguments, message):
    with pytest.raises(ValueError, match=message):
        SpeedMLPRegressor().fit(**{"X": X, "y": y} | arguments)


@pytest.mark.parametrize("labels", [y, np.array(["a", "b", "c"])[y]], ids=["numbers", "text"])
def test_masked_label_is_rejected(labels):
    with pytest.raises(ValueError, match="NaN"):
        fit_classifier(X, np.ma.masked_array(labels, y == 1))


def test_duplicate_sparse_entries_are_summed():
    halves = sparse.csr_array(X / 2)
    duplicated = sparse.csr_array(
        (halves.data.repeat(2), halves.indices.repeat(2), 2 * halves.indptr)
    )
    assert_same_weights(fit_classifier(duplicated), fit_classifier(sparse.csr_array(X)))


def test_int32_labels_groups_and_indices_are_accepted():
    """int32 is the default of many libraries, and of `RandomState` on Windows."""
    _, X, y = make_task("multiclass", 1000)
    groups = np.arange(1000) // 4
    models = [
        SpeedMLPClassifier(max_iter=2, random_state=0).fit(
            X, y.astype(dtype), groups=groups.astype(dtype)
        )
        for dtype in ("i4", "i8")
    ]
    assert_array_equal(models[0].coefs_[0], models[1].coefs_[0])
    selector = SampleSelector(3, safeguard=False, shuffle=False)
    selector.update(selector.select()[0].astype("i4"), [0, 1, 0])
    assert selector.select()[0].tolist() == [1]
