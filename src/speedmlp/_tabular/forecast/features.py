"""The forecaster's features of a point in time, which are too coarse to identify a day."""

from collections.abc import Iterator

import numpy as np

from speedmlp._tabular.features.builder import FeatureBuilder, FeatureSpec
from speedmlp._tabular.features.calendar import YEAR
from speedmlp._tabular.features.dates import has_cycle, take_finite_times
from speedmlp._tabular.features.knots import Knots, compute_z_scores
from speedmlp._tabular.features.numeric import build_numeric
from speedmlp._tabular.forecast.changepoint import find_recent_step
from speedmlp._tabular.forecast.time_axis import TimeAxis
from speedmlp._types import FloatArray

MAX_SEASONAL_SEGMENTS, UNSEASONAL_SEGMENTS = 16, 8


def build_coarse_instant(axis: TimeAxis, builder: FeatureBuilder, j: int) -> Iterator[FeatureSpec]:
    """Yield coarse features for the time axis, and the usual ones for an independent date."""
    if j == axis.column_index:
        for values in iter_time_knots(axis, builder):
            knots = Knots(
                values,
                np.zeros(len(values), bool),
                compute_z_scores(values, axis.times.clip(values[0], values[-1])),
            )
            yield from builder.build_piecewise_linear((j,), knots=knots)
    elif not follows_time_axis(axis, builder, j):
        yield from build_numeric(builder, j)


def iter_time_knots(axis: TimeAxis, builder: FeatureBuilder) -> Iterator[FloatArray]:
    """Yield the knots of any recent step, and those of the trend feature.

    If there are seasons, the trend's are about a year or more apart, so as not to absorb them.
    """
    seconds, targets = take_finite_times(builder, axis.column_index)
    n_segments = UNSEASONAL_SEGMENTS
    if has_cycle(seconds, YEAR, targets):
        n_segments = int(min(np.ptp(seconds) / YEAR, MAX_SEASONAL_SEGMENTS))
        if (step := find_recent_step(seconds, targets)) is not None:
            yield step
    yield np.quantile(axis.times, np.linspace(0, 1, min(n_segments + 1, len(axis.times))))


def follows_time_axis(axis: TimeAxis, builder: FeatureBuilder, j: int) -> bool:
    """Return whether the date column j varies more than its lag behind the time axis.

    Such a date, unlike a date of birth, will leave its training range. Its lag will not.
    """
    dates, times = (builder.table.numbers[k][builder.subsample] for k in (j, axis.column_index))
    is_finite = np.isfinite(dates) & np.isfinite(times)
    dates, times = dates[is_finite], times[is_finite]
    return bool(is_finite.any() and dates.var() > (times - dates).var())
