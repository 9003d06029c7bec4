"""The continuation of a forecaster's logits beyond the training dates."""

from typing import NamedTuple

import numpy as np

from speedmlp._tabular.ensemble import Ensemble, EnsembleOutputs
from speedmlp._types import Array, FloatArray

SLOPE_WINDOWS = 1, 0.25  # fractions of the training period
MAX_DISTANCE = 1000.0  # keeps the interval of an infinite date finite


class Trend(NamedTuple):
    """Let f(t) be a row's logits at the time t, and let training run from `start` to `end`.

    A later row gets f(end) + horizon * damping * drift + end_shift. The drift is the row's own
    slope of f, so each series in a table keeps its trend. An earlier row gets f(start) +
    start_shift. The *horizon* of t is (t - end) / (end - start), and f is the networks' output
    plus horizon * slope. A row before `step_time` also gets -step_size.
    """

    column_index: int  # of the time axis
    feature_index: int
    spans: FloatArray  # (n_spans, 2): the starts and ends of the periods that training covers
    step_time: float
    # These have the shape (n_outputs,).
    step_size: FloatArray
    slope: FloatArray
    damping: FloatArray  # from 0 to 1
    start_shift: FloatArray
    end_shift: FloatArray

    @property
    def duration(self) -> float:
        return float(self.spans[-1, 1] - self.spans[0, 0])

    def compute_distances(self, seconds: FloatArray) -> FloatArray:
        """Return each time's distance to the nearest span, in durations. That of NaN is 0."""
        distances = np.full(len(seconds), MAX_DISTANCE * self.duration)
        for start, end in self.spans.tolist():
            outside = np.fmax(np.fmax(start - seconds, seconds - end), 0)
            distances = np.minimum(distances, outside)
        return distances / self.duration

    def compute_horizons(self, seconds: FloatArray) -> FloatArray:
        """Return horizons from -1 to 1, since no period supports a longer trend. NaN gives 0."""
        horizons = (seconds - self.spans[-1, 1]) / self.duration
        return np.where(horizons == horizons, horizons.clip(-1, 1), 0)

    def predict_logits_at(
        self, fraction: float, ensemble: Ensemble, indices: Array, n_jobs: int | None
    ) -> FloatArray:
        """Return f for the float32 `indices`, at this fraction of the training period."""
        indices = indices.copy()
        indices[:, self.feature_index] = fraction * self.get_last_knot(ensemble)
        return ensemble.predict(indices, n_jobs).logits + (fraction - 1) * self.slope

    def compute_offsets(self, seconds: FloatArray) -> FloatArray:
        """Return the part of the logits that the networks did not learn, as (n_rows, n_outputs)."""
        horizons = np.minimum(self.compute_horizons(seconds), 0)[:, None]
        return horizons * self.slope - (seconds < self.step_time)[:, None] * self.step_size

    def get_last_knot(self, ensemble: Ensemble) -> int:
        return int(ensemble.embedding.columns[self.feature_index, 1]) - 1

    def predict_drift(
        self, end_logits: FloatArray, ensemble: Ensemble, indices: Array, n_jobs: int | None
    ) -> FloatArray:
        """Return the median of 0 and the slopes of f over the whole period and its recent part.

        A trend that has slowed or reversed thus continues slowly or not at all.
        """
        overall, recent = (
            (end_logits - self.predict_logits_at(1 - window, ensemble, indices, n_jobs)) / window
            for window in SLOPE_WINDOWS
        )
        return np.maximum(np.minimum(overall, recent), np.minimum(np.maximum(overall, recent), 0))

    def predict_outputs(
        self, ensemble: Ensemble, indices: Array, seconds: FloatArray, n_jobs: int | None
    ) -> EnsembleOutputs:
        """Return the ensemble's outputs for rows with these times."""
        _, member_logits, logits, *_ = ensemble.predict(indices, n_jobs)
        drift = self.predict_drift(logits, ensemble, indices, n_jobs)
        horizons = self.compute_horizons(seconds)[:, None]
        changes = np.maximum(horizons, 0) * self.damping * drift
        earlier = self.compute_offsets(seconds) + (horizons == -1) * self.start_shift
        shift = np.where(horizons > 0, changes + self.end_shift, earlier)
        distances = self.compute_distances(seconds)
        return EnsembleOutputs(indices, member_logits + shift, logits + shift, distances, changes)
