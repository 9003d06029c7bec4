"""`CategoryVocabulary.get_code` in ONNX.

The graph's tables hold the vocabulary's own results, so its matching rules are not duplicated here.
A column and its int64 codes both have the shape (n_samples,).
"""

import decimal
import math
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from speedmlp._export.onnx.graph import GraphBuilder, make_int64_array
from speedmlp._export.onnx.search import add_binary_search
from speedmlp._input.category_names import MISSING_CATEGORY, normalize_category
from speedmlp._input.formats.text import MISSING_VALUE_TOKENS
from speedmlp._tabular.features.categories import CategoryVocabulary
from speedmlp._types import Array

CATEGORY_PRECISION = decimal.Context(prec=7)  # of a non-integer in `format_category`
MIDPOINT_PRECISION = decimal.Context(prec=20)  # exact for the midpoint of two such numbers


def add_text_codes(graph: GraphBuilder, vocabulary: CategoryVocabulary, column: str) -> str:
    """Return a string column's codes, by exact match or, failing that, after normalization."""
    unknown_code = vocabulary.unknown_code
    keys = sorted({normalize_ascii_text(text) for text in iter_spellings(vocabulary)})
    codes = [vocabulary.normalized_codes.get(normalize_category(key), unknown_code) for key in keys]
    normalized = add_normalize_ascii_text(graph, column)
    fallback_codes = graph.add_mapping(
        normalized, np.array(keys, object), make_int64_array(*codes), unknown_code
    )
    names = vocabulary.names or [MISSING_CATEGORY]
    exact_codes = add_exact_codes(graph, vocabulary, column, names, object)
    is_known = graph.add_node("Less", exact_codes, make_int64_array(unknown_code))
    return graph.add_node("Where", is_known, exact_codes, fallback_codes)


def add_exact_codes(
    graph: GraphBuilder, vocabulary: CategoryVocabulary, column: str, keys: list[Any], dtype: Any
) -> str:
    """Return the code of each value that is among `keys`, and the unknown code for any other."""
    codes = get_codes(vocabulary, keys)
    return graph.add_mapping(column, np.array(keys, dtype), codes, vocabulary.unknown_code)


def get_codes(vocabulary: CategoryVocabulary, values: Iterable[Any]) -> Array:
    return make_int64_array(*map(vocabulary.get_code, values))


def add_normalize_ascii_text(graph: GraphBuilder, column: str) -> str:
    """Apply `normalize_ascii_text` to a string column."""
    # An extra element keeps StringSplit's result one column wide, even if all others are blank.
    padded = graph.add_node("Concat", column, np.array(["a"], object), axis=0)
    trimmed, _ = graph.add_multi_output_node(2, "StringSplit", padded, maxsplit=0)
    lowercase = graph.add_node(
        "StringNormalizer",
        graph.add_node("Squeeze", trimmed, make_int64_array(1)),
        case_change_action="LOWER",
        is_case_sensitive=1,
        locale="C",  # the model would fail to load where another locale is not installed
    )
    return graph.add_node("Slice", lowercase, make_int64_array(0), make_int64_array(-1))


def normalize_ascii_text(text: str) -> str:
    """Remove surrounding spaces and convert ASCII letters to lowercase, as the graph does."""
    return text.encode().strip(b" ").lower().decode()


def iter_spellings(vocabulary: CategoryVocabulary) -> Iterator[str]:
    """Yield common variants that `normalize_category` merges but `normalize_ascii_text` may not."""
    yield from (*MISSING_VALUE_TOKENS, "true", "false")
    for name in vocabulary.names:
        normalized = normalize_category(name)
        for text in (name, normalized, unicodedata.normalize("NFD", name)):
            yield from (text, text.lower(), text.upper(), text.title(), text.capitalize())
        if normalized.removeprefix("-").isdecimal():
            yield f"{normalized}.0"


def add_numeric_codes(graph: GraphBuilder, vocabulary: CategoryVocabulary, column: str) -> str:
    """Return a float64 column's codes.

    An integer must match exactly. Any other number matches the category that it rounds to.
    """
    numbers = [float(name) for name in vocabulary.names if name != MISSING_CATEGORY]
    exact_codes = add_exact_codes(graph, vocabulary, column, [math.nan, *set(numbers)], float)

    edges = np.unique([-sys.float_info.max, *iter_rounding_edges(filter(math.isfinite, numbers))])
    codes = get_codes(vocabulary, edges)
    is_new_code = np.diff(codes, prepend=-1) != 0
    intervals = add_binary_search(graph, [edges[is_new_code]], graph.add_stack([column]))
    intervals = graph.add_node("Squeeze", intervals, make_int64_array(0))
    rounded_codes = graph.add_node("Gather", codes[is_new_code], intervals)

    is_fractional = graph.add_node("Less", graph.add_node("Floor", column), column)
    return graph.add_node("Where", is_fractional, rounded_codes, exact_codes)


def iter_rounding_edges(numbers: Iterable[float]) -> Iterator[float]:
    """Yield the candidate ends of the interval that rounds to each number at 7 digits.

    Each end is the double nearest to the midpoint with an adjacent decimal, or the next double.
    """
    for number in map(CATEGORY_PRECISION.create_decimal, numbers):
        for neighbor in (
            CATEGORY_PRECISION.next_minus(number),
            CATEGORY_PRECISION.next_plus(number),
        ):
            midpoint = float(MIDPOINT_PRECISION.divide(MIDPOINT_PRECISION.add(number, neighbor), 2))
            yield from (midpoint, math.nextafter(midpoint, math.inf))
