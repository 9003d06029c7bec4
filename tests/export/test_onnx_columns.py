"""The conversion of the user's columns in a tabular estimator's ONNX model."""

import unicodedata

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support.tables import (
    fit_category_indices,
    fit_tabular,
    make_column_frame,
    make_parsed_table,
)

onnxruntime = pytest.importorskip("onnxruntime")

X, y = make_parsed_table()
FORMATTED_COLUMNS = ["amount", "day", "clock"]


def run_export(model, inputs):
    onnx.checker.check_model(exported := model.to_onnx(), full_check=True)
    return onnxruntime.InferenceSession(exported.SerializeToString()).run(None, inputs)[0]


def test_to_onnx_names_every_column_that_needs_a_parser():
    with pytest.raises(ValueError, match=r"columns \['amount', 'day', 'clock'\] were parsed"):
        fit_tabular(X, y).to_onnx()


def test_to_onnx_matches_predict_on_converted_columns():
    table = X.drop(columns=FORMATTED_COLUMNS)
    model = fit_tabular(table, y)
    table.loc[0, ["zoned", "size", "paid", "ratio", "code"]] = None
    table.loc[1, ["paid", "ratio", "code"]] = [" TRUE", " 1e-1\t", "12345"]
    table.loc[2, "zoned"] += pd.Timedelta(days=4000)
    inputs = {
        name: table[name].astype("string").fillna("").to_numpy(object)
        for name in ("size", "paid", "ratio", "code")
    }
    inputs["zoned"] = (table.zoned - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    inputs |= {"vector": np.stack(table.vector), "empty": np.zeros(len(table))}
    assert_allclose(run_export(model, inputs), model.predict(table), atol=1e-4)


@pytest.mark.parametrize(
    "cells",
    [
        ["São Paulo", "Lima", ""],
        ["\tsão paulo\r\n", "São\u00a0 Paulo", "\n", unicodedata.normalize("NFD", "São Paulo")],
        ["\t"],
    ],
    ids=["normalized", "variants", "blank"],
)
def test_to_onnx_matches_whitespace_and_decomposed_letters(cells):
    model = fit_category_indices(["São Paulo", "Lima", None])
    predictions = run_export(model, {"x": np.array(cells, object)})
    assert_allclose(predictions, model.predict(make_column_frame(cells)), atol=1e-4)
