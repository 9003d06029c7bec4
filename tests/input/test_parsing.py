"""Text that holds numbers, dates or durations, as the tabular estimators read it."""

import datetime
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp._input.sources import make_source
from speedmlp._input.table.readers import RowReader, TableReader
from tests.support.tables import (
    assert_predicts,
    fit_tabular,
    make_column_frame,
    make_column_reader,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

AMOUNTS = np.random.default_rng(0).permutation(np.geomspace(0.5, 3e6, 60).round(2))
AMOUNTS[::3] *= -1
TIMES = pd.Series(pd.date_range("2019-11-20 00:05", periods=60, freq="271h"))
DAYS = TIMES.dt.normalize()
GERMAN_MONTHS = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
FRENCH_MONTHS = "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."


def get_seconds(times):
    return (times - pd.Timestamp(0, tz=times.dt.tz)).dt.total_seconds().to_numpy()


def read_column(cells, j=-1):
    """Return canonical column `j` of `cells`, after checking that each row alone agrees."""
    reader = make_column_reader(make_column_frame(cells, object))
    j %= reader.shape[1]
    numbers = reader.read_numbers(j)
    rows = [RowReader(reader.schema, [[cell]], ["x"], "X") for cell in cells]
    assert_array_equal([row.read_numbers(j)[0] for row in rows], numbers)
    return numbers


def read_new_cells(training_cells, cells):
    schema = make_column_reader(make_column_frame(training_cells)).schema
    reader = TableReader(schema, make_source(make_column_frame(cells, object)))
    return reader.read_numbers(reader.shape[1] - 1)


def get_column_types(cells):
    return make_column_reader(make_column_frame(cells)).schema.column_types


def format_amounts(positive="{}", negative=None, group=",", mark="."):
    """Return AMOUNTS as text. `positive` and `negative` are templates for the digits."""
    table = str.maketrans({",": group, ".": mark})
    negative = negative or "-" + positive
    return [
        (negative if amount < 0 else positive).format(f"{abs(amount):,.2f}".translate(table))
        for amount in AMOUNTS
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        *[(template,) for template in ("{}", "${}", "USD {}", "{} kg", "{}%", " {} ", "Rs. {}")],
        *[(template,) for template in ("{} m²", "{}°C", "{} l/100km", "R$ {}", "{} US$")],
        ("${}", "$-{}"),
        ("$ {} ", "$ ({})"),
        ("${}", "(${})"),
        ("{}", "({})", ""),
        ("{}%", "({}%)"),
        ("{}", "{}-"),
        ("+{}", "\u2212{}"),
        ("{} KG", "-{}kg"),
        ("{}", None, "", ","),
        ("{}\u00a0€", None, ".", ","),
        ("{} zł", None, "\u202f", ","),
        ("CHF {}", "CHF -{}", "\u2019"),
    ],
    ids=str,
)
def test_formatted_numbers_are_parsed(arguments):
    assert_array_equal(read_column(format_amounts(*arguments)), AMOUNTS)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["₹12,34,567.5", "₹1,000", "₹5"], [1234567.5, 1000, 5]),
        (["1,200", "999", "45,678"], [1200, 999, 45678]),
        (["1.200", "999", "45.678"], [1200, 999, 45678]),
        (["$45,000", "$61,250"], [45000, 61250]),
        (["$1,250", "$2,975"], [1250, 2975]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1,5E+03", "2,25e-1"], [1500, 0.225]),
        (["1.234e3", "1.500e3"], [1234, 1500]),
        (["$1.2K", "$3M", "$950"], [1200, 3e6, 950]),
        ([" $-   ", "$.50", "$2.25"], [0, 0.5, 2.25]),
        (["1.234,- €", "12,50 €"], [1234, 12.5]),
        (["1 year", "2 years", "10+ years"], [1, 2, 10]),
        (["\uff11\uff12.\uff15", "3.5", "inf"], [12.5, 3.5, np.inf]),
        (["<0.1", "2.5", "> 90", "3.25"], [0.1, 2.5, 90, 3.25]),
        (["1.234", "NA", "5.678"], [1.234, np.nan, 5.678]),
        ([1.234, "2,5", "?", "#DIV/0!", " N/A", "-", None], [1.234, 2.5, *[np.nan] * 5]),
    ],
    ids=str,
)
def test_number_spellings_have_expected_values(cells, expected):
    assert_allclose(read_column(cells), expected, rtol=1e-15)


@pytest.mark.parametrize(
    "template",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y"),
        *("%y-%m-%d", "%Y%m%d", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %B %dth %Y", "%d%b%Y"),
        *(" %Y-%m-%d ", "%Y年%m月%d日", "%Y. %m. %d.", "%G-W%V-%u", "%Y-%m-%dT%H:%M:%S.%f"),
        *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%b %d, %Y at %I:%M%p", "%Y-%m-%d %I:%M %p"),
        *("%a %b %d %H:%M:%S %Y", "%d.%m.%Y, %H:%M Uhr", "%Y%m%dT%H%M%S", "%d/%b/%Y:%H:%M:%S"),
        *("%d.%m.%Y %H.%M", "%d %b %Y, %H.%M.%S", "%Y-%m-%d_%H-%M-%S", "%Y-%m-%d %H h %M"),
    ],
)
@pytest.mark.parametrize("change_case", [str, str.upper])
def test_formatted_dates_are_parsed(template, change_case):
    cells = [change_case(time.strftime(template)) for time in TIMES]
    assert_array_equal(read_column(cells), get_seconds(TIMES if "%M" in template else DAYS))


@pytest.mark.parametrize("months", [GERMAN_MONTHS, FRENCH_MONTHS])
def test_month_names_of_other_languages_are_parsed(months):
    cells = [f"{day.day}. {months.split()[day.month - 1]} {day.year}" for day in DAYS]
    assert_array_equal(read_column(cells), get_seconds(DAYS))


@pytest.mark.parametrize(
    "template", ["%Y-%m", "%m/%Y", "%m.%Y", "%b %Y", "%b-%y", "%YQ%q", "Q%q %Y"]
)
def test_months_and_quarters_are_their_first_day(template):
    quarters = pd.Series(pd.period_range("2015", periods=20, freq="Q"))
    starts = quarters.dt.start_time
    cells = list((quarters if "%q" in template else starts).dt.strftime(template))
    assert_array_equal(read_column(cells), get_seconds(starts))


@pytest.mark.parametrize("sentinel", ["1900-01-01", "1970-01-01", "9999-12-31"])
def test_sentinel_dates_are_missing(sentinel):
    cells = [sentinel, *DAYS.dt.strftime("%Y-%m-%d"), sentinel]
    assert_array_equal(read_column(cells), [np.nan, *get_seconds(DAYS), np.nan])


@pytest.mark.parametrize("dtype", [int, float, object, "Int64"])
def test_numbers_that_spell_dates_are_dates(dtype):
    cells = DAYS.dt.strftime("%Y%m%d").astype(int).astype(dtype)
    reader = make_column_reader(make_column_frame(cells, dtype))
    assert_array_equal(reader.read_numbers(0), get_seconds(DAYS))
    row = RowReader(reader.schema, [[20240201]], ["x"], "X")
    assert row.read_numbers(0) == pd.Timestamp("2024-02-01").timestamp()


@pytest.mark.parametrize(
    "numbers", [range(20240101, 20240131), range(20240101, 20240301), [20240101, 20250101]]
)
def test_serial_numbers_are_not_dates(numbers):
    assert get_column_types(list(numbers)) == ["number"]


def test_decimals_that_spell_dates_are_dates():
    cells = list(map(Decimal, DAYS.dt.strftime("%Y%m%d")))
    assert_array_equal(read_column(cells), get_seconds(DAYS))


def test_distant_period_is_not_a_sentinel():
    days = pd.concat([DAYS, DAYS[:8] + pd.DateOffset(years=30)])
    assert_array_equal(read_column(list(days.dt.strftime("%Y-%m-%d"))), get_seconds(days))


def test_two_digit_years_stay_in_one_run():
    births = pd.Series(pd.date_range("1935-01-20", "2006", freq="200D"))
    assert_array_equal(read_column(list(births.dt.strftime("%d/%m/%y"))), get_seconds(births))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["00:30", "13:45"], [1800, 49_500]),
        (["12:05 AM", "1:30 p.m."], [300, 48_600]),
        (["12 AM", "3pm"], [0, 54_000]),
        (["26:00:01.5", "-0:10:00"], [93_601.5, -600]),
        (["-1 days +23:00:00", "1 day, 0:00:01", "2 days"], [-3600, 86_401, 172_800]),
        (["59:30", "1:02:10"], [3570, 3730]),
        (["1h 30m", "45 min", "PT2H5S", "P1D"], [5400, 2700, 7205, 86_400]),
    ],
    ids=str,
)
def test_durations_are_seconds(cells, expected):
    assert_array_equal(read_column(cells), expected)


@pytest.mark.parametrize("template", ["%Y-%m-%d %H:%M%z", "%a, %d %b %Y %H:%M:%S %z", "%x %X %Z"])
def test_utc_offsets_give_instant_and_wall_clock_time(template):
    zoned = TIMES.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin")
    cells = list(zoned.dt.strftime(template))
    assert_array_equal(read_column(cells, 0), get_seconds(zoned))
    assert_array_equal(read_column(cells, 1), get_seconds(zoned.dt.tz_localize(None)))
    later = read_new_cells(cells, ["2025-07-01T10:00Z", "2025-07-01T15:30+05:30"])
    assert_array_equal(later, pd.Timestamp("2025-07-01 12:00").timestamp())


def test_offsets_of_no_single_zone_give_utc():
    cells = [f"{time}+0{i % 3}:00" for i, time in enumerate(TIMES)]
    assert_array_equal(read_column(cells, 1), get_seconds(TIMES) - 3600 * (np.arange(60) % 3))


def test_one_error_lists_every_ambiguous_column():
    columns = {
        "day": ["01/02/2024", "03/04/2024", "05/06/2024"],
        "size": ["1,234", "5,678", "12,345"],
        "price": ["1.659 €", "1.709 €", "1.699 €"],
        "both_orders": ["13/02/2024", "02/13/2024", "01/02/2024"],
        "both_marks": ["1,5", "2.5", "1,234"],
        "short_year": ["25/12/23", "24/11/22", "20/10/21"],
        "some_zoned": ["2024-01-01 10:00", "2024-01-01 10:00Z", "2024-01-02 10:00Z"],
        "lap": ["12:30", "1:02:10", "13:10"],
    }
    X = pd.DataFrame(columns).assign(clear=["1,5", "2,5", "3"])
    with pytest.raises(ValueError, match="more than one reading") as error:
        fit_tabular(X, [0, 1, 2])
    assert [name for name in X if repr(name) in str(error.value)] == list(columns)
    fit_tabular(X, [0, 1, 2], categorical_features=list(columns))


@pytest.mark.parametrize(
    "codes",
    [
        ["00501", "90210"],
        ["1.2.3", "1.10.0"],
        ["0-10", "10-20"],
        ["2.5", "a"],
        ["1", "2", "3+"],
        ["2WD", "4WD"],
        ["5 kg", "300 g"],
        ["$5", "€5"],
        ["1d", "2h"],
        ["Route 66", "Route 101"],
        ["10", "200", "3000"],
        [str(10**17 + i) for i in range(3)],
        ["V45", "E909", *(f"{250 + i / 100}" for i in range(90))],
        ["V57", *map(str, range(250, 400))],
        ["?", *(str(90_000 + i) for i in range(90))],
    ],
    ids=lambda codes: codes[0],
)
def test_recurring_codes_stay_categories(codes):
    assert get_column_types(codes * 4) == ["text"]


@pytest.mark.parametrize(
    "template",
    [
        *("ORD-{}", "row {}", "{:08}", "{:x}f3a9-0b", "a{}@b.org", "#{}", "INV/2024/{}"),
        *("(555) 301-{}", "10.0.{}.7", "659-78-{}", "2024-03-12-{}"),
    ],
)
def test_identifiers_stay_text_without_warning(template):
    assert get_column_types([template.format(977 * i) for i in range(99)]) == ["text"]


def test_integer_text_is_number_unless_it_may_be_codes():
    integers = [str(7 * i) for i in range(99)]
    assert get_column_types(integers) == get_column_types([*integers * 4, "NA"]) == ["number"]
    assert get_column_types(integers + integers[:80]) == ["category", "number"]


def test_integer_text_with_scattered_frequencies_is_codes(rng):
    codes = rng.permutation(50_000)[rng.zipf(1.3, 5000) % 50_000]
    assert get_column_types(codes.astype(str)) == ["text"]
    prices = rng.lognormal(7, 1, 5000)
    heaped_prices = np.where(rng.random(5000) < 0.7, prices.round(-2), prices).astype(int)
    assert get_column_types(heaped_prices.astype(str))[-1] == "number"


def test_placeholder_word_keeps_its_meaning_where_values_recur():
    days = np.arange(400) % 50
    X, y = make_column_frame([*map(str, days), *["never", "refused"] * 20]), [*days, *[99, 0] * 20]
    predictions = fit_tabular(X, y).predict(make_column_frame(["never", "refused", "20.5"]))
    assert_allclose(predictions, [99, 0, 20.5], atol=6)


@pytest.mark.parametrize("cell", ["about 5", "300 g", "pending"])
def test_unreadable_cell_is_missing_with_warning(cell):
    with pytest.warns(UserWarning, match=f"Column 'x' .*'{cell}'.*missing"):
        numbers = read_column([cell, *format_amounts("{} kg")])
    assert_array_equal(numbers, [np.nan, *AMOUNTS])


@pytest.mark.parametrize(
    "templates", [("{} kg", "{} g"), ("${}", "£{}"), ("{}", "{}k"), ("{0}-{0}",), ("[{}, 0.5]",)]
)
def test_quantities_without_single_format_are_text_with_warning(templates):
    cells = [templates[i % len(templates)].format(i + 0.5) for i in range(99)]
    with pytest.warns(UserWarning, match="Column 'x' .*no single format and unit"):
        assert get_column_types(cells) == ["text"]


def test_integers_among_many_words_are_text_with_warning():
    with pytest.warns(UserWarning, match="Column 'x' .*no single format and unit"):
        assert get_column_types([*map(str, range(99)), *"abcdefgh"]) == ["text"]


@pytest.mark.parametrize("separator", ";\t|")
def test_file_read_with_wrong_separator_warns(separator):
    text = pd.DataFrame({"size": range(60), "town": "Oslo"}).to_csv(sep=separator, index=False)
    with pytest.warns(UserWarning, match="Column 'size.*several columns"):
        make_column_reader(pd.read_csv(io.StringIO(text)))


DAY_FIRST, EUROS = list(DAYS.dt.strftime("%d/%m/%Y")), format_amounts("{} €", None, ".", ",")
FEBRUARY_1 = pd.Timestamp("2024-02-01").timestamp()


@pytest.mark.parametrize(
    ("training_cells", "cells", "expected"),
    [
        (DAY_FIRST, ["01/02/2024", "2024-02-01", "Feb 1, 2024"], FEBRUARY_1),
        (DAY_FIRST, [datetime.date(2024, 2, 1)], FEBRUARY_1),
        (DAYS, ["02/01/2024", "02/13/2024"], [FEBRUARY_1, FEBRUARY_1 + 12 * 86_400]),
        (list(DAYS.dt.strftime("%Y%m%d")), [20240201], FEBRUARY_1),
        (EUROS, ["1.234 €", "EUR 1234", 1234], 1234),
        (EUROS, ["1234.5"], 1234.5),
        (AMOUNTS, ["1.234", "-"], [1.234, np.nan]),
        (AMOUNTS, ["1.234", "2,5"], [1234, 2.5]),
        (AMOUNTS, ["$1,234.50"], 1234.5),
        (["12.5%", "80%"], [0.5, 40], [0.5, 40]),
        (["3 days", "5 days"], [datetime.timedelta(4), 4, "96:00:00"], 4),
    ],
)
def test_new_cells_are_read_by_stored_format_or_unambiguous_one(training_cells, cells, expected):
    assert_array_equal(read_new_cells(training_cells, cells), expected)


@pytest.mark.parametrize(
    ("training_cells", "cells"),
    [
        (DAY_FIRST, ["02/13/2024"]),
        (DAY_FIRST, ["01.02.2024"]),
        (DAY_FIRST, [45_323]),
        (EUROS, ["$5"]),
        (EUROS, ["1.234", "2.5"]),
        (["5 kg", "7 kg"], ["300 g"]),
        (["5 kg", "7 kg"], ["1,234 kg"]),
        (["12.5%", "80%"], [0.125, 0.8]),
        (pd.to_timedelta([1, 2], "s"), [1000]),
    ],
)
def test_new_cells_that_could_be_misread_raise(training_cells, cells):
    with pytest.raises(ValueError, match="Column 'x' of X contains"):
        read_new_cells(training_cells, cells)


@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv])
def test_spreadsheet_file_gives_model_of_typed_table(read_csv):
    flags = np.arange(60) % 3 == 1
    typed = pd.DataFrame({"amount": AMOUNTS, "day": DAYS, "paid": flags})
    words = np.where(flags, ["Yes", " YES"] * 30, ["no", "No "] * 30)
    text = typed.assign(amount=EUROS, day=DAY_FIRST, paid=words).to_csv(index=False)
    X, y = read_csv(io.StringIO(text)), np.arcsinh(AMOUNTS) + DAYS.dt.month + 5 * flags
    models = fit_tabular(typed, y), fit_tabular(X, y)
    for model in models:
        assert_allclose(model.predict(X), models[0].predict(typed), atol=1e-4)
    assert_predicts(models[1], X, models[0].predict(typed))
    assert_predicts(models[1], typed, models[0].predict(typed))
