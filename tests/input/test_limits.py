"""The limits on the size of the input, and the parsing of cells just within them."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from speedmlp import (
    SpeedMLPClassifier,
    SpeedMLPRegressor,
    SpeedTabularClassifier,
    SpeedTabularRegressor,
    _limits,
)
from speedmlp._limits import MAX_CELL_LENGTH, MAX_CLASSES, MAX_MEMBERS
from tests.support.sources import REPOSITORY_ROOT
from tests.support.tables import fit_tabular, make_column_frame

TEXTS, TARGETS = ["a", "b"] * 20, np.arange(40) % 2


@pytest.fixture
def bounded_allocation():
    """Fail the test if it allocates 50 MB at once."""
    tracemalloc.start()
    yield
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 50e6


@pytest.mark.parametrize(
    ("fit", "X", "y", "message"),
    [
        (SpeedMLPRegressor().fit, sparse.coo_array((2, 2**40)), [0, 1], "columns in X"),
        (SpeedMLPRegressor().partial_fit, np.broadcast_to(0, (2, 2**30)), [0, 1], "columns in X"),
        (SpeedTabularRegressor().fit, [[0] * 100_001] * 1000, [0] * 1000, "100,001 columns in X"),
        (SpeedMLPClassifier().fit, [[0], [1]], sparse.csr_array((2, 2**30)), "columns in y"),
        (SpeedMLPClassifier().fit, [[0]] * 99, ["a" * 1_000_001] * 99, "characters in a label"),
        (SpeedTabularRegressor().fit, [[b"a" * 1_000_001]] * 99, [0] * 99, "cell of length"),
        (SpeedTabularRegressor(MAX_MEMBERS + 1).fit, [[0], [1]], [0, 1], "n_members == 10001"),
    ],
)
def test_fit_rejects_oversized_input(fit, X, y, message, bounded_allocation):
    with pytest.raises(ValueError, match=message):
        fit(X, y)


@pytest.mark.parametrize("estimator", [SpeedMLPClassifier, SpeedTabularClassifier])
def test_fit_rejects_too_many_classes(estimator, bounded_allocation):
    y = np.arange(MAX_CLASSES + 1)
    with pytest.raises(ValueError, match="100,001 or more classes in y, but the limit is 100,000"):
        estimator().fit(y[:, None], y)


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize("library", ["list", "pandas", "polars"])
def test_fit_and_predict_reject_oversized_cell(library, n_rows):
    def make_table(cells):
        if library == "list":
            return [[cell] for cell in cells]
        return {"pandas": pd, "polars": pl}[library].DataFrame({"x": cells})

    X = make_table(["1" * (MAX_CELL_LENGTH + 1), *TEXTS][:n_rows])
    message = "Column ('x'|0) of X has a cell of length 1,000,001"
    with pytest.raises(ValueError, match=message):
        fit_tabular(X, TARGETS[:n_rows])
    for cells in (TEXTS, TARGETS.tolist()):
        with pytest.raises(ValueError, match=message):
            fit_tabular(make_table(cells), TARGETS).predict(X)


def test_long_cell_in_list_does_not_pad_other_cells(bounded_allocation):
    X = [[text] for text in ["c" * MAX_CELL_LENGTH, *TEXTS[1:]]]
    assert fit_tabular(X, TARGETS).score(X, TARGETS) > 0.5


@pytest.mark.parametrize(
    ("prefix", "unit"),
    [
        *[("", unit) for unit in ("1", " ", "1,234", "1 ", ":11", "1 day", "-")],
        *[(prefix, "1") for prefix in ("1.", "1e", "1:11:11.", "2020-01-01 00:00:00.")],
        ("jan", "a"),
    ],
)
def test_near_matches_of_maximum_length_are_parsed(prefix, unit):
    """A pattern that backtracks quadratically would take hours on these cells."""
    cell = prefix + unit * ((MAX_CELL_LENGTH - 30) // len(unit)) + "\nx!"
    X = make_column_frame([cell, cell, *TEXTS[2:]])
    unseen = make_column_frame([cell + "!"])
    assert np.isfinite(fit_tabular(X, TARGETS).predict(unseen)).all()
    with pytest.raises(ValueError, match="it was a column of numbers") as error:
        fit_tabular(make_column_frame(TARGETS), TARGETS).predict(unseen)
    assert len(str(error.value)) < 300


def test_api_page_states_every_limit():
    text = (REPOSITORY_ROOT / "docs/api.md").read_text("utf-8")
    limits = [value for name, value in vars(_limits).items() if name.startswith("MAX_")]
    assert [limit for limit in limits if f"| {limit:,}" not in text] == []
