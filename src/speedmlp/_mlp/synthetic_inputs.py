"""Synthetic rows of X that resemble earlier training data, drawn from its column statistics."""

import numpy as np
from scipy import sparse

from speedmlp._native import core
from speedmlp._preprocessing.clipping import clip_and_center_sparse
from speedmlp._preprocessing.statistics import ColumnStatistics
from speedmlp._types import Array, FloatArray, IndexArray, MatrixLike

EPSILON = 1e-3  # keeps a beta distribution's parameters positive and finite


def draw_inputs(
    statistics: ColumnStatistics,
    templates: MatrixLike,
    fractions: FloatArray,
    rng: np.random.Generator,
) -> MatrixLike:
    """Return `templates`, with each value of row i redrawn with the probability `fractions[i]`.

    `templates` is (n_rows, n_features), and n_rows must be a power of two. Each column is drawn
    independently. The result is float64, clipped to the extrema of `statistics`, and sparse if
    `templates` is.
    """
    (n_rows, n_columns), real = templates.shape, sparse.coo_array(templates, dtype=float)
    rows, columns = draw_nonzero_cells(statistics.nonzero_fraction, n_rows, rng)
    seed = int(rng.integers(2**63))

    def find_replaced(rows: Array, columns: Array) -> Array:
        cells = rows.astype(np.uint64) * np.uint64(n_columns) + columns.astype(np.uint64)
        return core.hash_to_uniform(cells, seed) < fractions[rows]

    is_drawn, is_kept = find_replaced(rows, columns), ~find_replaced(real.row, real.col)
    values = np.r_[draw_nonzero_values(statistics, columns[is_drawn], rng), real.data[is_kept]]
    cells = np.r_[rows[is_drawn], real.row[is_kept]], np.r_[columns[is_drawn], real.col[is_kept]]
    X = sparse.csr_array((values, cells), templates.shape)
    if sparse.issparse(templates):
        return clip_and_center_sparse(X, statistics.extrema)
    return X.toarray().clip(*statistics.extrema)


def draw_nonzero_cells(
    densities: FloatArray, n_rows: int, rng: np.random.Generator
) -> tuple[IndexArray, IndexArray]:
    """Return the rows and columns of a random sparsity pattern, in time linear in its size.

    `densities` is each column's expected fraction of nonzeros. `n_rows` must be a power of two.
    """
    counts = rng.binomial(n_rows, densities.clip(0, 1))
    columns = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(columns)) - np.repeat(counts.cumsum() - counts, counts)
    starts, steps = rng.integers(n_rows, size=(2, len(counts)))
    # An odd step visits every residue of a power of two once, so no cell repeats.
    return (starts[columns] + (steps[columns] | 1) * ranks) % n_rows, columns


def draw_nonzero_values(
    statistics: ColumnStatistics, columns: IndexArray, rng: np.random.Generator
) -> FloatArray:
    """Draw one value for each entry of `columns`, from a beta distribution between the extrema.

    It matches the mean and variance of the column's nonzero values, and so can be bell-shaped,
    uniform, skewed or concentrated at the extrema.
    """
    density = statistics.nonzero_fraction.clip(1e-100, 1)
    mean = statistics.mean / density
    variance = statistics.variance / density - (1 - density) * mean**2
    low, width = statistics.extrema[0], statistics.range + 1e-100
    center = ((mean - low) / width).clip(EPSILON**3, 1 - EPSILON**3)
    dispersion = (variance / width**2 / (center * (1 - center))).clip(EPSILON**3, 1 - EPSILON)
    concentration = 1 / dispersion - 1
    a, b = center * concentration, (1 - center) * concentration
    return low[columns] + width[columns] * rng.beta(a[columns], b[columns])
