"""Category names and vocabularies."""

import datetime
from decimal import Decimal

import numpy as np
import pytest

from speedmlp._input.category_names import format_category, normalize_category
from speedmlp._input.conversion import Factorization, factorize_numbers
from speedmlp._tabular.features.categories import CategoryVocabulary
from speedmlp._tabular.features.embedded_categories import assign_embedding_rows


def factorize(values):
    return Factorization(values, np.arange(len(values)))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (7.0, "7"),
        (Decimal("7.00"), "7"),
        (2**60 + 1, "1152921504606846977"),
        (np.float32(0.1), "0.1"),
        (True, "1"),
        (None, ""),
        (np.nan, ""),
        (b"abc", "abc"),
        (np.datetime64("2020-03-04T00:00"), "2020-03-04"),
        (datetime.timedelta(minutes=2), "120"),
    ],
)
def test_format_category_returns_saved_name(value, expected):
    assert format_category(value) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [(" Oslo\t", "oslo"), ("007", "7"), ("1.50", "1.5"), ("TRUE", "1"), ("0" + "9" * 20, "9" * 20)],
)
def test_normalize_category_removes_formatting(name, expected):
    assert normalize_category(name) == expected


def test_vocabulary_is_ordered_by_weight_then_name():
    column = Factorization(["c", "b", "a", "unweighted"], np.array([0, 0, 1, 2, 3]))
    vocabulary, codes = CategoryVocabulary.fit_transform(column, np.array([1, 1, 3, 3, 0]))
    assert vocabulary.names == ["a", "b", "c"]
    assert codes.tolist() == [2, 2, 1, 0, vocabulary.unknown_code]


def test_vocabulary_of_identifier_keeps_only_repeated_values():
    column = factorize_numbers(np.r_[np.arange(100), 5])
    assert CategoryVocabulary.fit_transform(column, None)[0].names == ["5"]


def test_transform_prefers_exact_match_to_normalized_match():
    vocabulary = CategoryVocabulary(["a", "A", ""])
    codes = vocabulary.transform(factorize(["A", " A", "NA", None, "new"]))
    assert codes.tolist() == [1, 0, 2, 2, 3]


@pytest.mark.parametrize(("n_rare", "unknown_row"), [(0, 2), (3, 3), (30, 2)])
def test_unknown_code_shares_row_only_with_many_rare_categories(n_rare, unknown_row):
    rows = assign_embedding_rows(np.r_[9, 9, np.ones(n_rare), 0], np.arange(2))
    assert rows.tolist() == [0, 1, *[2] * n_rare, unknown_row]
