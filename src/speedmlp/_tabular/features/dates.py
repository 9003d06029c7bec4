"""The features of date columns, other than the date itself."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from speedmlp._input.values import DATETIME_TYPES
from speedmlp._tabular.features.builder import FeatureBuilder, FeatureSpec
from speedmlp._tabular.features.calendar import DAY, WEEK, YEAR, get_calendar_fields
from speedmlp._tabular.features.calendar_events import estimate_event_effects
from speedmlp._tabular.features.derivations import CalendarLookup, Derivation, Difference, Phase
from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._tabular.features.raw_table import RawTable
from speedmlp._tabular.features.seasonality import has_seasonality
from speedmlp._types import Array, FloatArray


def sort_date_columns(table: RawTable, rows: Array) -> list[int]:
    """Return the columns of instants, from the latest to the earliest in the median of `rows`.

    A missing value counts as early. Constant columns are left out, as are the local times of
    zone-aware ones.
    """
    local_columns, medians = set(table.local_time_columns.values()), {}
    for j, column_type in enumerate(table.column_types):
        if column_type in DATETIME_TYPES and j not in local_columns:
            seconds = table.numbers[j][rows]
            if np.fmin.reduce(seconds) < np.fmax.reduce(seconds):
                medians[j] = np.quantile(np.fmax(seconds, -np.inf), 0.5, method="higher")
    return sorted(medians, key=lambda j: -medians[j])


def build_date_differences(builder: FeatureBuilder) -> Iterator[FeatureSpec]:
    """Yield each date's lag behind the next later column, and behind the latest."""
    columns = sort_date_columns(builder.table, builder.subsample)
    for pair in (*pairwise(columns), *((columns[0], j) for j in columns[2:])):
        yield from builder.build_piecewise_linear(pair, Difference())


def build_calendar(builder: FeatureBuilder, j: int) -> Iterator[FeatureSpec]:
    """Yield the cycles and the recurring events of a column of local times."""
    seconds, targets = take_finite_times(builder, j)
    derivations: list[Derivation] = [
        Phase(period) for period in (DAY, WEEK) if has_cycle(seconds, period, targets)
    ]
    tables = estimate_event_effects(seconds, targets)
    if has_cycle(seconds, YEAR, targets):
        tables.insert(0, get_calendar_fields().day_of_year.astype(float))
    derivations += [CalendarLookup(np.append(table, np.nan)) for table in tables]
    for derivation in derivations:
        yield from builder.build_piecewise_linear((j,), derivation)


def take_finite_times(builder: FeatureBuilder, j: int) -> tuple[FloatArray, EncodingTargets]:
    """Return the finite values of column j in the subsample, and their targets."""
    seconds = builder.table.numbers[j][builder.subsample]
    is_finite = np.isfinite(seconds)
    return seconds[is_finite], builder.subsample_targets.take(is_finite)


def has_cycle(seconds: FloatArray, period: float, targets: EncodingTargets) -> bool:
    """Return whether the finite `seconds` span `period` twice, or visibly begin to repeat."""
    if not len(seconds):
        return False
    cycle_times = (seconds - seconds.min()) / period
    n_cycles = cycle_times.max()
    return bool(n_cycles >= 2 or (n_cycles > 1 and has_seasonality(cycle_times, targets)))
