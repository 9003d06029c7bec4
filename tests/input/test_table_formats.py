"""Independence of the tabular estimators from a table's container and file format."""

import enum
import io
import uuid
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from tests.support.tables import assert_predicts, fit_tabular, make_shop_table

pytestmark = pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")

X, y = make_shop_table(200)
City = enum.Enum("City", {name.upper(): name for name in X.city.dropna()})


def mask_every_sixth(values, offset):
    return pd.Series(values).mask(np.arange(len(values)) % 6 == offset)


def make_mixed_dtype_table():
    """Return X and y. Each column affects y, and changes its dtype in some file format."""
    codes = np.random.default_rng(0).integers(3, size=(12, 200))
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(200 * codes[0], "D")
    columns = {
        "day": days.date,
        "month": pd.DatetimeIndex(days[::-1]).to_period("M"),
        "zoned": (days[0] + pd.to_timedelta(3001 * codes[2], "h")).tz_localize("Europe/Oslo"),
        "wait": pd.to_timedelta(20 * codes[3] - 7.5, "h"),
        "clock": pd.to_datetime(7 * codes[4], unit="h").time,
        "zip": np.array(["00501", "02134", "90210"])[codes[5]],
        "grade": pd.Categorical(codes[6]),
        "flag": pd.array(codes[7] > 0, "boolean"),
        "small": (codes[8] / 10).astype("f4"),
        "money": [Decimal(int(code)) / 4 for code in codes[9]],
        "band": pd.cut(codes[10], 3),
        "holiday": pd.Categorical(days[0] + pd.to_timedelta(12 * codes[11], "h")),
    }
    table = pd.DataFrame(
        {name: mask_every_sixth(v, i % 6) for i, (name, v) in enumerate(columns.items())}
    )
    return table, codes.sum(axis=0) + codes[0, ::-1]


def to_csv_buffer(table, **options):
    return io.StringIO(table.to_csv(index=False, **options))


def to_parquet_buffer(table):
    return io.BytesIO(table.to_parquet())


UNTYPED_CONVERTERS = {
    "csv": lambda X: pd.read_csv(to_csv_buffer(X)),
    "csv_as_text": lambda X: pd.read_csv(to_csv_buffer(X), dtype=str, keep_default_na=False),
    "csv_to_Arrow": lambda X: pd.read_csv(
        to_csv_buffer(X), engine="pyarrow", dtype_backend="pyarrow"
    ),
    "csv_to_Polars": lambda X: pl.read_csv(to_csv_buffer(X)),
    "csv_to_Polars_dates": lambda X: pl.read_csv(to_csv_buffer(X), try_parse_dates=True),
    "csv_with_NA": lambda X: pl.read_csv(to_csv_buffer(X, na_rep="NA")),
    "objects": lambda X: X.astype(object),
    "array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
}
TYPED_CONVERTERS = {
    "parquet": lambda X: pd.read_parquet(to_parquet_buffer(X)),
    "parquet_to_Arrow": lambda X: pd.read_parquet(to_parquet_buffer(X), dtype_backend="pyarrow"),
    "parquet_to_Polars": lambda X: pl.read_parquet(to_parquet_buffer(X)),
    "Polars": pl.from_pandas,
    "Arrow_table": pa.table,
}
CONVERTERS = TYPED_CONVERTERS | {
    "nullable": lambda X: X.convert_dtypes(),
    "Arrow_dtypes": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "objects": UNTYPED_CONVERTERS["objects"],
    "array": UNTYPED_CONVERTERS["array"],
    "lists": UNTYPED_CONVERTERS["lists"],
    "NumPy_scalars": lambda X: list(zip(*(X[name].to_numpy() for name in X), strict=True)),
    "category": lambda X: X.astype({"city": "category", "member": "category"}),
    "enum": lambda X: X.assign(city=[City(c) if isinstance(c, str) else None for c in X.city]),
    "bytes": lambda X: X.assign(city=X.city.str.encode("utf-8")),
    "empty_strings": lambda X: X.fillna({"city": ""}),
    "sparse": lambda X: X.astype({"price": "Sparse[float]", "count": "Sparse[int]"}),
    "narrow_dtypes": lambda X: X.astype({"count": "uint8", "when": "datetime64[s]"}),
    "duplicate_index": lambda X: X.set_axis([3] * len(X)),
    "integer_names": lambda X: X.set_axis([4, 3, 2, 1, 0], axis=1),
    "MultiIndex": lambda X: pd.concat({"shop": X}, axis=1),
    "records": lambda X: X.to_dict("records"),
    "padded": lambda X: X.assign(city=X.city.mask(X.index % 2 == 0, X.city + "\u00a0\t")),
    "Polars_category": lambda X: pl.from_pandas(X).cast({"city": pl.Categorical}),
    "Polars_NaN": lambda X: pl.from_pandas(X).with_columns(pl.col("price").fill_null(np.nan)),
}


@pytest.fixture(scope="module")
def model():
    return fit_tabular(X, y)


@pytest.fixture(scope="module")
def mixed_dtype_model():
    return fit_tabular(*make_mixed_dtype_table())


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_fit_is_independent_of_table_format(model, convert):
    assert_predicts(fit_tabular(convert(X), y), convert(X), model.predict(X))


@pytest.mark.parametrize("convert", UNTYPED_CONVERTERS.values(), ids=UNTYPED_CONVERTERS)
def test_predict_accepts_untyped_copy_of_training_table(mixed_dtype_model, convert):
    table, _ = make_mixed_dtype_table()
    assert_predicts(mixed_dtype_model, convert(table), mixed_dtype_model.predict(table))


@pytest.mark.parametrize("convert", TYPED_CONVERTERS.values(), ids=TYPED_CONVERTERS)
def test_fit_and_predict_accept_typed_copy_of_table(convert):
    table, targets = make_mixed_dtype_table()
    table = table.drop(columns=["month", "band"])  # these dtypes exist only in pandas
    model = fit_tabular(table, targets)
    assert_predicts(model, convert(table), model.predict(table))
    # Parquet preserves the categorical dtype only for strings.
    converted_model = fit_tabular(
        convert(table), targets, categorical_features=["grade", "holiday"]
    )
    assert_predicts(converted_model, convert(table), model.predict(table))


def test_predict_accepts_csv_written_by_polars(model):
    text = pl.from_pandas(X).write_csv()
    for read_csv in (pd.read_csv, pl.read_csv):
        assert_predicts(model, read_csv(io.StringIO(text)), model.predict(X))


def test_every_mixed_dtype_column_affects_predictions(mixed_dtype_model):
    table, _ = make_mixed_dtype_table()
    for name in table:
        changed = table.assign(**{name: table[name].array[::-1]})
        differences = mixed_dtype_model.predict(changed) - mixed_dtype_model.predict(table)
        assert np.abs(differences).max() > 0.1


@pytest.mark.filterwarnings("ignore:.*has only missing values")
def test_predict_accepts_all_missing_csv_rows(model):
    missing_row = X[:1].assign(price=np.nan, count=np.nan, city=None, member=None, when=pd.NaT)
    for read_csv in (pd.read_csv, pl.read_csv):
        for n_rows in (1, 20):
            rows = read_csv(to_csv_buffer(missing_row.iloc[[0] * n_rows]))
            assert_allclose(model.predict(rows), model.predict(missing_row)[0], atol=1e-4)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pd.DataFrame.to_numpy])
def test_predict_is_independent_of_time_zone(container):
    X_tokyo = X.assign(when=X.when.dt.tz_localize("Asia/Tokyo"))
    model = fit_tabular(X_tokyo, y)
    X_lima = X_tokyo.assign(when=X_tokyo.when.dt.tz_convert("America/Lima"))
    assert_predicts(model, container(X_lima), model.predict(X_tokyo))


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_predict_is_independent_of_duration_unit(unit):
    durations = np.arange(200).astype("timedelta64[m]")[:, None]
    model = fit_tabular(durations, np.arange(200))
    converted = durations.astype(f"timedelta64[{unit}]")
    scalars = np.fromiter(converted.flat, object)[:, None]
    for table in (converted, scalars, pd.DataFrame(converted)):
        assert_predicts(model, table, model.predict(durations))


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: np.ma.masked_equal(np.nan_to_num(X, nan=-99), -99),
        lambda X: np.where(X == X, X, None),
        *(lambda X, dtype=dtype: X.astype(dtype) for dtype in ("f2", "f4", ">f8", "g")),
    ],
)
def test_fit_is_independent_of_array_layout_and_dtype(convert):
    numbers = (X[["price", "count"]] * 4).round().to_numpy()
    assert_predicts(
        fit_tabular(convert(numbers), y), convert(numbers), fit_tabular(numbers, y).predict(numbers)
    )


@pytest.mark.parametrize("dtype", ["U", "S", "O"])
def test_string_array_matches_frame(dtype):
    cities = X[["city"]].fillna("")
    array = cities.to_numpy().astype(dtype)
    assert_predicts(fit_tabular(array, y), array, fit_tabular(cities, y).predict(cities))


def test_predict_is_consistent_across_chunks(model):
    n_copies = 1 + model._model.ensemble.chunk_size // len(X)
    assert_allclose(
        model.predict(pd.concat([X] * n_copies))[-len(X) :], model.predict(X), atol=1e-4
    )


def test_long_codes_match_without_leading_zeros():
    table = pd.DataFrame({"x": ["0000123412341230", "0000123412341231"] * 50})
    model = fit_tabular(table, [0, 10] * 50)
    reloaded = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    assert_predicts(model, reloaded, [0, 10] * 50, atol=0.5)


@pytest.mark.parametrize(
    "read_parquet",
    [pd.read_parquet, pl.read_parquet, partial(pd.read_parquet, dtype_backend="pyarrow")],
)
def test_uuids_match_after_parquet_round_trip(read_parquet):
    table = pd.DataFrame({"x": [uuid.UUID(int=10**30), uuid.UUID(int=10**31)] * 50})
    reloaded, targets = read_parquet(io.BytesIO(table.to_parquet())), [0, 10] * 50
    assert_predicts(fit_tabular(table, targets), reloaded, targets, atol=0.5)
    assert_predicts(fit_tabular(reloaded, targets), table, targets, atol=0.5)


def test_non_utf8_bytes_remain_distinct():
    table = pd.DataFrame({"x": [b"\xfe", b"\xff"] * 50})
    assert_predicts(fit_tabular(table, [0, 10] * 50), table, [0, 10] * 50, atol=0.5)
