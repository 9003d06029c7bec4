"""Detection of a cycle that the training dates span less than twice."""

import numpy as np

from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._types import FloatArray

N_PHASE_BINS = 8


def has_seasonality(cycle_times: FloatArray, targets: EncodingTargets) -> bool:
    """Return whether the targets' pattern repeats in the second, incomplete cycle.

    `cycle_times` are the rows' times in periods, from 0 to between 1 and 2. Without this test, a
    seasonal feature would absorb part of a trend or a step, and forecast its reversal.
    """
    cycle_indices, phases = np.divmod(cycle_times, 1)
    bins = phases / (cycle_times.max() - 1) * N_PHASE_BINS * (1 - 1e-9)
    bins = np.minimum(N_PHASE_BINS, bins).astype(int)
    totals = targets.sum_by_bin(2 * bins + cycle_indices.astype(int), 2 * N_PHASE_BINS + 2)
    totals = totals.reshape(-1, N_PHASE_BINS + 1, 2)[:, :N_PHASE_BINS]
    if not len(shared_bins := np.flatnonzero(totals[0].all(axis=1))):
        return False
    means = totals[1:, shared_bins] / totals[0, shared_bins]  # (n_targets, n_bins, 2 cycles)
    cycle_means = means.mean(axis=1, keepdims=True)
    bin_phases = (shared_bins - shared_bins.mean()) * (cycle_times.max() - 1) / N_PHASE_BINS
    detrended = means - cycle_means - np.diff(cycle_means) * bin_phases[:, None]
    return any(4 * np.sum(m[..., 0] * m[..., 1]) > np.sum(m**2) for m in (means, detrended))
