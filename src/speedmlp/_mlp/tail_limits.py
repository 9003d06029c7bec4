"""Prediction bounds in a continuous tail, for the columns where they lower the network's loss.

A network is nearly linear far out in a heavy tail, where training has few rows and down-weights
them. Unless y is linear there too, its error grows with the distance. So after training, the far
rows are evaluated with and without each candidate bound. Training never applies these bounds, so
that it can still learn from the tail, and later evidence can remove them.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from speedmlp._input.chunking import CHUNK_VALUES, gather_dense
from speedmlp._input.sample_weight import limit_indices
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._preprocessing.clipping import make_infinite_bounds
from speedmlp._preprocessing.gaps import SIGNS
from speedmlp._preprocessing.scaler import MAX_LEVERAGE, InputScaler, convert_leverages_to_weights
from speedmlp._scaling import Scaling
from speedmlp._training.network import Network
from speedmlp._types import FloatArray, IndexArray

DISTANCES = np.array([MAX_LEVERAGE, 10, 3])  # of the candidate bounds, in scaled units
MAX_EVALUATED_ROWS = 2048  # per distance
MAX_LOSS = 1e30  # replaces one that overflows


class TailLimits(NamedTuple):
    """The evidence for each candidate bound, and the bounds that training uses instead.

    A row's *gain* is the reduction of its log(1 + loss) by a bound. The logarithm keeps the few
    farthest rows from deciding alone. A classifier's *error gain* is the reduction of
    |y - probability|. Its total must be positive too, because with noisy labels a bound that hides
    valid values can lower the loss by lowering the confidence. A regressor's is equal to its gain.
    """

    columns: tuple[int, ...]  # the heavy-tailed ones
    sums: FloatArray  # (3, n_distances, 2 sides, len(columns)): gains, error gains, squared gains
    n_samples: float  # that the model had seen at the last update of `sums`
    bounds: FloatArray | None = None  # (2, n_features), the adopted ones; None if there are none
    training_bounds: FloatArray | None = None  # the scaler's, before `bounds` were added

    def add_earlier(self, earlier: Self) -> Self:
        """Add the evidence of an earlier network, weighted by its fraction of the samples seen."""
        sums, decay = self.sums.copy(), min(1, earlier.n_samples / self.n_samples)
        levels = slice(min(sums.shape[1], earlier.sums.shape[1]))
        decayed = earlier.sums[:, levels] * np.reshape([decay, decay, decay**2], (3, 1, 1, 1))
        if earlier.columns == self.columns:
            sums[:, levels] += decayed
        else:
            _, source, target = np.intersect1d(earlier.columns, self.columns, return_indices=True)
            sums[:, levels, :, target] += decayed[..., source]
        return type(self)(self.columns, sums, self.n_samples)

    def compute_margins(self) -> FloatArray:
        """Return each total gain less its standard error and less 1. A bound needs a positive one.

        The standard error cancels the gain of any single row, and the 1 a negligible total.
        """
        gain, error_gain, squared_gain = self.sums
        return np.where(error_gain > 0, gain - np.sqrt(squared_gain) - 1, 0)

    def choose_bounds(self, scaling: Scaling) -> Self:
        """Return the evidence with the bound of the largest positive margin on each side."""
        margins = self.compute_margins()
        sides, indices = np.nonzero(margins.max(axis=0) > 0)
        if not sides.size:
            return self
        (offset, factor), columns = scaling, np.array(self.columns)[indices]
        distances = DISTANCES[margins.argmax(axis=0)[sides, indices]]
        bounds = make_infinite_bounds(len(offset))
        bounds[sides, columns] = offset[columns] + SIGNS[sides] * distances / factor[columns]
        return self._replace(bounds=bounds)

    def apply(self, scaler: InputScaler) -> tuple[Self, InputScaler]:
        """Return the state for `restore_training_bounds`, and `scaler` with `bounds` added."""
        if self.bounds is None:
            return self, scaler
        limits = self._replace(training_bounds=scaler.bounds)
        return limits, replace(scaler, bounds=limits.combine_bounds())

    def combine_bounds(self) -> FloatArray:
        """Return a new array of the tighter of `bounds` and `training_bounds`."""
        assert self.bounds is not None
        others = self.training_bounds
        return self.bounds.copy() if others is None else self.bounds.clip(*others)

    def restore_training_bounds(self, scaler: InputScaler) -> InputScaler:
        """Undo `apply`, except for the bounds that the user has edited since."""
        if self.bounds is None or scaler.bounds is None:
            return scaler
        bounds = self.training_bounds
        if (is_edited := scaler.bounds != self.combine_bounds()).any():
            bounds = make_infinite_bounds(is_edited.shape[1]) if bounds is None else bounds
            bounds = np.where(is_edited, scaler.bounds, bounds)
        return replace(scaler, bounds=bounds)


def sum_gains(network: Network, data: MLPDataset, distance: float) -> FloatArray:
    """Return `TailLimits.sums` for one distance, over the real rows of `data`."""
    scaler, leverages = data.scaler, data.leverages
    assert scaler.statistics and leverages is not None
    columns, n_real = np.array(scaler.heavy_tailed_columns), len(data) - data.n_replayed
    far_rows = np.flatnonzero(leverages[:n_real] > distance)
    if data.sample_weight is not None:
        far_rows = far_rows[data.sample_weight[far_rows] > 0]
    if not far_rows.size:
        return np.zeros((3, 2, len(columns)))
    values_per_row = 1 + data.X.size // data.X.shape[0]
    max_rows = min(MAX_EVALUATED_ROWS, 1 + CHUNK_VALUES // values_per_row)
    rows = limit_indices(far_rows, max_rows)
    scaled = scaler.scale_heavy_tails(gather_dense(data.X, rows, columns).T, data.is_centered)
    far_cells = np.flatnonzero(np.abs(scaled) > distance)
    indices, positions = np.divmod(limit_indices(far_cells, max_rows), len(rows))
    inverse_sampling_rate = len(far_rows) / len(rows) * len(far_cells) / len(indices)
    rows, sides = rows[positions], (scaled[indices, positions] > 0).astype(int)
    gains = compute_gains(network, data, rows, columns[indices], SIGNS[sides] * distance)
    gains *= inverse_sampling_rate
    if data.sample_weight is not None:  # the user's weights, relative to their mean
        weights = data.sample_weight[rows] / convert_leverages_to_weights(leverages[rows])
        gains *= weights * (data.seen.n_samples / scaler.statistics.total_weight)
    keys = sides * len(columns) + indices
    sums = [np.bincount(keys, terms, 2 * len(columns)) for terms in (*gains, gains[0] ** 2)]
    return np.reshape(sums, (3, 2, len(columns)))


def compute_gains(
    network: Network, data: MLPDataset, rows: IndexArray, columns: IndexArray, limits: FloatArray
) -> FloatArray:
    """Return the gains and the error gains of `rows`, as (2, len(rows)).

    Each row's value in its entry of `columns` is set to its entry of `limits`, in scaled units.
    """
    assert data.scaler.scaling
    (offset, factor), indices = data.scaler.scaling, np.arange(2 * len(rows))
    pairs = data.take(np.concatenate([rows, rows]))
    pairs.X, pairs.sample_weight = pairs.X.astype(float), None
    values = limits / factor[columns] + (0 if pairs.is_centered else offset[columns])
    pairs.X[indices[len(rows) :], columns] = values
    losses, errors, _ = network.evaluate(network.parameters, pairs, indices)
    metrics = np.array([np.log1p(np.fmin(losses, MAX_LOSS)), errors])
    gains = metrics[:, : len(rows)] - metrics[:, len(rows) :]
    return gains if data.target.is_classification else gains[[0, 0]]
