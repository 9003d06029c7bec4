"""A fitted tabular model, from raw columns to predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from speedmlp._conformal import compute_score_limits
from speedmlp._input.chunking import map_chunks
from speedmlp._input.columns import ColumnReader
from speedmlp._preprocessing.targets import Target
from speedmlp._tabular.ensemble import Ensemble, EnsembleOutputs
from speedmlp._tabular.features.encoder import TabularEncoder
from speedmlp._tabular.forecast.trend import Trend
from speedmlp._tabular.interval_model import IntervalModel
from speedmlp._types import Array, FloatArray

type OutputFunction = Callable[[TabularModel, EnsembleOutputs], Array]


@dataclass
class TabularModel:
    encoder: TabularEncoder
    ensemble: Ensemble
    target: Target
    row_frequencies: FloatArray  # of each row of the embedding table, in training
    stop_reason: str = "converged"
    prediction_bounds: FloatArray | None = None  # (2, n_outputs), of a regressor
    intervals: IntervalModel | None = None
    n_presented: int | None = None  # by all members; None if it was not saved
    forecaster: TabularModel | None = None  # predicts the dates that training does not cover
    trend: Trend | None = None  # set if this model is a forecaster

    def map_outputs(
        self, reader: ColumnReader, n_jobs: int | None, function: OutputFunction
    ) -> Array:
        """Concatenate `function(model, outputs)`, for this model's rows and its forecaster's."""
        if self.forecaster is None:
            return self.map_own_outputs(reader, n_jobs, function)
        trend = self.forecaster.trend
        assert trend
        seconds = reader.read_numbers(trend.column_index)
        if not (is_unseen := trend.compute_distances(seconds) > 0).any():
            return self.map_own_outputs(reader, n_jobs, function)
        results = self.forecaster.map_own_outputs(reader, n_jobs, function, seconds)
        if not is_unseen.all():
            results[~is_unseen] = self.map_own_outputs(reader, n_jobs, function)[~is_unseen]
        return results

    def map_own_outputs(
        self,
        reader: ColumnReader,
        n_jobs: int | None,
        function: OutputFunction,
        seconds: FloatArray | None = None,
    ) -> Array:
        """Apply `function` to chunks of the rows. A forecaster also needs their times."""
        categories, ensemble = self.encoder.encode_categories(reader), self.ensemble

        def process_chunk(rows: slice) -> Array:
            indices = self.encoder.transform(reader, categories, rows)
            if self.trend and seconds is not None:
                return function(
                    self, self.trend.predict_outputs(ensemble, indices, seconds[rows], n_jobs)
                )
            return function(self, ensemble.predict(indices, n_jobs))

        return map_chunks(process_chunk, reader.shape[0], ensemble.chunk_size)

    def map_logits(
        self, reader: ColumnReader, n_jobs: int | None, function: Callable[[Array], Array]
    ) -> Array:
        """Concatenate `function(logits)` over chunks of the rows."""
        return self.map_outputs(reader, n_jobs, lambda _, outputs: function(outputs.logits))

    def predict(self, reader: ColumnReader, n_jobs: int | None) -> FloatArray:
        return self.map_outputs(reader, n_jobs, TabularModel.compute_predictions)

    def compute_predictions(self, outputs: EnsembleOutputs) -> FloatArray:
        """Return a regressor's predictions, in the units of y."""
        scaled = self.target.link.apply_inverse(outputs.logits)
        return self.unscale_and_clip(scaled, self.prediction_bounds)

    def compute_predictions_with_std(self, outputs: EnsembleOutputs) -> FloatArray:
        """Return predictions and the members' standard deviations, as (n_samples, n_outputs, 2)."""
        assert self.target.scaling
        member_predictions = self.target.link.apply_inverse(outputs.member_logits.astype(float))
        stds = member_predictions.std(axis=0, ddof=1) / self.target.scaling.factor
        return np.stack([self.compute_predictions(outputs), stds], -1)

    def predict_with_std(self, reader: ColumnReader, n_jobs: int | None) -> FloatArray:
        return self.map_outputs(reader, n_jobs, TabularModel.compute_predictions_with_std)

    def predict_interval(
        self, reader: ColumnReader, n_jobs: int | None, coverage: float
    ) -> FloatArray:
        """Return the lower and upper ends, of shape (n_samples, n_outputs, 2)."""
        limits_by_model: dict[int, FloatArray] = {}  # each sorts the scores, so chunks share them

        def compute_chunk(model: TabularModel, outputs: EnsembleOutputs) -> FloatArray:
            intervals = model.intervals
            if (limits := limits_by_model.get(id(model))) is None:
                limits = compute_score_limits(intervals and intervals.calibration, coverage)
                limits_by_model[id(model)] = limits
            assert intervals
            ends = intervals.predict(outputs, model.target.link, limits, coverage, n_jobs)
            return np.moveaxis(model.unscale_and_clip(ends, model.interval_bounds), 0, -1)

        return self.map_outputs(reader, n_jobs, compute_chunk)

    @property
    def interval_bounds(self) -> FloatArray:
        """Bounds that keep only the sign of y, since a new target may leave the training range."""
        assert self.prediction_bounds is not None
        low, high = self.prediction_bounds
        sign_bounds = np.array([np.where(low < 0, -np.inf, 0), np.where(high > 0, np.inf, 0)])
        return np.where(low == high, low, sign_bounds)

    def unscale_and_clip(self, scaled: Array, bounds: FloatArray | None) -> FloatArray:
        assert self.target.scaling and bounds is not None
        values = self.target.scaling.inverse_transform(scaled)
        return np.minimum(np.maximum(values, bounds[0]), bounds[1])  # faster than `clip`
