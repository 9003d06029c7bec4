"""The features of a categorical column, and of pairs of them."""

from collections.abc import Iterator
from itertools import chain, combinations

import numpy as np

from speedmlp._input.chunking import iter_slices
from speedmlp._tabular.features.builder import COUNT_ENCODING_SEGMENTS, FeatureBuilder, FeatureSpec
from speedmlp._tabular.features.embedded_categories import (
    MAX_LOW_CARDINALITY,
    assign_embedding_rows,
    select_embedded_categories,
)
from speedmlp._tabular.features.fitted import CategoryMappedFeature, make_pair_keys
from speedmlp._tabular.features.gain import has_gain
from speedmlp._tabular.features.target_encoding import fit_target_encoding
from speedmlp._tabular.features.text import build_text
from speedmlp._types import Array, IndexArray

MAX_CATEGORIES_PER_FEATURE = 254  # a quantized fractional index ends at 255
MIN_PAIRED_CARDINALITY = 33
MAX_PAIRED_COLUMNS, MAX_ROWS_FOR_PAIRS = 9, 500_000  # these bound the time and memory of pairs


def build_categorical(builder: FeatureBuilder, j: int) -> Iterator[FeatureSpec]:
    """Yield embeddings, and target and count encodings of the categories that have none."""
    codes, n_categories = builder.table.codes[j], len(builder.vocabularies[j].names)
    counts = np.bincount(codes, builder.frequency_weights, n_categories + 1)
    embedded = select_embedded_categories(
        builder.table, j, counts, builder.targets.values[0], builder.subsample
    )
    for chunk in iter_slices(len(embedded), MAX_CATEGORIES_PER_FEATURE):
        yield from build_embedding(builder, j, counts, embedded[chunk])
    if n_categories > MAX_LOW_CARDINALITY and len(embedded) < n_categories:
        yield from build_category_encodings(builder, j, embedded)
    if j in builder.table.texts:
        yield from build_text(builder, j, embedded)
    if n_categories >= MIN_PAIRED_CARDINALITY:
        encoding = builder.fit_column_encoding(j, builder.targets.values[0])
        builder.pair_candidates[j] = builder.gather_subsample(encoding, encoding.means[0])


def build_embedding(
    builder: FeatureBuilder, j: int, counts: Array, embedded: IndexArray
) -> Iterator[FeatureSpec]:
    """Yield a feature with one row for each code in `embedded`, unless it is constant."""
    codes, indices = builder.table.codes[j], assign_embedding_rows(counts, embedded)
    if np.ptp(indices[counts > 0]):
        feature, n_rows = CategoryMappedFeature((j,), indices), int(indices[-1]) + 1
        yield FeatureSpec(feature, None, n_rows, lambda rows: indices[codes[rows]])


def build_category_encodings(
    builder: FeatureBuilder, j: int, embedded: IndexArray
) -> Iterator[FeatureSpec]:
    """Yield those of the column's target encodings and count encoding that have a gain.

    All are zero for the `embedded` categories. Within one category, a cross-fitted mean falls
    as the mean target of the row's own fold rises. A network that can identify the category
    would learn that relation, which new rows do not have.
    """
    codes = builder.table.codes[j]
    is_encoded = np.ones(builder.vocabularies[j].unknown_code + 1, bool)
    is_encoded[embedded] = is_encoded[-1] = False
    rows = builder.subsample[is_encoded[codes[builder.subsample]]]
    for target in chain(builder.targets.values, builder.standardizer.iter_extra_targets()):
        if has_gain(codes[rows], target[rows], builder.folds[rows]):
            encoding = builder.fit_column_encoding(j, target)
            means = encoding.means[0] * is_encoded[:, None]
            yield from builder.build_encoded((j,), encoding, means)
    encoding = builder.fit_column_encoding(j, builder.targets.values[0])
    log_counts = np.log1p(encoding.counts) * is_encoded[:, None]
    rows = builder.subsample[~np.isin(codes[builder.subsample], embedded)]  # with the unknown code
    for spec in builder.build_encoded((j,), encoding, log_counts, COUNT_ENCODING_SEGMENTS):
        bins = np.ceil(spec.transform_training_rows(rows)).astype(int)
        if any(has_gain(bins, y[rows], builder.folds[rows]) for y in builder.targets.values):
            yield spec


def build_pairs(builder: FeatureBuilder) -> Iterator[FeatureSpec]:
    """Yield target encodings of column pairs that explain what the single encodings do not.

    A pair is often predictive where most of its categories are too rare for an embedding.
    """
    candidates, codes = builder.pair_candidates, builder.table.codes
    if len(candidates) < 2 or builder.table.n_rows > MAX_ROWS_FOR_PAIRS:
        return
    columns = sorted(candidates, key=lambda j: -candidates[j].var())[:MAX_PAIRED_COLUMNS]
    inputs, target = (
        np.array([candidates[j] for j in columns]),
        builder.subsample_targets.values[0],
    )
    gram = np.einsum("ik,jk", inputs, inputs) + 1e-6 * np.eye(len(columns))
    coefs = np.linalg.solve(gram, np.einsum("ik,k", inputs, target))
    residuals = target - np.einsum("i,ik", coefs, inputs)
    targets = builder.targets._replace(values=builder.targets.values[:1])
    for a, b in combinations(columns, 2):
        if builder.deadline.has_passed():
            return
        keys, pair_codes = np.unique(make_pair_keys(codes[a], codes[b]), return_inverse=True)
        if has_gain(pair_codes[builder.subsample], residuals, builder.subsample_folds):
            encoding = fit_target_encoding(pair_codes, len(keys) + 1, builder.folds, targets)
            yield from builder.build_encoded((a, b), encoding, encoding.means[0], pair_keys=keys)
