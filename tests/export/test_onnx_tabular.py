"""The to_onnx export of the tabular estimators, run in ONNX Runtime."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp import SpeedTabularClassifier, SpeedTabularRegressor
from speedmlp._export.onnx.categories import add_numeric_codes, add_text_codes
from speedmlp._export.onnx.graph import GraphBuilder
from speedmlp._export.onnx.tabular import OPSET
from speedmlp._input.category_names import format_category
from speedmlp._tabular.ensemble import Member
from speedmlp._tabular.features.categories import CategoryVocabulary

onnxruntime = pytest.importorskip("onnxruntime")


def make_table(n_rows=400, seed=0):
    """Return a frame with one column of each type, and a target that depends on most of them."""
    rng = np.random.default_rng(seed)
    days = rng.uniform(0, 900, n_rows)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "rooms": rng.integers(5, size=n_rows).astype(float),
            "flag": np.where(rng.random(n_rows) < 0.5, np.nan, 1),
            "port": rng.choice(["Oslo", "oslo", "Ålesund", "Mo i Rana", None], n_rows),
            "street": [f"street {i}" for i in rng.integers(90, size=n_rows)],
            "sold": rng.random(n_rows) < 0.3,
            "grade": pd.Categorical(rng.choice([1, 2.5, 7, np.nan], n_rows)),
            "when": pd.Timestamp("1969-01-01") + pd.to_timedelta(days, "D").round("s"),
            "constant": 1.0,
            "id": [f"row {seed} {i}" for i in range(n_rows)],
        }
    )
    signal = X["size"].fillna(2) + X.rooms / 2 + (X.port == "Oslo") + X.sold + np.sin(days / 58)
    return X, (signal + (X.grade == 7) + X.street.str.endswith("1")).to_numpy(float)


def make_test_table():
    """Return rows with unknown categories, variant spellings, and missing and extreme values."""
    X, _ = make_table(200, seed=1)
    X.loc[:5, "port"] = ["Bergen", " OSLO ", "åLESUND", "mo i rana  ", "  ", "Mo  i Rana"]
    X.loc[17:19, "port"] = ["NA", "null", "nan"]
    X.loc[6:7, "street"] = [None, "elsewhere"]
    X.loc[8:12, "rooms"] = [np.nan, np.inf, -np.inf, 1e300, 2.5]
    X.loc[13:14, "flag"] = [np.inf, -3]
    X.loc[15:16, "when"] = [pd.NaT, pd.Timestamp("2100-01-01")]
    return X


def create_session(exported):
    onnx.checker.check_model(exported, full_check=True)
    return onnxruntime.InferenceSession(exported.SerializeToString())


def to_onnx_input(column, onnx_type):
    if onnx_type == "tensor(string)":
        return column.astype("string").fillna("").to_numpy(object)
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0)).dt.total_seconds()
    return column.to_numpy(float)


def check_export(model, X):
    """Assert that the ONNX outputs for X match those of the estimator, and return the session."""
    session = create_session(model.to_onnx())
    pairs = zip(session.get_inputs(), pd.DataFrame(X).items(), strict=True)
    outputs = session.run(
        None, {spec.name: to_onnx_input(column, spec.type) for spec, (_, column) in pairs}
    )
    if hasattr(model, "classes_"):
        assert_array_equal(outputs[0], model.predict(X))
        assert_allclose(outputs[1], model.predict_proba(X), atol=1e-5)
    else:
        assert_allclose(outputs[0], model.predict(X), atol=1e-5, rtol=1e-5, strict=True)
    return session


def get_names(values):
    return [value.name for value in values]


@pytest.fixture(scope="module")
def regressor():
    return SpeedTabularRegressor(2, random_state=0).fit(*make_table())


def check_category_codes(add_codes, names, values):
    """Assert that the graph from `add_codes` encodes `values` as the Python encoder does."""
    graph, categories = GraphBuilder(OPSET), CategoryVocabulary(names)
    graph.add_output(
        add_codes(graph, categories, graph.add_input("x", values.dtype)), "codes", np.int64
    )
    (codes,) = create_session(graph.build_model("categories", {})).run(None, {"x": values})
    assert_array_equal(codes, [categories.get_code(value) for value in values])


@pytest.mark.parametrize("edges", [[2], [1, 2, 3]], ids=["binary", "multiclass"])
def test_to_onnx_matches_classifier(edges):
    X, signal = make_table()
    y = np.array(["a", "b", "c", "ü"])[np.digitize(signal, edges)]
    session = check_export(SpeedTabularClassifier(2, random_state=0).fit(X, y), make_test_table())
    assert get_names(session.get_outputs()) == ["label", "probabilities"]


@pytest.mark.parametrize("n_targets", [1, 2])
@pytest.mark.parametrize("loss", ["squared_error", "poisson", "quantile"])
def test_to_onnx_matches_regressor(loss, n_targets):
    X, signal = make_table()
    y = np.c_[signal.clip(0), 10 + X.rooms][:, :n_targets].squeeze()
    session = check_export(
        SpeedTabularRegressor(1, loss=loss, random_state=0).fit(X, y), make_test_table()
    )
    assert get_names(session.get_outputs()) == ["prediction"]


def test_to_onnx_has_one_typed_input_per_column(regressor):
    X = make_test_table()
    session = check_export(regressor, X)
    assert get_names(session.get_inputs()) == list(X)
    string_inputs = [i.name for i in session.get_inputs() if i.type == "tensor(string)"]
    assert string_inputs == ["port", "street", "sold", "grade", "id"]
    assert json.loads(session.get_modelmeta().custom_metadata_map["feature_names"]) == list(X)


def test_to_onnx_handles_all_missing_row(regressor):
    check_export(regressor, make_test_table()[:0].astype({"sold": object}).reindex([0]))


def test_to_onnx_handles_mixed_member_shapes_and_output_bounds(rng):
    model = SpeedTabularRegressor(1, random_state=0).fit(*make_table())
    ensemble, members = model._model.ensemble, []
    for hidden_sizes in [(3,), (20, 7, 5)]:
        sizes = [ensemble.embedding.n_rows, *hidden_sizes, 1]
        n_weights = sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))
        members.append(Member(sizes, rng.normal(0, 0.5, n_weights).astype(np.float32)))
    model._model.ensemble = replace(
        ensemble, members=members, intercept_correction=np.array([0.25])
    )
    model._model.prediction_bounds = np.quantile(model.predict(make_test_table()), [[0.1], [0.9]])
    assert np.ptp(model.predict(make_test_table())) > 0.1
    check_export(model, make_test_table())


def test_to_onnx_handles_category_pairs_and_numeric_codes(rng):
    a, b, code = rng.integers(40, size=(3, 8000))
    X = pd.DataFrame({"a": a.astype(str), "b": b.astype(str), "code": code / 3})
    y = rng.normal(size=(40, 40))[a, b] + rng.normal(size=40)[code]
    model = SpeedTabularRegressor(1, random_state=0).fit(X, y)
    encoder = model._model.encoder
    assert 2 in encoder.vocabularies and any(
        getattr(feature, "pair_keys", None) is not None for feature in encoder.features
    )
    X.loc[:2, "a"], X.loc[2:4, "code"] = "new", [np.nan, 0.1, np.float32(1 / 3)]
    check_export(model, X[:500])


@pytest.mark.parametrize("column", [[1.0] * 50, ["a"] * 50, ["a", "b"] * 25, range(50)])
def test_to_onnx_handles_single_column(column):
    X = pd.DataFrame({"only": column})
    check_export(SpeedTabularClassifier(1, random_state=0).fit(X, np.arange(50) % 3 > 0), X)


def test_to_onnx_names_array_columns_by_index(rng):
    X = rng.integers(4, size=(100, 2)).astype(float)
    model = SpeedTabularRegressor(1, categorical_features=[1], random_state=0).fit(X, X.sum(1))
    assert get_names(check_export(model, X).get_inputs()) == ["x0", "x1"]


def test_to_onnx_avoids_collisions_with_column_names(rng):
    def fit_with_columns(names):
        X = pd.DataFrame(rng.normal(size=(60, len(names))), columns=names)
        return SpeedTabularClassifier(1, random_state=0).fit(X, X.iloc[:, 0] > 0), X

    graph = fit_with_columns(list("abcdef"))[0].to_onnx().graph
    names = ["label", "label_", graph.node[0].output[0], graph.initializer[0].name, "ü /", ""]
    session = check_export(*fit_with_columns(names))
    assert get_names(session.get_inputs()) == [*names[:-1], "_"]
    assert get_names(session.get_outputs()) == ["label__", "probabilities"]


@pytest.mark.parametrize(
    "names", [["Oslo", "oslo", " a b", "Ørje", "Straße", "1", "0", "-7", "N/A", "a\t"], [""], []]
)
def test_string_category_codes_match_encoder(names):
    variants = [
        "OSLO",
        " oslo",
        "A B  ",
        "a  b",
        "ørje",
        "ØRJE",
        "STRASSE",
        "True",
        "FALSE",
        "-7.0",
    ]
    check_category_codes(
        add_text_codes, names, np.array([*names, *variants, "", "  ", "A", "x"], object)
    )


def test_numeric_category_codes_match_encoder(rng):
    known = [0, 3, 0.1, 1 / 3, -122.12345, 1e-9, 999.99995, 12345680, 2.0**70, np.inf, np.nan]
    known += list(rng.uniform(-200, 200, 50).round(5))  # a tenth of these are rounding ties
    perturbed = np.outer(known, 1 + 1e-8 * np.arange(-60, 61)).ravel()
    adjacent = [np.nextafter(known, direction) for direction in (-np.inf, np.inf)]
    values = np.concatenate([perturbed, *adjacent, [-0.0, -np.inf, 12345681, 12345681.5]])
    check_category_codes(
        add_numeric_codes, list(dict.fromkeys(map(format_category, known))), values
    )


@pytest.mark.parametrize("n_days", [500, 2000])
@pytest.mark.parametrize("estimator", [SpeedTabularClassifier, SpeedTabularRegressor])
def test_to_onnx_matches_forecasts(estimator, n_days, rng):
    """The test dates lie before, within, between and after the training periods."""
    days = pd.Series(np.linspace(-0.2, 1.5, 1500) * n_days).round()
    X = pd.DataFrame({"end": pd.Timestamp("1969") + pd.to_timedelta(days, "D")})
    X["start"] = X.end - pd.to_timedelta(lags := rng.integers(30, size=1500), "D")
    y = 3 * days / n_days + lags / 10 + 5 * (X.end.dt.day == 1) + rng.normal(0, 0.1, 1500)
    y += 4 * (days > 0.9 * n_days)
    y = y if estimator is SpeedTabularRegressor else np.digitize(y, [2, 4])
    X.loc[::50, "end"] = pd.Timestamp("2200")  # a sentinel
    is_training = days.between(0, n_days) & ~days.between(0.4 * n_days, 0.5 * n_days)
    model = estimator(1, random_state=0).fit(X[is_training], y[is_training])
    assert len(model._model.forecaster.trend.spans) == 2
    X.loc[0, "end"] = X.loc[1, "start"] = pd.NaT
    check_export(model, X)


def test_to_onnx_converts_numbers_that_spell_dates():
    dates = pd.date_range("1969-11", periods=300)
    X = pd.DataFrame({"date": dates.strftime("%Y%m%d").astype(float)})
    X.loc[0, "date"] = np.nan
    y = np.arange(300) / 100 + (dates.day_of_week == 5)
    model = SpeedTabularRegressor(1, random_state=0).fit(X[:250], y[:250])
    assert_allclose(model.predict(X[250:]), y[250:], atol=0.3)
    check_export(model, X)
