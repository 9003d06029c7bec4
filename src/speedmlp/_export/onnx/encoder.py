"""`TabularEncoder.transform` in ONNX. Each input column is a tensor of shape (n_samples,)."""

import numpy as np

from speedmlp._export.onnx.categories import add_numeric_codes, add_text_codes
from speedmlp._export.onnx.derivations import add_derivation
from speedmlp._export.onnx.graph import GraphBuilder, make_int64_array
from speedmlp._export.onnx.search import add_binary_search, pad_rows
from speedmlp._input.values import CATEGORICAL_TYPES
from speedmlp._tabular.features.encoder import TabularEncoder
from speedmlp._tabular.features.fitted import (
    PAIR_BASE,
    CategoryMappedFeature,
    PiecewiseLinearFeature,
)


def add_fractional_indices(graph: GraphBuilder, encoder: TabularEncoder, columns: list[str]) -> str:
    """Return float32 fractional indices, of shape (n_samples, n_features).

    `columns` holds the tensor name of each raw column. If there are no features, the result is one
    column of zeros.
    """
    if not encoder.features:
        n_samples = graph.add_node("Shape", columns[0])
        shape = graph.add_node("Concat", n_samples, make_int64_array(1), axis=0)
        return graph.add_node("ConstantOfShape", shape)
    codes = {}
    for j, vocabulary in encoder.vocabularies.items():
        is_text = encoder.column_types[j] in CATEGORICAL_TYPES
        add_codes = add_text_codes if is_text else add_numeric_codes
        codes[j] = add_codes(graph, vocabulary, columns[j])

    numeric = encoder.numeric_features
    mapped = {i: f for i, f in enumerate(encoder.features) if isinstance(f, CategoryMappedFeature)}
    blocks = [add_numeric_features(graph, list(numeric.values()), columns)] if numeric else []
    if mapped:
        blocks.append(graph.add_stack(add_mapped_feature(graph, f, codes) for f in mapped.values()))
    stacked = graph.add_node("Concat", *blocks, axis=0)
    ordered = graph.add_node("Gather", stacked, np.argsort([*numeric, *mapped]))
    return graph.add_node("Transpose", ordered)


def add_numeric_features(
    graph: GraphBuilder, features: list[PiecewiseLinearFeature], columns: list[str]
) -> str:
    """Return the features' float32 fractional indices, of shape (len(features), n_samples)."""
    values = graph.add_stack(
        add_derivation(graph, f.derivation, [columns[j] for j in f.column_indices])
        for f in features
    )
    segment_starts = [f.knots[: max(1, len(f.knots) - 1)] for f in features]
    segment_widths = [np.diff(f.knots) for f in features]
    segments = add_binary_search(graph, segment_starts, values)
    starts = graph.add_node("GatherElements", pad_rows(segment_starts, 0), segments, axis=1)
    widths = graph.add_node("GatherElements", pad_rows(segment_widths, 1), segments, axis=1)
    fractions = graph.add_node("Div", graph.add_node("Sub", values, starts), widths)
    indices = graph.add_node("Add", graph.add_cast(segments, np.float64), fractions)

    max_indices = np.array([[len(f.knots) - 1] for f in features], float)
    missing_indices = np.array([[f.missing_index] for f in features], float)
    indices = graph.add_clip(indices, np.zeros(1), max_indices)
    indices = graph.add_node("Where", graph.add_node("IsNaN", values), missing_indices, indices)
    return graph.add_cast(indices, np.float32)


def add_mapped_feature(
    graph: GraphBuilder, feature: CategoryMappedFeature, codes: dict[int, str]
) -> str:
    """Return fractional indices of shape (n_samples,), given the category codes by column index."""
    first_codes, *other_codes = (codes[j] for j in feature.column_indices)
    indices = feature.fractional_indices
    if feature.pair_keys is None:
        return graph.add_node("Gather", indices, first_codes)
    key_offsets = graph.add_node("Mul", first_codes, make_int64_array(PAIR_BASE))
    keys = graph.add_node("Add", key_offsets, *other_codes)
    return graph.add_mapping(keys, feature.pair_keys, indices[:-1], indices[-1])
