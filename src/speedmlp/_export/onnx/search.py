"""An unrolled binary search, since ONNX has no operator for one."""

from collections.abc import Sequence

import numpy as np

from speedmlp._export.onnx.graph import GraphBuilder, make_int64_array
from speedmlp._types import FloatArray


def pad_rows(rows: Sequence[FloatArray], fill_value: float) -> FloatArray:
    """Stack rows of unequal length into a matrix whose width is a power of two, at least 2."""
    width = 2 ** (max(2, *map(len, rows)) - 1).bit_length()
    matrix = np.full((len(rows), width), fill_value, float)
    for padded_row, row in zip(matrix, rows, strict=True):
        padded_row[: len(row)] = row
    return matrix


def add_binary_search(graph: GraphBuilder, edges: Sequence[FloatArray], values: str) -> str:
    """Return the index of the last edge that is at most each value, or 0 if there is none.

    `values` and the result have the shape (len(edges), n_samples). Row i is searched in the
    ascending array `edges[i]`.
    """
    matrix = pad_rows(edges, np.nan)  # every comparison with NaN is false
    table, step = graph.add_constant(matrix), matrix.shape[1] // 2
    indices = graph.add_node("Expand", make_int64_array(0), graph.add_node("Shape", values))
    while step:
        candidates = graph.add_node("Add", indices, make_int64_array(step))
        candidate_edges = graph.add_node("GatherElements", table, candidates, axis=1)
        should_advance = graph.add_node("LessOrEqual", candidate_edges, values)
        indices = graph.add_node("Where", should_advance, candidates, indices)
        step //= 2
    return indices
