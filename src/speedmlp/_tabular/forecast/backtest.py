"""The widening of a forecast's interval with its horizon."""

from typing import NamedTuple

import numpy as np

from speedmlp._types import FloatArray

# A backtest is one path, whose errors may be small by chance, so its own rate undercovers.
MIN_GROWTH_RATE, GROWTH_RATE_MARGIN = 1.0, 1.5


class Backtest(NamedTuple):
    """The forecast errors, on the last training rows, of a model that trained on earlier ones."""

    conformity_scores: FloatArray  # (n_samples, n_outputs), as in ConformalCalibration
    horizons: FloatArray  # (n_samples,), positive
    sample_weight: FloatArray  # (n_samples,)

    def widen_limits(self, limits: FloatArray, coverage: float, horizons: FloatArray) -> FloatArray:
        """Map score limits of shape (2, 1, n_outputs) to those at each of `horizons`.

        The squared width grows linearly, as for a random walk, with a margin over the lowest rate
        at which the backtest attains `coverage`.
        """
        center, half_width = limits.mean(axis=0), np.ptp(limits, axis=0) / 2
        ratios = (self.conformity_scores - center) / np.maximum(half_width, 1e-30)
        required_rates = (np.square(ratios) - 1) / self.horizons[:, None]
        rate = np.quantile(
            required_rates, coverage, axis=0, weights=self.sample_weight, method="inverted_cdf"
        ).clip(min=MIN_GROWTH_RATE)
        return center + (limits - center) * np.sqrt(
            1 + GROWTH_RATE_MARGIN * rate * horizons[:, None]
        )
