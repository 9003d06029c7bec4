"""Access patterns for memory-mapped arrays that may exceed the page cache."""

import mmap

import numpy as np

from speedmlp._input import chunking
from speedmlp._types import Array, IndexArray, MatrixLike

WINDOW_BYTES = 512 * 2**20  # of the file, which the page cache is assumed to hold
BLOCK_BYTES = 4 * 2**20  # large compared with the kernel's read-ahead


def is_large_memmap(X: MatrixLike) -> bool:
    """Return whether X is a memory-mapped array of more than two windows."""
    if not isinstance(X, np.ndarray) or X.nbytes <= 2 * WINDOW_BYTES:
        return False
    while isinstance(X, np.ndarray):
        X = X.base
    return isinstance(X, mmap.mmap)


def reorder_for_locality(X: MatrixLike, indices: IndexArray, random_state: Array) -> IndexArray:
    """Group the shuffled row `indices` of a large memory map into windows that fit in the cache.

    The file is cut into stripes of blocks, and a window takes one random block from each stripe.
    Every window is thus a representative sample, even if the file is sorted by class. For any
    other X the indices are returned unchanged.
    """
    if not is_large_memmap(X):
        return indices
    block_size = max(1, BLOCK_BYTES * len(X) // X.nbytes)
    n_windows = -(-X.nbytes // WINDOW_BYTES)
    n_stripes = -(-len(X) // (block_size * n_windows))
    window_by_block = np.tile(np.arange(n_windows, dtype=np.uint16), (n_stripes, 1))
    window_by_block = np.random.default_rng(random_state).permuted(window_by_block, axis=1).ravel()
    windows = window_by_block.take(indices // block_size, mode="clip")
    is_appended = indices >= len(X)  # such rows are in memory, and are spread over the windows
    windows[is_appended] = indices[is_appended] % n_windows
    return indices[np.argsort(windows, kind="stable")]


def should_copy_rows(X: MatrixLike, indices: IndexArray) -> bool:
    """Return whether X is a large memory map and the rows `indices` fit in CHUNK_BYTES."""
    return is_large_memmap(X) and X[0].nbytes * len(indices) <= chunking.CHUNK_BYTES
