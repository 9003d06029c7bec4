"""The features of a numeric column."""

from collections.abc import Iterator

import numpy as np

from speedmlp._input.conversion import factorize_numbers
from speedmlp._tabular.features.builder import NUMERIC_SEGMENTS, FeatureBuilder, FeatureSpec
from speedmlp._tabular.features.categories import CategoryVocabulary
from speedmlp._tabular.features.gain import has_gain
from speedmlp._tabular.features.knots import select_quantile_indices
from speedmlp._tabular.features.target_encoding import fit_target_encoding
from speedmlp._types import FloatArray


def build_numeric(builder: FeatureBuilder, j: int) -> Iterator[FeatureSpec]:
    """Yield a piecewise-linear feature, and a target encoding if the values act like codes."""
    column, specs = builder.table.numbers[j], list(builder.build_piecewise_linear((j,)))
    yield from specs
    is_irregular = any(spec.knots and spec.knots.is_irregular for spec in specs)
    if is_irregular and is_categorical_like(builder, column[builder.subsample]):
        vocabulary, codes = CategoryVocabulary.fit_transform(
            factorize_numbers(column), builder.targets.sample_weight
        )
        builder.vocabularies[j], n_codes = vocabulary, vocabulary.unknown_code + 1
        encoding = fit_target_encoding(codes, n_codes, builder.folds, builder.targets)
        yield from builder.build_encoded((j,), encoding, encoding.means[0])


def is_categorical_like(builder: FeatureBuilder, values: FloatArray) -> bool:
    """Return whether the subsample's exact `values` have a gain over their quantile bins."""
    is_finite = np.isfinite(values)
    _, codes, counts = np.unique(values[is_finite], return_inverse=True, return_counts=True)
    bins = select_quantile_indices(counts, NUMERIC_SEGMENTS).searchsorted(codes, "right")
    target = builder.subsample_targets.values[0, is_finite]
    bin_means = np.bincount(bins, target) / np.maximum(np.bincount(bins), 1)
    return has_gain(codes, target - bin_means[bins], builder.subsample_folds[is_finite])
