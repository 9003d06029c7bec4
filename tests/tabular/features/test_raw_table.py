"""The training table's columns and row hashes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.support.tables import make_column_frame, read_raw_table


@pytest.mark.parametrize(
    "values",
    [
        pd.date_range("2025-06-01", periods=3000, freq="s"),
        pd.date_range("2025-06-01", periods=3000, freq="ms"),
        np.r_[np.nan, np.inf, 10**12 + np.arange(2998)],
    ],
    ids=["seconds", "milliseconds", "identifiers"],
)
def test_row_hashes_distinguish_close_values_with_large_offset(values):
    assert len(set(read_raw_table(make_column_frame(values)).compute_row_hashes())) == 3000


def test_equal_rows_have_equal_hashes():
    frame = pd.DataFrame({"x": [0.0, np.nan, 1, -0.0, np.nan, 1], "text": list("aaaaab")})
    hashes = read_raw_table(frame).compute_row_hashes()
    assert pd.factorize(hashes)[0].tolist() == [0, 1, 2, 0, 1, 3]


def test_row_hashes_ignore_error_in_last_digit(rng):
    X = rng.normal(size=(500, 3))
    expected = read_raw_table(X).compute_row_hashes()
    assert_array_equal(read_raw_table(np.nextafter(X, np.inf)).compute_row_hashes(), expected)


def test_cardinalities_are_zero_for_numeric_columns():
    table = read_raw_table(pd.DataFrame({"x": [1, 2, 3], "text": list("aba")}))
    assert table.cardinalities.tolist() == [0, 2]
