"""Choice of the categories that get an embedding vector of their own."""

import numpy as np

from speedmlp._tabular.features.interactions import fit_interaction_factor, has_interaction
from speedmlp._tabular.features.raw_table import RawTable
from speedmlp._types import Array, IndexArray

MAX_DEFAULT_EMBEDDINGS = 64  # the most frequent categories get one if they occur twice
# Further categories need this many rows and this frequency, and an interaction with some column.
MIN_EXTRA_COUNT, MIN_EXTRA_FREQUENCY = 10, 1 / 1500
MAX_TESTED_ROWS = 20_000
INTERACTION_TESTS_PER_COLUMN = 8  # on average, so that their cost is linear in the columns
MAX_LOW_CARDINALITY = 16  # a column with more categories also gets target and count encodings


def select_embedded_categories(
    table: RawTable, j: int, counts: Array, target: Array, subsample: IndexArray
) -> IndexArray:
    """Return the codes of column j that get their own embedding vector.

    Beyond the most frequent ones, a vector overfits unless the category interacts with another
    column. A target encoding captures its main effect with less variance.

    `counts` has one entry per code, the last for unknown. Of `target`, which has one value per
    row, only the rows `subsample` may be used.
    """
    codes, frequent = table.codes[j], np.flatnonzero(counts[:-1] > 1)[:MAX_DEFAULT_EMBEDDINGS]
    is_candidate = counts >= max(MIN_EXTRA_COUNT, MIN_EXTRA_FREQUENCY * counts.sum())
    is_candidate[frequent] = is_candidate[-1] = False
    if not (candidates := np.flatnonzero(is_candidate)).size:
        return frequent
    test_rows, fit_rows = (find_rows(c, codes, subsample) for c in (candidates, frequent))
    if not (len(test_rows) and len(fit_rows)):
        return frequent
    covariates = (
        make_covariate(table, j, k, target, fit_rows, test_rows) for k in select_partners(table, j)
    )
    if has_interaction(codes[test_rows], target[test_rows], covariates):
        return np.union1d(frequent, candidates)
    return frequent


def assign_embedding_rows(counts: Array, embedded: IndexArray) -> Array:
    """Return each code's embedding row, as float32. Those not in `embedded` share one.

    The unknown code shares it too, unless the rare categories are too few to represent it.
    """
    rows = np.full(len(counts), len(embedded), np.float32)
    rows[embedded] = np.arange(len(embedded))
    n_rare = len(counts) - 1 - len(embedded)
    rows[-1] += 0 < n_rare <= MAX_LOW_CARDINALITY and not counts[-1]
    return rows


def find_rows(categories: IndexArray, codes: Array, subsample: IndexArray) -> IndexArray:
    """Return the rows of `subsample` in `categories`. A limit on them drops whole categories."""
    rows = subsample[np.isin(codes[subsample], categories)]
    return rows[np.argsort(-codes[rows], kind="stable")[:MAX_TESTED_ROWS]]


def select_partners(table: RawTable, j: int) -> list[int]:
    """Return the columns to test for an interaction with column j: those after it, cyclically.

    They are all the others, unless many columns share the limited number of tests.
    """
    n_columns = len(table.column_types)
    n_tested_columns = np.count_nonzero(table.cardinalities > MAX_DEFAULT_EMBEDDINGS)
    n_partners = INTERACTION_TESTS_PER_COLUMN * n_columns // max(1, int(n_tested_columns))
    return [(j + offset) % n_columns for offset in range(1, min(n_columns, n_partners + 1))]


def make_covariate(
    table: RawTable, j: int, k: int, target: Array, fit_rows: IndexArray, test_rows: IndexArray
) -> Array:
    """Return one number for each of `test_rows`, through which column k may interact with j.

    It indicates a value above the median, or the most frequent category. For a high-cardinality
    column it is the factor of a rank-one interaction, fitted on `fit_rows`.
    """
    if k in table.numbers:
        ascending = np.sort(values := table.numbers[k][test_rows])
        median = ascending[np.count_nonzero(values == values) // 2]
        return values >= median if median > ascending[0] else values > median
    codes, n_categories = table.codes[k], int(table.cardinalities[k])
    if n_categories <= MAX_LOW_CARDINALITY:
        return codes[test_rows] == 0
    own_codes = table.codes[j][fit_rows]
    factor = fit_interaction_factor(own_codes, codes[fit_rows], n_categories + 1, target[fit_rows])
    return factor[codes[test_rows]]
