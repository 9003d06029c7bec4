"""`ColumnSpec.convert` in ONNX: from one input for each of the user's columns to canonical ones."""

import numpy as np

from speedmlp._export.onnx.categories import add_normalize_ascii_text, add_text_codes
from speedmlp._export.onnx.graph import GraphBuilder, make_int64_array
from speedmlp._export.onnx.search import add_binary_search
from speedmlp._export.onnx.text import add_normalize_whitespace, add_parse_numbers
from speedmlp._input.formats.dates import PLAUSIBLE_YEARS
from speedmlp._input.formats.durations import DAY_SECONDS
from speedmlp._input.formats.text import BOOLEAN_WORDS
from speedmlp._input.formats.time_zones import TimeZone
from speedmlp._input.table.schema import TableSchema
from speedmlp._input.table.specs.base import ColumnSpec
from speedmlp._input.table.specs.categories import BooleanSpec, CategorySpec, OrdinalSpec
from speedmlp._input.table.specs.numbers import CodeOrNumberSpec, NumberSpec
from speedmlp._input.table.specs.temporal import DatetimeSpec, DurationSpec
from speedmlp._input.table.specs.vectors import VectorSpec
from speedmlp._tabular.features.categories import CategoryVocabulary


def add_canonical_columns(graph: GraphBuilder, schema: TableSchema, names: list[str]) -> list[str]:
    """Declare an input for each column, even an unused one, and return the canonical columns."""
    columns = list(zip(names, schema.specs, strict=True))
    if unsupported := [name for name, spec in columns if needs_parser(spec)]:
        raise ValueError(
            f"The columns {unsupported} were parsed from formatted text, for which ONNX has no "
            "operator. Convert them to numbers, dates or durations before fit."
        )
    inputs = [add_input(graph, name, spec) for name, spec in columns]
    pairs = zip(inputs, schema.specs, strict=True)
    return [canonical for pair in pairs for canonical in add_conversion(graph, *pair)]


def needs_parser(spec: ColumnSpec) -> bool:
    match spec:
        case CodeOrNumberSpec():  # a decimal's category name would need rounding
            return spec.notation != "integer"
        case NumberSpec():
            return spec.notation == "formatted"
    return isinstance(spec, DatetimeSpec | DurationSpec) and spec.is_from_text


def add_input(graph: GraphBuilder, name: str, spec: ColumnSpec) -> str:
    if isinstance(spec, VectorSpec):
        return graph.add_input(name, np.float64, spec.length)
    is_text = isinstance(spec, CategorySpec | OrdinalSpec) or (
        isinstance(spec, NumberSpec) and spec.notation != "dtype"
    )
    return graph.add_input(name, object if is_text else np.float64)


def add_conversion(graph: GraphBuilder, column: str, spec: ColumnSpec) -> list[str]:
    match spec:
        case VectorSpec(length):
            return [graph.add_node("Gather", column, np.array(k), axis=1) for k in range(length)]
        case DatetimeSpec(zone=zone):
            column = add_integer_dates(graph, column) if spec.accepts_integers else column
            for sentinel in spec.sentinels:
                is_sentinel = graph.add_node("Equal", column, np.array([sentinel]))
                column = graph.add_node("Where", is_sentinel, np.array([np.nan]), column)
            return [column, add_local_time(graph, zone, column)] if zone else [column]
        case BooleanSpec():
            return [add_boolean_names(graph, add_normalize_whitespace(graph, column))]
        case CategorySpec(is_normalized=True):
            return [add_normalize_whitespace(graph, column)]
        case OrdinalSpec():
            column = add_normalize_whitespace(graph, column)
            return [column, add_ranks(graph, spec, column)]
        case NumberSpec() if spec.notation != "dtype":
            column = add_normalize_whitespace(graph, column)
            numbers = add_parse_numbers(graph, column)
            return [column, numbers] if isinstance(spec, CodeOrNumberSpec) else [numbers]
    return [column]


def add_integer_dates(graph: GraphBuilder, numbers: str) -> str:
    """Convert numbers such as 20240131 to seconds since 1970. An invalid month gives NaN."""
    months = np.arange(f"{PLAUSIBLE_YEARS.start}", f"{PLAUSIBLE_YEARS.stop}", dtype="M8[M]")
    years, month_indices = np.divmod(months.astype(np.int64), 12)
    keys = 100 * (1970 + years) + month_indices + 1
    month_starts = np.append(months.astype("M8[s]").astype(np.float64), np.nan)

    numbers = graph.add_node("Where", graph.add_node("IsNaN", numbers), np.zeros(1), numbers)
    integers, hundred = graph.add_cast(numbers, np.int64), make_int64_array(100)
    year_months = graph.add_node("Div", integers, hundred)
    indices = graph.add_mapping(year_months, keys, np.arange(len(keys)), len(keys))
    days = graph.add_cast(graph.add_node("Mod", integers, hundred), np.float64)
    day_starts = graph.add_node("Mul", days, np.array([DAY_SECONDS], np.float64))
    return graph.add_node(
        "Add", graph.add_node("Gather", month_starts - DAY_SECONDS, indices), day_starts
    )


def add_local_time(graph: GraphBuilder, zone: TimeZone, instants: str) -> str:
    edges = np.r_[-np.inf, zone.transitions]
    indices = add_binary_search(graph, [edges], graph.add_stack([instants]))
    indices = graph.add_node("Squeeze", indices, make_int64_array(0))
    return graph.add_node("Add", instants, graph.add_node("Gather", zone.offsets, indices))


def add_boolean_names(graph: GraphBuilder, column: str) -> str:
    """Replace each spelling of a boolean by its category name."""
    words = np.array(list(BOOLEAN_WORDS), object)
    values = make_int64_array(*BOOLEAN_WORDS.values())
    flags = graph.add_mapping(add_normalize_ascii_text(graph, column), words, values, -1)
    is_other = graph.add_node("Less", flags, make_int64_array(0))
    return graph.add_node("Where", is_other, column, graph.add_cast(flags, object))


def add_ranks(graph: GraphBuilder, spec: OrdinalSpec, column: str) -> str:
    codes = add_text_codes(graph, CategoryVocabulary(list(spec.names)), column)
    return graph.add_node("Gather", np.r_[: len(spec.names), np.nan], codes)
