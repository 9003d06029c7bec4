"""Ordered categories, booleans, lists, time zones, Arrow dtypes, sparse X and records."""

import datetime
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.support.serialization import round_trip_pickle, round_trip_skops
from tests.support.tables import (
    assert_predicts,
    fit_category_indices,
    fit_tabular,
    make_column_frame,
    make_column_reader,
    make_parsed_table,
    make_shop_table,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, y = make_shop_table(200)
LEVELS = np.arange(120) % 4


@pytest.fixture(scope="module")
def model():
    return fit_tabular(X, y)


@pytest.mark.parametrize("container", [pd.DataFrame, pa.table, "polars"])
def test_ordered_category_is_ranked_even_if_unseen(container):
    sizes, codes = ["XS", "S", "M", "L", "XL"], np.tile([0, 1, 3, 4], 50)
    table = make_column_frame(pd.Categorical.from_codes(codes, sizes, ordered=True))
    if container == "polars":
        table = pl.DataFrame({"x": list(table.x)}, {"x": pl.Enum(sizes)})
    else:
        table = container(table)
    predictions = fit_tabular(table, codes).predict(make_column_frame(sizes))
    assert_allclose(predictions, range(5), atol=0.6)


def test_ordered_text_category_rejects_its_codes():
    model = fit_category_indices(["lo", "hi"], pd.CategoricalDtype(["lo", "hi"], ordered=True))
    with pytest.raises(ValueError, match="Column 'x' of X contains 1"):
        model.predict(make_column_frame([0, 1]))


@pytest.mark.parametrize("spellings", [(False, True), ("no", "Yes"), (" FALSCH", "wahr"), "NY"])
def test_boolean_spellings_are_interchangeable(spellings):
    model = fit_category_indices(list(spellings))
    cells = make_column_frame([False, True, "FALSE ", "true", "No", "yes", 0, 1], object)
    assert_predicts(model, cells, np.tile(model.predict(make_column_frame(list(spellings))), 4))


def test_letter_grades_are_not_merged_as_booleans():
    predictions = fit_category_indices(list("TFYN")).predict(make_column_frame(list("TFYN")))
    assert_allclose(predictions, range(4), atol=0.25)


def test_unicode_equivalent_text_is_one_category():
    spellings = ["São Paulo", unicodedata.normalize("NFD", "São\u00a0Paulo\r"), "\uff33ão  Paulo"]
    model = fit_tabular(make_column_frame([*spellings, "Lima"] * 30), LEVELS == 3)
    assert model._model.encoder.vocabularies[0].names == ["São Paulo", "Lima"]
    assert np.ptp(model.predict(make_column_frame(spellings))) == 0


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_list_column_is_read_as_numeric_columns(container, rng):
    matrix = rng.normal(size=(200, 4))
    matrix[1, :3] = np.nan
    lists = [None if i == 1 else row for i, row in enumerate(matrix[:, :3].tolist())]
    table = container({"vector": lists, "other": matrix[:, 3]})
    model, expected = fit_tabular(table, y), fit_tabular(matrix, y)
    assert_predicts(model, table, expected.predict(matrix))
    importances = expected.feature_importances_
    ratio = np.linalg.norm(importances[:3]) / importances[3]
    assert_allclose(model.feature_importances_, np.array([ratio, 1]) / (ratio + 1))
    with pytest.raises(ValueError, match=r"Column 'vector' .*lists of 3 numbers"):
        model.predict([{"vector": [1, 2], "other": 0}])


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "Asia/Kolkata", "UTC"])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pd.DataFrame.to_numpy])
def test_zoned_column_gives_instant_and_wall_clock_time(zone, container):
    times = pd.date_range("1965", "2060", periods=999, tz="UTC").floor("s").tz_convert(zone)
    reader = make_column_reader(container(make_column_frame(times)))
    assert reader.schema.column_types == ["datetime_tz", "datetime"]
    for j, expected in enumerate([times, times.tz_localize(None)]):
        assert_array_equal(reader.read_numbers(j), expected.as_unit("s").asi8)


def make_arrow_column(values, arrow_type=None):
    return pa.array([None, *(values[level] for level in LEVELS[1:])], arrow_type)


NUMERIC_ARROW_TYPES = [
    *(pa.int8(), pa.date32(), pa.time32("s"), pa.time64("us"), pa.duration("ns")),
    *(pa.timestamp("s", "+05:30"), pa.decimal32(5, 2), pa.decimal256(50, 2)),
]
TEXT_ARROW_TYPES = [
    *(pa.large_string(), pa.string_view(), pa.binary(1), pa.binary_view()),
    pa.dictionary(pa.int8(), pa.string()),
]
ARROW_COLUMNS = [
    *(make_arrow_column([1, 2, 3, 4], arrow_type) for arrow_type in NUMERIC_ARROW_TYPES),
    *(make_arrow_column("abcd", arrow_type) for arrow_type in TEXT_ARROW_TYPES),
    make_arrow_column(["0.5", "1.5", "2.5", "3.5"], pa.string_view()),
    make_arrow_column([2**63 + i * 2**40 + 1 for i in range(4)], pa.uint64()),
    make_arrow_column([1, 2, 3, 4], pa.float32()).cast(pa.float16()),
    make_arrow_column([[i, 1] for i in range(4)], pa.list_(pa.float32(), 2)),
    pc.run_end_encode(make_arrow_column([1, 2, 3, 4])),
]


@pytest.mark.parametrize("column", ARROW_COLUMNS, ids=lambda column: str(column.type))
@pytest.mark.parametrize("as_pandas", [False, True])
def test_arrow_dtype_is_learned(column, as_pandas):
    table = pa.table({"x": column})
    table = table.to_pandas(types_mapper=pd.ArrowDtype) if as_pandas else table
    model = fit_tabular(table, LEVELS)
    assert model.score(table, LEVELS) > 0.9
    assert_predicts(model, table, model.predict(table))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_nanosecond_durations_are_exact_in_any_batch(container):
    table = container({"x": (7 * LEVELS).astype("timedelta64[ns]")})
    assert_predicts(fit_tabular(table, LEVELS), table, LEVELS, atol=0.25)


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("categorical_features", [None, [1]])
def test_sparse_matrix_matches_dense(container, categorical_features, rng):
    dense = rng.integers(5, size=(200, 6)) * (rng.random((200, 6)) < 0.4)
    expected = fit_tabular(dense, y, categorical_features=categorical_features).predict(dense)
    model = fit_tabular(container(dense), y, categorical_features=categorical_features)
    assert_allclose(model.predict(container(dense)), expected, atol=1e-4)
    assert_predicts(model, dense, expected)


def test_sparse_matrix_too_large_to_densify_is_rejected():
    with pytest.raises(MemoryError, match=r"X is sparse.*SpeedMLP"):
        fit_tabular(sparse.csr_array((10**6, 10**5)), np.arange(10**6))


def test_records_are_matched_by_key(model):
    records = [{"extra": [], **dict(sorted(row.items()))} for row in X.to_dict("records")]
    assert_predicts(model, records, model.predict(X))
    assert list(fit_tabular(X.to_dict("records"), y).feature_names_in_) == list(X)


def test_mixed_column_names_are_accepted_and_checked(model):
    table = X.rename(columns={"count": 0})
    mixed = fit_tabular(table, y)
    assert_predicts(mixed, table, model.predict(X))
    assert_predicts(mixed, table.to_dict("records"), model.predict(X))
    with pytest.raises(ValueError, match="same order"):
        mixed.predict(table.iloc[:, ::-1])


@pytest.mark.parametrize("n_rows", [10, 40])
@pytest.mark.parametrize(
    ("name", "value"), [("city", "OSL"), ("city", None), ("count", np.nan), ("when", pd.NaT)]
)
def test_column_without_known_values_warns(model, name, value, n_rows):
    changed = X[:n_rows].assign(**{name: value})
    with pytest.warns(UserWarning, match=f"Column '{name}' of X has only missing values or"):
        model.predict(changed)
    assert np.isfinite(model.predict(changed[:1])).all()  # one such row is ordinary


def test_new_identifiers_neither_warn_nor_raise():
    model = fit_tabular(X.assign(id=[f"a{i}" for i in range(200)]), y)
    assert_allclose(model.predict(X.assign(id=range(200))), model.predict(X.assign(id="b")))


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize("cell", [10**400, [1], {"a": 1}, 1j, datetime.date(2020, 1, 1)], ids=type)
@pytest.mark.parametrize("name", ["price", "city"])
def test_unreadable_cell_error_names_column(model, name, cell, n_rows):
    with pytest.raises((TypeError, ValueError), match=f"Column '{name}' of X"):
        model.predict([X.iloc[1].to_dict() | {name: cell}] * n_rows)


@pytest.mark.parametrize("round_trip", [round_trip_pickle, round_trip_skops])
def test_formats_survive_serialization(round_trip):
    table, targets = make_parsed_table()
    model = fit_tabular(table, targets)
    assert_predicts(round_trip(model), table, model.predict(table))
    assert model.feature_importances_.shape == (table.shape[1],)
