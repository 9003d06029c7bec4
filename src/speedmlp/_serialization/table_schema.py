"""The saved form of a TableSchema. Each column's record has a "kind", which names its class."""

from speedmlp._input.formats.time_zones import TimeZone
from speedmlp._input.table.schema import TableSchema
from speedmlp._input.table.specs.base import ColumnSpec, EmptySpec
from speedmlp._input.table.specs.categories import BooleanSpec, CategorySpec, OrdinalSpec
from speedmlp._input.table.specs.numbers import CodeOrNumberSpec, NumberOrDurationSpec, NumberSpec
from speedmlp._input.table.specs.temporal import DatetimeSpec, DurationSpec
from speedmlp._input.table.specs.vectors import VectorSpec
from speedmlp._serialization.codecs import (
    FieldSpec,
    make_list_codec,
    make_record_codec,
    make_tagged_codec,
)

TIME_ZONE = make_record_codec(TimeZone, {"transitions": "transitions", "offsets": "offsets"})
NUMBER_FIELDS: dict[str, FieldSpec] = {
    "placeholders": "placeholders",
    "notation": "notation",
    "decimal_marks": "decimal_marks",
    "unit": "unit",
    "max_fraction": "max_fraction",
}
TEMPORAL_FIELDS: dict[str, FieldSpec] = {
    "placeholders": "placeholders",
    "field_orders": "field_orders",
    "from_text": "is_from_text",
}
DATETIME_FIELDS: dict[str, FieldSpec] = {
    "has_offset": "has_utc_offset",
    "zone": ("zone", TIME_ZONE),
    "separators": "separators",
    "century_pivot": "century_pivot",
    "accepts_integers": "accepts_integers",
    "sentinels": "sentinels",
}
SPEC_RECORDS: dict[str, tuple[type[ColumnSpec], dict[str, FieldSpec]]] = {
    "empty": (EmptySpec, {}),
    "number": (NumberSpec, NUMBER_FIELDS),
    "code_or_number": (CodeOrNumberSpec, NUMBER_FIELDS),
    "number_or_duration": (NumberOrDurationSpec, {}),
    "duration": (DurationSpec, TEMPORAL_FIELDS),
    "datetime": (DatetimeSpec, TEMPORAL_FIELDS | DATETIME_FIELDS),
    "category": (
        CategorySpec,
        {"type": "column_type", "normalized": "is_normalized", "text_only": "is_text_only"},
    ),
    "boolean": (BooleanSpec, {}),
    "ordinal": (OrdinalSpec, {"names": "names"}),
    "vector": (VectorSpec, {"length": "length"}),
}
SPEC = make_tagged_codec(SPEC_RECORDS, key="kind")
TABLE_SCHEMA = make_record_codec(
    TableSchema, {"columns": ("specs", make_list_codec(SPEC)), "unknown_rates": "unknown_rates"}
)
