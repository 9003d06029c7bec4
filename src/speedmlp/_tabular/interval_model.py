"""The fitted prediction intervals of a regressor."""

from typing import NamedTuple

import numpy as np

from speedmlp._conformal import ConformalCalibration
from speedmlp._links import Link
from speedmlp._tabular.ensemble import EnsembleOutputs
from speedmlp._tabular.forecast.backtest import Backtest
from speedmlp._tabular.residual_scale import ResidualScaleModel
from speedmlp._types import FloatArray


class IntervalModel(NamedTuple):
    scale_model: ResidualScaleModel
    calibration: ConformalCalibration
    backtest: Backtest | None = None  # of a forecaster

    def predict(
        self,
        outputs: EnsembleOutputs,
        link: Link,
        score_limits: FloatArray,
        coverage: float,
        n_jobs: int | None,
    ) -> FloatArray:
        """Return the ends in scaled units, of shape (2, n_samples, n_outputs).

        `score_limits` are those of `calibration` for `coverage`. A forecast's interval also allows
        for its trend to stop, which a single backtest rarely witnesses.
        """
        predictions = link.apply_inverse(outputs.logits)
        scales = self.scale_model.predict(outputs, link, n_jobs)
        if self.backtest is None:
            return predictions + score_limits[:, None] * scales
        assert outputs.distances is not None and outputs.trend_changes is not None
        limits = self.backtest.widen_limits(score_limits[:, None], coverage, outputs.distances)
        trend_effects = predictions - link.apply_inverse(outputs.logits - outputs.trend_changes)
        half_widths = np.hypot(np.ptp(limits, axis=0) / 2 * scales, trend_effects)
        return predictions + limits.mean(axis=0) * scales + np.array([-half_widths, half_widths])
