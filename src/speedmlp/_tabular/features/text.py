"""The features of a column of free text, names or titles."""

import re
from collections.abc import Iterator

import numpy as np

from speedmlp._input.category_names import format_category
from speedmlp._input.conversion import Factorization
from speedmlp._input.sample_weight import limit_indices
from speedmlp._tabular.features.builder import (
    TARGET_ENCODING_SEGMENTS,
    FeatureBuilder,
    FeatureSpec,
)
from speedmlp._tabular.features.fitted import TextScoreFeature
from speedmlp._tabular.features.gain import is_correlated
from speedmlp._tabular.features.knots import find_knots
from speedmlp._tabular.features.text_model import TextModel
from speedmlp._tabular.features.text_regression import fit_text_scores
from speedmlp._types import Array, FloatArray, IndexArray

MIN_DISTINCT_TEXTS = 40  # fewer are ordinary categories
N_EXAMINED_TEXTS, MIN_LETTER_PATTERNS = 200, 4
NON_LETTERS = re.compile(r"[^\w ]|[\d_]")
MAX_PILOT_ROWS = 10_000


def build_text(builder: FeatureBuilder, j: int, embedded: IndexArray) -> Iterator[FeatureSpec]:
    """Yield those scores of the column's tokens that add to what its categories predict."""
    column, codes = builder.table.texts[j], builder.table.codes[j]
    rows = builder.subsample[~np.isin(codes[builder.subsample], embedded)]
    if not (len(rows) and contains_words(column)):
        return
    values = np.array([*builder.targets.values, *builder.standardizer.iter_extra_targets()])
    targets = builder.targets._replace(values=values)
    residuals = np.array([compute_encoding_residuals(builder, j, each) for each in values])
    if len(column.values) > 2 * MAX_PILOT_ROWS:  # an identifier is not worth tokenizing in full
        pilot_rows = limit_indices(rows, MAX_PILOT_ROWS)
        present, pilot_codes = np.unique(column.codes[pilot_rows], return_inverse=True)
        pilot_column = Factorization([column.values[i] for i in present.tolist()], pilot_codes)
        pilot = fit_text_scores(pilot_column, builder.folds[pilot_rows], targets.take(pilot_rows))
        if not select_scores(pilot.scores[pilot_codes], residuals[:, pilot_rows]):
            return
    fitted = fit_text_scores(column, builder.folds, targets)
    if not (selected := select_scores(fitted.scores[column.codes[rows]], residuals[:, rows])):
        return
    scores, coefs = fitted.scores.take(selected, axis=1), fitted.coefs.take(selected, axis=1)
    category_scores = np.zeros((builder.vocabularies[j].unknown_code + 1, len(selected)), "f4")
    category_scores[codes] = scores[column.codes]
    builder.text_models[j] = TextModel(fitted.tokens, fitted.idf, coefs, category_scores[:-1])
    for score_index in range(len(selected)):
        yield make_score_spec(builder, j, scores, score_index)


def contains_words(column: Factorization) -> bool:
    """Return whether a column has many values, which unlike serial numbers differ in letters."""
    if len(column.values) <= MIN_DISTINCT_TEXTS:
        return False
    examined = limit_indices(np.arange(len(column.values)), N_EXAMINED_TEXTS).tolist()
    patterns = {NON_LETTERS.sub("", format_category(column.values[i])) for i in examined}
    # The categories of nearly unique values miss even a prefix with two forms, as in web-1042.
    is_mostly_unique = 2 * len(column.values) > len(column.codes)
    if is_mostly_unique and len(patterns - {""}) > 1:
        return True
    return len(patterns) >= MIN_LETTER_PATTERNS or any(p.count(" ") > 1 for p in patterns)


def compute_encoding_residuals(builder: FeatureBuilder, j: int, target: Array) -> FloatArray:
    """Return `target` minus its cross-fitted encoding by column j's categories."""
    encoding = builder.fit_column_encoding(j, target)
    return target - encoding.means[0].ravel()[encoding.cell_indices]


def select_scores(scores: Array, residuals: FloatArray) -> list[int]:
    """Return each k for which `scores[:, k]` predicts `residuals[k]`."""
    return [k for k, values in enumerate(residuals) if is_correlated(scores[:, k], values)]


def make_score_spec(builder: FeatureBuilder, j: int, scores: Array, index: int) -> FeatureSpec:
    """`scores` has a row for each of the column's distinct texts."""
    text_codes = builder.table.texts[j].codes
    values = scores[text_codes[builder.subsample], index].astype(float)
    knots = find_knots(values, TARGET_ENCODING_SEGMENTS)
    assert knots
    feature = TextScoreFeature((j,), index, knots.values)
    indices = feature.transform(scores)
    return FeatureSpec(feature, knots, 0, lambda rows: indices[text_codes[rows]])
