"""A summary of the samples that a model was trained on, for weighting later ones against them."""

from typing import NamedTuple

import numpy as np

from speedmlp._input.batch import Batch
from speedmlp._native import core
from speedmlp._types import Array, FloatArray

SKETCH_SIZE = 64
EMPTY_SKETCH = np.empty(0)


class SeenSamples(NamedTuple):
    n_samples: float = 0  # of nonzero weight; a row repeated in a warm start counts once
    minhash_sketch: FloatArray = EMPTY_SKETCH  # their lowest uniform hashes, which reveal no values
    # The samples themselves, kept only while they are too few to estimate the columns' scales.
    warmup_buffer: Batch | None = None
    warmup_checksum: int = 0  # of the parameters at that time, to detect edits by the user

    def estimate_overlap(self, uniform_hashes: FloatArray) -> float:
        """Estimate how many of the rows with these hashes were seen, or return 0 without a sketch.

        `uniform_hashes` holds the hash of each row of X, mapped to [0, 1).
        """
        sketch = self.minhash_sketch
        if not sketch.size:
            return 0
        fraction = np.isin(sketch, uniform_hashes[uniform_hashes <= sketch[-1]]).mean()
        return min(len(uniform_hashes), float(fraction) * self.n_samples)


def make_minhash_sketch(uniform_hashes: FloatArray) -> FloatArray:
    """Return the SKETCH_SIZE lowest distinct hashes in ascending order: a bottom-k sketch."""
    ascending = np.sort(uniform_hashes)
    return ascending[np.flatnonzero(np.diff(ascending, prepend=-1))[:SKETCH_SIZE]]


def compute_uniform_hashes(row_hashes: Array, sample_weight: FloatArray | None) -> FloatArray:
    """Map the hashes of the rows of nonzero weight to [0, 1)."""
    weighted = row_hashes if sample_weight is None else row_hashes[sample_weight > 0]
    return core.hash_to_uniform(weighted, 0)
