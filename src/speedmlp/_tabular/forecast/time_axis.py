"""The date column along which a table is forecast."""

from typing import NamedTuple, Self

import numpy as np

from speedmlp._input.sample_weight import find_weighted_indices
from speedmlp._tabular.features.dates import sort_date_columns
from speedmlp._tabular.features.raw_table import RawTable
from speedmlp._types import Array, FloatArray, IndexArray

MIN_DISTINCT_TIMES = 4
N_BLOCKS = 40


class TimeAxis(NamedTuple):
    column_index: int
    times: FloatArray  # the distinct finite values in the training rows, ascending

    @classmethod
    def from_table(cls, table: RawTable, sample_weight: FloatArray | None) -> Self | None:
        """Return the latest date column with enough values, since the last event dates a row.

        Columns along which the rows are ordered come first: a later one may be an expiry date.
        """
        rows = find_weighted_indices(sample_weight, table.n_rows)
        columns = sort_date_columns(table, rows)
        for j in sorted(columns, key=lambda j: not is_ordered(table.numbers[j][rows])):
            times = np.unique(table.numbers[j][rows])
            if len(times := times[np.isfinite(times)]) >= MIN_DISTINCT_TIMES:
                return cls(j, times)
        return None

    def assign_blocks(self, seconds: Array, n_blocks: int = N_BLOCKS) -> IndexArray:
        """Return consecutive ids of blocks with equal numbers of distinct times.

        Rows without a time are spread over the blocks.
        """
        ranks = self.times.searchsorted(seconds).clip(max=len(self.times) - 1)
        blocks = ranks * n_blocks // len(self.times)
        blocks = np.where(np.isnan(seconds), np.arange(len(seconds)) % n_blocks, blocks)
        return np.unique(blocks, return_inverse=True)[1]

    def find_spans(self) -> FloatArray:
        """Return the ends of the periods that training covers, as ascending (start, end) pairs.

        A gap separates two periods if it is longer than a block, and about twice as long as the
        longest gap between uniformly random times.
        """
        times, gaps = self.times, np.diff(self.times)
        min_gap = max(gaps.sum() / N_BLOCKS, 2 * np.log(len(times)) * gaps.mean())
        ends = np.flatnonzero(gaps > min_gap)
        return np.c_[times[np.r_[0, ends + 1]], times[np.r_[ends, -1]]]


def is_ordered(seconds: Array) -> bool:
    """Return whether consecutive values mostly rise or mostly fall, by a sign test at 3 sigma."""
    signs = np.sign(np.diff(seconds[np.isfinite(seconds)]))
    return bool(signs.sum() ** 2 > 9 * np.count_nonzero(signs))
