"""The warning for a column of new rows in which the model knows no value."""

import numpy as np

from speedmlp._input.category_names import MISSING_CATEGORY
from speedmlp._input.columns import ColumnReader
from speedmlp._input.schema import FeatureSchema
from speedmlp._input.table.errors import warn_of_column
from speedmlp._input.values import CATEGORICAL_TYPES
from speedmlp._tabular.features.categories import CategoryVocabulary

SIGNIFICANCE_LEVEL = 1e-3
MAX_UNKNOWN_RATE = 0.5  # above it lie identifiers, free text and columns that are mostly missing


def warn_of_unknown_columns(
    reader: ColumnReader, schema: FeatureSchema, vocabularies: dict[int, CategoryVocabulary]
) -> None:
    """Warn of each column whose cells are all missing or unseen, if `fit` makes that improbable.

    The first such cell is not counted, since one new category is ordinary.
    """
    assert schema.table
    table, max_rate = schema.table, SIGNIFICANCE_LEVEL ** (1 / (reader.shape[0] - 1))
    numeric = []
    for j in np.flatnonzero(table.unknown_rates < min(max_rate, MAX_UNKNOWN_RATE)).tolist():
        k = table.starts[j + 1] - 1
        if table.column_types[k] not in CATEGORICAL_TYPES:
            numeric.append(k)
        elif k in vocabularies and not has_known_category(reader, k, vocabularies[k]):
            warn_of_unknown_column(schema, j)
    if numeric:
        first_row = reader.read_block(np.array(numeric), slice(1))[:, 0]
        for k in np.compress(np.isnan(first_row), numeric).tolist():
            if np.isnan(reader.read_numbers(k)).all():
                warn_of_unknown_column(schema, int(table.source_indices[k]))


def has_known_category(reader: ColumnReader, j: int, vocabulary: CategoryVocabulary) -> bool:
    unknown_codes = vocabulary.unknown_code, vocabulary.exact_codes.get(MISSING_CATEGORY)
    values = reader.factorize(j).values
    return any(v is not None and vocabulary.get_code(v) not in unknown_codes for v in values)


def warn_of_unknown_column(schema: FeatureSchema, j: int) -> None:
    warn_of_column(
        schema.column_names[j] if schema.column_names else j,
        "has only missing values or categories that fit did not see, so the predictions cannot "
        "use it. Check that it is filled in and coded as in fit.",
    )
